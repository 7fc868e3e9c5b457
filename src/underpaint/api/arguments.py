"""Validate and convert the arguments that several functions share."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from underpaint.errors import FileError, UsageError
from underpaint.imaging.decoding import ImageSource
from underpaint.methods.base import DEFAULT_PSNR
from underpaint.models.store import ModelStore
from underpaint.outputs import PathLike
from underpaint.pipeline.image_file import ImageFile, open_image_file
from underpaint.secret import is_single_source, list_sources
from underpaint.system.atomic_write import translate_os_errors

type Image = ImageSource | ImageFile
type Images = Image | Iterable[Image]  # a path may be a directory


def is_image_set(images: Images) -> bool:
    """Whether `images` is a directory or a collection, however many images it holds."""
    if isinstance(images, str | os.PathLike):
        return Path(images).is_dir()
    return not is_single_source(images)


def list_image_files(images: Images, include_hidden: bool = False) -> list[ImageFile]:
    """Open each image, and each regular file directly in a directory."""
    files = []
    sources: list[Image] = list_sources(images)
    for source in sources:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            with translate_os_errors("read", source):
                paths = sorted(path for path in Path(source).iterdir() if path.is_file())
            files += [ImageFile(path) for path in paths if include_hidden or not path.name.startswith(".")]
        else:
            files.append(open_image_file(source))
    if not files:
        raise FileError("there is no file among the inputs", "subdirectories are not searched")
    return files


def open_models(directory: PathLike | None) -> ModelStore:
    return ModelStore(None if directory is None else Path(directory))


def resolve_psnr(psnr: float | None) -> float:
    psnr = DEFAULT_PSNR if psnr is None else psnr
    check_range("PSNR", psnr, 20, 100)
    return psnr


def check_max_size(max_size: int | None) -> None:
    if max_size is not None:
        check_range("maximum size", max_size, 8, math.inf)


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f"there is no {name} called {value!r}", f"choose {' or '.join(choices)}")


def check_range(name: str, value: float, minimum: float, maximum: float) -> None:
    if not minimum <= value <= maximum:
        limits = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise UsageError(f"the {name} cannot be {value}", f"give a number {limits}")
