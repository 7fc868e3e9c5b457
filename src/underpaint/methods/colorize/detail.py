"""Stage 2: two 2× upsampling steps synthesize the chroma between the grid points, driven by the stream's bits."""

import functools
import itertools
import math
import secrets
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from underpaint.methods.colorize.couplings import COUPLINGS, STRIDES, Mapping
from underpaint.methods.colorize.entropy_model import CouplingPredictor
from underpaint.methods.colorize.gamut import compute_gamut_bounds
from underpaint.methods.colorize.grid import YuvPlanes
from underpaint.methods.colorize.mappings import code_samples, count_coded_bytes, create_coder_state
from underpaint.methods.header_grid import GRID_STRIDE
from underpaint.models.store import Model
from underpaint.system.concurrency import iterate_parallel, split_rows
from underpaint.system.progress import report_progress


class _Strip(NamedTuple):
    """Views of the pixels that are coded next, and the model's prediction for them."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    prediction: np.ndarray
    first_row: int


def compute_max_stream_bytes(pixel_count: int) -> int:
    """Return an upper bound of what synthesis consumes: even the least probable value takes under 11 bits."""
    return 3 * pixel_count + 64


def synthesize_chroma(planes: YuvPlanes, stream: np.ndarray, model: Model, mapping: Mapping, gap: float) -> int:
    """Write U and V between the grid points. Return the number of bytes of `stream` that a reader will recover."""
    state = create_coder_state(mapping, stream)
    is_sign_mapping = mapping is Mapping.SIGN
    gap_probability = round(32768 * math.erf(gap / math.sqrt(2)))
    for strip in _iterate_strips(planes, model, "colorizing"):
        word_count = 2 * strip.y.size if is_sign_mapping else 0
        random_words = np.frombuffer(secrets.token_bytes(2 * word_count), np.uint16)
        code_samples(
            *strip, *compute_gamut_bounds(), stream, state, True, is_sign_mapping, gap_probability, random_words
        )
    return count_coded_bytes(mapping, state)


def read_stream(planes: YuvPlanes, length: int, model: Model, mapping: Mapping) -> np.ndarray:
    """Return the first `length` bytes of the stream, or all of it if it is shorter."""
    stream = np.zeros(compute_max_stream_bytes(planes.y.size), np.uint8)
    state = create_coder_state(mapping, stream)
    no_words = np.frombuffer(b"", np.uint16)
    for strip in _iterate_strips(planes, model, "reading"):
        code_samples(*strip, *compute_gamut_bounds(), stream, state, False, mapping is Mapping.SIGN, 0, no_words)
        if count_coded_bytes(mapping, state) >= length:
            break
    return stream[: min(length, count_coded_bytes(mapping, state))]


def _iterate_strips(planes: YuvPlanes, model: Model, task: str) -> Iterator[_Strip]:
    """A coupling's prediction does not depend on its own pixels, so the strip size has no effect on the result."""
    coded_count = 0
    total_count = planes.y.size - planes.y[::GRID_STRIDE, ::GRID_STRIDE].size
    predictors = [CouplingPredictor.from_model(model, index) for index in range(len(COUPLINGS))]
    planes = YuvPlanes(np.require(planes.y, requirements=["C", "W"]), planes.u, planes.v)  # avoids a recompilation
    for stride, (coupling, predictor) in itertools.product(STRIDES, zip(COUPLINGS, predictors, strict=True)):
        targets = [
            plane[stride * coupling.row :: 2 * stride, stride * coupling.column :: 2 * stride] for plane in planes
        ]
        row_ranges = split_rows(targets[0].shape, pixel_count=1 << 16)
        predict_rows = functools.partial(predictor.predict_rows, planes, stride, column_count=targets[0].shape[1])
        for rows, prediction in zip(row_ranges, iterate_parallel(predict_rows, row_ranges), strict=True):
            y, u, v = (target[rows] for target in targets)
            yield _Strip(y, u, v, prediction, rows.start)
            coded_count += y.size
            report_progress(task, coded_count, total_count)
