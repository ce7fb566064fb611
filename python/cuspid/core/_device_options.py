"""Options for streams and events."""

from dataclasses import dataclass


@dataclass
class StreamOptions:
    """How to make a stream."""

    nonblocking: bool = True  #: Run independently of the legacy default stream.
    priority: int | None = None  #: Lower is more urgent; None is least urgent.


@dataclass
class EventOptions:
    """How to make an event."""

    timing_enabled: bool | None = False  #: Allow `end - start`.
    blocking_sync: bool | None = False  #: Sleep instead of spinning in `sync()`.
    ipc_enabled: bool | None = False  #: Allow sharing with another process; excludes timing.
