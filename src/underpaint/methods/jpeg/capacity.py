"""How much a JPEG cover holds. The promise depends only on its geometry and quantization tables."""

import numpy as np

from underpaint.imaging.jpeg_image import JpegImage
from underpaint.methods.base import BodyCapacity
from underpaint.methods.jpeg.discreet import compute_discreet_bytes, find_detection_reason
from underpaint.methods.jpeg.distortion import (
    STEP_MAGNITUDES,
    compute_error_budget,
    compute_error_weights,
    compute_rate_curve,
    get_error_weights,
    interpolate_curve,
)
from underpaint.methods.jpeg.header_cells import HeaderCells
from underpaint.methods.jpeg.header_search import compute_least_costs

_HEADER_SAMPLE_BYTES = 16


def compute_body_capacity(image: JpegImage, psnr: float) -> BodyCapacity:
    max_bytes = compute_max_body_bytes(image, psnr)
    if reason := find_detection_reason(image):
        return BodyCapacity(max_bytes, 0, reason)
    return BodyCapacity(max_bytes, min(max_bytes, compute_discreet_bytes(image)))


def compute_max_body_bytes(image: JpegImage, psnr: float) -> int:
    """Return the longest body that keeps the cover at `psnr`, under squared-error costs in all components."""
    cells = HeaderCells(image.frame)
    budget = compute_body_error_budget(image, psnr) if cells.slot_count else 0
    if budget <= 0:
        return 0
    counts = np.repeat(np.diff(image.frame.block_offsets), 64)
    counts[:64] -= np.bincount(cells.indices.ravel() & 63, minlength=64)
    symbol_count = counts.sum()
    weights = compute_error_weights(image).ravel()
    rates, errors = compute_rate_curve(np.outer(STEP_MAGNITUDES**2, weights), weights, counts / symbol_count)
    return int(interpolate_curve(budget / symbol_count, errors, rates) * symbol_count / 8)


def compute_body_error_budget(image: JpegImage, psnr: float) -> float:
    """Return the error that is left for the body when every header slot is in use."""
    cells = HeaderCells(image.frame)
    weights = get_error_weights(image, cells.indices[:_HEADER_SAMPLE_BYTES]).astype(np.float32)
    byte_errors, _ = compute_least_costs(weights, weights)
    header_error = cells.region_bytes * byte_errors.mean() + 3 * np.sqrt(cells.region_bytes) * byte_errors.std()
    return compute_error_budget(image, psnr) - float(header_error)
