"""Green contexts and the resources they are made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from cuspid import _core
from cuspid.core.typing import DeviceResourcesType, WorkqueueSharingScopeType

_core.load("partitions")
DeviceResources = _core.DeviceResources
SMResource = _core.SMResource
WorkqueueResource = _core.WorkqueueResource


@dataclass
class ContextOptions:
    """What a green context gets. Several sets of multiprocessors must come from one split."""

    resources: DeviceResourcesType


@dataclass
class SMResourceOptions:
    """How to split multiprocessors: one group for each item of `count`, or just one if it is a scalar.

    None is the driver's choice. Unequal counts and the other fields need a driver for CUDA 13.1.
    """

    count: int | Sequence[int | None] | None = None
    #: Multiprocessors that sit together, which bounds the size of clusters.
    coscheduled_sm_count: int | Sequence[int] | None = None
    preferred_coscheduled_sm_count: int | Sequence[int] | None = None
    backfill: bool | Sequence[bool] = False  #: Make up the count with ones that do not sit together.

    def _groups(self) -> Iterator[tuple[Any, ...]]:
        """The fields of each group, with scalars repeated."""
        groups = len(self.count) if isinstance(self.count, Sequence) else 1
        columns = []
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, Sequence):
                value = [value] * groups
            elif not isinstance(self.count, Sequence):
                raise ValueError(f"{field.name} is a sequence but count is scalar; give one count per group")
            elif len(value) != groups:
                raise ValueError(f"{field.name} has length {len(value)}, expected {groups} as for count")
            columns.append(value)
        return zip(*columns, strict=True)


@dataclass
class WorkqueueResourceOptions:
    """New settings for a WorkqueueResource. None keeps the present one."""

    sharing_scope: WorkqueueSharingScopeType | str | None = None
    concurrency_limit: int | None = None  #: How many streams are expected to be busy at once.

    def __post_init__(self) -> None:
        _core.check_workqueue_options(self)
