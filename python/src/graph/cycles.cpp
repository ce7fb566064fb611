// Lets an object be collected although its graph calls one of its methods.
//
// Any number of builders, definitions, nodes and Graphs may share the library's one reference to such a
// callable, while the collector wants each reference to have one holder. So for a full collection every one
// of them is lent a reference of its own, and an object that is garbage from the start answers for the
// library's.

#include <unordered_map>

#include "common/borrowed.hpp"
#include "cuspid/native/graph_census.hpp"
#include "graph/node_object.hpp"

namespace cuspid::python {
namespace {

/// A GraphCensus in terms of Python's objects, which it does not keep.
struct Count {
  using Objects = std::vector<PyObject*>;

  Count() = default;
  Count(native::GraphCensus& census, std::span<const nb::object> holders) {
    for (const nb::object& holder : holders) list_of_holder.push_back(add(census, holder));
    for (const auto& functions : census.lists()) lists.push_back(objects_in(functions));
    unshared = objects_in(census.unshared());
  }
  bool operator==(const Count&) const = default;

  static std::size_t add(native::GraphCensus& census, nb::handle holder) {
    if (const auto* node = instance<NodeObject>(holder)) return census.add(node->node.graph());
    if (const auto* definition = instance<GraphDefinition>(holder)) return census.add(*definition);
    if (const auto* builder = instance<BuilderObject>(holder)) return census.add(builder->builder);
    const Graph* graph = instance<Graph>(holder);
    return graph != nullptr && !Loan::exists(graph->share()) ? census.add(*graph) : 0;
  }

  static Objects objects_in(const native::GraphCensus::Functions& functions) {
    Objects objects;
    for (const HostFunction* function : functions) {
      if (const nb::handle object = sole_reference_of(*function); !object.is_none())
        objects.push_back(object.ptr());
    }
    return objects;
  }

  std::vector<std::size_t> list_of_holder;
  std::vector<Objects> lists;
  Objects unshared;
};

/// It refers to itself alone, so it ends with the collection that it was made for.
struct Collection {
  static inline constinit Collection* current = nullptr;

  nb::object self;
  std::vector<nb::object> holders;
  Count count;
  std::unordered_map<PyObject*, nb::object> lent;  // To each holder, a list of its callables.
};

int traverse_holder(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (Collection::current == nullptr) return 0;
  const auto& lent = Collection::current->lent;
  if (const auto found = lent.find(self); found != lent.end()) Py_VISIT(found->second.ptr());
  return 0;
}

int traverse_collection(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const Collection* collection = instance<Collection>(self);
  if (collection == nullptr || collection != Collection::current) return 0;
  Py_VISIT(collection->self.ptr());
  for (const nb::object& holder : collection->holders) Py_VISIT(holder.ptr());
  native::GraphCensus census;
  // Another thread or a finalizer may have used a graph meanwhile.
  if (Count(census, collection->holders) != collection->count) return 0;
  for (PyObject* callable : collection->count.unshared) Py_VISIT(callable);
  return 0;
}

void end_collection() {
  if (Collection* collection = std::exchange(Collection::current, nullptr))
    std::ignore = std::exchange(*collection, {});
}

void begin_collection() {
  static constinit Imported all_objects("gc", "get_objects");
  Collection made;
  for (const nb::handle object : (*all_objects)()) {
    if (Py_TYPE(object.ptr())->tp_traverse == &traverse_holder) made.holders.push_back(nb::borrow(object));
  }
  native::GraphCensus census;
  made.count = Count(census, made.holders);
  if (made.count.unshared.empty()) return;
  std::vector<nb::list> lists;
  for (const Count::Objects& callables : made.count.lists) {
    nb::list& list = lists.emplace_back();
    for (const nb::handle callable : callables) list.append(callable);
  }
  for (std::size_t i = 0; i < made.holders.size(); ++i)
    made.lent.emplace(made.holders[i].ptr(), lists[made.count.list_of_holder[i]]);
  const nb::object object = wrap(std::move(made));
  Collection::current = instance<Collection>(object);
  Collection::current->self = object;
}

void follow_collector(std::string_view phase, const nb::dict& info) {
  end_collection();
  const bool is_full = is_free_threaded || nb::cast<int>(info["generation"]) == 2;
  if (phase == "start" && is_full && native::GraphCensus::is_needed()) begin_collection();
}

}  // namespace

nb::type_slots collectable_graph_slots() {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_holder)},
                                      {0, nullptr}};
  return {slots};
}

void collect_cycles_through_graphs() {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_collection)},
                                      {0, nullptr}};
  const nb::class_<Collection> type(nb::handle(), "cuspid._core.Collection", nb::type_slots(slots));
  bound_type<Collection> = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  nb::module_::import_("gc").attr("callbacks").attr("append")(nb::cpp_function(&follow_collector));
}

}  // namespace cuspid::python
