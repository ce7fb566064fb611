#include "driver/handles.hpp"

#include <unordered_map>

namespace cuspid::cpu::driver {
namespace {

// Ids look like addresses, so that code which tells handles from small constants is not misled.
constinit std::uintptr_t last_id = std::uintptr_t{1} << 44;

// Like all of the driver's state it is never destroyed: workers may outlast main().
auto& published = *new std::unordered_map<std::uintptr_t, std::shared_ptr<Object>>;

}  // namespace

Object::Object() : id_(last_id += 16) {}

void publish(std::shared_ptr<Object> object) { published[object->id()] = std::move(object); }

void withdraw(const Object& object) {
  // The object dies after it has left the table, as its destructor may withdraw others.
  [[maybe_unused]] const auto removed = published.extract(object.id());
}

Object* find_object(const void* handle) {
  const auto found = published.find(reinterpret_cast<std::uintptr_t>(handle));
  return found != published.end() ? found->second.get() : nullptr;
}

std::size_t handle_count() { return published.size(); }

}  // namespace cuspid::cpu::driver
