"""The rarer settings of a launch."""

from dataclasses import dataclass
from typing import SupportsInt

from cuspid._core import Event
from cuspid.core.typing import AccessPropertyType, ClusterSchedulingPolicyType, MemSyncDomainType


@dataclass(frozen=True)
class AccessPolicyWindow:
    """A hint to the L2 cache about `size` bytes at `ptr`, which it does not keep alive."""

    ptr: SupportsInt
    size: int
    hit_ratio: float = 1.0  #: The share of the range that gets `hit`; the rest gets `miss`.
    hit: AccessPropertyType | str = AccessPropertyType.PERSISTING
    miss: AccessPropertyType | str = AccessPropertyType.STREAMING


@dataclass(frozen=True)
class LaunchAttributes:
    """For `LaunchConfig(attributes=...)`. A field left at None has the stream's or the kernel's value."""

    priority: int | None = None  #: Lower is more urgent, as for streams.
    cluster_scheduling_policy: ClusterSchedulingPolicyType | str | None = None
    #: A multiple of the cluster, used while there is room for it; needs compute capability 10.0.
    preferred_cluster: int | tuple[int, ...] | None = None
    mem_sync_domain: MemSyncDomainType | str | None = None
    shared_memory_carveout: int | None = None  #: The percentage of the L1 cache wanted as shared memory.
    access_policy_window: AccessPolicyWindow | None = None
    programmatic_event: Event | None = None  #: Recorded once every block has signalled its dependents.
    launch_completion_event: Event | None = None  #: Recorded once every block has started.
