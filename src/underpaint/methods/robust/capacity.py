"""How many bytes a cover is promised to carry, and the reasons for refusing one."""

import math
import weakref
from dataclasses import dataclass

import numpy as np
from PIL import Image

from underpaint.errors import DoesNotFitError
from underpaint.imaging.color import compute_luma
from underpaint.imaging.raster import Raster, convert_to_pillow
from underpaint.methods.robust.channels import fit_size, simulate_instagram
from underpaint.methods.robust.layout import PILOT_COUNT, create_header_code, list_band
from underpaint.methods.robust.spectrum import (
    MAX_ASPECT,
    REFERENCE_SIDE,
    SQUARE_ASPECT,
    Domain,
    Transform,
    compute_aspect,
    convert_to_pixels,
)

MIN_LONGER_SIDE = 640
MAX_CODE_RATE = 0.4
MAX_BODY_BYTES = {Domain.LUMA: 2147, Domain.CHROMA: 355}  # files of 2,048 and 256 bytes, with the longest name
_MAX_RADII = {Domain.LUMA: 344, Domain.CHROMA: 104}  # above these, JPEG's quantization steps grow quickly
_MAX_HEADER_POSITIONS = PILOT_COUNT + create_header_code(32).codeword_bits
_FULL_CAPACITY_SIDES = {Domain.LUMA: 1000, Domain.CHROMA: 760}  # compression noise averages over the pixels
_MIN_HEADROOM = {Domain.LUMA: 3, Domain.CHROMA: 6}  # luma levels from black and from white
_MIN_USABLE_SHARES = {Domain.LUMA: 0.1, Domain.CHROMA: 0.3}
_FULL_CAPACITY_USABLE_SHARE = 0.5
_SAMPLE_COUNT = 1 << 16
_FULL_CAPACITY_NOISE = 5.5  # most photos have 2 to 4, and contrasty scans up to 7
_MAX_NOISE = 9.0
_NOISE_RADIUS = 260


@dataclass(frozen=True)
class CoverAssessment:
    longer_side: int
    aspect: int
    max_radius: int  # even
    headroom_factor: float  # below 1 if much of the cover is black or white
    sharpening_noise: float  # levels; 0 for chroma
    max_body_bytes: int


# One embedding asks three times. The key has the cover's id, since a Raster is not hashable.
_assessments: dict[tuple[int, Domain], CoverAssessment] = {}


def compute_body_capacity(cover: Raster, domain: Domain) -> int:
    """Return the promised body length, or 0 for a refused cover. For chroma, only the size and the luma count."""
    try:
        return assess_cover(cover, domain).max_body_bytes
    except DoesNotFitError:
        return 0


def assess_cover(cover: Raster, domain: Domain) -> CoverAssessment:
    """Raise DoesNotFitError, with the reason, if `cover` cannot carry a robust message."""
    key = id(cover), domain
    if key not in _assessments:
        _assessments[key] = _compute_assessment(cover, domain)
        weakref.finalize(cover, _assessments.pop, key, None)
    return _assessments[key]


def _compute_assessment(cover: Raster, domain: Domain) -> CoverAssessment:
    longer_side = max(cover.size)
    aspect = compute_aspect(longer_side, min(cover.size))
    _check_size(cover.size, aspect)
    usable_share = _measure_usable_share(cover, domain)
    if usable_share < _MIN_USABLE_SHARES[domain]:
        raise DoesNotFitError(
            f"{1 - usable_share:.0%} of the cover is black, white or transparent, where a robust secret would be "
            f"clipped; the limit is {1 - _MIN_USABLE_SHARES[domain]:.0%}",
            "use a photo with more midtones",
        )
    noise = _measure_sharpening_noise(cover, aspect) if domain is Domain.LUMA else 0
    if noise > _MAX_NOISE:
        raise DoesNotFitError(
            "the cover has too many hard edges, as in text or line art: sharpening and compression would clip them "
            f"and add {noise:.1f} levels of noise, and a robust secret survives {_MAX_NOISE:.1f}",
            "use a photo as the cover",
        )
    # In a small cover, a given radius is a higher frequency of each JPEG block.
    max_radius = 2 * round(_MAX_RADII[domain] / 2 * math.sqrt(min(1, longer_side / REFERENCE_SIDE)))
    band_bytes = MAX_CODE_RATE * (len(list_band(domain, aspect, max_radius)) - _MAX_HEADER_POSITIONS) / 8
    amplitude_factor = min(1, longer_side / _FULL_CAPACITY_SIDES[domain]) / max(1, noise / _FULL_CAPACITY_NOISE)
    headroom_factor = min(1, usable_share / _FULL_CAPACITY_USABLE_SHARE)
    max_body_bytes = int(min(band_bytes, MAX_BODY_BYTES[domain] * amplitude_factor**2) * headroom_factor)
    return CoverAssessment(longer_side, aspect, max_radius, headroom_factor, noise, max_body_bytes)


def _check_size(size: tuple[int, int], aspect: int) -> None:
    description = "the cover is {}×{}, and a robust secret needs".format(*size)
    if max(size) < MIN_LONGER_SIDE:
        raise DoesNotFitError(f"{description} {MIN_LONGER_SIDE} pixels on the longer side", "use a larger cover")
    if aspect > MAX_ASPECT:
        raise DoesNotFitError(
            f"{description} an aspect ratio of at most {MAX_ASPECT // SQUARE_ASPECT}:1", "crop the cover"
        )


def _measure_usable_share(cover: Raster, domain: Domain) -> float:
    """Return the share of pixels that can become both darker and lighter, or take any hue."""
    stride = math.isqrt(cover.area // _SAMPLE_COUNT) | 1
    luma = compute_luma(np.ascontiguousarray(cover.pixels[::stride, ::stride]))[..., 0]
    is_usable = np.minimum(luma, 255 - luma) >= _MIN_HEADROOM[domain]
    if cover.alpha is not None:
        is_usable &= cover.alpha[::stride, ::stride] >= 128
    return float(is_usable.mean())


def _measure_sharpening_noise(cover: Raster, aspect: int) -> float:
    """Return the standard deviation of what a sharpening channel adds to the cover, apart from a smooth gain.

    Quantization noise is bounded for every cover, but this noise is not: it comes from clipped overshoots.
    """
    image = convert_to_pillow(cover.pixels)
    image = image.resize(fit_size(image, REFERENCE_SIDE), Image.Resampling.BICUBIC, reducing_gap=1.5)
    pixels = convert_to_pixels(image)
    band = list_band(Domain.LUMA, aspect, _NOISE_RADIUS)
    transform = Transform.for_band(pixels, _NOISE_RADIUS, aspect)
    sent = transform.analyze_pixels(pixels, Domain.LUMA)[band.indices]
    errors = transform.analyze_pixels(convert_to_pixels(simulate_instagram(image)), Domain.LUMA)[band.indices] - sent
    x = np.square(band.compute_radii(aspect) / _NOISE_RADIUS)
    gain_terms = np.stack([sent * x, sent * x**2], axis=1)
    errors -= gain_terms @ np.linalg.lstsq(gain_terms, errors)[0]
    # A few large errors cost only their own bits, so they count less than in a plain standard deviation.
    noise = max(np.quantile(np.abs(errors), 0.9) / 1.645, errors.std() / 1.5)
    return float(noise) * max(image.size) / REFERENCE_SIDE
