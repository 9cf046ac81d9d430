"""The consumer's side of DLPack's stream protocol."""

from contextlib import suppress
from typing import Any

GPU_MEMORY = (2, 13)
"""DLPack's device types for CUDA memory, plain and managed."""


def export(tensor: Any, stream: int) -> object:
    """A GPU tensor as a capsule that is ready for work on `stream`; anything else as it is."""
    locate = getattr(tensor, "__dlpack_device__", None)
    if locate is None or locate()[0] not in GPU_MEMORY:
        return tensor
    # Older libraries lack one keyword, and the oldest both.
    with suppress(TypeError):
        return tensor.__dlpack__(stream=stream, max_version=(1, 0))
    with suppress(TypeError):
        return tensor.__dlpack__(stream=stream)
    return tensor.__dlpack__()
