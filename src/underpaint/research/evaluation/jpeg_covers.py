"""Square covers of any size at one scale and with one compression history, made from a directory of photos."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from underpaint.errors import UsageError
from underpaint.research.datasets import list_images, read_images
from underpaint.research.evaluation.cooccurrence import extract_cooccurrences
from underpaint.research.evaluation.dctr import extract_dctr_features
from underpaint.research.evaluation.experiment import Experiment
from underpaint.research.evaluation.jpeg_embedders import Cover

TILE_SIDE = 256
_MIN_PHOTO_SIDE = 320  # so that scaling to a tile removes the photo's own compression
_MIN_COVER_COUNT = 8


@dataclass(frozen=True)
class CoverSet:
    """Loaded on first use, so that a run whose results are cached reads no photo."""

    experiment: Experiment
    side: int
    max_count: int
    quality: int = 75  # where the covers are JPEGs

    @functools.cached_property
    def images(self) -> list[np.ndarray]:
        count = min(self.max_count, self.experiment.image_limit or self.max_count)
        images = list(itertools.islice(self._iterate_images(), count))
        if len(images) < _MIN_COVER_COUNT:
            raise UsageError(
                f"the photos make {len(images)} covers of {self.side}×{self.side}, and {_MIN_COVER_COUNT} are needed",
                "give more photos",
            )
        return images

    @functools.cached_property
    def dctr_features(self) -> np.ndarray:
        return np.array([extract_dctr_features(Cover(image, self.quality).jpeg, self.quality) for image in self.images])

    @functools.cached_property
    def cooccurrences(self) -> np.ndarray:
        return np.array([extract_cooccurrences(image) for image in self.images])

    def _iterate_images(self) -> Iterator[np.ndarray]:
        """Yield the center of a scaled-down photo, or a mosaic of several. No photo is used twice."""
        photos = read_images(list_images(self.experiment.data_directory), _MIN_PHOTO_SIDE)
        tiles_per_side = -(-self.side // TILE_SIDE)
        margin = (tiles_per_side * TILE_SIDE - self.side) // 2
        for tiles in itertools.batched(map(_scale_to_tile, photos), tiles_per_side**2, strict=False):
            if len(tiles) == tiles_per_side**2:
                mosaic = np.vstack([np.hstack(row) for row in itertools.batched(tiles, tiles_per_side, strict=True)])
                yield mosaic[margin : margin + self.side, margin : margin + self.side].copy()


def _scale_to_tile(photo: np.ndarray) -> np.ndarray:
    height, width, _ = photo.shape
    side = min(height, width)
    box = (width - side) // 2, (height - side) // 2, (width + side) // 2, (height + side) // 2
    return np.asarray(Image.fromarray(photo).resize((TILE_SIDE, TILE_SIDE), Image.Resampling.LANCZOS, box))
