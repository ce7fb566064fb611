// Callbacks that run with the GIL. Each C function gets a trampoline for good and the user's data passes
// through untouched, so nothing is allocated for a call and a captured graph can replay it at will.

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "bindings/engine/type.hpp"
#include "common/gil.hpp"
#include "cuspid/native/system_calls.hpp"

namespace cuspid::bindings {
namespace {

// Serves every signature: the callbacks take at most four words, which all travel in registers.
using Target = void (*)(Word, Word, Word, Word);

constexpr std::size_t most_targets = 256;
constinit std::array<std::atomic<Target>, most_targets> targets{};

[[gnu::noinline]] void run_with_gil(Word a, Word b, Word c, Word d, std::size_t index) {
  if (Py_IsInitialized() != 0) python::locked([&] { targets[index].load()(a, b, c, d); });
}

template <std::size_t Index>
void trampoline(Word a, Word b, Word c, Word d) {
  run_with_gil(a, b, c, d, Index);
}

constexpr auto trampolines = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<Target, most_targets>{trampoline<Index>...};
}(std::make_index_sequence<most_targets>());

class Callback : public Scalar {
 public:
  explicit Callback(ScalarPtr handle) : Scalar(sizeof(Target)), handle_(std::move(handle)) {}

  Word pack(PyObject* value, Keeper& keeper) const override {
    const Word address = handle_->pack(value, keeper);
    const auto target = reinterpret_cast<Target>(address);
    if (target == nullptr || std::ranges::find(trampolines, target) != trampolines.end()) return address;
    const auto entry =
        std::ranges::find_if(targets, [&](Target used) { return used == target || used == nullptr; });
    if (entry == targets.end() || *entry == nullptr) {
      // Code outside every library was made at run time, by ctypes or the like, and takes the GIL itself.
      if (!os::is_in_a_library(reinterpret_cast<void*>(address))) return address;
      if (entry == targets.end()) {
        refuse(PyExc_RuntimeError, "a process can use at most ", most_targets, " C functions as callbacks");
      }
      *entry = target;
    }
    return reinterpret_cast<Word>(trampolines[entry - targets.begin()]);
  }
  nb::object unpack(Word word) const override { return handle_->unpack(word); }

 private:
  ScalarPtr handle_;
};

}  // namespace

void bind_callbacks(nb::module_& module) { bind_factory<Scalar, Callback, ScalarPtr>(module, "callback"); }

}  // namespace cuspid::bindings
