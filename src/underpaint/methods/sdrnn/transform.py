"""The orthonormal transform of 8×8 RGB blocks: a DCT-II over rows and columns, and opponent colors.

It is separable, so two small matrix products replace one of 192 × 192. Components are on the first axis, as the
network takes them. Samples are arranged as 8 rows × blocks × 24, where 24 is a row's pixels and channels.
"""

import math

import numpy as np

from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE, COMPONENT_COUNT, MEAN_COUNT
from underpaint.methods.sdrnn.tiles import count_blocks


def _normalize_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


_FREQUENCIES = np.arange(BLOCK_SIZE)
_DCT = _normalize_rows(np.cos(np.pi * _FREQUENCIES[:, None] * (_FREQUENCIES + 0.5) / BLOCK_SIZE))
_COLORS = _normalize_rows(np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]))
_VERTICAL_BASIS = _DCT.astype(np.float32)
_HORIZONTAL_BASIS = np.kron(_DCT, _COLORS).astype(np.float32)
_MEAN_BASIS = (_COLORS / BLOCK_SIZE).astype(np.float32)
_ROW_LENGTH = 3 * BLOCK_SIZE
_MID_GRAY_COMPONENT = 128 * math.sqrt(COMPONENT_COUNT)  # components are those of the samples less 128


def split_blocks(pixels: np.ndarray) -> np.ndarray:
    """Return the samples of `pixels` as float32 blocks. Partial blocks are padded by repeating the edge."""
    row_count, column_count = count_blocks(pixels.shape)
    height, width = pixels.shape[:2]
    if height % BLOCK_SIZE or width % BLOCK_SIZE:
        pixels = np.pad(pixels, [(0, -height % BLOCK_SIZE), (0, -width % BLOCK_SIZE), (0, 0)], "edge")
    pixels = np.repeat(pixels, 3, 2) if pixels.shape[2] == 1 else pixels
    rows = pixels.reshape(row_count, BLOCK_SIZE, -1).transpose(1, 0, 2).astype(np.float32, order="C")
    return rows.reshape(BLOCK_SIZE, row_count * column_count, _ROW_LENGTH)


def merge_blocks(blocks: np.ndarray, row_count: int) -> np.ndarray:
    """Invert `split_blocks` for `row_count` rows of blocks."""
    return blocks.reshape(BLOCK_SIZE, row_count, -1).transpose(1, 0, 2).reshape(BLOCK_SIZE * row_count, -1, 3)


def analyze_blocks(blocks: np.ndarray) -> np.ndarray:
    """Return components × blocks."""
    rows = (_VERTICAL_BASIS @ blocks.reshape(BLOCK_SIZE, -1)).reshape(blocks.shape)
    components = (_HORIZONTAL_BASIS @ rows.mT).reshape(COMPONENT_COUNT, -1)
    components[0] -= _MID_GRAY_COMPONENT
    return components


def synthesize_blocks(components: np.ndarray) -> np.ndarray:
    """Invert `analyze_blocks`."""
    rows = components.reshape(BLOCK_SIZE, _ROW_LENGTH, -1).mT @ _HORIZONTAL_BASIS
    rows[0] += 128 * math.sqrt(BLOCK_SIZE)
    return (_VERTICAL_BASIS.T @ rows.reshape(BLOCK_SIZE, -1)).reshape(rows.shape)


def analyze_pixels(pixels: np.ndarray) -> np.ndarray:
    """Return components × rows × columns of blocks."""
    return analyze_blocks(split_blocks(pixels)).reshape(COMPONENT_COUNT, *count_blocks(pixels.shape))


def synthesize_pixels(components: np.ndarray) -> np.ndarray:
    """Invert `analyze_pixels`. The RGB samples are neither rounded nor clipped."""
    return merge_blocks(synthesize_blocks(components), components.shape[1])


def compute_block_colors(components: np.ndarray) -> np.ndarray:
    """Return the mean RGB color of each block, as rows × columns × 3."""
    return np.tensordot(components[:MEAN_COUNT], _MEAN_BASIS, (0, 0)) + 128


def compute_mean_components(block_colors: np.ndarray) -> np.ndarray:
    """Invert `compute_block_colors`."""
    return np.tensordot(_MEAN_BASIS, block_colors - 128, (1, 2)) * BLOCK_SIZE**2
