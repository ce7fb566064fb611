#pragma once

#define NVJITLINK_NO_INLINE  // Declares the plain names, which every release from 12.3 on exports.
#include <nvJitLink.h>

#include <string>

#include "loader/entry.hpp"

namespace cuspid::detail {

void* lookup_nvjitlink_entry(const char* name, int version);

/// Throws a LinkError unless `code` is success. `link`, if given, adds its log.
void check(nvJitLinkResult code, nvJitLinkHandle link);

#define CUSPID_NVJITLINK_ENTRY(name) \
  inline constinit Entry<decltype(&::name)> name##_entry{&lookup_nvjitlink_entry, #name, 0}

CUSPID_NVJITLINK_ENTRY(nvJitLinkAddData);
CUSPID_NVJITLINK_ENTRY(nvJitLinkComplete);
CUSPID_NVJITLINK_ENTRY(nvJitLinkCreate);
CUSPID_NVJITLINK_ENTRY(nvJitLinkDestroy);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetErrorLog);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetErrorLogSize);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetInfoLog);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetInfoLogSize);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedCubin);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedCubinSize);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedLTOIR);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedLTOIRSize);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedPtx);
CUSPID_NVJITLINK_ENTRY(nvJitLinkGetLinkedPtxSize);
CUSPID_NVJITLINK_ENTRY(nvJitLinkVersion);

std::string error_log(nvJitLinkHandle link);
std::string info_log(nvJitLinkHandle link);

}  // namespace cuspid::detail
