#pragma once

#include <span>

#include "common/binding.hpp"
#include "common/borrowed.hpp"
#include "cuspid/argument.hpp"
#include "cuspid/kernel.hpp"
#include "launch/fixed_vector.hpp"

namespace cuspid::python {

/// Python objects read as a kernel's arguments. The result is safe to use without the GIL, even if another
/// thread closes one of them; destroy it with the GIL.
class KernelArguments {
 public:
  /// `stream` is where the kernel is about to be queued, for arrays that can only order a stream themselves.
  /// `outer` is for the members of one of its arguments.
  KernelArguments(const Kernel& kernel, std::span<PyObject* const> objects, const Stream* stream = nullptr,
                  const KernelArguments* outer = nullptr);

  [[nodiscard]] std::span<const Argument> view() const noexcept { return arguments_.items(); }

  /// Keeps `owner` for as long as this object. A reader may call it once for each argument.
  const Owner* hold(const Owner& owner) { return &owners_.push_back(owner); }
  /// As hold(), for a private copy of `bytes`.
  Argument hold_bytes(Argument::Kind kind, std::span<const std::byte> bytes,
                      const RecordLayout* record = nullptr);

  /// "kernel 'name', argument n: ", for the argument being read.
  [[nodiscard]] std::string position() const;

 private:
  static constexpr std::size_t usual_count = 32;

  const Owner* borrow(const Owner& share) {
    loan_.extend();
    return &*borrowed_.push_back(share);
  }
  Argument read(PyObject* object);
  Argument read_uncommon(nb::handle object);
  Argument read_large_integer(nb::handle number);
  Argument read_array(nb::handle array);
  Argument read_members(nb::handle container);
  Argument with_record(Argument array, nb::handle dtype);

  const Kernel& kernel_;
  const Stream* stream_;
  const KernelArguments* outer_;
  FixedVector<Argument, usual_count> arguments_;
  FixedVector<Owner, usual_count> owners_;
  FixedVector<Uncounted<Owner>, usual_count> borrowed_;
  Loan loan_{borrowed_.items().data(), 0};
  FixedVector<ArrayFacts, usual_count> arrays_;
};

/// Reads the objects of one area as arguments, and returns nothing for any other object.
using ArgumentReader = std::optional<Argument> (*)(nb::handle object, KernelArguments& arguments);

/// Readers are asked in the order added, after numbers and buffers have been ruled out.
void add_argument_reader(ArgumentReader reader);

}  // namespace cuspid::python
