"""The output stage of a range encoder, which sums the lower bounds of its intervals in a register."""

import numpy as np

from underpaint.system.jit import compile_subroutine

MAX_PENDING = 1 << 46  # flush a sum above this, so that it can still be shifted by two bytes


@compile_subroutine()
def add_with_carry(stream: np.ndarray, end: np.int64, value: np.int64) -> None:
    """In a kernel, add `value` to the big-endian number `stream[:end]`. Nothing is stored if `stream` is shorter."""
    while value and end <= len(stream):
        end -= 1
        value += stream[end]
        stream[end] = value & 255
        value >>= 8
