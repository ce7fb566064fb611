"""A kernel as an operator of torch."""

from __future__ import annotations

import ast
import functools
import re
import threading
from collections.abc import Iterator
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

import cuspid
from cuspid import _core
from cuspid._core import Kernel
from cuspid._tools.kernels import Extents, Role, check_count, identity_of, roles_of

_library = torch.library.Library("cuspid", "FRAGMENT")
_lock = threading.Lock()
_made: dict[Kernel, TorchKernel] = {}

# Any other parameter is a list of tensors, a list of numbers, and the form in which they nest.
_SCHEMAS = {"reads": "Tensor? p{0}", "writes": "Tensor(a{0}!)? p{0}", "number": "Scalar p{0}"}
_NESTED = "Tensor(a{0}!)[] tensors{0}, Scalar[] numbers{0}, str form{0}"
_SHAPE = "SymInt[] grid, SymInt[] block, SymInt[] cluster, SymInt shmem_size, bool is_cooperative"
_NUMBERS = (int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)


def _flatten(value: Any, tensors: list[Any], numbers: list[Any], place: str) -> str:
    """A Python literal with 't' for each tensor and 'n' for each number."""
    if isinstance(value, torch.Tensor):
        tensors.append(value)
        return "'t'"
    if isinstance(value, _NUMBERS):
        numbers.append(value)
        return "'n'"
    if isinstance(value, dict):
        return (
            "{"
            + "".join([f"{key!r}:{_flatten(value[key], tensors, numbers, place)}," for key in value])
            + "}"
        )
    if isinstance(value, (tuple, list)):
        return "(" + "".join([_flatten(each, tensors, numbers, place) + "," for each in value]) + ")"
    if value is not None:
        raise TypeError(place + f"torch traces only tensors, numbers, tuples and dicts, not {type(value)}")
    return "None"


_parse_form = functools.lru_cache(maxsize=1024)(ast.literal_eval)


def _nest(form: Any, leaves: dict[str, Iterator[Any]]) -> Any:
    if isinstance(form, dict):
        return {key: _nest(each, leaves) for key, each in form.items()}
    if isinstance(form, tuple):
        return tuple(_nest(each, leaves) for each in form)
    return None if form is None else next(leaves[form])


def _extents(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, (tuple, list)) else [value]


def _launch(kernel: Kernel, roles: list[Role], *given: Any) -> None:
    *flat, grid, block, cluster, shmem_size, is_cooperative = given
    rest, values, device = iter(flat), [], -1
    for role in roles:
        value = next(rest)
        if role not in _SCHEMAS:
            device = value[0].get_device() if value else device
            leaves = {"t": iter(value), "n": iter(next(rest))}
            value = _nest(_parse_form(next(rest)), leaves)
        elif role != "number" and value is not None:
            device = value.get_device()
        values.append(value)
    device = device if device >= 0 else torch.cuda.current_device()
    stream = torch._C._cuda_getCurrentRawStream(device)
    shape = tuple(grid), tuple(block), tuple(cluster) or None, shmem_size, is_cooperative
    _core.launch_as_operator(kernel, device, stream, values, *shape)


def _define_operator(kernel: Kernel, roles: list[Role]) -> Any:
    name = f"{re.sub(r'[^A-Za-z0-9]+', '_', kernel.name).strip('_')[:60]}_{identity_of(kernel)}"
    parameters = [_SCHEMAS.get(role, _NESTED).format(i) for i, role in enumerate(roles)]
    strides = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
    _library.define(
        f"k_{name}({', '.join([*parameters, _SHAPE])}) -> ()", tags=(torch.Tag.pt2_compliant_tag, strides)
    )
    _library.impl(f"k_{name}", functools.partial(_launch, kernel, roles), "CompositeExplicitAutograd")
    _library.impl(f"k_{name}", torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"cuspid::k_{name}", lambda *_: None, lib=_library)
    return getattr(torch.ops.cuspid, f"k_{name}").default


class TorchKernel:
    """What `cuspid.for_torch` returns. Call it like its kernel, without a stream."""

    __slots__ = ("__weakref__", "_name", "_roles", "kernel", "operator")

    def __init__(self, kernel: Kernel) -> None:
        self._roles = roles_of(kernel)
        self._name = kernel.name
        self.kernel = kernel
        self.operator = _define_operator(kernel, self._roles)

    @classmethod
    def of(cls, kernel: Kernel) -> TorchKernel:
        with _lock:
            if not isinstance(kernel, Kernel) or kernel not in _made:
                _made[kernel] = cls(kernel)
            return _made[kernel]

    def __call__(
        self,
        *arguments: Any,
        grid: Extents,
        block: Extents,
        cluster: Extents | None = None,
        shmem_size: int | None = None,
        is_cooperative: bool = False,
    ) -> None:
        if not torch.compiler.is_compiling() and not _is_traced(arguments):
            options: dict[str, Any] = {
                "cluster": cluster,
                "shmem_size": shmem_size,
                "is_cooperative": is_cooperative,
            }
            self.kernel(*arguments, grid=grid, block=block, stream=_current_stream(arguments), **options)
            return
        check_count(self._name, len(self._roles), len(arguments))
        flat: list[Any] = []
        for i, role in enumerate(self._roles):
            value, place = arguments[i], f"kernel '{self._name}', argument {i + 1}: "
            if role not in _SCHEMAS:
                tensors: list[Any] = []
                numbers: list[Any] = []
                flat += [tensors, numbers, _flatten(value, tensors, numbers, place)]
            elif isinstance(value, _NUMBERS if role == "number" else (torch.Tensor, type(None))):
                flat.append(value)
            else:
                raise TypeError(
                    place + f"expected a {'number' if role == 'number' else 'tensor'}, got {type(value)}"
                )
        self.operator(
            *flat, _extents(grid), _extents(block), _extents(cluster), shmem_size or 0, is_cooperative
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return cuspid.for_torch, (self.kernel,)

    def __repr__(self) -> str:
        return f"<{self.kernel.signature} for torch>"


def _tensors_in(values: Any, depth: int = 0) -> Iterator[Any]:
    for value in values if depth <= 32 else ():  # The launch refuses what is deeper.
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, tuple | list | dict):
            yield from _tensors_in(value.values() if isinstance(value, dict) else value, depth + 1)


def _is_traced(arguments: tuple[Any, ...]) -> bool:
    plain = torch.Tensor.__torch_dispatch__
    modes = torch._C._len_torch_dispatch_stack()
    return modes > 0 or any(type(tensor).__torch_dispatch__ is not plain for tensor in _tensors_in(arguments))


def _current_stream(arguments: tuple[Any, ...]) -> Any:
    return torch.cuda.current_stream(
        next((each.device for each in _tensors_in(arguments) if each.is_cuda), None)
    )


_core.shorten_eager_calls(TorchKernel, torch.Tensor, torch.nn.Parameter, torch._C._len_torch_dispatch_stack)
