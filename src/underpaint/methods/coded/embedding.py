"""Embed any bytes exactly: adaptively while the payload is small, and with the least squared error otherwise."""

from dataclasses import dataclass, replace

import numpy as np

from underpaint.coding import viterbi
from underpaint.container.header import Header, Method
from underpaint.container.records import SECRET_OVERHEAD_BYTES
from underpaint.errors import DoesNotFitError, Remedy
from underpaint.imaging.metrics import compute_psnr, convert_mse_to_psnr, convert_psnr_to_mse
from underpaint.imaging.raster import Raster
from underpaint.methods.base import DEFAULT_PSNR, BodyCapacity, Embedding, Message, RetryEmbeddingError
from underpaint.methods.coded.adaptive import (
    compute_quantized_costs,
    embed_adaptively,
    shift_luma,
    write_region_by_luma,
)
from underpaint.methods.coded.capacity import compute_body_capacity
from underpaint.methods.coded.chroma import has_correlated_channels
from underpaint.methods.coded.distortion import DistortionModel, select_trellis_height
from underpaint.methods.coded.layered import embed_in_layers
from underpaint.methods.coded.layout import BodyLayout, Mode, select_samples
from underpaint.methods.header_grid import HeaderGrid
from underpaint.methods.pixel_carrier import PixelCarrier

# In bits per sample.
_MAX_LUMA_ONLY_RATE = 0.4 / 3
_MAX_ADAPTIVE_RATE = 0.3  # above it nothing is discreet, and HILL only lowers the PSNR


@dataclass(frozen=True)
class _Attempt:
    """The cover with a body embedded and no header yet."""

    pixels: np.ndarray
    layout: BodyLayout
    quantized_costs: np.ndarray | None  # of the adaptive modes


@dataclass(frozen=True)
class CodedEmbedder:
    psnr: float = DEFAULT_PSNR
    capacity_remedies = (Remedy.LOWER_PSNR, Remedy.FIT_IMAGES)

    def compute_capacity(self, cover: Raster) -> BodyCapacity:
        return compute_body_capacity(cover, self.psnr)

    def embed_message(self, cover: Raster, message: Message) -> Embedding:
        grid = HeaderGrid(cover)
        modes = _list_modes(cover, len(message.body))
        for mode in modes:
            try:
                attempt = _embed_body(cover, grid, message.body, mode)
            except viterbi.NoPathError as error:  # black and white samples left this ciphertext no solution
                raise RetryEmbeddingError from error
            if mode is modes[-1] or _predict_psnr(cover, grid, attempt) >= self.psnr:
                break
        _embed_header(cover, grid, attempt, message)
        stego = cover.with_pixels(attempt.pixels)
        psnr = compute_psnr(cover, stego)
        if psnr < self.psnr:
            raise DoesNotFitError(f"the cover would fall to {psnr:.2f} dB", "use a larger cover", Remedy.LOWER_PSNR)
        if mode is modes[0]:
            return Embedding(PixelCarrier(stego), psnr)
        notice = f"keeping the cover at {self.psnr:g} dB made the changes easier to detect"
        return Embedding(PixelCarrier(stego), psnr, [notice], is_discreet=False)


def _list_modes(cover: Raster, body_bytes: int) -> list[Mode]:
    """Return the modes to try. Each changes the cover less than the one before, and is easier to detect."""
    sample_count = cover.visible_area * cover.pixels.shape[2]
    if 8 * body_bytes > _MAX_ADAPTIVE_RATE * sample_count:
        return [Mode.LAYERED]
    if 8 * (body_bytes - SECRET_OVERHEAD_BYTES) <= _MAX_LUMA_ONLY_RATE * sample_count and has_correlated_channels(
        cover
    ):
        return [Mode.LUMA_ONLY, Mode.PER_CHANNEL, Mode.LAYERED]
    return [Mode.PER_CHANNEL, Mode.LAYERED]


def _embed_body(cover: Raster, grid: HeaderGrid, body: bytes, mode: Mode) -> _Attempt:
    samples, is_free = select_samples(cover, grid, mode)
    values = samples[is_free]
    is_layered = mode is Mode.LAYERED
    plane_count = DistortionModel.from_cover(cover, grid).select_lsb_plane_count(len(body)) if is_layered else 0
    layout = BodyLayout(len(values), len(body), mode, plane_count, trellis_height=0)
    is_thorough = not is_layered and layout.group_size == 1
    layout = replace(layout, trellis_height=select_trellis_height(len(values) // layout.group_size, is_thorough))
    if is_layered:
        embed_in_layers(values, body, layout)
        pixels = cover.pixels.copy()  # after the search, which takes the most memory
        pixels.reshape(-1)[is_free] = values
        return _Attempt(pixels, layout, None)
    pixels = cover.pixels.copy()
    quantized_costs = compute_quantized_costs(pixels, is_luma_only=mode is Mode.LUMA_ONLY)
    embed_adaptively(values, quantized_costs[is_free], body, layout)
    if mode is Mode.LUMA_ONLY:
        greens = samples.copy()
        greens[is_free] = values
        changed = np.flatnonzero(greens != samples)
        shift_luma(pixels, changed, greens[changed])
    else:
        pixels.reshape(-1)[is_free] = values
    return _Attempt(pixels, layout, quantized_costs)


def _predict_psnr(cover: Raster, grid: HeaderGrid, attempt: _Attempt) -> float:
    """Return a lower bound of the PSNR with the header, which can be encrypted for one attempt only."""
    changes_per_bit = 3 if attempt.layout.mode is Mode.LUMA_ONLY else 1
    header_mse = 8 * grid.region_bytes * changes_per_bit / (cover.visible_area * grid.channel_count)
    body_psnr = compute_psnr(cover, replace(cover, pixels=attempt.pixels))
    return convert_mse_to_psnr(convert_psnr_to_mse(body_psnr) + header_mse)


def _embed_header(cover: Raster, grid: HeaderGrid, attempt: _Attempt, message: Message) -> None:
    header = Header(Method.CODED, len(message.body), attempt.layout.variant)
    associated_data = PixelCarrier(cover).associated_data
    region = message.encrypt_header_region(header, grid.read_region(attempt.pixels), associated_data)
    indices = grid.sample_indices[:, 0]
    if attempt.quantized_costs is not None:
        if attempt.layout.mode is Mode.LUMA_ONLY:
            write_region_by_luma(attempt.pixels, region, grid, attempt.quantized_costs)
        else:
            indices = grid.select_cheapest_samples(attempt.quantized_costs[grid.sample_indices])
    grid.write_region(attempt.pixels, region, indices, np.zeros(len(indices)))
