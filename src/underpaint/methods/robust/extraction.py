"""Read a robust message from an image that may have been resized, recompressed, mirrored, rotated or framed."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from underpaint.errors import DamagedError
from underpaint.imaging.raster import Raster, convert_to_pillow
from underpaint.methods.robust.borders import Box, list_content_boxes
from underpaint.methods.robust.demodulation import (
    PHASE_ANGLES,
    Observation,
    compute_margin_db,
    compute_threshold_coherence,
    fit_gain,
    quantize_phases,
    remove_gain,
)
from underpaint.methods.robust.layout import (
    HEADER_RADII,
    HEADER_STEPS,
    PILOT_COUNT,
    BodyParameters,
    Layout,
    Positions,
)
from underpaint.methods.robust.spectrum import (
    MAX_ASPECT,
    SQUARE_ASPECT,
    Domain,
    Transform,
    compute_aspect,
    convert_to_pixels,
)

_MIN_LONGER_SIDE = 200  # a smaller image lacks the header's frequencies
_SEARCH_SIDE = 900  # the header is searched in a copy that is reduced to no less than this
_SIDE_TOLERANCE = 2  # pixels by which resizing may have rounded the shorter side
_GAIN_SLOPES = (0, -0.3, 0.3, -0.6, 0.6, -1, 1, 1.5, 2.2)
_MIN_PILOT_SCORE = 6  # standard deviations; noise reaches this about once in 1,000 images, and then fails to decode
_PHASORS = np.stack([np.cos(PHASE_ANGLES), np.sin(PHASE_ANGLES)], axis=1).astype(np.float32)


@dataclass(frozen=True)
class Orientation:
    """Mirroring an axis negates its odd frequencies. Only a square image leaves open which axis is the longer."""

    is_short_axis_mirrored: bool = False
    is_long_axis_mirrored: bool = False
    is_transposed: bool = False

    def read_coefficients(self, spectrum: np.ndarray, positions: Positions) -> np.ndarray:
        is_negated = (positions.short_frequencies & self.is_short_axis_mirrored) ^ (
            positions.long_frequencies & self.is_long_axis_mirrored
        )
        coefficients = (spectrum.mT if self.is_transposed else spectrum)[positions.indices]
        return np.where(is_negated, -coefficients, coefficients)


@dataclass(frozen=True)
class Candidate:
    """One guess at where the message is, with the spectrum of the header's band."""

    box: Box
    domain: Domain
    aspect: int
    spectrum: np.ndarray


@dataclass(frozen=True)
class RobustAnalysis:
    pixels: np.ndarray
    candidates: list[Candidate]


@dataclass(frozen=True)
class RobustHeader:
    key_material: bytes
    encrypted_parameters: bytes
    layout: Layout
    box: Box
    orientation: Orientation
    observation: Observation  # with every bit known

    @property
    def domain(self) -> Domain:
        return self.layout.domain


@dataclass(frozen=True)
class RobustBody:
    body: bytes
    margin_db: float  # by which the noise could have been stronger


def analyze_image(raster: Raster) -> RobustAnalysis:
    """Do the part of the search that needs no key."""
    domains = [Domain.LUMA] if raster.is_gray else list(Domain)
    candidates = []
    for box in list_content_boxes(raster.pixels):
        if aspects := _list_aspects(box):
            pixels = _reduce_pixels(_crop_pixels(raster.pixels, box))
            for domain, aspect in itertools.product(domains, aspects):
                transform = Transform.for_band(pixels, HEADER_RADII[domain], aspect)
                candidates.append(Candidate(box, domain, aspect, transform.analyze_pixels(pixels, domain)))
    return RobustAnalysis(raster.pixels, candidates)


def find_header(analysis: RobustAnalysis, layout_key: bytes, key_material_bytes: int) -> RobustHeader | None:
    """Return the header that `layout_key` places, if its pilots correlate and its codeword decodes."""
    for candidate in analysis.candidates:
        layout = Layout(layout_key, key_material_bytes, candidate.domain, candidate.aspect)
        if header := _decode_header(candidate, layout):
            return header
    return None


def extract_body(analysis: RobustAnalysis, header: RobustHeader, body_key: bytes) -> RobustBody:
    """Raise DamagedError if the body does not decode. The caller authenticates it."""
    layout = header.layout
    parameters = BodyParameters.decrypt_fields(header.encrypted_parameters, body_key)
    lattice = layout.build_body_lattice(body_key, parameters, header.observation.lattice)
    if not 0 < 8 * parameters.body_bytes < 8 * parameters.codeword_bytes == len(lattice.positions):
        raise _create_damage_error()
    pixels = _crop_pixels(analysis.pixels, header.box)
    transform = Transform.for_band(pixels, parameters.radius, layout.aspect)
    coefficients = header.orientation.read_coefficients(
        transform.analyze_pixels(pixels, layout.domain), lattice.positions
    )
    threshold = compute_threshold_coherence(parameters.code)
    radii = lattice.positions.compute_radii(layout.aspect)
    observation = Observation(lattice, coefficients, radii, np.zeros(0, np.uint8), threshold)
    gain = fit_gain([header.observation, observation])
    body = parameters.code.decode_message(observation.compute_llrs(gain))
    if body is None:
        raise _create_damage_error()
    coherence = observation.measure_coherence(gain, parameters.code.encode_message(body))
    return RobustBody(body, max(0.0, compute_margin_db(coherence, threshold)))


def _create_damage_error() -> DamagedError:
    return DamagedError(
        "a secret was found, but the image has been modified, or compressed too strongly",
        "ask for a copy of higher quality, with no crop, filter or overlay",
    )


def _list_aspects(box: Box) -> list[int]:
    shorter_side, longer_side = sorted([box[2] - box[0], box[3] - box[1]])
    if longer_side < _MIN_LONGER_SIDE or shorter_side <= _SIDE_TOLERANCE:
        return []
    lowest = compute_aspect(longer_side, shorter_side + _SIDE_TOLERANCE)
    highest = compute_aspect(longer_side, shorter_side - _SIDE_TOLERANCE)
    return list(range(lowest, min(highest, MAX_ASPECT) + 1))


def _crop_pixels(pixels: np.ndarray, box: Box) -> np.ndarray:
    left, top, right, bottom = box
    return pixels[top:bottom, left:right]


def _reduce_pixels(pixels: np.ndarray) -> np.ndarray:
    factor = max(pixels.shape) // _SEARCH_SIDE
    if factor < 2:
        return pixels
    size = pixels.shape[1] // factor, pixels.shape[0] // factor
    return convert_to_pixels(convert_to_pillow(pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=1))


def _iterate_orientations(aspect: int) -> Iterator[Orientation]:
    transpositions = (False, True) if aspect == SQUARE_ASPECT else (False,)
    return itertools.starmap(Orientation, itertools.product((False, True), (False, True), transpositions))


def _search_pilots(candidate: Candidate, layout: Layout) -> tuple[Orientation, float, int] | None:
    """Return the orientation, step and variant at which the pilots correlate best under any gain, if they do."""
    positions = layout.pilot_positions
    radii = positions.compute_radii(layout.aspect)
    orientations = list(_iterate_orientations(layout.aspect))
    received = np.array([orientation.read_coefficients(candidate.spectrum, positions) for orientation in orientations])
    equalized = np.stack([remove_gain(received, radii, (slope, 0, 0)) for slope in _GAIN_SLOPES], axis=1)
    phases = np.stack([quantize_phases(equalized, step) for step in HEADER_STEPS], axis=2)
    # The cosine of a difference is a dot product of phasors, so one matrix product scores every hypothesis.
    received_phasors = _PHASORS[phases].reshape(-1, 2 * PILOT_COUNT)
    scores = received_phasors @ _PHASORS[layout.pilot_dithers].reshape(-1, 2 * PILOT_COUNT).T
    if scores.max() < _MIN_PILOT_SCORE * math.sqrt(PILOT_COUNT / 2):
        return None
    orientation_index, _, step_index, variant = np.unravel_index(scores.argmax(), (*phases.shape[:3], scores.shape[1]))
    return orientations[orientation_index], HEADER_STEPS[step_index], int(variant)


def _decode_header(candidate: Candidate, layout: Layout) -> RobustHeader | None:
    if (match := _search_pilots(candidate, layout)) is None:
        return None
    orientation, step, variant = match
    lattice = layout.build_header_lattice(variant, step)
    observation = Observation(
        lattice,
        orientation.read_coefficients(candidate.spectrum, lattice.positions),
        lattice.positions.compute_radii(layout.aspect),
        np.zeros(PILOT_COUNT, np.uint8),
        compute_threshold_coherence(layout.header_code),
    )
    message = layout.header_code.decode_message(observation.compute_llrs(fit_gain([observation])))
    if message is None or message[0] != variant:
        return None
    observation = replace(observation, known_bits=layout.encode_header(message))
    key_material = message[: layout.key_material_bytes]
    encrypted_parameters = message[layout.key_material_bytes :]
    return RobustHeader(key_material, encrypted_parameters, layout, candidate.box, orientation, observation)
