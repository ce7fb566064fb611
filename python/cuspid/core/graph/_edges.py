"""The live sets behind `pred` and `succ`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, MutableSet
from typing import Any

from cuspid._core import GraphNode


def _checked(nodes: Iterable[GraphNode]) -> list[GraphNode]:
    listed = list(nodes)
    for node in listed:
        if not isinstance(node, GraphNode):
            raise TypeError(f"expected GraphNode, got {type(node).__name__}")
    return listed


class Neighbours(MutableSet[GraphNode]):
    """The nodes on one side of a node. Changing the set changes the graph's edges."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node

    @abstractmethod
    def _edge(self, other: GraphNode) -> tuple[GraphNode, GraphNode]:
        """The node that would wait, and the one it would wait for."""

    @abstractmethod
    def _query(self) -> list[GraphNode]: ...

    @classmethod
    def _from_iterable(cls, nodes: Iterable[Any]) -> set[Any]:
        return set(nodes)

    def _nodes(self) -> list[GraphNode]:
        return self._query() if self._node.is_valid else []

    def __iter__(self) -> Iterator[GraphNode]:
        return iter(self._nodes())

    def __len__(self) -> int:
        return len(self._nodes())

    def __contains__(self, other: object) -> bool:
        if not (isinstance(other, GraphNode) and other.is_valid and self._node.is_valid):
            return False
        return bool(GraphNode._depends_on(*self._edge(other)))

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}"

    def add(self, value: GraphNode) -> None:
        self.update([value])

    def update(self, *others: Iterable[GraphNode]) -> None:
        """Add an edge for each node of `others`."""
        for node in _checked(node for nodes in others for node in nodes):
            GraphNode._add_dependency(*self._edge(node))

    def discard(self, value: GraphNode) -> None:
        if value in self:
            GraphNode._remove_dependency(*self._edge(value))

    def clear(self) -> None:
        self.assign(())

    def assign(self, nodes: Iterable[GraphNode]) -> None:
        """Make the set equal to `nodes`. No edge is removed if one of them is refused."""
        wanted = _checked(nodes)
        self.update(wanted)
        for node in set(self).difference(wanted):
            self.discard(node)


class Predecessors(Neighbours):
    def _edge(self, other: GraphNode) -> tuple[GraphNode, GraphNode]:
        return self._node, other

    def _query(self) -> list[GraphNode]:
        return list(self._node._predecessors())


class Successors(Neighbours):
    def _edge(self, other: GraphNode) -> tuple[GraphNode, GraphNode]:
        return other, self._node

    def _query(self) -> list[GraphNode]:
        return list(self._node._successors())
