#include "common/owner.hpp"

#include <array>
#include <atomic>
#include <vector>

#include "common/gil.hpp"

namespace cuspid::python {
namespace {

struct DeferredReference {
  PyObject* object;
  DeferredReference* next;
};

// Lock-free, so that neither a driver thread nor the child of a fork can wait on it.
constinit std::atomic<DeferredReference*> deferred_references = nullptr;

/// A chain of objects that each own the one before would overflow the stack if it were freed by recursion.
void release_reference(PyObject* object) {
  constexpr int deepest = 64;
  static constinit thread_local int depth = 0;
  static constinit thread_local std::vector<PyObject*>* put_off = nullptr;  // That of the outermost call.
  if (Py_REFCNT(object) > 1) return Py_DECREF(object);
  if (depth >= deepest) return put_off->push_back(object);
  std::vector<PyObject*> later;
  if (depth++ == 0) put_off = &later;
  Py_DECREF(object);
  while (!later.empty()) {
    PyObject* next = later.back();
    later.pop_back();
    Py_DECREF(next);
  }
  --depth;
}

int release_deferred_references(void* /*unused*/ = nullptr) {
  for (DeferredReference* node = deferred_references.exchange(nullptr); node != nullptr;) {
    Py_DECREF(node->object);
    delete std::exchange(node, node->next);
  }
  return 0;
}

struct DropReference {
  void operator()(PyObject* object) const noexcept {
    if (holds_gil()) return park_at_shutdown([object] { release_reference(object); });
    if (Py_IsInitialized() == 0) return;
    auto* node = new (std::nothrow) DeferredReference{object, nullptr};
    if (node == nullptr) return;  // Leaking the object is all that is left.
    DeferredReference* head = deferred_references.load();
    do {
      node->next = head;
    } while (!deferred_references.compare_exchange_weak(head, node));
    if (head == nullptr) Py_AddPendingCall(release_deferred_references, nullptr);
    Chores::leave([]() noexcept { release_deferred_references(); });
  }
};

/// Keeps a few freed blocks, as an array is often owned for one call alone. Allocate with the GIL, which
/// guards them. Objects are destroyed without the BindingLock, so a free-threaded Python keeps none.
template <class T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  explicit RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) noexcept {}
  bool operator==(const RecyclingAllocator&) const = default;

  T* allocate(std::size_t /*one*/) { return kept != 0 ? blocks[--kept] : std::allocator<T>().allocate(1); }
  void deallocate(T* block, std::size_t /*one*/) noexcept {
    if (is_free_threaded || !holds_gil() || kept == blocks.size())
      return std::allocator<T>().deallocate(block, 1);
    blocks[kept++] = block;
  }

  static inline constinit std::array<T*, 16> blocks{};
  static inline constinit std::size_t kept = 0;
};

}  // namespace

Owner own(nanobind::handle object) {
  if (object.is_none()) return nullptr;
  // Only the main thread runs pending calls, and it may be blocked for good.
  if (deferred_references.load(std::memory_order_relaxed) != nullptr) release_deferred_references();
  return {object.inc_ref().ptr(), DropReference(), RecyclingAllocator<void*>()};
}

void drop_reference(void* object) noexcept { DropReference()(static_cast<PyObject*>(object)); }

nanobind::handle owned_object(const Owner& owner) noexcept {
  if (std::get_deleter<DropReference>(owner) == nullptr) return Py_None;
  return static_cast<const PyObject*>(owner.get());
}

}  // namespace cuspid::python
