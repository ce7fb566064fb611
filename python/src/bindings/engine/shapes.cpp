// On x86-64 and AArch64 Linux every integer and pointer is passed like a word. So a few dozen shapes of
// call serve all the functions, and the generator lists those that the headers need.

#include "bindings/engine/shapes.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cuspid::bindings {
namespace {

/// A struct of integers and pointers that is passed by value.
template <std::size_t Size>
struct Bytes {
  unsigned char bytes[Size];
};

template <class T>
T from_word(Word word) {
  T value;
  std::memcpy(&value, std::is_class_v<T> ? reinterpret_cast<const void*>(word) : &word, sizeof value);
  return value;
}

template <class... Types>
Word invoke(void* function, [[maybe_unused]] const Word* words) {
  return [&]<std::size_t... Slot>(std::index_sequence<Slot...>) {
    return reinterpret_cast<Word (*)(Types...)>(function)(from_word<Types>(words[Slot])...);
  }(std::index_sequence_for<Types...>());
}

struct Shape {
  std::string_view name;
  Invoker invoker;
};

constexpr Shape shapes[] = {
#define SHAPE(...) {#__VA_ARGS__, invoke<__VA_ARGS__>},
#include "shapes.inc"
#undef SHAPE
};

}  // namespace

Invoker find_invoker(std::string_view shape) {
  const Shape* found = std::ranges::find(shapes, shape, &Shape::name);
  if (found == std::end(shapes))
    fail<std::logic_error>("the engine was built without the shape (", shape, ")");
  return found->invoker;
}

}  // namespace cuspid::bindings
