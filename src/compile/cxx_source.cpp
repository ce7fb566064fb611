#include "compile/cxx_source.hpp"

#include <algorithm>

#include "cuspid/native/text.hpp"
#include "image/declarations.hpp"

namespace cuspid::detail {

Fingerprint fingerprint_source(Sha256 command, std::string_view source, const ProgramOptions& options,
                               const HeaderSearch& search) {
  ReachedHeaders reached = reach_headers(source, options, search);
  std::error_code removed;
  const bool holds_absolute_paths = options.debug || options.lineinfo;
  if (holds_absolute_paths) reached.files.look_at(".");
  command.add_field(holds_absolute_paths ? std::filesystem::current_path(removed).string() : "");
  command.add_field(reached.digest);
  for (const auto& [name, text] : options.headers) command.add_field(name).add_field(text);

  const bool writes_files = options.create_pch || options.time || options.fdevice_time_trace;
  const bool reads_files =
      options.pch || options.use_pch || std::ranges::any_of(options.ptxas_options, [](const auto& flag) {
        return flag.find("-optf") != std::string::npos || flag.find("-file") != std::string::npos ||
               flag.find("-apply-controls") != std::string::npos;
      });
  return {command.digest(), std::move(reached.witness), reached.is_complete && !writes_files && !reads_files,
          std::move(reached.files), reached.bytes};
}

HeaderSurvey survey_readable_headers(std::string_view source, const ProgramOptions& options,
                                     const HeaderSearch& search) {
  HeaderSurvey survey = survey_headers(source, options, search);
  if (survey.endless)
    fail<std::invalid_argument>("the header ", survey.endless->string(),
                                " is a pipe or a device, not a file");
  return survey;
}

void refuse_misread_headers(const HeaderSurvey& survey, std::string_view log) {
  for (const std::filesystem::path& file : survey.in_utf16) {
    if (log.find(file.filename().string()) != std::string_view::npos)
      fail<std::invalid_argument>("the header ", file.string(), " is in UTF-16, but must be saved as UTF-8");
  }
}

std::optional<SignatureProbe> make_probe(std::string_view source, const ProgramOptions& options,
                                         const HeaderSurvey& survey, const CompileOptions& request,
                                         bool is_for_nvrtc) {
  if (options.fdevice_syntax_only || options.std == "c++03") return std::nullopt;
  std::vector<std::string_view> texts(survey.texts.begin(), survey.texts.end());
  for (const auto& [name, text] : options.headers) texts.emplace_back(text);
  texts.push_back(source);
  return SignatureProbe(texts, request.name_expressions, is_for_nvrtc);
}

std::vector<std::string> with_those_of(const std::optional<SignatureProbe>& probe,
                                       std::vector<std::string> expressions) {
  if (probe) std::ranges::copy(probe->expressions(), std::back_inserter(expressions));
  return expressions;
}

CodeInfo describe_code(const ProgramOptions& options, const CompileOptions& request,
                       const std::optional<SignatureProbe>& probe, const std::vector<std::string>& symbols,
                       std::string_view ptx) {
  CodeInfo info{.name = options.name, .declarations = extract_declarations(ptx)};
  SignatureProbe::Symbols all;
  for (std::size_t i = 0; const std::string& expression : with_those_of(probe, request.name_expressions)) {
    if (i < request.name_expressions.size()) info.symbol_mapping[expression] = symbols[i];
    all[expression] = symbols[i++];
  }
  if (probe) info.signatures = probe->signatures(all);
  return info;
}

}  // namespace cuspid::detail
