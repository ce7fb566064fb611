#pragma once

extern "C" void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value);
