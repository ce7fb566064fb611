#include "graph/operands.hpp"

#include <map>
#include <mutex>
#include <unordered_set>

#include "loader/release_queue.hpp"

namespace cuspid::detail {
namespace {

struct OperandIndex {
  std::mutex mutex;
  std::multimap<const void*, const Owner*> named;
  std::unordered_set<const void*> exempt;
};

OperandIndex& operand_index() {
  static auto& index = *new OperandIndex;
  return index;
}

/// The payload of a user object.
class Retained {
 public:
  Retained(Owner operand, const void* handle) : owner(std::move(operand)) {
    if (handle == nullptr) return;
    const std::scoped_lock lock(operand_index().mutex);
    name_ = operand_index().named.emplace(handle, &owner);
  }
  Retained(const Retained&) = delete;
  Retained& operator=(const Retained&) = delete;
  ~Retained() {
    if (!name_) return;
    const std::scoped_lock lock(operand_index().mutex);
    operand_index().named.erase(*name_);
  }

  static void CUDA_CB destroy(void* self) { release_later(Owner(static_cast<Retained*>(self))); }

  const Owner owner;

 private:
  std::optional<decltype(OperandIndex::named)::iterator> name_;
};

}  // namespace

bool is_exempt_from_retention(const void* operand) {
  const std::scoped_lock lock(operand_index().mutex);
  return operand_index().exempt.contains(operand);
}

void merge_use(Operand& known, const Operand& other) {
  known.is_host_function |= other.is_host_function;
  if (!other.is_followed()) return;
  if (!known.is_followed()) {
    known = {known.owner, other.usage, other.range,    other.access, other.ordering,
             false,       false,       other.producer, known.handle};
    return known.producer.outlast_call();
  }
  known.range = known.range.joined(other.range);
  known.access = std::max(known.access, other.access);
  known.ordering = std::max(known.ordering, other.ordering);
}

void Operands::hold(CUgraph graph, const Operand& use) {
  // Nothing, or something that lives as long as the process.
  if (use.owner == nullptr || use.owner->use_count() == 0) return;
  const Owner& operand = *use.owner;
  if (const auto known = entries_.find(operand.get()); known != entries_.end()) {
    ++known->second.uses;
    return merge_use(known->second.held, use);
  }
  if (is_exempt_from_retention(operand.get())) return;
  if (use.is_host_function) any_graph_had_host_function = true;
  auto made = std::make_unique<Retained>(operand, use.handle);
  CUuserObject object = nullptr;
  CUSPID_CU(cuUserObjectCreate, &object, made.get(), &Retained::destroy, 1,
            CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  Entry entry{{object, {}}, {.owner = &made.release()->owner, .handle = use.handle}};
  merge_use(entry.held, use);
  CUSPID_CU(cuGraphRetainUserObject, graph, object, 1U, 0U);
  entries_.emplace(operand.get(), std::move(entry));
}

void Operands::DropReference::operator()(CUuserObject object) const noexcept {
  CUSPID_CU_RELEASE(cuUserObjectRelease, object, 1U);
}

void Operands::release(CUgraph graph, const void* key) {
  const auto known = entries_.find(key);
  if (known == entries_.end() || --known->second.uses != 0) return;
  if (known->second.is_attached)
    CUSPID_CU_RELEASE(cuGraphReleaseUserObject, graph, known->second.object.get(), 1U);
  entries_.erase(known);
}

void Operands::release_all(CUgraph graph) {
  for (const auto& [_, entry] : std::exchange(entries_, {})) {
    if (entry.is_attached) CUSPID_CU_RELEASE(cuGraphReleaseUserObject, graph, entry.object.get(), 1U);
  }
}

void Operands::forget() noexcept {
  if (entries_.empty()) return;
  const native::HostUnlocked unlocked;  // Once, and not for each operand.
  entries_.clear();
}

Owner Operands::find(const void* key) const {
  const auto known = entries_.find(key);
  return known != entries_.end() ? *known->second.held.owner : nullptr;
}

void Operands::detach(CUgraph graph, std::vector<Operand>& held) {
  for (auto& [_, entry] : entries_) {
    held.push_back(entry.held);
    if (entry.is_attached) CUSPID_CU(cuGraphReleaseUserObject, graph, entry.object.get(), 1U);
    entry.is_attached = false;
  }
}

void Operands::reattach(CUgraph graph) noexcept {
  for (auto& [_, entry] : entries_) {
    if (entry.is_attached) continue;
    const CUresult status = CUSPID_CU_STATUS(cuGraphRetainUserObject, graph, entry.object.get(), 1U, 0U);
    entry.is_attached = status == CUDA_SUCCESS;
    if (!entry.is_attached) report_failed_release(status, "cuGraphRetainUserObject");
  }
}

Owner operand_named(const void* handle) {
  const std::scoped_lock lock(operand_index().mutex);
  const auto known = operand_index().named.find(handle);
  return known != operand_index().named.end() ? *known->second : nullptr;
}

Owner exempt_from_retention(const void* operand) {
  const std::scoped_lock lock(operand_index().mutex);
  operand_index().exempt.insert(operand);
  return {operand, [](const void* ended) {
            const std::scoped_lock erasing(operand_index().mutex);
            operand_index().exempt.erase(ended);
          }};
}

}  // namespace cuspid::detail
