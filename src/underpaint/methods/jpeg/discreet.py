"""The payload that a JPEG cover holds discreetly. docs/jpeg.md has the measurements."""

import numpy as np

from underpaint.container.header import compute_region_bytes
from underpaint.imaging.jpeg_image import JpegImage
from underpaint.imaging.jpeg_tables import load_standard_quantization_tables

# The bits of header and body together are this times the square root of the number of nonzero AC coefficients.
_BITS_PER_ROOT = 20
_MAX_BITS_PER_COEFFICIENT = 0.2
_MAX_QUALITY = 98
_INSPECTED_FREQUENCIES = range(1, 10)  # zigzag indices
_INSPECTED_MAGNITUDES = 16
_MIN_FREQUENCIES_WITH_GAPS = 3


def compute_discreet_bytes(image: JpegImage) -> int:
    """Return the longest discreet body by the square-root law, whatever `find_detection_reason` says."""
    coefficient_count = image.count_nonzero_ac()
    bit_count = min(_BITS_PER_ROOT * coefficient_count**0.5, _MAX_BITS_PER_COEFFICIENT * coefficient_count)
    return max(0, int(bit_count / 8) - compute_region_bytes(1))


def find_detection_reason(image: JpegImage) -> str:
    """Return why any change to this cover is detectable, or an empty string."""
    # The rounding errors of the decoded pixels expose the changes (Butora and Fridrich 2020).
    if image.get_quantization_table(0).mean() < 0.9 * load_standard_quantization_tables(_MAX_QUALITY)[0].mean():
        return "the cover has JPEG quality 99 or 100, so any change to it is detectable"
    if _has_histogram_gaps(image):
        return "the cover was compressed before at a lower quality, so any change to it is detectable"
    if not compute_discreet_bytes(image):
        return "the cover is too small or too flat to mask any change"
    return ""


def _has_histogram_gaps(image: JpegImage) -> bool:
    """After one compression, larger magnitudes are rarer. An earlier, coarser one leaves gaps that changes fill."""
    magnitudes = np.abs(image.luma_blocks[:, _INSPECTED_FREQUENCIES]).clip(max=_INSPECTED_MAGNITUDES).T
    counts = np.array([np.bincount(row, minlength=_INSPECTED_MAGNITUDES + 1)[1:-1] for row in magnitudes])
    preceding_minimums = np.minimum.accumulate(counts, axis=1)
    has_gap = (counts > 2 * preceding_minimums + 5 * np.sqrt(counts)).any(1)
    return bool(has_gap.sum() >= _MIN_FREQUENCIES_WITH_GAPS)
