#include <algorithm>
#include <deque>

#include "compile/flags.hpp"
#include "cuspid/native/text.hpp"
#include "cuspid/toolchain.hpp"
#include "link/nvjitlink_turns.hpp"
#include "link/session.hpp"
#include "loader/compiler_io.hpp"
#include "loader/compiler_use.hpp"
#include "loader/nvjitlink.hpp"

namespace cuspid {
namespace detail {
namespace {

std::vector<std::string> session_flags(LinkerOptions options) {
  // A step that the driver's cache answers writes nothing to the log.
  const bool wants_log = options.verbose || options.time || !options.ptxas_options.empty();
  if (nvjitlink_version() >= Version{12, 6} && (wants_log || !driver_is_initialised()))
    options.no_cache = true;
  // Before 13.6, nvJitLink's cache has a fault with these two together.
  if (options.incremental && options.link_time_optimization && nvjitlink_version() < Version{13, 6})
    options.no_cache = true;
  return options.nvjitlink_flags();
}

bool is_binary(const ObjectCode& input) {
  return input.type() != CodeType::ptx && input.type() != CodeType::ltoir;
}

class NvJitLinkSession final : public LinkSession {
 public:
  NvJitLinkSession(const LinkerOptions& options, bool has_binary_input)
      : turns_(has_binary_input),
        texts_(std::make_shared<Texts>(session_flags(options))),
        makes_ptx_(options.ptx) {
    nvJitLinkHandle link = nullptr;
    const auto status = turns_.run([&] {
      return nvJitLinkCreate_entry(&link, static_cast<std::uint32_t>(texts_->flags.size()),
                                   c_strings(texts_->flags).data());
    });
    link_.reset(link);  // After a refused option it exists, and holds the log.
    check(status, link);
  }

  void add(const ObjectCode& input, const std::string& name) override {
    // In the order of CodeType.
    constexpr nvJitLinkInputType types[] = {NVJITLINK_INPUT_CUBIN,  NVJITLINK_INPUT_PTX,
                                            NVJITLINK_INPUT_LTOIR,  NVJITLINK_INPUT_FATBIN,
                                            NVJITLINK_INPUT_OBJECT, NVJITLINK_INPUT_LIBRARY};
    const std::string& image = input.image();
    const auto call = [&] {
      return nvJitLinkAddData_entry(link_.get(), types[static_cast<int>(input.type())], image.c_str(),
                                    image.size(), texts_->names.emplace_back(name).c_str());
    };
    check(is_binary(input) ? turns_.add_binary(call) : turns_.run(call), link_.get());
  }

  std::string complete() override {
    check(turns_.run([&] { return nvJitLinkComplete_entry(link_.get()); }), link_.get());
    // It reports success although LTO-IR and other code define one symbol.
    if (error_log().find("Multiple definition") != std::string::npos)
      check(NVJITLINK_ERROR_INVALID_INPUT, link_.get());
    auto image =
        makes_ptx_
            ? read_output(link_.get(), nvJitLinkGetLinkedPtxSize_entry, nvJitLinkGetLinkedPtx_entry)
            : read_output(link_.get(), nvJitLinkGetLinkedCubinSize_entry, nvJitLinkGetLinkedCubin_entry);
    if (!image) {
      throw std::invalid_argument(makes_ptx_
                                      ? "the linker made no PTX; every input must be LTO-IR"
                                      : "the linker made no cubin; use a real architecture, such as sm_90");
    }
    return *std::move(image);
  }

  std::string linked_ltoir() override {
    auto image = read_output(link_.get(), nvJitLinkGetLinkedLTOIRSize_entry, nvJitLinkGetLinkedLTOIR_entry);
    if (!image) throw std::invalid_argument("the linker made no LTO-IR, as no input holds any");
    return *std::move(image);
  }

  [[nodiscard]] std::string info_log() const override { return detail::info_log(link_.get()); }
  [[nodiscard]] std::string error_log() const override { return detail::error_log(link_.get()); }
  [[nodiscard]] void* native() const override { return link_.get(); }

 private:
  /// nvJitLink keeps pointers to these, and a link may be destroyed after its session.
  struct Texts {
    std::vector<std::string> flags;
    std::deque<std::string> names{};
  };
  struct Destroy {
    LinkTurns turns;
    std::shared_ptr<Texts> texts;
    void operator()(nvJitLinkHandle link) const {
      const CompilerUse use;
      turns.end([link, kept = texts]() mutable { nvJitLinkDestroy_entry(&link); });
    }
  };
  LinkTurns turns_;
  std::shared_ptr<Texts> texts_;
  std::unique_ptr<nvJitLink, Destroy> link_{nullptr, Destroy{turns_, texts_}};
  bool makes_ptx_;
};

}  // namespace

std::unique_ptr<LinkSession> start_nvjitlink_session(const LinkerOptions& options,
                                                     std::span<const ObjectCode> inputs) {
  return std::make_unique<NvJitLinkSession>(options, std::ranges::any_of(inputs, is_binary));
}

}  // namespace detail

std::vector<std::string> LinkerOptions::nvjitlink_flags() const {
  detail::Flags flags;
  flags.add("-arch", detail::full_arch(arch));
  flags.add("-maxrregcount", max_register_count);
  flags.add("-time", time);
  flags.add("-verbose", verbose);
  flags.add("-lto", link_time_optimization);
  flags.add("-r", incremental);
  flags.add("-ptx", ptx);
  if (optimization_level) flags.add(concat("-O", *optimization_level), true);
  flags.add("-g", debug);
  flags.add("-lineinfo", lineinfo);
  // Link-time optimisation takes only 1 and 0 for these.
  flags.add("-ftz", std::optional<int>(ftz));
  flags.add("-prec-div", std::optional<int>(prec_div));
  flags.add("-prec-sqrt", std::optional<int>(prec_sqrt));
  flags.add("-fma", std::optional<int>(fma));
  flags.add("-kernels-used", kernels_used);
  flags.add("-variables-used", variables_used);
  flags.add("-optimize-unused-variables", optimize_unused_variables);
  flags.add("-Xptxas", ptxas_options);
  flags.add("-split-compile", split_compile);
  flags.add("-split-compile-extended", split_compile_extended);
  flags.add("-no-cache", no_cache);
  return std::move(flags.list);
}

}  // namespace cuspid
