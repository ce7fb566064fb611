#include "cuspid/linker.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "compile/flags.hpp"
#include "compile/interruptible.hpp"
#include "cuspid/native/host_runtime.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "cuspid/toolchain_error.hpp"
#include "image/declarations.hpp"
#include "image/image.hpp"
#include "link/definitions.hpp"
#include "link/session.hpp"
#include "loader/compiler_use.hpp"
#include "loader/driver.hpp"
#include "loader/nvjitlink.hpp"
#include "os/process.hpp"

namespace cuspid {

struct detail::LinkerState {
  std::vector<ObjectCode> inputs;
  LinkerOptions options;
  LinkerBackend backend;
  CodeInfo merged;  // Of all the inputs.

  std::mutex mutex{};
  std::unique_ptr<LinkSession> session{};
  bool is_used_up = false;
};

namespace {

using detail::LinkerState;
using detail::LinkSession;

std::string input_name(const ObjectCode& input, std::size_t index) {
  if (!input.info().name.empty()) return input.info().name;
  return input.path() ? input.path()->string() : concat("input ", index);
}

/// nvJitLink trusts the sizes inside an image, so damaged ones must not reach it.
void check_input(const ObjectCode& input, const std::string& name, LinkerBackend backend) {
  const auto defect = detail::image_defect(input.image(), input.type());
  if (!defect) return;
  const std::string what = concat(name, " is not valid ", to_string(input.type()), ": ", *defect);
  if (backend == LinkerBackend::driver) {
    detail::throw_status(CUDA_ERROR_INVALID_IMAGE, "linking failed\nLinker error log: " + what);
  }
  throw LinkError(NVJITLINK_ERROR_INVALID_INPUT, "ERROR_INVALID_INPUT (3)\nnvJitLink error log: " + what);
}

std::unique_ptr<LinkSession> start_session(const LinkerState& state, bool makes_ptx) {
  LinkerOptions options = state.options;
  options.ptx = makes_ptx;
  auto session = state.backend == LinkerBackend::driver
                     ? detail::start_driver_session(options)
                     : detail::start_nvjitlink_session(options, state.inputs);
  for (std::size_t i = 0; i < state.inputs.size(); ++i)
    session->add(state.inputs[i], input_name(state.inputs[i], i));
  return session;
}

CodeInfo merge_info(const std::vector<ObjectCode>& inputs, const std::string& name) {
  CodeInfo merged{.name = name};
  for (const ObjectCode& input : inputs) {
    merged.symbol_mapping.insert(input.info().symbol_mapping.begin(), input.info().symbol_mapping.end());
    merged.declarations += detail::extract_declarations(
        input.type() == CodeType::ptx ? input.image() : input.info().declarations);
    merged.signatures += input.info().signatures;
    merged.sources.insert(merged.sources.end(), input.info().sources.begin(), input.info().sources.end());
  }
  return merged;
}

void lower_names(std::vector<std::string>& names, const CodeInfo& info) {
  for (auto& name : names) {
    if (const auto found = info.symbol_mapping.find(name); found != info.symbol_mapping.end())
      name = found->second;
  }
}

/// nvJitLink ends the process for some that it cannot read.
void check_link_arch(const std::string& arch) {
  const std::size_t digits = arch.find('_') + 1;
  const std::size_t end = std::min(arch.find_first_not_of("0123456789", digits), arch.size());
  const std::string kind = arch.substr(0, digits);
  const std::string suffix = arch.substr(end);
  if ((kind == "sm_" || kind == "compute_" || kind == "lto_") && (end - digits == 2 || end - digits == 3) &&
      arch[digits] != '0' && (suffix.empty() || suffix == "a" || suffix == "f"))
    return;
  fail<std::invalid_argument>("arch is '", arch, "', but must be like sm_90 or sm_90a");
}

/// The driver's linker works for the current device, so it stays on this thread.
template <class Job>
auto in_linker(LinkerBackend backend, Job job) {
  const auto marked = [job = std::move(job)] {
    const detail::CompilerUse use;
    return job();
  };
  return backend == LinkerBackend::driver ? marked() : detail::interruptibly(marked);
}

void require_nvjitlink(Version needed, const char* feature) {
  if (nvjitlink_version() < needed)
    fail<FunctionNotFound>(feature, " requires nvJitLink ", needed.str(), " or later, but this one is ",
                           nvjitlink_version().str());
}

void check_ltoir_target(const LinkerState& linker) {
  if (linker.backend == LinkerBackend::driver || !linker.options.link_time_optimization)
    throw std::invalid_argument("linking to LTOIR requires nvJitLink and link_time_optimization=True");
  require_nvjitlink({13, 3}, "linking to LTOIR");
  for (std::size_t i = 0; i < linker.inputs.size(); ++i) {
    if (const CodeType type = linker.inputs[i].type(); type == CodeType::ptx || type == CodeType::cubin)
      fail<std::invalid_argument>(input_name(linker.inputs[i], i), " is ", to_string(type),
                                  ", and PTX or CUBIN inputs carry no LTOIR to link");
  }
}

Linker make_linker(std::vector<ObjectCode> inputs, LinkerOptions options) {
  if (inputs.empty()) throw std::invalid_argument("At least one ObjectCode object must be provided");
  detail::require_nvidia_compilers("linking");
  const LinkerBackend backend = Linker::backend();
  if (backend == LinkerBackend::driver) detail::check_driver_link_options(options);
  if (options.incremental) require_nvjitlink({13, 2}, "incremental linking");
  std::vector<std::string> names;
  for (const ObjectCode& input : inputs)
    check_input(input, names.emplace_back(input_name(input, names.size())), backend);
  options.arch = detail::full_arch(options.arch);
  check_link_arch(options.arch);
  CodeInfo merged = merge_info(inputs, options.name);
  lower_names(options.kernels_used, merged);
  lower_names(options.variables_used, merged);
  auto state =
      std::make_shared<LinkerState>(std::move(inputs), std::move(options), backend, std::move(merged));
  state->session = in_linker(backend, [state, names] {
    if (state->backend == LinkerBackend::nvjitlink)
      detail::refuse_repeated_definitions(state->inputs, names, state->options);
    return start_session(*state, state->options.ptx);
  });
  const void* identity = state.get();
  return {std::move(state), identity};
}

/// Whether a kernel's parameter types are known neither from its name nor from a declaration.
bool has_untyped_kernel(std::string_view cubin, std::string_view declarations) {
  std::set<std::string_view> declared;
  for (const auto& declaration : detail::parse_declarations(declarations))
    declared.insert(declaration.symbol);
  return std::ranges::any_of(detail::cubin_kernels(cubin), [&](std::string_view symbol) {
    return !symbol.starts_with("_Z") && !declared.contains(symbol);
  });
}

/// LTO-IR hides its parameter types until it is linked to PTX, which costs a second link.
std::string declarations_in_ltoir(const LinkerState& state) {
  LinkerState ltoir_only{{}, state.options, state.backend, {}};
  std::ranges::copy_if(state.inputs, std::back_inserter(ltoir_only.inputs),
                       [](const ObjectCode& input) { return input.type() == CodeType::ltoir; });
  if (ltoir_only.inputs.empty()) return {};
  try {
    return detail::extract_declarations(start_session(ltoir_only, true)->complete());
  } catch (const LinkError&) {
    return {};  // The real link succeeded; its arguments are then checked by size alone.
  }
}

ObjectCode finish_link(LinkerState& linker, CodeType target) {
  const bool makes_ptx = target == CodeType::ptx;
  const std::scoped_lock lock(linker.mutex);
  if (linker.is_used_up || makes_ptx != linker.options.ptx) linker.session = start_session(linker, makes_ptx);
  linker.is_used_up = true;
  std::string image = linker.session->complete();
  CodeInfo info = linker.merged;
  if (!makes_ptx && has_untyped_kernel(image, info.declarations))
    info.declarations += declarations_in_ltoir(linker);
  if (target == CodeType::ltoir) image = linker.session->linked_ltoir();
  return ObjectCode::from_image(target, std::move(image), std::move(info));
}

}  // namespace

Linker::Linker(std::vector<ObjectCode> inputs, LinkerOptions options)
    : Linker(make_linker(std::move(inputs), std::move(options))) {}

LinkerBackend Linker::backend() {
  std::string warning;
  static const LinkerBackend chosen = [&] {
    const std::string asked = os::environment("CUSPID_LINKER").value_or("nvjitlink");
    if (asked == "driver") return LinkerBackend::driver;
    if (asked != "nvjitlink") {
      fail<std::invalid_argument>("CUSPID_LINKER is '", asked, "', but must be 'nvjitlink' or 'driver'");
    }
    try {
      static_cast<void>(nvjitlink_version());
      return LinkerBackend::nvjitlink;
    } catch (const std::runtime_error& error) {
      const bool is_lacking = dynamic_cast<const LibraryNotFound*>(&error) != nullptr ||
                              dynamic_cast<const FunctionNotFound*>(&error) != nullptr;
      if (!is_lacking || !has_driver()) throw;
      warning = concat("the driver's linker is used, which lacks link-time optimization: ", error.what());
      return LinkerBackend::driver;
    }
  }();
  if (!warning.empty()) native::warn(native::Warning::runtime, warning);
  return chosen;
}

ObjectCode Linker::link(CodeType target) const {
  LinkerState& linker = state();
  const bool makes_ptx = target == CodeType::ptx;
  if (target == CodeType::ltoir) {
    check_ltoir_target(linker);
  } else if (!makes_ptx && target != CodeType::cubin) {
    fail<std::invalid_argument>("Unsupported target type: ", to_string(target),
                                "; a Linker makes cubin, ptx or ltoir");
  }
  if (makes_ptx && (linker.backend == LinkerBackend::driver || !linker.options.link_time_optimization)) {
    throw std::invalid_argument("linking to PTX needs nvJitLink, link_time_optimization and LTO-IR inputs");
  }
  return in_linker(linker.backend, [self = *this, target] { return finish_link(self.state(), target); });
}

std::string Linker::info_log() const {
  const std::scoped_lock lock(state().mutex);
  return state().session->info_log();
}

std::string Linker::error_log() const {
  const std::scoped_lock lock(state().mutex);
  return state().session->error_log();
}

void* Linker::native() const {
  if (is_closed()) return nullptr;
  const std::scoped_lock lock(state().mutex);
  return state().session->native();
}

}  // namespace cuspid
