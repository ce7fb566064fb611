#pragma once

#include "cuspid/error.hpp"

namespace cuspid {

/// A failed call into libnvvm. `code()` is the nvvmResult, and the message ends with the log.
class CUSPID_API NvvmError : public Error {
 public:
  using Error::Error;
};

/// A failed call into nvJitLink. `code()` is the nvJitLinkResult, and the message ends with the log.
class CUSPID_API LinkError : public Error {
 public:
  using Error::Error;
};

/// A name that is not among the libraries that cuspid can search for.
class CUSPID_API UnknownLibrary : public LibraryNotFound {
 public:
  using LibraryNotFound::LibraryNotFound;
};

}  // namespace cuspid
