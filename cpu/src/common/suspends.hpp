#pragma once

// Marks a function that is on the stack when a fiber is suspended. Its frame is copied about and may never
// return, which sanitizers cannot follow.
#if defined(__clang__)
#define CUSPID_SUSPENDS __attribute__((no_sanitize("address"), disable_sanitizer_instrumentation))
#else
#define CUSPID_SUSPENDS __attribute__((no_sanitize_address, no_sanitize_thread))
#endif
