"""Determine what a file holds beyond one 8-bit raster, and whether its compression was lossy."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple

from underpaint.imaging.cicp import Cicp
from underpaint.imaging.formats import count_tiff_pages
from underpaint.imaging.isolated_pillow import Image
from underpaint.imaging.samples import has_deep_samples

HIGH_BIT_DEPTH = "bit depth above 8"
HDR = "HDR"
GAIN_MAP = "gain map"
MOTION_VIDEO = "motion-photo video"

_ANIMATED_FORMATS = ("PNG", "GIF", "WEBP", "AVIF")
_LOSSY_FORMATS = ("JPEG", "HEIF", "AVIF", "JPEG2000")
_JPEG_GAIN_MAP_IDENTIFIERS = (b"hdrgm:Version", b"urn:iso:std:iso:ts:21496", b"HDRGainMap")
_BOX_GAIN_MAP_IDENTIFIERS = (b"aux:hdrgainmap", b"\0\0tmap")
_AV1_HIGH_BIT_DEPTH_FLAG = 0x40


class SourceProperties(NamedTuple):
    format: str | None  # Pillow's name, with "JPEG" for MPO
    is_lossy: bool
    cicp: Cicp | None
    extra_page_count: int
    discarded_content: tuple[str, ...]


def inspect_source(image: Image.Image, file: IO[bytes] | None) -> SourceProperties:
    """Inspect `image`, which must not be loaded yet if its bit depth matters, and the `file` that it came from."""
    source_format = "JPEG" if image.format == "MPO" else image.format
    content = b""
    if file is not None and source_format in ("JPEG", "HEIF", "AVIF", "WEBP"):
        file.seek(0)
        content = file.read()
    meta_box = _find_meta_box(content) if source_format in ("HEIF", "AVIF") else b""
    cicp = _read_cicp(image, meta_box)
    extra_page_count = _count_extra_pages(image, file)
    page_noun = "page" if source_format == "TIFF" else "frame"
    is_present = {
        f"{extra_page_count} further {page_noun}{'s' * (extra_page_count > 1)}": extra_page_count > 0,
        HIGH_BIT_DEPTH: has_deep_samples(image) or _has_deep_av1_samples(meta_box),
        HDR: cicp is not None and cicp.is_hdr,
        GAIN_MAP: _has_gain_map(source_format, content, meta_box),
        MOTION_VIDEO: source_format != "WEBP" and _has_embedded_video(content),
    }
    discarded_content = tuple(name for name, present in is_present.items() if present)
    is_lossy = source_format in _LOSSY_FORMATS or _has_lossy_variant(image, content)
    return SourceProperties(source_format, is_lossy, cicp, extra_page_count, discarded_content)


def is_animation(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def _count_extra_pages(image: Image.Image, file: IO[bytes] | None) -> int:
    if image.format == "TIFF" and file is not None:
        return max(0, count_tiff_pages(file) - 1)
    if image.format == "MPO":  # the other entry types are previews, gain maps and depth maps
        entries = getattr(image, "mpinfo", {}).get(0xB002, ())[1:]
        return sum(entry["Attribute"]["MPType"].startswith(("Multi-Frame", "Baseline")) for entry in entries)
    if image.format in ("TIFF", "HEIF"):
        return image.info.get("image_count", getattr(image, "n_frames", 1)) - 1
    return 0


def _has_lossy_variant(image: Image.Image, content: bytes) -> bool:
    if image.format == "WEBP":  # without `content` the variant is unknown, and lossy is the usual one
        return b"VP8L" not in _iterate_riff_chunk_types(content)
    return image.format == "TIFF" and image.info.get("compression") in ("jpeg", "tiff_jpeg", "webp")


def _iterate_riff_chunk_types(content: bytes) -> Iterator[bytes]:
    offset = 12
    while offset < len(content):
        yield content[offset : offset + 4]
        length = int.from_bytes(content[offset + 4 : offset + 8], "little")
        offset += 8 + length + length % 2


def _find_meta_box(content: bytes) -> bytes:
    """Return the top-level box of a HEIF or AVIF file that describes its images."""
    stream = io.BytesIO(content)
    while len(header := stream.read(8)) == 8:
        length = int.from_bytes(header[:4])
        body_length = int.from_bytes(stream.read(8)) - 16 if length == 1 else length - 8
        if not 0 <= body_length <= len(content):
            break
        if header[4:] == b"meta":
            return stream.read(body_length)
        stream.seek(body_length, io.SEEK_CUR)
    return b""


def _read_cicp(image: Image.Image, meta_box: bytes) -> Cicp | None:
    if len(chunk := image.info.get("cicp", b"")) == 4:
        return Cicp(chunk[0], chunk[1], is_full_range=bool(chunk[3]))
    # HEIF and AVIF decoders convert to full-range RGB, so only the primaries and the transfer function remain.
    if nclx := image.info.get("nclx_profile"):
        return Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    # Pillow does not expose an AVIF's nclx box. Encoders write the primary image's properties first.
    fields = meta_box.partition(b"colrnclx")[2][:4]
    if len(fields) == 4 and not image.info.get("icc_profile"):
        return Cicp(int.from_bytes(fields[:2]), int.from_bytes(fields[2:]))
    return None


def _has_deep_av1_samples(meta_box: bytes) -> bool:
    return bool(int.from_bytes(meta_box.partition(b"av1C")[2][2:3]) & _AV1_HIGH_BIT_DEPTH_FLAG)


def _has_gain_map(source_format: str | None, content: bytes, meta_box: bytes) -> bool:
    if source_format == "JPEG":  # an editor may keep the XMP and drop the second image, so that is required too
        return b"MPF\0" in content and any(identifier in content for identifier in _JPEG_GAIN_MAP_IDENTIFIERS)
    return any(identifier in meta_box for identifier in _BOX_GAIN_MAP_IDENTIFIERS)


def _has_embedded_video(content: bytes) -> bool:
    """Return whether an MP4 file follows the image. Every vendor's motion photo embeds a whole one."""
    offset = 8  # after the `ftyp` box of a HEIF or AVIF file itself
    while (offset := content.find(b"ftyp", offset + 4)) >= 0:
        if content[offset - 4 : offset - 1] == bytes(3):
            return content.find(b"moov", offset) >= 0
    return False
