#include <climits>

#include "context/stream.hpp"
#include "driver/entry.hpp"
#include "graph/graph.hpp"

namespace cuspid::cpu::driver {

static Stream& destructor_stream() {
  static const auto& stream = *new std::shared_ptr(std::make_shared<Stream>(std::make_shared<Context>(0, 0)));
  return *stream;
}

struct UserObject final : Handled<UserObject, CUuserObject> {
  static constexpr auto noun = "user object";
  static constexpr auto bad_handle = CUDA_ERROR_INVALID_VALUE;

  UserObject(CUhostFn function, void* argument) : destroy(function), data(argument) {}

  // As on a GPU, the user's function runs later, on one of the driver's threads.
  ~UserObject() override { make_host_task(destroy, data)->enqueue_on(destructor_stream()); }

  CUhostFn destroy;
  void* data;
  std::weak_ptr<UserObject> owners;
  Graph::References held_by_user;
};

namespace {

void add_references(Graph::References& references, const UserObject& object, unsigned count) {
  references = {object.owners.lock(), references.count + count};
}

void check_reference_count(unsigned count, std::size_t most = INT_MAX) {
  require(count >= 1 && count <= most, "the count is ", count, ", but must be from 1 to ", most);
}

}  // namespace

CPU_ENTRY(cuUserObjectCreate, 11030, CUuserObject* handle, void* data, CUhostFn destroy, unsigned count,
          unsigned flags) {
  require(destroy != nullptr, "the destructor is null");
  require(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, "the flags must be CU_USER_OBJECT_NO_DESTRUCTOR_SYNC");
  check_reference_count(count);
  CUuserObject& result = at(handle);
  const auto object = adopt(create<UserObject>(destroy, data));
  object->owners = object;
  add_references(object->held_by_user, *object, count);
  result = object->handle();
}

CPU_ENTRY(cuUserObjectRetain, 11030, CUuserObject handle, unsigned count) {
  UserObject& object = get<UserObject>(handle);
  check_reference_count(count);
  add_references(object.held_by_user, object, count);
}

CPU_ENTRY(cuUserObjectRelease, 11030, CUuserObject handle, unsigned count) {
  const auto object = get<UserObject>(handle).owners.lock();
  check_reference_count(count, object->held_by_user.count);
  object->held_by_user.count -= count;
  if (object->held_by_user.count == 0) object->held_by_user = {};
}

CPU_ENTRY(cuGraphRetainUserObject, 11030, CUgraph graph, CUuserObject handle, unsigned count,
          unsigned flags) {
  const UserObject& object = get<UserObject>(handle);
  require(flags <= CU_GRAPH_USER_OBJECT_MOVE, "the flags ", flags, " are unknown");
  check_reference_count(count, flags == CU_GRAPH_USER_OBJECT_MOVE ? object.held_by_user.count : INT_MAX);
  add_references(get<Graph>(graph).user_objects[handle], object, count);
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) cuUserObjectRelease_v11030(handle, count);
}

CPU_ENTRY(cuGraphReleaseUserObject, 11030, CUgraph graph, CUuserObject handle, unsigned count) {
  auto& objects = get<Graph>(graph).user_objects;
  const auto found = objects.find(handle);
  require(found != objects.end(), "the graph does not hold the object");
  check_reference_count(count, found->second.count);
  found->second.count -= count;
  if (found->second.count == 0) objects.erase(found);
}

}  // namespace cuspid::cpu::driver
