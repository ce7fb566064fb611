"""The stubs of cuspid._core: what nanobind writes, with the types of `hints` in place of `object`."""

import ast
from enum import Enum
from pathlib import Path
from types import ModuleType, new_class
from typing import Any

from nanobind.stubgen import StubGen, load_pattern_file

from stubgen import hints

# What nanobind says of a parameter or result that the binding converts by itself.
_VAGUE = {"object", "tuple", "list", "dict", "set", "type"}
_NO_CONSTRUCTOR = "def __init__(self, use_a_factory: Never, /, *args: Never, **kwargs: Never) -> None: ..."


class _Generator(StubGen):
    def put_function(self, fn: Any, name: str | None = None, parent: object = None) -> None:
        # Its base would import a method from the module that the class named when the method was bound.
        if hasattr(fn, "__nb_signature__"):
            self.put_nb_func(fn, name)
        else:
            super().put_function(fn, name, parent)


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _is_vague(annotation: ast.expr | None) -> bool:
    return annotation is None or ast.unparse(annotation).removesuffix(" | None") in _VAGUE


def _look_up(table: dict[str, str], path: list[str]) -> str:
    """The row that matches the longest end of the path."""
    ends = (".".join(path[start:]) for start in range(len(path)))
    return next((table[end] for end in ends if end in table), "Incomplete")


def _retype_function(function: ast.FunctionDef, scope: list[str], is_public: bool) -> None:
    path = [*scope, function.name]
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    given = function.args
    # A required `stream` has this default, so that the binding can word the error.
    given.defaults = [d for d in given.defaults if ast.unparse(d) != "Ellipsis"]
    given.kw_defaults = [None if d and ast.unparse(d) == "Ellipsis" else d for d in given.kw_defaults]
    positional = given.posonlyargs + given.args
    defaults = dict(zip(positional[::-1], given.defaults[::-1], strict=False)) | dict(
        zip(given.kwonlyargs, given.kw_defaults, strict=True)
    )
    for parameter in filter(None, [*positional, given.vararg, *given.kwonlyargs, given.kwarg]):
        if parameter.arg in ("self", "cls"):
            parameter.annotation = None
        elif function.name == "__eq__":
            parameter.annotation = _expression("object")
        elif _is_vague(parameter.annotation):
            key = path if ".setter" in decorators else [*path, parameter.arg]
            hint = _look_up(hints.PARAMETERS, key) if is_public else "Any"
            # Bindings also let None in to refuse it in their own words, so only a default tells.
            default = defaults.get(parameter)
            is_optional = default is not None and ast.unparse(default) == "None"
            if is_optional and hint not in ("object", "Any") and not hint.endswith("None"):
                hint += " | None"
            parameter.annotation = _expression(hint)
    if _is_vague(function.returns):
        function.returns = _expression(_look_up(hints.RESULTS, path) if is_public else "Any")


def _retype_class(node: ast.ClassDef, bound: type, scope: list[str], is_public: bool) -> None:
    node.body = [member for member in node.body if not _is_refusing_constructor(member)]
    if not any(getattr(member, "name", "") == "__init__" for member in node.body):
        node.body += ast.parse(_NO_CONSTRUCTOR).body
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            is_private = member.name.startswith("_") and not member.name.endswith("__")
            _retype_function(member, [*scope, node.name], is_public and not is_private)
    if not node.bases:
        node.keywords.append(ast.keyword("metaclass", _expression("_BoundType")))
    if _is_final(bound):
        node.decorator_list.append(_expression("final"))
    elif bound.__base__ is not None and bound.__basicsize__ != bound.__base__.__basicsize__:
        node.decorator_list.append(_expression("disjoint_base"))


def _is_final(bound: type) -> bool:
    try:
        new_class("Subclass", (bound,))
    except TypeError:
        return True
    return False


def _is_refusing_constructor(member: ast.stmt) -> bool:
    return isinstance(member, ast.FunctionDef) and member.name == "__init__" and member.args.kwarg is not None


def _stub(module: ModuleType, scope: list[str], internal_classes: set[type]) -> str:
    patterns = load_pattern_file(str(Path(__file__).with_name("members.pattern")))
    generator = _Generator(module, include_private=True, patterns=patterns)
    generator.put(module)
    tree = ast.parse(generator.get())
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            _retype_function(node, scope, bool(scope) or node.name in hints.PUBLIC_FUNCTIONS)
        elif isinstance(node, ast.ClassDef) and not issubclass(bound := getattr(module, node.name), Enum):
            _retype_class(node, bound, scope, bound not in internal_classes)
    return hints.PREAMBLE + ast.unparse(tree) + "\n"


def extension_stubs(core: Any) -> dict[str, str]:
    """The text of each stub, by its path in the package. This spoils `core` for any other use."""
    dir(core)  # It binds the lazy areas.
    for (owner, name), member in core._general_members.items():
        setattr(owner, name, member)
    internal_classes = set()
    for module in core, core.system:
        for value in vars(module).values():
            if isinstance(value, type):
                if value.__module__ == module.__name__:
                    internal_classes.add(value)
                value.__module__ = module.__name__  # Or nanobind would import it from its public home.
    return {
        "_core/__init__.pyi": _stub(core, [], internal_classes),
        "_core/system.pyi": _stub(core.system, ["system"], internal_classes),
    }
