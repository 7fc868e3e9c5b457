"""The records that must arrive exactly: each secret's side information and allocation, and the cover's slots."""

import contextlib
import math
import struct
from collections.abc import Iterator

import numpy as np

from underpaint.errors import DamagedError
from underpaint.imaging.raster import MAX_PIXELS, Raster
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.signal_coding import Allocation, SideInfo
from underpaint.methods.sdrnn.slots import Slots
from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE, MEAN_COUNT
from underpaint.methods.sdrnn.tiles import count_blocks

_IMAGE_FIELDS = struct.Struct(">II??IIhff")
_THRESHOLD_FIELD = struct.Struct(">h")


def serialize_image_record(side_info: SideInfo, allocation: Allocation) -> bytes:
    fields = _IMAGE_FIELDS.pack(
        *side_info.size,
        side_info.is_gray,
        side_info.alpha is not None,
        allocation.start,
        allocation.length,
        allocation.threshold,
        allocation.noise_variance,
        allocation.gain,
    )
    arrays = [side_info.classes, side_info.coarse_classes, side_info.coarse_means.astype(">i2"), side_info.alpha]
    return fields + b"".join(array.tobytes() for array in arrays if array is not None)


def parse_image_record(record: bytes) -> tuple[SideInfo, Allocation]:
    """Raise ValueError or struct.error unless `serialize_image_record` could have returned `record`."""
    width, height, is_gray, has_alpha, *allocation_fields = _IMAGE_FIELDS.unpack_from(record)
    allocation = Allocation(*allocation_fields)
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError(f"invalid image size {width}×{height}")
    if not (0 <= allocation.noise_variance < math.inf and 0 < allocation.gain < math.inf):
        raise ValueError(f"invalid {allocation}")
    offset = _IMAGE_FIELDS.size

    def read_array(shape: tuple[int, ...], dtype: str = "u1") -> np.ndarray:
        nonlocal offset
        array = np.frombuffer(record, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        return array

    classes = read_array(count_blocks((height, width)))
    coarse_classes = read_array(count_blocks(classes.shape))
    coarse_means = read_array((*coarse_classes.shape, MEAN_COUNT), ">i2")
    alpha = read_array((height, width)) if has_alpha else None
    return SideInfo((width, height), is_gray, classes, coarse_classes, coarse_means, alpha), allocation


def serialize_slots_record(slots: Slots) -> bytes:
    return _THRESHOLD_FIELD.pack(slots.threshold) + slots.classes.tobytes()


def parse_slots_record(record: bytes, stego: Raster, network: Network) -> Slots:
    """Raise ValueError or struct.error unless `serialize_slots_record` could have returned `record`."""
    grid_shape = [side // BLOCK_SIZE for side in stego.pixels.shape[:2]]
    classes = np.frombuffer(record, np.uint8, offset=_THRESHOLD_FIELD.size).reshape(grid_shape)
    if classes.max() > len(network.levels):
        raise ValueError(f"invalid block class {classes.max()}")
    return Slots(network, stego.is_gray, classes, *_THRESHOLD_FIELD.unpack_from(record))


@contextlib.contextmanager
def translate_manifest_errors() -> Iterator[None]:
    """Raise DamagedError for a malformed manifest. It is authenticated, but its sender is untrusted."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, IndexError, struct.error) as error:
        raise DamagedError from error
