"""The low band of an image's DCT-II, scaled so that it does not change when the image is resized.

A spectrum is an array planes × shorter axis × longer axis. Only a few hundred frequencies per axis are needed, so the
transform is two matrix products at any image size.
"""

import enum
import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from underpaint.imaging.color import compute_luma
from underpaint.system.concurrency import split_rows

REFERENCE_SIDE = 1080  # coefficients are those of the orthonormal DCT of the image at this longer side
SQUARE_ASPECT = 16  # an aspect is the ratio of the longer to the shorter side, in sixteenths
MAX_ASPECT = 5 * SQUARE_ASPECT
RGB_TO_CHROMA = np.array([[-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]], np.float32)  # JPEG's Cb and Cr


class Domain(enum.Enum):
    """The planes that carry the message. The values are stored data: they label keystreams."""

    LUMA = "luma"
    CHROMA = "chroma"

    @property
    def plane_count(self) -> int:
        return 1 if self is Domain.LUMA else 2


@dataclass(frozen=True)
class Transform:
    """The DCT between planes × height × width samples and the spectrum below given frequency counts."""

    size: tuple[int, int]  # width and height
    shape: tuple[int, int]  # frequencies along the shorter and the longer axis
    aspect: int
    is_portrait: bool

    @classmethod
    def for_band(cls, pixels: np.ndarray, radius: int, aspect: int) -> Self:
        size = pixels.shape[1], pixels.shape[0]
        return cls(size, compute_band_shape(radius, aspect), aspect, size[1] > size[0])

    def analyze_pixels(self, pixels: np.ndarray, domain: Domain) -> np.ndarray:
        """Return the spectrum of uint8 `pixels`, which are converted in strips to bound memory."""
        vertical, horizontal = self._bases
        strips = [extract_planes(pixels[rows], domain) @ horizontal for rows in split_rows(pixels.shape)]
        return self._transpose_portrait(vertical.T @ np.concatenate(strips, axis=1)) * self._analysis_scale

    def analyze_planes(self, planes: np.ndarray) -> np.ndarray:
        vertical, horizontal = self._bases
        return self._transpose_portrait(vertical.T @ planes @ horizontal) * self._analysis_scale

    def synthesize_planes(self, spectrum: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Return `rows` of the planes that have `spectrum` and no higher frequency."""
        vertical, horizontal = self._bases
        return (vertical[rows] @ self._transpose_portrait(spectrum) / self._reference_norm) @ horizontal.T

    @property
    def _reference_norm(self) -> float:
        return REFERENCE_SIDE * math.sqrt(SQUARE_ASPECT / self.aspect)

    @property
    def _analysis_scale(self) -> float:
        return self._reference_norm / math.prod(self.size)

    @functools.cached_property
    def _bases(self) -> tuple[np.ndarray, np.ndarray]:
        vertical_count, horizontal_count = self.shape[::-1] if self.is_portrait else self.shape
        return _build_basis(self.size[1], vertical_count), _build_basis(self.size[0], horizontal_count)

    def _transpose_portrait(self, array: np.ndarray) -> np.ndarray:
        return array.mT if self.is_portrait else array


def compute_aspect(longer_side: float, shorter_side: float) -> int:
    return max(SQUARE_ASPECT, math.floor(SQUARE_ASPECT * longer_side / shorter_side + 0.5))


def compute_band_shape(radius: int, aspect: int) -> tuple[int, int]:
    """Return the frequency counts, along the shorter and the longer axis, that include every radius below `radius`."""
    return math.ceil(radius * SQUARE_ASPECT / aspect), radius


def convert_to_pixels(image: Image.Image) -> np.ndarray:
    """Return height × width × channels samples of an L or RGB image."""
    return np.atleast_3d(np.asarray(image))


def extract_planes(pixels: np.ndarray, domain: Domain) -> np.ndarray:
    """Return float32 planes × height × width, centered on 0, of uint8 `pixels`, which are RGB for chroma."""
    if domain is Domain.LUMA:
        return np.subtract(compute_luma(pixels)[None, ..., 0], 128, dtype=np.float32)
    return (RGB_TO_CHROMA @ pixels.reshape(-1, 3).astype(np.float32).T).reshape(2, *pixels.shape[:2])


def _build_basis(sample_count: int, frequency_count: int) -> np.ndarray:
    """Return samples × frequencies cosines, each with a mean square of 1."""
    period = 4 * sample_count
    cosines = (math.sqrt(2) * np.cos(np.arange(period) * (2 * np.pi / period))).astype(np.float32)
    basis = cosines[np.outer(2 * np.arange(sample_count) + 1, np.arange(frequency_count)) % period]
    basis[:, 0] = 1
    return basis
