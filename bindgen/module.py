"""Makes the members of a module from the headers of its library."""

from dataclasses import dataclass

from bindgen.calls import Planner, Table
from bindgen.classes import raising_classes, status_classes, uncovered_fields
from bindgen.entries import Entry
from bindgen.library import Library
from bindgen.model import Headers, Uncovered
from bindgen.rules import by_default
from bindgen.values import Values


@dataclass(frozen=True)
class Module:
    library: Library
    headers: Headers
    entries: dict[str, Entry]
    used_rows: set[tuple[str, str]]


def bind(library: Table, headers: Headers) -> Module:
    """Raises Uncovered with every function and field that lacks a rule."""
    values = Values(library, headers)
    planner = Planner(library, values, headers, by_default)
    problems = list(uncovered_fields(values, headers))
    functions = []
    for function in headers.functions:
        try:
            functions.append(planner.plan(function))
        except Uncovered as error:
            problems.append(f"{function.name}: {error}")
    if problems:
        raise Uncovered("\n".join(problems))
    entries = [*(raising_classes if library.raises else status_classes)(values, headers), *functions]
    return Module(library, headers, {entry.name: entry for entry in entries}, planner.used_rows)
