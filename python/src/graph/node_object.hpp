#pragma once

#include <vector>

#include "graph/area.hpp"

namespace cuspid::python {

/// Python's GraphNode. While it lives, it is the only object for its node.
struct NodeObject {
  NodeObject(GraphNode wrapped, PyObject* object) noexcept : node(std::move(wrapped)), self(object) {
    node.face() = self;
  }
  NodeObject(const NodeObject&) = delete;
  NodeObject& operator=(const NodeObject&) = delete;
  ~NodeObject() {
    const BindingLock lock;
    if (node.face() == self) node.face() = nullptr;
  }

  const GraphNode node;
  PyObject* const self;
};

/// The object for `node`, of the class for its type.
nb::object node_object(const GraphNode& node);
nb::list node_objects(const std::vector<GraphNode>& nodes);

inline const GraphNode& node_argument(nb::handle node) {
  const NodeObject* given = instance<NodeObject>(node);
  if (given == nullptr) fail<TypeMismatch>("expected GraphNode, got ", class_of(node));
  return given->node;
}

/// Gives GraphDefinition or GraphNode the methods that add a node.
void def_node_factories(nb::handle type);

}  // namespace cuspid::python
