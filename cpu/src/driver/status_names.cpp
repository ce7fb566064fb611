// cuGetErrorName and cuGetErrorString, which answer even before cuInit.

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "driver/entry.hpp"

namespace cuspid::cpu::driver {
namespace {

struct StatusText {
  explicit StatusText(const char* constant) : name(constant), words(constant + sizeof "CUDA") {
    if (words.starts_with("ERROR_")) words.erase(0, sizeof "ERROR");
    std::ranges::transform(words, words.begin(), [](char c) { return c == '_' ? ' ' : std::tolower(c); });
  }

  std::string name;
  std::string words;
};

#define CPU_STATUS(name) {name, StatusText(#name)},
const auto& status_texts = *new std::map<int, StatusText>{
#include "statuses.inc"
};
#undef CPU_STATUS

template <std::string StatusText::* Field>
CUresult describe_status(CUresult status, const char** text) {
  if (text == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto found = status_texts.find(status);
  *text = found != status_texts.end() ? (found->second.*Field).c_str() : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

constexpr PFN_cuGetErrorName_v6000 get_name = &describe_status<&StatusText::name>;
constexpr PFN_cuGetErrorString_v6000 get_words = &describe_status<&StatusText::words>;
const EntryRow name_row("cuGetErrorName", 6000, get_name, get_name);
const EntryRow words_row("cuGetErrorString", 6000, get_words, get_words);

}  // namespace
}  // namespace cuspid::cpu::driver
