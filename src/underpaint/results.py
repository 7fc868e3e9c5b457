"""What the API functions return. Results that hold an image display it in a notebook."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from underpaint.errors import UnderpaintError, UsageError
from underpaint.outputs import ImageFormat, ImageOutput, PathLike
from underpaint.pipeline.request import ReconstructionQuality
from underpaint.system.atomic_write import translate_os_errors


@dataclass(frozen=True)
class _ImageResult:
    content: bytes | Path = field(repr=False)  # a set's images stay on disk, so that its memory does not grow
    name: str  # of the file in an output directory
    output: Path | None

    @property
    def data(self) -> bytes:
        """The PNG or JPEG file."""
        with translate_os_errors("read", self.name):
            return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    @property
    def format(self) -> str:
        return (ImageFormat.PNG if self.name.endswith(ImageFormat.PNG.suffix) else ImageFormat.JPEG).value

    @property
    def png(self) -> bytes:
        if self.format != ImageFormat.PNG:
            raise UsageError("the result is a JPEG file, not a PNG file", 'read `data`, or pass format="png"')
        return self.data

    @property
    def image(self) -> Image.Image:
        """Not through `Image.open`, whose pixel limit is meant for untrusted files and is lower than ours."""
        from PIL import JpegImagePlugin, PngImagePlugin

        image_class = PngImagePlugin.PngImageFile if self.format == ImageFormat.PNG else JpegImagePlugin.JpegImageFile
        return image_class(io.BytesIO(self.data))

    def save(self, output: PathLike, *, force: bool = False) -> Path:
        """Write the file as it is. Converting it to another format would destroy the secret."""
        return ImageOutput.from_arguments(output, force, self.format).write_images([self.name], [self.data])[0]

    def _repr_png_(self) -> bytes | None:
        return self.data if self.format == ImageFormat.PNG else None

    def _repr_jpeg_(self) -> bytes | None:
        return self.data if self.format == ImageFormat.JPEG else None


@dataclass(frozen=True)
class Hidden(_ImageResult):
    """An image file that was decoded again and returned its secrets."""

    method: str
    bytes: int
    bpp: float
    is_discreet: bool  # as docs/security.md defines it
    psnr: float | None = None  # against the cover
    secrets: tuple[ReconstructionQuality, ...] = ()  # the lossy ones
    seed: int | None = None  # of the colorizer
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class HiddenSet:
    """The images that were made from several inputs: the parts of a split secret, or colorizations."""

    images: tuple[Hidden, ...]
    bytes: int = 0
    secrets: tuple[ReconstructionQuality, ...] = ()  # the lossy ones
    notices: tuple[str, ...] = ()
    failures: dict[str, UnderpaintError] = field(default_factory=dict)  # by input, of those not colorized

    @property
    def outputs(self) -> list[Path]:
        return [image.output for image in self.images if image.output is not None]

    @property
    def is_discreet(self) -> bool:
        return all(image.is_discreet for image in self.images)

    def save(self, output: PathLike, *, force: bool = False) -> list[Path]:
        """Write all the images into the directory `output`, or none."""
        destination = ImageOutput.from_arguments(output, force, is_set=True)
        return destination.write_images([image.name for image in self.images], (image.data for image in self.images))


# `Any` stands for HiddenSet. Types cannot tell a file's path from a directory's, and a true union would make every
# caller with one image narrow the result.
type HideResult = Hidden | Any


@dataclass(frozen=True)
class Preview(_ImageResult):
    """A contact sheet of colorizations, in reading order."""

    seeds: tuple[int, ...]
    pictures: tuple[bytes, ...] = field(repr=False)  # a PNG file per seed


@dataclass(frozen=True)
class Capacity:
    """The largest incompressible secret, with a name of up to 64 bytes, that each mode takes."""

    width: int
    height: int
    hide: int  # to a PNG
    jpeg: int
    robust: int
    colorize: int
    robust_colorize: int
    format: str  # the default output format of `hide`
    discreet: int  # in that format
    discreet_png: int
    discreet_jpeg: int
    psnr: float | None  # the cover's minimum, at `hide` or `jpeg` bytes
