"""Find an image between the plain borders of a screenshot. An error of one pixel loses the message."""

import math

import numpy as np

type Box = tuple[int, int, int, int]  # left, top, right, bottom

_MIN_CONTENT_SIDE = 64
_LOSSY_TOLERANCE = 1.5  # mean deviation of a line that counts as plain after JPEG compression
_RINGING_LINES = 17  # JPEG spreads an edge over one block of chroma
_MIN_EDGE_CONTRAST = 6
_MAX_LINE_SAMPLES = 256
_MARK_LEVELS = 2
_MARK_WIDTH_SHARE = 1 / 320  # of the longer side: 2 pixels at 640


def list_content_boxes(pixels: np.ndarray) -> list[Box]:
    """Return the whole image, and then what is left without exactly plain and without nearly plain borders."""
    height, width = pixels.shape[:2]
    boxes = [(0, 0, width, height)]
    for count_lines in (_count_plain_lines, _count_lossy_plain_lines):
        left, top, right, bottom = map(count_lines, _list_sides(pixels))
        if min(width - left - right, height - top - bottom) >= _MIN_CONTENT_SIDE:
            boxes.append((left, top, width - right, height - bottom))
    return list(dict.fromkeys(boxes))


def mark_plain_edges(pixels: np.ndarray) -> np.ndarray:
    """Shift half of each plain edge by 2 levels, so that it cannot merge with a border of its own color."""
    is_plain = [np.ptp(side[0], axis=0).max() <= _MARK_LEVELS for side in _list_sides(pixels)]
    if not any(is_plain):
        return pixels
    marked = pixels.copy()
    line_count = math.ceil(_MARK_WIDTH_SHARE * max(pixels.shape))
    for side, is_side_plain in zip(_list_sides(marked), is_plain, strict=True):
        if is_side_plain:
            length = side.shape[1]
            strip = side[:line_count, length // 4 : 3 * length // 4]
            strip[...] = np.where(strip < 128, strip + _MARK_LEVELS, strip - _MARK_LEVELS)
    return marked


def _list_sides(pixels: np.ndarray) -> list[np.ndarray]:
    """Return views whose first axis runs inward from the left, top, right and bottom edge."""
    columns = pixels.swapaxes(0, 1)
    return [columns, pixels, columns[::-1], pixels[::-1]]


def _count_plain_lines(lines: np.ndarray) -> int:
    return next((index for index, line in enumerate(lines) if (line != lines[0, 0]).any()), len(lines))


def _count_lossy_plain_lines(lines: np.ndarray) -> int:
    """Return the index of the sharp edge that ends a run of nearly plain lines, or 0 if there is none."""
    samples = lines[:, :: math.ceil(lines.shape[1] / _MAX_LINE_SAMPLES)]
    border_level = samples[0].mean()

    def measure_deviation(line: np.ndarray) -> float:
        return np.abs(line.mean(axis=1) - border_level).mean()

    plain_count = next((index for index, line in enumerate(samples) if measure_deviation(line) > _LOSSY_TOLERANCE), 0)
    if plain_count == 0:
        return 0
    contrasts = np.diff([measure_deviation(line) for line in samples[plain_count - 1 : plain_count + _RINGING_LINES]])
    return plain_count + int(contrasts.argmax()) if contrasts.max() >= _MIN_EDGE_CONTRAST else 0
