"""Combine the two stages: a body fills the grid's free parities first, and continues in the detail."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from underpaint.coding.bits import unpack_bits
from underpaint.container.header import Header, Method
from underpaint.container.records import SECRET_OVERHEAD_BYTES
from underpaint.crypto.key_schedule import KEY_BYTES, generate_keystream
from underpaint.errors import DoesNotFitError, Remedy
from underpaint.imaging.color import merge_yuv
from underpaint.imaging.raster import Raster
from underpaint.methods.base import BodyCapacity, Embedding, Message
from underpaint.methods.colorize.capacity import compute_body_capacity
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import compute_max_stream_bytes, synthesize_chroma
from underpaint.methods.colorize.grid import create_grid_planes, mask_body_cells
from underpaint.methods.header_grid import HeaderGrid
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import Model

_GAP_NOTICE = "the secret is detectable: the sign mapping has gap={:g}, not 0"
_SATURATION_FALLBACKS = (1, 0.7, 0.3, 0)  # colors at the gamut boundary carry fewer bits


@dataclass(frozen=True)
class ColorizeEmbedder:
    """The cover is a gray raster, and `predict_chroma` returns its (U, V) at the grid points."""

    model: Model
    predict_chroma: Callable[[Raster], np.ndarray]
    mapping: Mapping = Mapping.ENTROPY
    gap: float = 0.0  # α of the sign mapping
    capacity_remedies = (Remedy.USE_HIDE,)

    def warm_up(self) -> None:
        self._synthesize_raster(Raster(np.full((8, 8, 1), 128, np.uint8)), np.zeros((2, 2, 2), np.float32))

    def compute_capacity(self, cover: Raster) -> BodyCapacity:
        """Raise DoesNotFitError if `cover` cannot carry even an empty secret."""
        max_bytes = compute_body_capacity(cover, self.mapping)
        if max_bytes < SECRET_OVERHEAD_BYTES:
            raise DoesNotFitError("this image has too few midtones to colorize", "use another image", Remedy.USE_HIDE)
        if self.mapping is Mapping.SIGN and self.gap > 0:
            return BodyCapacity(max_bytes, detection_reason=_GAP_NOTICE.format(self.gap))
        return BodyCapacity(max_bytes, discreet_bytes=max_bytes)

    def embed_message(self, cover: Raster, message: Message) -> Embedding:
        header = Header(Method.COLORIZE, len(message.body), self.mapping, self.model.id)
        random_region = secrets.token_bytes(HeaderGrid(cover, channel_count=3).region_bytes)
        region = message.encrypt_header_region(header, random_region, PixelCarrier(cover).associated_data)
        return Embedding(PixelCarrier(self._synthesize_raster(cover, self.predict_chroma(cover), region, message.body)))

    def synthesize_image(self, gray: Raster) -> Raster:
        """Colorize `gray` by the same steps as `embed_message`, from random bits."""
        return self._synthesize_raster(gray, self.predict_chroma(gray))

    def _synthesize_raster(self, gray: Raster, chroma: np.ndarray, region: bytes = b"", body: bytes = b"") -> Raster:
        header_grid = HeaderGrid(gray, channel_count=3)
        is_body_cell = mask_body_cells(gray.pixels[..., 0], header_grid)
        grid_bytes = int(is_body_cell.sum()) // 8
        stream = _pad_with_random_bytes(body, grid_bytes + compute_max_stream_bytes(gray.area))
        parities = unpack_bits(secrets.token_bytes(len(is_body_cell) // 8 + 1))[: len(is_body_cell)]
        parities[np.flatnonzero(is_body_cell)[: 8 * grid_bytes]] = np.unpackbits(stream[:grid_bytes])
        if region:
            groups = header_grid.cell_indices
            other_parities = np.bitwise_xor.reduce(parities[groups[:, 1:]], 1)
            neighbor_parities = header_grid.read_neighbor_parities(gray.pixels)
            parities[groups[:, 0]] = unpack_bits(region) ^ other_parities ^ neighbor_parities
        for saturation in _SATURATION_FALLBACKS:
            planes = create_grid_planes(gray, chroma * np.float32(saturation), parities)
            detail_bytes = synthesize_chroma(planes, stream[grid_bytes:], self.model, self.mapping, self.gap)
            if grid_bytes + detail_bytes >= len(body):
                return gray.with_pixels(merge_yuv(*planes))
        raise DoesNotFitError("the colorization carried fewer bits than its guaranteed capacity", "try again")


def _pad_with_random_bytes(body: bytes, length: int) -> np.ndarray:
    stream = np.frombuffer(bytearray(generate_keystream(secrets.token_bytes(KEY_BYTES), length)), np.uint8)
    stream[: len(body)] = np.frombuffer(body, np.uint8)
    return stream
