#include "cuspid/nvtx.hpp"

#include <nvtx3/nvToolsExt.h>

#include <stdexcept>

#include "cuspid/native/text.hpp"

namespace cuspid::nvtx {
namespace {

nvtxEventAttributes_t describe(const std::string& name, std::int64_t color) {
  if (const std::size_t at = name.find('\0'); at != std::string::npos)
    fail<std::invalid_argument>("an NVTX name cannot hold a NUL, but has one at byte ", at);
  if (color < any_color || color > 0xffffff)
    fail<std::invalid_argument>("color must be in [0, 0xffffff], got ", color);
  nvtxEventAttributes_t label{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  label.messageType = NVTX_MESSAGE_TYPE_ASCII;
  label.message.ascii = name.c_str();
  if (color != any_color) {
    label.colorType = NVTX_COLOR_ARGB;
    label.color = 0xff000000 | static_cast<std::uint32_t>(color);
  }
  return label;
}

}  // namespace

void mark(const std::string& name, std::int64_t color) {
  const nvtxEventAttributes_t label = describe(name, color);
  nvtxMarkEx(&label);
}

void push(const std::string& name, std::int64_t color) {
  const nvtxEventAttributes_t label = describe(name, color);
  nvtxRangePushEx(&label);
}

void pop() noexcept { nvtxRangePop(); }

}  // namespace cuspid::nvtx
