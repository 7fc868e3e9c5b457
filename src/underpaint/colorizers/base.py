"""The interface of a colorizer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from underpaint.imaging.color import split_yuv
from underpaint.imaging.raster import Raster

CHROMA_STRIDE = 4


class Hint(NamedTuple):
    """The sRGB color that the user requests at a pixel of the upright gray image."""

    x: int
    y: int
    color: tuple[int, int, int]


class Colorizer(Protocol):
    def predict_chroma(
        self, gray: Raster, seeds: Sequence[int], hints: Sequence[Hint] = (), size: tuple[int, int] | None = None
    ) -> Iterator[np.ndarray]:
        """Per seed, yield float32 (B − G, R − G) at every `CHROMA_STRIDE`th pixel: rows × columns × 2.

        `size` (width, height) scales the result for a preview. The colors are those of the full image.
        """


def extract_chroma(rgb: np.ndarray) -> np.ndarray:
    """Return (B − G, R − G) as float32."""
    return np.dstack(split_yuv(rgb)[1:]).astype(np.float32)
