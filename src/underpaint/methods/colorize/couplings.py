"""The pixels that stage 2 synthesizes, and their distributions. All of this is part of the format."""

import enum
from typing import NamedTuple

import numpy as np


class Coupling(NamedTuple):
    """Synthesizes one pixel of every 2×2 cell from twelve known neighbors, of which the first four are the nearest."""

    row: int
    column: int
    neighbor_offsets: tuple[tuple[int, int], ...]


def _mirror_offsets(*offsets: tuple[int, int]) -> tuple[tuple[int, int], ...]:
    signs = (-1, 1)
    return tuple(dict.fromkeys((y_sign * y, x_sign * x) for y, x in offsets for y_sign in signs for x_sign in signs))


COUPLINGS = (
    Coupling(1, 1, _mirror_offsets((1, 1), (1, 3), (3, 1))),
    Coupling(0, 1, _mirror_offsets((0, 1), (1, 0), (1, 2), (2, 1))),
    Coupling(1, 0, _mirror_offsets((0, 1), (1, 0), (1, 1), (1, 2))),
)
COUPLING_GRAPHS = ("coupling0", "coupling1", "coupling2")  # the names of a detail model's ONNX files
PLANES_INPUT = "planes"  # the name of each graph's input
STRIDES = (2, 1)  # the two 2× upsampling steps, from the grid to the full image
MARGIN = 3  # the distance of the farthest neighbor
FIXED_POINT_SCALE = 256  # of μ and the slope

SIGMAS = (1.28, 1.35, 1.42, 1.5)
# HALF_CDF[s][k] is 65536 times the probability that μ + σz rounds to one of the k nearest values on a given side of μ.
HALF_CDF = np.array(
    [
        [0, 18527, 28899, 32145, 32713, 32768],
        [0, 17736, 28236, 31914, 32675, 32768],
        [0, 17004, 27570, 31647, 32623, 32768],
        [0, 16235, 26813, 31304, 32545, 32768],
    ],
    np.int64,
)
SUPPORT_RADIUS = HALF_CDF.shape[1] - 1  # the number of values on each side of μ
# CDF[s][k] is 65536 times the probability of the k lowest of the 2 · SUPPORT_RADIUS values.
CDF = np.hstack([32768 - HALF_CDF[:, :0:-1], 32768 + HALF_CDF])


class Mapping(enum.IntEnum):
    """The values are stored in headers, and the lowercase names are option values."""

    ENTROPY = 0
    SIGN = 1
