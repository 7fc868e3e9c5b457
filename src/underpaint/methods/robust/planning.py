"""The writer's choice of code, band and strength for a body. The header records it, so none of this is stored data."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from underpaint.methods.robust.capacity import MAX_BODY_BYTES, MAX_CODE_RATE, CoverAssessment
from underpaint.methods.robust.layout import (
    HEADER_STEPS,
    PILOT_COUNT,
    STEP_INDICES_PER_OCTAVE,
    BodyParameters,
    Layout,
    list_band,
)
from underpaint.methods.robust.spectrum import REFERENCE_SIDE, Domain

MAX_NOTE_BYTES = 300  # a body of 200 bytes and any name; up to this, luma also survives WebP and thumbnails
_NOTE_PSNR = 44.4
_FULL_BODY_PSNR = 41.3
_CHROMA_PSNR = 42.5
_HEADER_STEP_RATIO = 1.2  # to the body's step: a short code needs a cleaner channel
_STEP_PER_NOISE = 10  # per level of sharpening noise
_HEADER_STEP_PER_NOISE = 14  # that noise is strongest at the low radii of the header
_MAX_STEP_INDEX = 255
_MAX_DENSITY = 0.6  # of used positions in the band; the free ones let the change avoid smooth areas
_MIN_REMAINDER_SHARE = 0.04
_REMAINDER_SHARE_PER_DB = 0.035
_EXTRA_MARGIN_DB = 0.15  # so that the next attempt rarely falls just short
_MARGIN_PER_STEP_DB = 0.7  # less than 1, because the writer leaves a noise of its own that grows with the step


@dataclass(frozen=True)
class Profile:
    code_rate: float
    step: float
    min_radius: int
    channel_names: tuple[str, ...]  # the harshest of those that are promised


_JPEG_CHANNEL_NAMES = ("harsh", "small", "forwarded", "Signal")
_NOTE_PROFILE = Profile(0.3, 47, 184, ("WebP", "thumbnail", *_JPEG_CHANNEL_NAMES))
_LUMA_PROFILE = Profile(MAX_CODE_RATE, 32.5, 280, _JPEG_CHANNEL_NAMES)
_CHROMA_PROFILE = Profile(MAX_CODE_RATE, 46, 72, ("Telegram", "WhatsApp", "Signal"))


@dataclass(frozen=True)
class Plan:
    parameters: BodyParameters
    header_step: float
    target_psnr: float  # down to which PSNR is given up to keep smooth areas clean
    channel_names: tuple[str, ...]
    remainder_share: float = 0.08  # how far, in steps, coefficients stay from their lattice points (root mean square)

    def raise_margins(self, header_shortfall_db: float, body_shortfall_db: float) -> Self:
        """Return a plan whose margins are expected to be higher by the shortfalls that are positive.

        A smaller remainder costs less distortion than a larger step, so it goes first.
        """
        requested_db = max(header_shortfall_db, body_shortfall_db) + _EXTRA_MARGIN_DB
        remainder_share = max(_MIN_REMAINDER_SHARE, self.remainder_share - requested_db * _REMAINDER_SHARE_PER_DB)
        gained_db = (self.remainder_share - remainder_share) / _REMAINDER_SHARE_PER_DB
        step = self.parameters.step * _convert_shortfall_to_factor(body_shortfall_db - gained_db)
        header_step = self.header_step * _convert_shortfall_to_factor(header_shortfall_db - gained_db)
        return replace(
            self,
            parameters=replace(self.parameters, step_index=_quantize_step(step)),
            header_step=_quantize_header_step(header_step),
            remainder_share=remainder_share,
        )


def create_plan(assessment: CoverAssessment, body_bytes: int, layout: Layout) -> Plan:
    domain = layout.domain
    profile = _select_profile(domain, body_bytes)
    header_position_count = PILOT_COUNT + layout.header_code.codeword_bits
    radii = np.sort(list_band(domain, layout.aspect, assessment.max_radius).compute_radii(layout.aspect))
    codeword_bytes = min(math.ceil(body_bytes / profile.code_rate), (len(radii) - header_position_count) // 8)
    band_size = round((8 * codeword_bytes + header_position_count) / _MAX_DENSITY / assessment.headroom_factor)
    radius = min(assessment.max_radius, max(profile.min_radius, float(radii[:band_size][-1]) + 1))
    noise_scale = max(1, REFERENCE_SIDE / assessment.longer_side)
    step = noise_scale * max(profile.step, _STEP_PER_NOISE * assessment.sharpening_noise)
    parameters = BodyParameters(body_bytes, codeword_bytes, math.ceil(radius / 2), _quantize_step(step))
    header_step = _quantize_header_step(
        max(_HEADER_STEP_RATIO * step, _HEADER_STEP_PER_NOISE * noise_scale * assessment.sharpening_noise)
    )
    return Plan(parameters, header_step, _select_target_psnr(domain, body_bytes, noise_scale), profile.channel_names)


def _select_target_psnr(domain: Domain, body_bytes: int, noise_scale: float) -> float:
    if domain is Domain.CHROMA:
        return _CHROMA_PSNR
    psnr = np.interp(body_bytes, [MAX_NOTE_BYTES, MAX_BODY_BYTES[domain]], [_NOTE_PSNR, _FULL_BODY_PSNR])
    return max(_FULL_BODY_PSNR, float(psnr) - 20 * math.log10(noise_scale))


def _select_profile(domain: Domain, body_bytes: int) -> Profile:
    if domain is Domain.CHROMA:
        return _CHROMA_PROFILE
    return _NOTE_PROFILE if body_bytes <= MAX_NOTE_BYTES else _LUMA_PROFILE


def _convert_shortfall_to_factor(shortfall_db: float) -> float:
    return 10 ** (min(shortfall_db + _EXTRA_MARGIN_DB, 4) / _MARGIN_PER_STEP_DB / 20) if shortfall_db > 0 else 1


def _quantize_step(step: float) -> int:
    return min(_MAX_STEP_INDEX, math.ceil(STEP_INDICES_PER_OCTAVE * math.log2(step) - 1e-6))


def _quantize_header_step(step: float) -> float:
    return next((header_step for header_step in HEADER_STEPS if header_step >= step), HEADER_STEPS[-1])
