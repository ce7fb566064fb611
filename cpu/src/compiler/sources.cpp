#include "compiler/sources.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/source_files.hpp"
#include "common/text.hpp"
#include "compiler/build_error.hpp"
#include "compiler/tokens.hpp"

namespace cuspid::cpu {
namespace {

using detail::under_name;

struct OwnHeader {
  const char* name;
  const char* text = "";
};

constexpr OwnHeader own_headers[] = {
#include "embedded_headers.inc"
    // All that a kernel can use of these is built in. They hide the toolkit's, which would clash with that.
    {"builtin_types.h"},
    {"device_launch_parameters.h"},
    {"vector_functions.h"},
    {"vector_types.h"},
};

/// As does the copy that NVRTC gets of a file with a byte-order mark or CR line ends. The host compiler reads
/// the file itself.
bool mirrors_its_file(const SourceText& header) {
  const auto bare = [](std::string text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::erase_if(text, [](char c) { return c == '\r' || c == '\n'; });
    return text;
  };
  std::error_code missing;
  return std::filesystem::is_regular_file(header.name, missing) &&
         bare(text_of(std::ifstream(header.name).rdbuf())) == bare(header.text);
}

void require_relative_names(const std::vector<SourceText>& headers) {
  for (const SourceText& header : headers) {
    if (header.name.starts_with('/') && !mirrors_its_file(header)) {
      throw BuildError(NVRTC_ERROR_INVALID_INPUT,
                       text_of("the CPU device needs a relative name for the header '", header.name, "'"));
    }
  }
}

}  // namespace

std::string name_expression_holder(std::size_t index) { return text_of("__cuspid_name", index); }

std::vector<std::string> write_sources(const ProgramSources& sources, const std::string& macros,
                                       const os::ScratchFolder& workspace) {
  for (const auto& [name, text] : own_headers) {
    workspace.write(text_of("own/", name),
                    "#pragma GCC system_header\n" + under_name(text_of(own_header_prefix, name), text));
  }
  workspace.write("macros.h", under_name("<command-line>", macros + "#include <cuspid/assert.h>"));
  require_relative_names(sources.headers);
  const std::filesystem::path headers = detail::folder_for(sources.headers);
  for (const auto& [name, text] : sources.headers) {
    if (!name.starts_with('/')) workspace.write(headers / name, under_name(name, text));
  }

  std::string program = under_name(sources.main.name, sources.main.text);
  for (std::size_t i = 0; const std::string& expression : sources.name_expressions) {
    program += under_name("name expression " + expression,
                          text_of("auto* ", name_expression_holder(i++), " = ", expression, "\n;"));
  }
  // An #include "..." looks in the program's folder first.
  workspace.write(headers / "__program.cu", program);
  return {"-I" + workspace.path("own"),
          "-I" + workspace.path(headers),
          "--include=" + workspace.path("own/cuspid/prelude.h"),
          "--include=" + workspace.path("macros.h"),
          "-xc++",
          workspace.path(headers / "__program.cu")};
}

std::string quote_lines(const std::string& diagnostics, const SourceText& source) {
  if (diagnostics.empty()) return {};
  std::vector<std::string> source_lines;
  std::istringstream text(source.text);
  for (std::string line; std::getline(text, line);)
    source_lines.push_back(line.substr(0, std::min<std::size_t>(line.find('\r'), 200)));

  std::string result;
  std::istringstream input(diagnostics);
  for (std::string line; std::getline(input, line);) {
    result += line + '\n';
    const bool is_finding =
        line.find(" error: ") != std::string::npos || line.find(" warning: ") != std::string::npos;
    if (!is_finding || !line.starts_with(source.name + ':')) continue;
    std::size_t number = 0;
    std::from_chars(line.data() + source.name.size() + 1, line.data() + line.size(), number);
    if (number >= 1 && number <= source_lines.size()) result += "    " + source_lines[number - 1] + '\n';
  }
  return result;
}

std::string header_advice() {
  std::string advice = "of the toolkit's and the standard headers, the CPU device has only";
  for (const auto& [name, text] : own_headers) {
    const std::string_view path = name;
    if (*text != '\0' && !path.starts_with("cuspid/") && !path.starts_with("abi/") &&
        path.find("/__") == path.npos)
      advice += text_of(" <", path, '>');
  }
  return advice + "; it takes libcu++ and CUB from CCCL, which `pip install 'cuspid[cu13]'` installs";
}

}  // namespace cuspid::cpu
