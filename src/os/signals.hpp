#pragma once

namespace cuspid::os {

/// Keeps an open library from changing how this process handles signals. Its calls still seem to succeed.
void deny_signal_handlers(void* library);

}  // namespace cuspid::os
