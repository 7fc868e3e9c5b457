"""Copy the chroma of a color image, by position."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from underpaint.colorizers.base import CHROMA_STRIDE, Hint, extract_chroma
from underpaint.imaging.raster import Raster

_MIN_SCENE_CORRELATION = 0.4  # unrelated photos are near 0, and the same scene near 1


@dataclass(frozen=True)
class ReferenceColorizer:
    """`reference` is stretched to the size of the gray image. Seeds and hints have no effect."""

    reference: Raster

    def predict_chroma(
        self, gray: Raster, seeds: Sequence[int], hints: Sequence[Hint] = (), size: tuple[int, int] | None = None
    ) -> Iterator[np.ndarray]:
        size = size or gray.size
        has_same_profile = self.reference.profile == gray.profile
        rgb = self.reference.rgb if has_same_profile else gray.convert_from_srgb(self.reference.to_srgb().rgb)
        if self.reference.size == size:
            grid_rgb = rgb[::CHROMA_STRIDE, ::CHROMA_STRIDE]
        else:
            column_count, row_count = (-(-side // CHROMA_STRIDE) for side in size)
            grid_rgb = np.asarray(Image.fromarray(rgb).resize((column_count, row_count), Image.Resampling.BILINEAR))
        return itertools.repeat(extract_chroma(grid_rgb), len(seeds))

    def list_notices(self, gray: Raster) -> list[str]:
        """Compare the gradients of thumbnails, which survive scaling, compression and a change of tone."""
        first, second = map(_compute_thumbnail_gradients, (gray, self.reference))
        if first @ second >= _MIN_SCENE_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second):
            return []
        return ["the color reference shows a different scene; its colors are copied by position and will not match"]


def _compute_thumbnail_gradients(raster: Raster) -> np.ndarray:
    green = Image.fromarray(raster.pixels[..., raster.pixels.shape[2] // 2])
    return np.ravel(np.gradient(np.asarray(green.resize((32, 32), Image.Resampling.BOX), float)))
