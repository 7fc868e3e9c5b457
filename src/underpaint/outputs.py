"""Choose and check the paths and formats of output images."""

import contextlib
import enum
import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from underpaint.errors import FileError, UsageError
from underpaint.system.atomic_write import check_writable, create_directory, write_file_sequence

type PathLike = str | os.PathLike[str]


class ImageFormat(enum.StrEnum):
    """The values are option and JSON values."""

    PNG = "png"
    JPEG = "jpeg"

    @classmethod
    def from_content(cls, content: bytes) -> ImageFormat:
        return cls.PNG if content.startswith(b"\x89PNG") else cls.JPEG

    @property
    def suffix(self) -> str:
        return ".png" if self is ImageFormat.PNG else ".jpg"


_FORMAT_BY_SUFFIX = {".png": ImageFormat.PNG} | dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), ImageFormat.JPEG)


@dataclass(frozen=True)
class ImageOutput:
    """Where images go: nowhere, to one file, or into a directory under the names of their sources."""

    path: Path | None
    is_directory: bool
    image_format: ImageFormat | None  # None leaves the choice to the default rule
    force: bool
    input_statuses: Sequence[os.stat_result]  # files that are never replaced

    @classmethod
    def from_arguments(
        cls,
        output: PathLike | None,
        force: bool,
        format: str | None = None,
        sources: Sequence[object] = (),
        other_inputs: Iterable[object] = (),
        *,
        is_set: bool = False,
    ) -> Self:
        """Raise now any error that is foreseeable. Only an output that the user named may replace its source."""
        if format is not None and format not in ImageFormat:
            raise UsageError(f"there is no format called {format!r}", "choose png or jpeg")
        image_format = None if format is None else ImageFormat(format)
        if output is None:
            return cls(None, False, image_format, force, ())
        path = Path(output)
        is_directory = is_directory_path(output) or (is_set and path.suffix.lower() not in _FORMAT_BY_SUFFIX)
        input_statuses = stat_inputs([*other_inputs, *(sources if is_directory else ())])
        if is_set and not is_directory:
            raise UsageError(f"several images cannot be written to the one file {path}", "name a directory")
        if not is_directory:
            image_format = _resolve_format(path, image_format)
            check_not_input([path], input_statuses)
            check_writable(path, force)
        elif not path.is_dir():
            check_writable(path, force=False)
        return cls(path, is_directory, image_format, force, input_statuses)

    def locate_image(self, name: str) -> Path | None:
        return self.path / name if self.path is not None and self.is_directory else self.path

    def write_images(self, names: Sequence[str], contents: Iterable[bytes]) -> list[Path]:
        """Write all the images or none. `contents` is consumed one image at a time, after the paths are checked."""
        paths = list(filter(None, map(self.locate_image, names)))
        check_not_input(paths, self.input_statuses)
        with create_directory(paths[0].parent):
            write_file_sequence(paths, contents, self.force)
        return paths

    def write_image(self, stem: str, content: bytes) -> Path | None:
        name = stem + ImageFormat.from_content(content).suffix
        return None if self.path is None else self.write_images([name], [content])[0]


def is_directory_path(output: PathLike) -> bool:
    return os.fspath(output).endswith(("/", os.sep)) or Path(output).is_dir()


def stat_inputs(sources: Iterable[object]) -> tuple[os.stat_result, ...]:
    """Identify the regular files behind paths, open files and Pillow images. Other sources are skipped."""
    statuses = []
    for source in sources:
        source = getattr(source, "filename", source)
        with contextlib.suppress(OSError, ValueError):
            if isinstance(source, str | os.PathLike):
                statuses.append(Path(source).stat())
            elif hasattr(source, "fileno"):
                statuses.append(os.fstat(source.fileno()))
    return tuple(status for status in statuses if stat.S_ISREG(status.st_mode))


def check_not_input(paths: Iterable[Path], input_statuses: Sequence[os.stat_result]) -> None:
    """Compare inodes, so that symbolic links, hard links and case-insensitive names all match."""
    for path in paths:
        if any(os.path.samestat(status, other) for status in stat_inputs([path]) for other in input_statuses):
            message = f"{path} is an input of this operation, and is never replaced"
            raise FileError(message, "choose another output", path=path)


def _resolve_format(path: Path, requested: ImageFormat | None) -> ImageFormat | None:
    suffix = path.suffix.lower()
    if suffix and suffix not in _FORMAT_BY_SUFFIX:
        raise UsageError(f"the output is a PNG or JPEG file, not {suffix}", "name it .png or .jpg")
    named_format = _FORMAT_BY_SUFFIX.get(suffix, requested)
    if requested is not None and requested is not named_format:
        raise UsageError(f"{path} is not the name of a {requested.name} file", f"name it {requested.suffix}")
    return named_format
