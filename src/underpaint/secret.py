"""A secret: its bytes, its name and its kind."""

import io
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self, cast

import numpy as np
from PIL import Image, ImageStat

from underpaint.container.directory import parse_entries, serialize_entries
from underpaint.container.records import Record, RecordKind, check_data_size
from underpaint.errors import ContentLossError, DoesNotFitError, Remedy, UsageError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.inspection import GAIN_MAP
from underpaint.imaging.metrics import compute_psnr, convert_mse_to_psnr
from underpaint.imaging.raster import Raster, convert_to_pillow
from underpaint.system.atomic_write import translate_os_errors
from underpaint.system.directory_tree import EntryKind, TreeEntry, read_entry, scan_tree
from underpaint.system.filenames import DEFAULT_FILENAME, sanitize_filename

# A lossy copy must beat a flat image of the mean color by a margin, since a sparse page scores well even when blank.
_PSNR_FLOOR_MARGIN = 10.0
_PSNR_FLOOR_RANGE = (20.0, 35.0)
_ZIP_MODES = {
    EntryKind.FILE: stat.S_IFREG | 0o600,
    EntryKind.EXECUTABLE: stat.S_IFREG | 0o700,
    EntryKind.DIRECTORY: stat.S_IFDIR | 0o700,
}

type SecretSource = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | np.ndarray | Secret


@dataclass(frozen=True)
class Secret:
    """What is hidden or revealed. The name is reduced to a safe base name."""

    data: bytes = field(repr=False)
    name: str = DEFAULT_FILENAME
    kind: RecordKind = RecordKind.FILE
    notices: tuple[str, ...] = field(default=(), repr=False, compare=False)  # from reading a directory

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", sanitize_filename(self.name))

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            return cls(text.encode(errors="surrogateescape"), "secret.txt", RecordKind.TEXT)
        except UnicodeEncodeError as error:
            raise UsageError("the text contains an unpaired surrogate", "hide it as a file") from error

    @classmethod
    def from_stream(cls, stream: BinaryIO, name: str = DEFAULT_FILENAME) -> Self:
        buffer = io.BytesIO()
        while chunk := stream.read(1 << 24):
            if isinstance(chunk, str):
                raise UsageError(f"{name} is open in text mode", 'open it with mode "rb"')
            check_data_size(buffer.tell() + len(chunk), name)
            buffer.write(chunk)
        return cls(buffer.getvalue(), name)

    @classmethod
    def from_entries(cls, name: str, entries: Iterable[TreeEntry]) -> Self:
        """Return a directory that holds `entries`."""
        return cls(serialize_entries(entries), name, RecordKind.DIRECTORY)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*record)

    @property
    def text(self) -> str | None:
        """The text, if the secret was hidden as text."""
        return self.data.decode(errors="replace") if self.kind is RecordKind.TEXT else None

    @property
    def entries(self) -> list[TreeEntry] | None:
        """The files and subdirectories, if the secret is a directory."""
        return parse_entries(self.data) if self.kind is RecordKind.DIRECTORY else None

    @property
    def image(self) -> Image.Image:
        """The secret as a Pillow image, upright and with 8 bits per sample. Raises FileError if it is no image."""
        raster = self.decode_image()
        image = convert_to_pillow(raster.get_file_samples())
        if raster.profile is not None:
            image.info["icc_profile"] = raster.profile
        return image

    def to_zip(self) -> bytes:
        """Return a ZIP archive that holds the file or the directory under its name."""
        import zipfile

        entries = self.entries
        members = [TreeEntry(self.name, self.data)]
        if entries is not None:
            members = [TreeEntry(self.name, kind=EntryKind.DIRECTORY)]
            members += [replace(entry, path=f"{self.name}/{entry.path}") for entry in entries]
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for member in {member.path: member for member in members}.values():
                info = zipfile.ZipInfo(member.path + "/" * (member.kind is EntryKind.DIRECTORY))
                info.external_attr = _ZIP_MODES[member.kind] << 16
                archive.writestr(info, member.data)
        return buffer.getvalue()

    def to_record(self) -> Record:
        return Record(self.data, self.name, self.kind)

    def decode_image(self) -> Raster:
        if self.kind is not RecordKind.FILE:
            raise UsageError(f"a {self.kind.name.lower()} secret is not an image", "", Remedy.USE_CODED_METHOD)
        return load_raster(self.data, self.name)

    def decode_for_lossy_copy(self) -> Raster:
        """Decode to 8-bit sRGB. A gain map, which most phone photos have, only adapts the image to a display."""
        raster = self.decode_image()
        if lost_content := [content for content in raster.discarded_content if content != GAIN_MAP]:
            raise ContentLossError(
                f"a lossy copy of {self.name} would lose {' and '.join(lost_content)}",
                "use a cover that holds it exactly, or save it as one 8-bit image first",
            )
        return raster.to_srgb()


@dataclass(frozen=True)
class DecodedImage:
    """A lossy secret as pixels. Verification measures them, and only `reveal` spends the time to encode a PNG."""

    stored_name: str
    raster: Raster

    @property
    def name(self) -> str:
        return f"{Path(sanitize_filename(self.stored_name)).stem}.png"

    def to_secret(self) -> Secret:
        from underpaint.imaging.png import encode_png

        return Secret(encode_png(self.raster), self.name)


type ExtractedSecret = Secret | DecodedImage


def load_secret(source: SecretSource) -> Secret:
    """A string is always a path, so that a mistyped file name is never hidden as text."""
    if isinstance(source, Secret):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return Secret(bytes(source))
    if isinstance(source, Image.Image | np.ndarray):
        from underpaint.imaging.png import encode_lossless_png

        return Secret(encode_lossless_png(source), "secret.png")
    if isinstance(source, io.BytesIO):
        return Secret(source.getvalue())  # after a write its position is at the end
    if isinstance(source, str | os.PathLike):
        return (_read_directory if Path(source).is_dir() else _read_secret_file)(Path(source))
    if not hasattr(source, "read"):
        raise UsageError(f"a {type(source).__name__} is not a secret", "", Remedy.PROVIDE_SECRET)
    name = getattr(source, "name", None)
    return Secret.from_stream(source, name if isinstance(name, str) and name != "<stdin>" else DEFAULT_FILENAME)


def is_single_source(source: object) -> bool:
    """Strings, bytes, arrays and files are iterable, but each is one source."""
    is_buffer = isinstance(source, str | bytes | bytearray | memoryview | np.ndarray)
    return is_buffer or hasattr(source, "read") or not isinstance(source, Iterable)


def list_sources[Source](sources: Source | Iterable[Source]) -> list[Source]:
    return [cast(Source, sources)] if is_single_source(sources) else list(cast(Iterable[Source], sources))


def measure_lossy_copy(name: str, original: Raster, copy: Raster) -> float:
    """Return the PSNR of `copy`, or raise DoesNotFitError if it is below the floor for `original`."""
    psnr = compute_psnr(original, copy)
    if psnr < _PSNR_FLOOR_RANGE[1]:
        mask = None if original.alpha is None else Image.fromarray(original.alpha)
        variance = np.mean(ImageStat.Stat(Image.fromarray(original.rgb), mask).var)
        floor = np.clip(convert_mse_to_psnr(float(variance)) + _PSNR_FLOOR_MARGIN, *_PSNR_FLOOR_RANGE)
        if psnr < floor:
            raise DoesNotFitError(
                f"{name} would come back at {psnr:.1f} dB, below its floor of {floor:.1f} dB",
                "use a larger cover",
                Remedy.LOWER_PSNR,
            )
    return psnr


def _read_directory(root: Path) -> Secret:
    statuses, skipped_paths = scan_tree(root)
    check_data_size(sum(status.st_size for status in statuses.values() if stat.S_ISREG(status.st_mode)), str(root))
    entries = {path: read_entry(root, path, status) for path, status in statuses.items()}
    notices = [f"{path} is a link or a special file, and was skipped" for path in skipped_paths]
    notices += [
        f"{path} is stored as {entry.path}, because its name is not portable"
        for path, entry in entries.items()
        if Path(entry.path).name != path.name
    ]
    return replace(Secret.from_entries(root.resolve().name, entries.values()), notices=tuple(notices))


def _read_secret_file(path: Path) -> Secret:
    with translate_os_errors("read", path), path.open("rb") as file:
        check_data_size(path.stat().st_size, str(path))
        return Secret.from_stream(file, path.name.replace("\\", "_"))
