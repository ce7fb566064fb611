"""A set whose members the driver keeps."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, MutableSet, Set
from typing import Any


class LiveSet(MutableSet[Any]):
    """Reads its members afresh at each use, and makes a bulk change in one step."""

    @abstractmethod
    def _read(self) -> list[Any]: ...

    @abstractmethod
    def _write(self, members: set[Any]) -> None: ...

    @abstractmethod
    def _member(self, value: object) -> Any:
        """What `value` stands for. Raises TypeError or ValueError if it cannot be a member."""

    @classmethod
    def _from_iterable(cls, values: Iterable[Any]) -> set[Any]:
        return set(values)

    def _members(self, *groups: Iterable[object]) -> set[Any]:
        return {self._member(value) for group in groups for value in group}

    def _present(self, *groups: Iterable[object]) -> set[Any]:
        return self._members(value for group in groups for value in group if value in self)

    def __contains__(self, value: object) -> bool:
        try:
            member = self._member(value)
        except (TypeError, ValueError):
            return False
        return member in self._read()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({set(self)!r})"

    def add(self, value: object) -> None:
        self.update([value])

    def discard(self, value: object) -> None:
        self.difference_update([value])

    def clear(self) -> None:
        self._write(set())

    def assign(self, values: Iterable[object]) -> None:
        self._write(self._members(values))

    def update(self, *others: Iterable[object]) -> None:
        self._write(self._members(self, *others))

    def difference_update(self, *others: Iterable[object]) -> None:
        self._write(set(self) - self._present(*others))

    def intersection_update(self, *others: Iterable[object]) -> None:
        self._write(set(self).intersection(*(self._present(other) for other in others)))

    def symmetric_difference_update(self, other: Iterable[object]) -> None:
        self._write(set(self) ^ self._members(other))

    def __ior__(self, other: Set[Any]) -> Any:  # type: ignore[misc]
        self.update(other)
        return self

    def __isub__(self, other: Set[Any]) -> Any:
        self.difference_update(other)
        return self

    def __iand__(self, other: Set[Any]) -> Any:
        self.intersection_update(other)
        return self

    def __ixor__(self, other: Set[Any]) -> Any:  # type: ignore[misc]
        self.symmetric_difference_update(other)
        return self
