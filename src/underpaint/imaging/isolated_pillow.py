"""A second instance of Pillow's modules, configured for decoding input files.

Pillow keeps its pixel limit, metadata limits, plugins and `LOAD_TRUNCATED_IMAGES` in module globals, and reports
damaged metadata through `warnings`. Changing these around each call needs a process-wide lock and affects the host
program's other threads. Importing the package under a second name gives it separate globals instead: the host's
settings do not apply to this instance, and this instance's settings do not apply to the host.

Images from this instance have Pillow's interface, but are not instances of `PIL.Image.Image`. The command has no
host program, so it configures the ordinary instance and saves the second import.
"""

import contextlib
import importlib.util
import struct
import sys
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING

import PIL

from underpaint.system import process

MAX_PIXELS = 256_000_000
_MAX_METADATA_CHUNK_BYTES = 16 << 20  # decompressed; Pillow's 1 MiB is less than a lookup-table ICC profile needs
_PACKAGE_NAME = "PIL" if process.is_exclusive else "_underpaint_pillow"
_SAMPLE_CHUNK_TYPES = (b"tRNS", b"acTL", b"fcTL", b"fdAT")  # ancillary, but they determine the decoded samples


def _import_isolated_modules(*names: str) -> list[ModuleType]:
    if _PACKAGE_NAME not in sys.modules:
        spec = importlib.util.spec_from_file_location(
            _PACKAGE_NAME, PIL.__file__, submodule_search_locations=list(PIL.__path__)
        )
        assert spec is not None and spec.loader is not None
        sys.modules[_PACKAGE_NAME] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_PACKAGE_NAME])
    return [importlib.import_module(f".{name}", _PACKAGE_NAME) for name in names]


if TYPE_CHECKING:
    from PIL import IcoImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin
else:
    IcoImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin = _import_isolated_modules(
        "IcoImagePlugin", "Image", "JpegImagePlugin", "PngImagePlugin", "TiffImagePlugin"
    )


def _handle_warning(message: str, category: type[Warning] = UserWarning, stacklevel: int = 1) -> None:
    """Raise at `MAX_PIXELS`, where Pillow only warns. Its other warnings concern metadata that it has skipped."""
    if category is Image.DecompressionBombWarning:
        raise Image.DecompressionBombError(message)


class _TolerantExif(Image.Exif):
    """EXIF that is empty if it cannot be parsed. Viewers ignore such EXIF too."""

    def load(self, data: bytes) -> None:
        with contextlib.suppress(SyntaxError, ValueError, OSError, struct.error):
            super().load(data)


class _TolerantPngStream(PngImagePlugin.PngStream):
    """A chunk parser that skips malformed or oversized metadata, and stores cICP in `info["cicp"]`."""

    failed_chunk_types: frozenset[bytes] = frozenset()  # not parsed again, which bounds the cost of zlib bombs

    def call(self, cid: bytes, pos: int, length: int) -> bytes:
        if not _is_metadata_chunk(cid):
            return super().call(cid, pos, length)
        assert self.fp is not None
        if cid not in self.failed_chunk_types:
            try:
                return super().call(cid, pos, length)
            except Exception:  # each chunk's handler raises its own types
                self.failed_chunk_types |= {cid}
        self.fp.seek(pos + length)
        return b""

    def crc(self, cid: bytes, data: bytes) -> None:
        if _is_metadata_chunk(cid):
            self.crc_skip(cid, data)
        else:
            super().crc(cid, data)

    def chunk_cICP(self, pos: int, length: int) -> bytes:
        assert self.fp is not None
        if length != 4:
            raise ValueError(f"cICP chunk has {length} bytes, expected 4")
        self.im_info["cicp"] = content = self.fp.read(length)
        return content


def _is_metadata_chunk(chunk_type: bytes) -> bool:
    return chunk_type[:1].islower() and chunk_type not in _SAMPLE_CHUNK_TYPES


def _configure_modules() -> None:
    vars(Image).update(MAX_IMAGE_PIXELS=MAX_PIXELS, Exif=_TolerantExif)
    vars(Image).update(preinit=lambda: None)  # PNG and JPEG are loaded, and any other format loads all plugins
    vars(PngImagePlugin).update(MAX_TEXT_CHUNK=_MAX_METADATA_CHUNK_BYTES, PngStream=_TolerantPngStream)
    for module in (IcoImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin):
        vars(module).update(warnings=SimpleNamespace(warn=_handle_warning))
    TiffImagePlugin.logger.disabled = True  # it logs an error to stderr before raising one


_configure_modules()
