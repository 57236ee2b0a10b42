"""Numbers byte by byte, so that their noisy low bytes do not spoil the regular high ones."""

import numpy as np
from numpy.typing import NDArray

from callproof.trace.container import DamagedError


def to_planes(numbers: NDArray[np.integer]) -> bytes:
    """None may be negative."""
    width = (int(numbers.max(initial=0)).bit_length() + 7) // 8
    digits = np.ascontiguousarray(numbers).view(np.uint8).reshape(-1, numbers.itemsize)
    return b"".join(digits[:, place].tobytes() for place in range(width))


def from_planes(data: bytes, count: int) -> NDArray[np.int64]:
    if len(data) % (count or 1):
        raise DamagedError("a column does not fit its calls")
    if len(data) <= count:
        return np.frombuffer(data or bytes(count), np.uint8).astype(np.int64)
    numbers = np.zeros(count, np.int64)
    digits = numbers.view(np.uint8).reshape(-1, 8)
    for place, plane in enumerate(np.frombuffer(data, np.uint8).reshape(-1, count)):
        digits[:, place] = plane
    return numbers
