// Parameters whose type or contents depend on the values of others.

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "bindings/engine/conversions.hpp"
#include "bindings/engine/parameter.hpp"

namespace cuspid::bindings {
namespace {

/// The type of value that each member of an attribute enum stands for.
class TypeChoice {
 public:
  explicit TypeChoice(const nb::tuple& pairs) {
    for (const nb::handle pair : pairs)
      types_.emplace_back(nb::cast<std::uint32_t>(pair[0]), nb::cast<TypePtr>(pair[1]));
  }

  [[nodiscard]] const Type& of(std::uint32_t selector) const {
    const auto found = std::ranges::find(types_, selector, &std::pair<std::uint32_t, TypePtr>::first);
    if (found == types_.end()) refuse(PyExc_TypeError, "Unsupported attribute ", selector);
    return *found->second;
  }

 private:
  std::vector<std::pair<std::uint32_t, TypePtr>> types_;
};

/// Room for an attribute. The driver writes some as a wider integer than they are documented to be.
std::byte* attribute_cell(const Type& type, Keeper& keeper) {
  return keeper.allocate(1, std::max(type.size, sizeof(Word)));
}

/// The value of the attribute in the slot `selector`: an argument if there is one, else a result.
class Attribute : public Parameter {
 public:
  Attribute(int slot, int argument, int selector, const nb::tuple& types)
      : Parameter(slot, argument, returned_if(argument < 0)), selector_(selector), types_(types) {}

  void prepare(Frame& frame) const override {
    const Type& type = types_.of(frame.values[selector_]);
    std::byte* cell = attribute_cell(type, frame.keeper);
    if (argument >= 0) type.store(frame.arguments[argument], cell, frame.keeper);
    frame.words[slot] = word_of(cell);
  }
  nb::object finish(Frame& frame) const override {
    return types_.of(frame.values[selector_]).load(reinterpret_cast<std::byte*>(frame.words[slot]), nullptr);
  }
  bool is_small() const override { return true; }

 private:
  int selector_;
  TypeChoice types_;
};

/// The values of the attributes in the array at the slot `selectors`.
class Attributes : public Parameter {
 public:
  Attributes(int slot, int selectors, Count count, const nb::tuple& types)
      : Parameter(slot, -1, Output::returned),
        selectors_(selectors),
        count_(std::move(count)),
        types_(types) {}

  void prepare(Frame& frame) const override {
    const std::size_t count = count_.in(frame);
    auto* cells = reinterpret_cast<std::byte**>(frame.keeper.allocate(count, sizeof(void*)));
    for (std::size_t i = 0; i < count; ++i) cells[i] = attribute_cell(type_at(frame, i), frame.keeper);
    frame.words[slot] = word_of(cells);
  }
  nb::object finish(Frame& frame) const override {
    const auto* cells = reinterpret_cast<std::byte* const*>(frame.words[slot]);
    nb::list values;
    for (std::size_t i = 0; i < count_.in(frame); ++i)
      values.append(type_at(frame, i).load(cells[i], nullptr));
    return values;
  }

 private:
  [[nodiscard]] const Type& type_at(const Frame& frame, std::size_t index) const {
    return types_.of(reinterpret_cast<const std::uint32_t*>(frame.words[selectors_])[index]);
  }

  int selectors_;
  Count count_;
  TypeChoice types_;
};

/// Memory that a Python object makes and reads; see _internal/_recipes.py. Its methods are given the
/// `sources`: the argument at a position, or for ~slot the present value of that parameter.
class FromRecipe : public Parameter {
 public:
  FromRecipe(int slot, int argument, nb::object recipe, const nb::tuple& sources, bool is_returned)
      : Parameter(slot, argument, is_returned ? Output::returned : Output::dropped),
        recipe_(std::move(recipe)) {
    for (const nb::handle source : sources) sources_.push_back(nb::cast<int>(source));
  }

  void prepare(Frame& frame) const override { pass(frame, recipe_.attr("make")(*values(frame))); }
  bool prepare_again(Frame& frame, int status) const override {
    const nb::object next = recipe_.attr("remake")(made(frame), status, *values(frame));
    if (!next.is_none()) pass(frame, next);
    return !next.is_none();
  }
  nb::object finish(Frame& frame) const override {
    return recipe_.attr("finish")(made(frame), *values(frame));
  }

 private:
  [[nodiscard]] nb::list values(const Frame& frame) const {
    nb::list values;
    for (const int source : sources_) {
      if (source >= 0) {
        values.append(nb::handle(frame.arguments[source]));
      } else {
        values.append(static_cast<std::int64_t>(frame.values[~source]));
      }
    }
    return values;
  }
  [[nodiscard]] nb::handle made(const Frame& frame) const {
    return reinterpret_cast<PyObject*>(frame.values[slot]);
  }
  void pass(Frame& frame, const nb::object& object) const {
    frame.keeper.hold(object.ptr());
    frame.values[slot] = word_of(object.ptr());
    const Memory memory = read_memory(object.ptr(), frame.keeper);
    // A null array is how one asks a library for the length.
    frame.words[slot] = memory.buffer != nullptr && memory.buffer->len == 0 ? 0 : memory.address;
  }

  nb::object recipe_;
  std::vector<int> sources_;
};

}  // namespace

void bind_dependent_parameters(nb::module_& module) {
  bind_factory<Parameter, Attribute, int, int, int, nb::tuple>(module, "attribute");
  bind_factory<Parameter, Attributes, int, int, Count, nb::tuple>(module, "attributes");
  bind_factory<Parameter, FromRecipe, int, int, nb::object, nb::tuple, bool>(module, "from_recipe");
}

}  // namespace cuspid::bindings
