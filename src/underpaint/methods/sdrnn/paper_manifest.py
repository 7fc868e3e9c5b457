"""What must arrive exactly for each secret of the paper's network."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from underpaint.methods.sdrnn.paper_network import count_patches

_FIELDS = struct.Struct(">II??Bf")


@dataclass(frozen=True)
class PaperSideInfo:
    size: tuple[int, int]
    is_gray: bool
    plane_index: int  # among the network's secrets
    strength: float  # the fraction of the network's change to the cover that was applied
    alpha: np.ndarray | None

    def to_bytes(self) -> bytes:
        fields = _FIELDS.pack(*self.size, self.is_gray, self.alpha is not None, self.plane_index, self.strength)
        return fields if self.alpha is None else fields + self.alpha.tobytes()

    @classmethod
    def from_bytes(cls, record: bytes, slot_count: int) -> Self:
        """Raise ValueError or struct.error unless `record` describes an image that fits in `slot_count` patches."""
        width, height, is_gray, has_alpha, plane_index, strength = _FIELDS.unpack_from(record)
        if not (0 < count_patches((width, height)) <= slot_count and 0 < strength <= 1):
            raise ValueError(f"invalid size {width}×{height} or strength {strength}")
        alpha = np.frombuffer(record, np.uint8, offset=_FIELDS.size).reshape(height, width) if has_alpha else None
        return cls((width, height), is_gray, plane_index, strength, alpha)
