"""Options for instantiating and printing graphs."""

from dataclasses import dataclass, fields

from cuspid._core import Stream


@dataclass
class GraphCompleteOptions:
    """How to instantiate a graph."""

    auto_free_on_launch: bool = False  #: Free what the last launch allocated before the next.
    upload_stream: Stream | None = None  #: Upload on this stream at once.
    device_launch: bool = False  #: Allow a kernel to launch the graph.
    use_node_priority: bool = False  #: Use each node's priority instead of the stream's.


@dataclass
class GraphDebugPrintOptions:
    """What `debug_dot_print` includes. `verbose` is everything."""

    verbose: bool = False
    runtime_types: bool = False
    kernel_node_params: bool = False
    memcpy_node_params: bool = False
    memset_node_params: bool = False
    host_node_params: bool = False
    event_node_params: bool = False
    ext_semas_signal_node_params: bool = False
    ext_semas_wait_node_params: bool = False
    kernel_node_attributes: bool = False
    handles: bool = False
    mem_alloc_node_params: bool = False
    mem_free_node_params: bool = False
    batch_mem_op_node_params: bool = False
    extra_topo_info: bool = False
    conditional_node_params: bool = False

    def _flags(self) -> int:
        """The fields are in the order of the bits of CUgraphDebugDot_flags."""
        names = [field.name for field in fields(GraphDebugPrintOptions)]
        return sum(1 << bit for bit, name in enumerate(names) if getattr(self, name))
