"""The functions that stored pickles name. Each takes its format's version first, and must never move."""

import pickle
from typing import Any


def load_records(version: int, record_class: Any, data: bytes) -> Any:
    """Structs of `nvml` or `cufile`. Format 1 is their C bytes, as CUDA 13.3's headers lay them out."""
    if version != 1:
        raise pickle.UnpicklingError(
            f"this {record_class.__name__} was pickled in format {version}; update cuspid, which reads 1"
        )
    return record_class.from_buffer(bytearray(data))
