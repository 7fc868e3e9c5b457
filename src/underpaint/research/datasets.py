"""Directories of photos as training and evaluation data."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from underpaint.errors import FileError, UsageError
from underpaint.imaging.decoding import load_raster
from underpaint.system.progress import track_progress

_IMAGE_SUFFIXES = {".avif", ".bmp", ".heic", ".heif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
logger = logging.getLogger(__name__)


def list_images(directory: Path) -> list[Path]:
    """List the images under `directory`, in an order that interleaves subdirectories and is machine-independent."""
    paths = [path for path in directory.rglob("*") if path.suffix.lower() in _IMAGE_SUFFIXES]
    if not paths:
        raise FileError(f"there are no images in {directory}", "give a directory of color photos", path=directory)
    return sorted(paths, key=lambda path: hashlib.sha256(path.relative_to(directory).as_posix().encode()).digest())


def split_paths(paths: Sequence[Path]) -> tuple[Sequence[Path], Sequence[Path]]:
    """Return the training set and the validation set."""
    validation_count = min(128, max(1, len(paths) // 16))
    return paths[validation_count:], paths[:validation_count]


def read_images(paths: Sequence[Path], min_side: int) -> Iterator[np.ndarray]:
    """Yield sRGB arrays, skipping images that are gray, unreadable or smaller than `min_side`."""
    image_count = 0
    for path in track_progress(paths, "reading images"):
        try:
            raster = load_raster(path)
        except FileError as error:
            logger.warning("skipped: %s", error)
            continue
        if not raster.is_gray and min(raster.size) >= min_side:
            image_count += 1
            yield raster.to_srgb().pixels
    if not image_count:
        raise UsageError("too few usable images", f"give more color photos of at least {min_side}×{min_side}")
