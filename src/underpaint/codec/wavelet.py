"""The CDF 9/7 wavelet transform by lifting, scaled to be nearly orthonormal.

The transform is in place, in Mallat's layout: the coarsest subband is at the top left.
"""

from collections.abc import Iterator

import numpy as np

from underpaint.system.concurrency import split_rows

_LIFTING_WEIGHTS = (-1.586134342, -0.052980118, 0.882911075, 0.443506852)  # update odd, even, odd and even samples
_SCALE = 1.139764
_MIN_SPLIT_LENGTH = 8
_STRIP_SAMPLE_COUNT = 1 << 17


def compute_lowpass_shapes(height: int, width: int) -> list[tuple[int, int]]:
    """Return the shape of the lowpass subband before each level, and after the last."""
    shapes = [(height, width)]
    while min(height, width) >= _MIN_SPLIT_LENGTH:
        height, width = (height + 1) // 2, (width + 1) // 2
        shapes.append((height, width))
    return shapes


def analyze_plane(plane: np.ndarray) -> None:
    """Replace the samples of `plane` by their wavelet coefficients."""
    for lines in _iterate_passes(plane):
        for strip, buffer in _iterate_strips(lines):
            buffer.even[:] = strip[:, ::2]
            buffer.odd[:] = strip[:, 1::2]
            for step_index, weight in enumerate(_LIFTING_WEIGHTS):
                buffer.apply_step(step_index, weight)
            np.multiply(buffer.even, _SCALE, out=strip[:, : buffer.lowpass_length])
            np.divide(buffer.odd, _SCALE, out=strip[:, buffer.lowpass_length :])


def synthesize_plane(plane: np.ndarray) -> None:
    """Invert `analyze_plane`."""
    for lines in reversed(list(_iterate_passes(plane))):
        for strip, buffer in _iterate_strips(lines):
            np.divide(strip[:, : buffer.lowpass_length], _SCALE, out=buffer.even)
            np.multiply(strip[:, buffer.lowpass_length :], _SCALE, out=buffer.odd)
            for step_index, weight in reversed(list(enumerate(_LIFTING_WEIGHTS))):
                buffer.apply_step(step_index, -weight)
            strip[:, ::2] = buffer.even
            strip[:, 1::2] = buffer.odd


class _LiftingBuffer:
    """The even and the odd samples of a strip, padded by a column on each side, in the strip's memory order."""

    def __init__(self, strip: np.ndarray) -> None:
        self.lowpass_length = (strip.shape[1] + 1) // 2
        self._lengths = self.lowpass_length, strip.shape[1] // 2
        self._phases = [np.zeros_like(strip, shape=(len(strip), self.lowpass_length + 2)) for _ in range(2)]
        self.even, self.odd = (
            phase[:, 1 : length + 1] for phase, length in zip(self._phases, self._lengths, strict=True)
        )
        # Each step runs on flat views, padding included, because one long loop is faster than many short ones.
        self._flat_phases = [phase.ravel("K") for phase in self._phases]
        self._column_stride = self.even.strides[1] // strip.itemsize
        self._sums = np.empty(self._phases[0].size - self._column_stride, strip.dtype)

    def apply_step(self, step_index: int, weight: float) -> None:
        """Add `weight` times both neighbors to each odd or each even sample, with symmetric extension at the ends."""
        parity = step_index % 2  # of the neighbors
        neighbors = self._phases[parity]
        neighbors[:, 0] = neighbors[:, 1]
        neighbors[:, self._lengths[parity] + 1] = neighbors[:, self._lengths[parity]]
        source = self._flat_phases[parity]
        np.add(source[: -self._column_stride], source[self._column_stride :], out=self._sums)
        self._sums *= weight
        self._flat_phases[1 - parity][parity * self._column_stride :][: len(self._sums)] += self._sums


def _iterate_strips(lines: np.ndarray) -> Iterator[tuple[np.ndarray, _LiftingBuffer]]:
    for rows in split_rows(lines.shape, _STRIP_SAMPLE_COUNT):
        yield lines[rows], _LiftingBuffer(lines[rows])


def _iterate_passes(plane: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, from fine to coarse, the view whose rows each one-dimensional pass transforms."""
    for height, width in compute_lowpass_shapes(*plane.shape)[:-1]:
        yield plane[:height, :width]
        yield plane[:height, :width].T
