"""The parts of `system`'s results that are simplest in Python."""

from contextlib import suppress
from typing import Any

from cuspid.bindings.nvml import FieldId, NvmlError


class FieldValues(tuple[Any, ...]):
    """The fields that `Device.get_field_values` read, in the order asked for."""

    __slots__ = ()

    def get_all_values(self) -> list[int | float]:
        """Their values. Raises the error of the first that could not be read."""
        return [field.value for field in self]

    def validate(self) -> None:
        """Raise the error of the first that could not be read."""
        self.get_all_values()


def field_id(number: int) -> Any:
    """The FieldId, or the number itself for a field newer than that enum."""
    try:
        return FieldId(number)
    except ValueError:
        return number


def describe(record: object) -> str:
    """A repr with every field that the record has."""
    fields = []
    for name, member in vars(type(record)).items():
        if isinstance(member, property):
            with suppress(ValueError, NvmlError):
                fields.append(f"{name}={getattr(record, name)!r}")
    return f"{type(record).__name__}({', '.join(fields)})"
