"""Measure, before an image is saved, how much margin its header and body keep through simulated channels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from underpaint.coding.ldpc import LdpcCode
from underpaint.imaging.raster import convert_to_pillow
from underpaint.methods.robust.channels import CHANNELS, limit_side
from underpaint.methods.robust.demodulation import Observation, compute_margin_db, compute_threshold_coherence, fit_gain
from underpaint.methods.robust.layout import Layout
from underpaint.methods.robust.modulation import Codeword
from underpaint.methods.robust.spectrum import Transform, convert_to_pixels
from underpaint.system.concurrency import iterate_parallel

_SHARED_SIDE = 1600  # one reduction serves every channel that filters before it subsamples
_ALIASING_CHANNEL_NAME = "Signal"


@dataclass(frozen=True)
class Trial:
    channel_name: str
    received_pixels: np.ndarray
    shortfalls_db: list[float]  # per codeword; positive if its margin is less than required


def run_trials(
    pixels: np.ndarray, layout: Layout, radius: int, codewords: Sequence[Codeword], channel_names: Sequence[str]
) -> list[Trial]:
    image = convert_to_pillow(pixels)
    reduced = limit_side(image, _SHARED_SIDE)

    def run_trial(channel_name: str) -> Trial:
        # Saving sets attributes on an image, so each thread needs its own.
        source = image if channel_name == _ALIASING_CHANNEL_NAME else reduced.copy()
        received = convert_to_pixels(CHANNELS[channel_name](source))
        spectrum = Transform.for_band(received, radius, layout.aspect).analyze_pixels(received, layout.domain)
        observations = [_observe_codeword(spectrum, codeword, layout.aspect) for codeword in codewords]
        gain = fit_gain(observations)
        shortfalls = [
            _compute_required_margin_db(codeword.code)
            - compute_margin_db(observation.measure_coherence(gain, codeword.bits), observation.coherence)
            for codeword, observation in zip(codewords, observations, strict=True)
        ]
        return Trial(channel_name, received, shortfalls)

    return list(iterate_parallel(run_trial, channel_names))


def _observe_codeword(spectrum: np.ndarray, codeword: Codeword, aspect: int) -> Observation:
    positions = codeword.lattice.positions
    threshold = compute_threshold_coherence(codeword.code)
    return Observation(
        codeword.lattice, spectrum[positions.indices], positions.compute_radii(aspect), codeword.bits, threshold
    )


def _compute_required_margin_db(code: LdpcCode) -> float:
    """Allow for other encoders, and for a short code's gradual transition from failure to success."""
    return 0.4 + 20 / math.sqrt(8 * code.message_bytes)
