#include "compiler/inventory.hpp"

#include <elf.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "common/text.hpp"
#include "compiler/build_error.hpp"

namespace cuspid::cpu {
namespace {

using __cuspid::KernelRecord;
using __cuspid::ParameterKind;
using __cuspid::ParameterRecord;

constexpr std::size_t max_static_shared_size = 48 * 1024;
constexpr std::size_t max_argument_size = 32764;

bool is_record(const ElfFile::Symbol& symbol) {
  return symbol.name.starts_with("_ZN8__cuspid13kernel_record");
}

bool is_users_variable(const ElfFile::Symbol& symbol) {
  // _ZZ marks what is local to a function, _ZT virtual tables and _ZG guards.
  return symbol.type == STT_OBJECT && symbol.size > 0 &&
         symbol.name.find("__cuspid") == std::string_view::npos && !symbol.name.starts_with("_ZZ") &&
         !symbol.name.starts_with("_ZT") && !symbol.name.starts_with("_ZG");
}

/// The built-in variables are thread-local too, but lie in .tdata.
bool is_shared_memory(const ElfFile::Section& section) {
  return section.name.starts_with(".tbss.") && !section.name.starts_with(".tbss._ZGV") &&
         section.name != ".tbss.__tls_guard";
}

std::string parameter_declaration(const ParameterRecord& parameter, int architecture) {
  if (parameter.kind == ParameterKind::structure) return text_of(".param .b8 p[", parameter.size, ']');
  const bool is_marked = parameter.kind == ParameterKind::pointer && architecture >= 100;
  return text_of(".param .", parameter.kind == ParameterKind::floating ? 'f' : 'u', parameter.size * 8,
                 is_marked ? " .ptr p" : " p");
}

}  // namespace

Inventory::Inventory(std::string_view object) : object_(object), owners_(object_.sections.size()) {
  for (const ElfFile::Symbol& symbol : object_.symbols) {
    // The compiler's own labels and the parts it splits off functions have a dot.
    const bool is_entity = symbol.type == STT_FUNC || symbol.type == STT_OBJECT;
    if (is_entity && symbol.section != 0 && symbol.name.find('.') == std::string_view::npos)
      owners_[symbol.section] = symbol;
  }
  for (const ElfFile::Symbol& symbol : owners_) {
    if (is_users_variable(symbol)) variables_.push_back(symbol);
    const std::vector<std::size_t>& references = object_.sections[symbol.section].references;
    const auto record =
        std::ranges::find_if(references, [&](std::size_t section) { return is_record(owners_[section]); });
    if (symbol.type == STT_FUNC && record != references.end()) add_kernel(symbol, owners_[*record]);
  }
  refuse_dynamic_initialization();
}

void Inventory::add_kernel(const ElfFile::Symbol& function, const ElfFile::Symbol& record) {
  const std::string_view bytes = object_.sections[record.section].bytes.substr(record.value);
  const auto head = read_as<KernelRecord>(bytes);
  Kernel& kernel = kernels_.emplace_back();
  kernel.record_symbol = record.name;
  KernelCode& code = kernel.code = {.symbol = std::string(function.name),
                                    .static_shared_size = static_shared_size(function),
                                    .max_block_size = head.max_block_size};
  for (unsigned i = 0; i < head.parameter_count; ++i) {
    kernel.parameters.push_back(read_as<ParameterRecord>(bytes.substr(sizeof head), i));
    code.parameters.push_back({kernel.parameters.back().offset, kernel.parameters.back().size});
  }

  const auto require_at_most = [&](std::size_t size, std::size_t limit, const char* what) {
    if (size <= limit) return;
    throw BuildError(NVRTC_ERROR_COMPILATION, text_of("kernel '", code.symbol, "' uses too much ", what, ": ",
                                                      size, " bytes, and the limit is ", limit));
  };
  require_at_most(code.static_shared_size, max_static_shared_size, "shared data");
  require_at_most(code.argument_size(), max_argument_size, "parameter space");
}

std::vector<std::size_t> Inventory::reachable_from(std::size_t section) const {
  std::vector<std::size_t> found{section};
  std::set<std::size_t> seen{section};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const std::size_t next : object_.sections[found[i]].references) {
      // The checks' call-outs do nothing outside a kernel.
      if (object_.sections[next].name != ".text.call_outs" && seen.insert(next).second) found.push_back(next);
    }
  }
  return found;
}

std::size_t Inventory::static_shared_size(const ElfFile::Symbol& function) const {
  std::size_t size = 0;
  for (const std::size_t index : reachable_from(function.section)) {
    if (is_shared_memory(object_.sections[index])) size += object_.sections[index].size;
  }
  return size;
}

/// Initializers run when the module is loaded, outside any kernel, so they must not use the device's state.
void Inventory::refuse_dynamic_initialization() const {
  const auto initializers = std::ranges::find(object_.sections, ".init_array", &ElfFile::Section::name);
  if (initializers == object_.sections.end()) return;
  for (const std::size_t index :
       reachable_from(static_cast<std::size_t>(initializers - object_.sections.begin()))) {
    if (object_.sections[index].name == ".tdata") {
      throw BuildError(
          NVRTC_ERROR_COMPILATION,
          "dynamic initialization is not supported for a __device__ or __constant__ variable; on the CPU "
          "device, that includes a call that converts a value which its integer type cannot hold");
    }
  }
}

std::string Inventory::target_of(std::string_view pointer) const {
  const auto holder = std::ranges::find(owners_, pointer, &ElfFile::Symbol::name);
  if (holder == owners_.end() || object_.sections[holder->section].references.empty()) return {};
  const ElfFile::Symbol& target = owners_[object_.sections[holder->section].references.front()];
  const bool is_kernel =
      std::ranges::any_of(kernels_, [&](const Kernel& kernel) { return kernel.code.symbol == target.name; });
  return std::string(is_kernel || is_users_variable(target) ? target.name : "");
}

std::string Inventory::declarations(int architecture) const {
  std::string text;
  for (const Kernel& kernel : kernels_) {
    text += ".entry " + kernel.code.symbol + '(';
    for (const ParameterRecord& parameter : kernel.parameters) {
      text += (&parameter == kernel.parameters.data() ? "" : ", ") +
              parameter_declaration(parameter, architecture);
    }
    text += ")\n";
  }
  return text;
}

Manifest Inventory::locate_in(std::string_view shared_object) const {
  std::unordered_map<std::string_view, std::uintptr_t> offsets;
  for (const ElfFile::Symbol& symbol : ElfFile(shared_object).symbols) offsets[symbol.name] = symbol.value;
  Manifest manifest{.bind = offsets.at("__cuspid_bind")};
  for (const Kernel& kernel : kernels_) {
    KernelCode& code = manifest.kernels.emplace_back(kernel.code);
    code.function = offsets.at(code.symbol);
    code.record = offsets.at(kernel.record_symbol);
  }
  for (const ElfFile::Symbol& variable : variables_) {
    manifest.variables.push_back({std::string(variable.name), offsets.at(variable.name), variable.size});
  }
  return manifest;
}

}  // namespace cuspid::cpu
