#include "link/definitions.hpp"

#include <cctype>
#include <map>

#include "cuspid/native/text.hpp"
#include "cuspid/toolchain_error.hpp"
#include "image/image.hpp"
#include "link/session.hpp"
#include "loader/nvjitlink.hpp"

namespace cuspid::detail {
namespace {

/// Removes a word, a mark or a string from the front of PTX, passing over comments. Empty at the end.
std::string_view next_ptx_token(std::string_view& ptx) {
  const auto through = [&](std::string_view end, std::size_t from) {
    const std::size_t found = ptx.find(end, from);
    return found == std::string_view::npos ? ptx.size() : found + end.size();
  };
  const auto is_in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%';
  };
  while (!ptx.empty()) {
    const bool is_comment = ptx.starts_with("//") || ptx.starts_with("/*");
    std::size_t length = is_comment      ? through(ptx[1] == '/' ? "\n" : "*/", 2)
                         : ptx[0] == '"' ? through("\"", 1)
                                         : 1;
    if (ptx[0] == '.' || is_in_word(ptx[0])) {
      while (length < ptx.size() && is_in_word(ptx[length])) ++length;
    }
    const std::string_view token = ptx.substr(0, length);
    ptx.remove_prefix(length);
    if (!is_comment && static_cast<unsigned char>(token[0]) > ' ') return token;
  }
  return {};
}

/// What follows `.visible` is a definition, unless it is a function without a body.
std::vector<std::string> ptx_definitions(std::string_view ptx) {
  std::vector<std::string> symbols;
  for (std::string_view token; !(token = next_ptx_token(ptx)).empty();) {
    if (token != ".visible") continue;
    std::string_view name;
    bool is_function = false;
    for (int depth = 0; !(token = next_ptx_token(ptx)).empty() && token != ";" && token != "{";) {
      depth += token == "(" ? 1 : token == ")" ? -1 : 0;
      is_function |= token == ".func" || token == ".entry";
      if (name.empty() && depth == 0 &&
          (std::isalpha(static_cast<unsigned char>(token[0])) != 0 || token[0] == '_'))
        name = token;
    }
    if (!name.empty() && (!is_function || token == "{")) symbols.emplace_back(name);
  }
  return symbols;
}

std::vector<std::string> definitions_in(const ObjectCode& input, const std::string& name,
                                        const LinkerOptions& options) {
  if (input.type() == CodeType::ltoir) return {};
  if (input.type() == CodeType::ptx) return ptx_definitions(input.image());
  if (input.type() == CodeType::cubin) return cubin_definitions(input.image());
  try {  // The others pack their code, which a link of that input alone brings out.
    const auto session = start_nvjitlink_session({.arch = options.arch, .incremental = true}, {&input, 1});
    session->add(input, name);
    return cubin_definitions(session->complete());
  } catch (const LinkError&) {
    return {};  // It holds LTO-IR, or the real link is about to say what is wrong.
  }
}

}  // namespace

void refuse_repeated_definitions(const std::vector<ObjectCode>& inputs, const std::vector<std::string>& names,
                                 const LinkerOptions& options) {
  if (inputs.size() < 2) return;
  std::map<std::string, std::size_t> definers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const std::string& symbol : definitions_in(inputs[i], names[i], options)) {
      const std::size_t first = definers.emplace(symbol, i).first->second;
      if (first == i) continue;
      throw LinkError(NVJITLINK_ERROR_INVALID_INPUT,
                      concat("ERROR_INVALID_INPUT (3)\nnvJitLink error log: Multiple definition of '", symbol,
                             "' in '", names[i], "', first defined in '", names[first], "'"));
    }
  }
}

}  // namespace cuspid::detail
