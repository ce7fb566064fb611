"""Plans the call of each function: finds a rule for every parameter, or fails."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bindgen.entries import BoundFunction, Spec
from bindgen.library import Library
from bindgen.model import (
    CType,
    Function,
    Headers,
    Parameter,
    Pointer,
    Record,
    Uncovered,
    is_primitive,
    parts,
    resolved,
)
from bindgen.values import Values, ValueType

# The others read the values of these, so they are prepared first.
_PREPARED_FIRST = ("@value", "@constant", "@length_of", "@scalar_cell", "@given_array")


@dataclass
class Call:
    """What the rules have made of a function so far."""

    function: Function
    values: Values
    headers: Headers
    arguments: dict[str, str] = field(default_factory=dict)
    optional: int = 0
    results: list[str] = field(default_factory=list)
    counts: set[str] = field(default_factory=set)  # The parameters that some rule takes a length from.
    may_repeat: bool = False

    def find(self, pattern: str) -> tuple[int, Parameter]:
        for slot, parameter in enumerate(self.function.parameters):
            if re.fullmatch(pattern, parameter.name):
                return slot, parameter
        raise Uncovered(f"there is no parameter {pattern}")


@dataclass(frozen=True)
class Site:
    """A parameter, as its rule sees it."""

    call: Call
    slot: int
    parameter: Parameter

    @property
    def pointer(self) -> Pointer:
        pointer = resolved(self.parameter.type)
        if not isinstance(pointer, Pointer):
            raise Uncovered("its rule is one for pointers")
        return pointer

    @property
    def pointee(self) -> ValueType:
        return self.call.values.of(self.pointer.target)

    def take(self, annotation: str, name: str | None = None) -> int:
        """Add a Python argument and return its position."""
        self.call.arguments[name or self.call.values.library.argument_name(self.parameter.name)] = annotation
        return len(self.call.arguments) - 1

    def give(self, annotation: str) -> None:
        self.call.results.append(annotation)

    def count(self, length: str | int, added: int = 0, per: str = "") -> Spec:
        """A length that is fixed, or that of the parameter that matches `length`, divided by `per`'s."""
        if isinstance(length, int):
            return ("@count", -1, length, "its C type", -1)
        slot, parameter = self.call.find(length)
        self.call.counts.add(parameter.name)
        name = self.call.values.library.argument_name
        if per:
            return ("@count", slot, added, f"{name(parameter.name)} / {name(per)}", self.call.find(per)[0])
        return ("@count", slot, added, name(parameter.name), -1)

    def value_of(self, pattern: str) -> int:
        """For a recipe: the present value of a scalar parameter."""
        slot, parameter = self.call.find(pattern)
        self.call.counts.add(parameter.name)
        return ~slot


Rule = Callable[[Site], Spec]


@dataclass(frozen=True, kw_only=True)
class Table(Library):
    """A library with the rules for its functions."""

    # By function, without its prefix, and by parameter. A later row overrides an earlier one.
    rules: Mapping[str, Mapping[str, Rule]]


@dataclass(frozen=True)
class ArgumentNamed:
    """For a recipe: the Python argument, which may come later in the signature."""

    name: str


def shape_of(ctype: CType) -> str:
    def has_reals(part: CType) -> bool:
        return not isinstance(part, Pointer) and (
            is_primitive(part, "float", "double") or any(map(has_reals, parts(part)))
        )

    plain = resolved(ctype)
    if isinstance(plain, Record):
        if has_reals(plain) or plain.alignment > 8:
            raise Uncovered(f"{plain.name} is passed by value, but is not made of words")
        return f"Bytes<{plain.size}>"
    return "float" if is_primitive(plain, "float") else "double" if is_primitive(plain, "double") else "Word"


def _with_positions(spec: object, call: Call) -> object:
    if isinstance(spec, ArgumentNamed):
        return list(call.arguments).index(call.values.library.argument_name(spec.name))
    return tuple(_with_positions(part, call) for part in spec) if isinstance(spec, tuple) else spec


class Planner:
    def __init__(self, table: Table, values: Values, headers: Headers, default: Rule) -> None:
        self.table = table
        self.values = values
        self.headers = headers
        self.default = default
        self.used_rows: set[tuple[str, str]] = set()

    def rules_for(self, function: Function) -> dict[str, Rule]:
        """By parameter. The name "" is for a step that has no parameter."""
        found = {}
        for functions, row in self.table.rules.items():
            if re.fullmatch(functions, self.table.short_name(function.name)):
                for pattern, rule in row.items():
                    for name in ("", *(parameter.name for parameter in function.parameters)):
                        if re.fullmatch(pattern, name):
                            found[name] = rule
                            self.used_rows.add((functions, pattern))
        return found

    def steps(self, call: Call) -> list[Spec]:
        parameters = call.function.parameters
        rules = self.rules_for(call.function)
        steps = []
        for slot, parameter in enumerate(parameters):
            try:
                steps.append(rules.get(parameter.name, self.default)(Site(call, slot, parameter)))
            except Uncovered as error:
                raise Uncovered(f"parameter {parameter.name}: {error}") from None
        if "" in rules:
            steps.append(rules[""](Site(call, len(parameters), parameters[0])))

        counts = [p for p in parameters if re.search("^(num|nb)[A-Z]|^count$|Count$|cnt$|Rank$", p.name)]
        for count in (p for p in counts if p.name not in call.counts):
            for other, step in zip(parameters, steps, strict=False):
                is_assumed = other.name not in rules and step[0] != "@value" and other not in counts
                if is_assumed and isinstance(other.type, Pointer):
                    raise Uncovered(f"parameter {other.name} may be an array of {count.name} items")
        order = (*_PREPARED_FIRST, *(step[0] for step in steps))
        return sorted(steps, key=lambda step: order.index(step[0]))

    def plan(self, function: Function) -> BoundFunction:
        values, library = self.values, self.values.library
        call = Call(function, values, self.headers)
        steps = _with_positions(tuple(self.steps(call)), call)
        assert isinstance(steps, tuple)

        has_status = resolved(function.result) is resolved(values.by_name[library.status])
        value_type = None
        if not has_status and not is_primitive(function.result, "void"):
            if shape_of(function.result) != "Word":
                raise Uncovered("it returns neither a status nor a word")
            value = values.of(function.result)
            value_type, call.results = value.spec, [value.read_as, *call.results]
            has_status = getattr(function.result, "name", "") == "ssize_t"
        if not library.raises:
            returns = f"tuple[{', '.join([library.status, *call.results])}]"
        elif len(call.results) > 1:
            returns = f"tuple[{', '.join(call.results)}]"
        else:
            returns = call.results[0] if call.results else "None"

        if library.module.endswith("driver") and len(function.entry) == 1:
            raise Uncovered("no PFN_ typedef matches it")
        flags = {
            "has_status": has_status,
            "keeps_gil": re.fullmatch(library.keeps_gil, function.name),
            "may_repeat": call.may_repeat,
        }
        return BoundFunction(
            library.function_name(function.name, function.symbol),
            function.entry,
            call.arguments,
            len(call.arguments) - call.optional,
            returns,
            ", ".join(shape_of(parameter.type) for parameter in function.parameters),
            steps,
            value_type,
            " ".join(flag for flag, is_set in flags.items() if is_set),
        )
