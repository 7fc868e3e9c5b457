"""The order in which subbands are coded, and the context that each takes from an earlier one. Part of the format."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from underpaint.codec.wavelet import compute_lowpass_shapes
from underpaint.system.concurrency import split_rows

_PARENTLESS_SUBBAND_COUNT = 4  # the lowpass subband and the three of the coarsest level
_MAX_MAGNITUDE = 1 << 20


class Subband(NamedTuple):
    channel: int
    region: tuple[int, slice, slice]  # in an array of channels × height × width
    indices: np.ndarray  # zeros, which the caller fills before it advances to the next subband
    reference_activity: np.ndarray


def iterate_subbands(shape: tuple[int, ...]) -> Iterator[Subband]:
    """Yield the subbands of planes of `shape` (channels, height, width) from coarse to fine, each channel in turn.

    The reference of channel 0 is its parent subband, one octave lower. That of the others is the previous channel.
    """
    channel_count, height, width = shape
    parent_activities: deque[np.ndarray] = deque()
    for subband_index, (rows, columns) in enumerate(_list_regions(height, width)):
        subband_shape = rows.stop - rows.start, columns.stop - columns.start
        if subband_index < _PARENTLESS_SUBBAND_COUNT:
            activity = np.zeros(subband_shape, np.int32)
        else:
            activity = _upsample_activity(parent_activities.popleft(), subband_shape)
        for channel in range(channel_count):
            indices = np.zeros(subband_shape, np.int32)
            yield Subband(channel, (channel, rows, columns), indices, activity)
            if channel < 2:  # no subband refers to the third channel
                activity = _compute_local_activity(indices)
            if subband_index > 0 and channel == 0:
                parent_activities.append(activity)


def _list_regions(height: int, width: int) -> list[tuple[slice, slice]]:
    shapes = compute_lowpass_shapes(height, width)[::-1]
    regions = [(slice(0, shapes[0][0]), slice(0, shapes[0][1]))]
    for (lowpass_height, lowpass_width), (level_height, level_width) in itertools.pairwise(shapes):
        top, bottom = slice(0, lowpass_height), slice(lowpass_height, level_height)
        left, right = slice(0, lowpass_width), slice(lowpass_width, level_width)
        regions += [(top, right), (bottom, left), (bottom, right)]
    return regions


def _upsample_activity(parent_activity: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    rows, columns = (np.arange(length) // 2 for length in shape)
    return (parent_activity >> 1).take(columns, 1, mode="clip").take(rows, 0, mode="clip")


def _compute_local_activity(levels: np.ndarray) -> np.ndarray:
    """Filter the magnitudes of `levels` by (1, 2, 1) along both axes."""
    activity = np.empty_like(levels)
    for rows in split_rows(levels.shape, 1 << 16):
        magnitudes = levels.take(np.arange(rows.start - 1, rows.stop + 1), 0, mode="clip")
        np.minimum(np.abs(magnitudes, out=magnitudes), _MAX_MAGNITUDE, out=magnitudes)
        pair_sums = magnitudes[:-1] + magnitudes[1:]
        padded = np.empty((len(pair_sums) - 1, levels.shape[1] + 2), np.int32)
        np.add(pair_sums[:-1], pair_sums[1:], out=padded[:, 1:-1])
        padded[:, 0] = padded[:, 1]
        padded[:, -1] = padded[:, -2]
        pair_sums = padded[:, :-1] + padded[:, 1:]
        np.add(pair_sums[:, :-1], pair_sums[:, 1:], out=activity[rows])
    return activity
