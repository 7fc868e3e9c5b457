"""Write bits into pixels: shape a change, apply it at full size, and correct what rounding and clipping remove."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from underpaint.coding.ldpc import LdpcCode
from underpaint.imaging.color import LUMA_BLUE_WEIGHT, LUMA_RED_WEIGHT, compute_luma
from underpaint.methods.robust.layout import Lattice
from underpaint.methods.robust.masking import Mask
from underpaint.methods.robust.shaping import Shaper
from underpaint.methods.robust.spectrum import Domain, Transform, extract_planes
from underpaint.system.concurrency import iterate_parallel, split_rows

_MAX_RENDER_COUNT = 5
_MAX_ERROR_SHARE = 0.035  # in steps; it adds a few percent to the noise power of a harsh channel
_MAX_SMOOTH_TEXTURE = 0.02
_RED_WEIGHT = LUMA_RED_WEIGHT / 65536
_BLUE_WEIGHT = LUMA_BLUE_WEIGHT / 65536
_GREEN_WEIGHT = 1 - _RED_WEIGHT - _BLUE_WEIGHT


@dataclass(frozen=True)
class Codeword:
    lattice: Lattice
    bits: np.ndarray
    code: LdpcCode


@dataclass(frozen=True)
class Modulation:
    pixels: np.ndarray
    smooth_area_rms: float  # of the change, in levels, where the cover has no texture to mask it


class Modulator:
    """Holds the analysis of one cover, for several attempts at different strengths."""

    def __init__(self, pixels: np.ndarray, domain: Domain, mask: Mask, radius: int, aspect: int) -> None:
        self._pixels = pixels
        self._domain = domain
        self._mask = mask
        self._transform = Transform.for_band(pixels, radius, aspect)
        self._spectrum = self._transform.analyze_pixels(pixels, domain)
        self._grid_transform = replace(self._transform, size=mask.size)
        # Enlarging a change through its whole DCT keeps every coefficient.
        grid_shape = mask.size if self._transform.is_portrait else mask.size[::-1]
        self._grid_analysis = replace(self._grid_transform, shape=grid_shape)
        self._enlargement = replace(self._transform, shape=grid_shape)

    def modulate_codewords(
        self, codewords: Sequence[Codeword], target_psnr: float, remainder_share: float
    ) -> Modulation:
        first, *others = (codeword.lattice.positions for codeword in codewords)
        positions = sum(others, first)
        steps = np.concatenate(
            [np.full(len(codeword.bits), codeword.lattice.step, np.float32) for codeword in codewords]
        )
        phases = np.concatenate([codeword.lattice.dithers ^ (codeword.bits << 7) for codeword in codewords])
        original = self._spectrum[positions.indices]
        offsets = phases / np.float32(256) - original / steps
        shaper = Shaper(self._mask, self._grid_transform, self._domain, positions)
        change, increments = shaper.optimize_change(
            (offsets - np.rint(offsets)) * steps, steps, target_psnr, remainder_share
        )
        pixels = np.empty_like(self._pixels)
        for _ in range(_MAX_RENDER_COUNT):
            self._render_change(change, pixels)
            errors = original + increments - self._transform.analyze_pixels(pixels, self._domain)[positions.indices]
            if errors.std() < _MAX_ERROR_SHARE * steps.min():
                break
            change += shaper.compute_correction(errors)
        is_smooth = self._mask.texture < _MAX_SMOOTH_TEXTURE
        smooth_change = (change * self._mask.transmission)[:, is_smooth]
        return Modulation(pixels, float(np.sqrt(np.square(smooth_change).sum() / max(1, smooth_change.size))))

    def _render_change(self, change: np.ndarray, output: np.ndarray) -> None:
        spectrum = self._grid_analysis.analyze_planes(change)
        add_change = _add_luma if self._domain is Domain.LUMA else _add_chroma

        def render_strip(rows: slice) -> None:
            output[rows] = add_change(self._pixels[rows], self._enlargement.synthesize_planes(spectrum, rows))

        list(iterate_parallel(render_strip, split_rows(output.shape)))


def replace_chroma(luma: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    """Return RGB pixels with exactly `luma` (height × width), and `chroma` desaturated as far as the gamut requires."""
    blue_offset = 2 * (1 - _BLUE_WEIGHT) * chroma[0]
    red_offset = 2 * (1 - _RED_WEIGHT) * chroma[1]
    offsets = np.stack(
        [red_offset, -(_RED_WEIGHT * red_offset + _BLUE_WEIGHT * blue_offset) / _GREEN_WEIGHT, blue_offset]
    )
    luma = luma.astype(np.float32)
    scale = np.minimum(
        (255 - luma) / np.maximum(offsets.max(axis=0), 1e-6), luma / np.maximum(-offsets.min(axis=0), 1e-6)
    )
    red, blue = np.rint(luma + np.minimum(scale, 1) * offsets[::2])
    # Rounding green moves the luma by at most 0.3, and rounding red and blue moves green by at most 0.36.
    green = np.rint((luma - _RED_WEIGHT * red - _BLUE_WEIGHT * blue) / _GREEN_WEIGHT)
    return np.stack([red, green, blue], axis=2).astype(np.uint8)


def _add_luma(pixels: np.ndarray, change: np.ndarray) -> np.ndarray:
    increments = np.rint(change[0]).astype(np.int16)
    samples = pixels + np.stack([increments] * pixels.shape[2], axis=2)
    return samples.clip(0, 255, out=samples)


def _add_chroma(pixels: np.ndarray, change: np.ndarray) -> np.ndarray:
    return replace_chroma(compute_luma(pixels)[..., 0], extract_planes(pixels, Domain.CHROMA) + change)
