"""Read orientation, resolution and color tags, and sanitize EXIF and XMP. Malformed metadata counts as absent."""

import contextlib
import numbers
import re
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from underpaint.imaging import icc
from underpaint.imaging.cicp import Cicp
from underpaint.imaging.isolated_pillow import Image

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION_TAG = 0x0112
_X_RESOLUTION_TAG = 0x011A
_Y_RESOLUTION_TAG = 0x011B
_RESOLUTION_UNIT_TAG = 0x0128
_EXIF_DIRECTORY_TAG = 0x8769
_GPS_DIRECTORY_TAG = 0x8825
# Thumbnail and strip locations, sub-images, XMP, Photoshop resources, ICC profile, maker note, interoperability.
# Each is an offset into the source file, or a block that can hold a preview or a device's profile.
_DROPPED_EXIF_TAGS = {0x0111, 0x0117, 0x014A, 0x0201, 0x0202, 0x02BC, 0x8649, 0x8773, 0x927C, 0xA005}
_XMP_EMBEDDED_CONTENT = (
    rb"(?:xmp|xap):Thumbnails|(?:GImage|GDepth|GAudio|GCamera|hdrgm|Container|GContainer):\w+|xmpNote:HasExtendedXMP"
)
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MAX_DOTS_PER_INCH = 50_000_000  # PNG stores dots per meter in 31 bits


class Resolution(NamedTuple):
    """Horizontal and vertical dots per inch. If `is_absolute` is false, only their ratio is meaningful."""

    x: float
    y: float
    is_absolute: bool = True


def parse_exif(info: Mapping[Any, Any]) -> Image.Exif:
    """Parse the EXIF in a Pillow `info` dictionary. XMP supplies the orientation if EXIF has none."""
    if not any(kind in str(key).lower() for key in info for kind in ("exif", "xmp")):
        return Image.Exif()  # the parser would first load its tables of tag names
    holder = Image.Image()
    holder.info = dict(info)
    try:
        return holder.getexif()
    except Exception:  # the parser raises many types on malformed input
        return Image.Exif()


def read_orientation(tags: Mapping[int, Any]) -> int:
    """Return the EXIF orientation in `tags`, from 1 (upright) to 8."""
    orientation = _read_tag(tags, ORIENTATION_TAG)
    return int(orientation) if orientation in _TRANSPOSITIONS else 1


def load_upright(image: Image.Image) -> tuple[Image.Image, Resolution | None]:
    """Load `image`, and return it upright with its resolution.

    Pillow's `exif_transpose` also rewrites the EXIF, which fails on a mistyped tag.
    """
    if tiff_tags := getattr(image, "tag_v2", None):  # loading a TIFF applies its orientation and deletes the tag
        resolution = read_resolution(image, tiff_tags)
        image.load()
        return image, resolution
    image.load()  # a PNG's EXIF may follow its pixels
    exif = parse_exif(image.info)
    orientation = read_orientation(exif)
    upright = image if orientation == 1 else image.transpose(_TRANSPOSITIONS[orientation])
    return upright, read_resolution(image, exif)


def read_resolution(image: Image.Image, tags: Mapping[int, Any]) -> Resolution | None:
    """Return the resolution of the upright image, given its EXIF or TIFF `tags`."""
    info = image.info
    unit = _read_tag(tags, _RESOLUTION_UNIT_TAG)
    # For a JPEG without a JFIF unit, Pillow's "dpi" is the horizontal EXIF value twice, or an invented 72.
    has_own_dpi = "dpi" in info and (image.format not in ("JPEG", "MPO") or info.get("jfif_unit") in (1, 2))
    candidates = [
        (info["dpi"] if has_own_dpi else (), 1, True),
        ([_read_tag(tags, tag) for tag in (_X_RESOLUTION_TAG, _Y_RESOLUTION_TAG)], 2.54 if unit == 3 else 1, unit != 1),
        (info.get("aspect") or info.get("jfif_density") or (), 1, False),
    ]
    for densities, scale, is_absolute in candidates:
        if len(densities) == 2 and all(map(_is_valid_density, densities)):
            x, y = (float(density) * scale for density in densities)
            if is_absolute or x != y:
                return Resolution(y, x, is_absolute) if read_orientation(tags) >= 5 else Resolution(x, y, is_absolute)
    return None


def read_profile(info: Mapping[Any, Any]) -> bytes | None:
    """Return the embedded ICC profile, unsanitized."""
    profile = info.get("icc_profile")
    return profile if isinstance(profile, bytes) and profile else None


def read_color_tags(
    info: Mapping[Any, Any], cicp: Cicp | None, is_gray: bool
) -> tuple[bytes | None, dict[bytes, bytes]]:
    """Return the sanitized ICC profile and the PNG color chunks that describe the decoded samples."""
    profile = read_profile(info)
    chunks = _encode_gamma_chunks(info) if profile is None else {}
    valid_spaces = (icc.RGB_SPACE, icc.GRAY_SPACE) if is_gray else (icc.RGB_SPACE,)
    profile = icc.sanitize_profile(profile) if profile and icc.get_color_space(profile) in valid_spaces else None
    if cicp is not None and not cicp.is_srgb and max(cicp.primaries, cicp.transfer) < 256:  # it overrides the others
        return cicp.build_profile(), {b"cICP": cicp.to_bytes()}
    return profile, chunks


def read_xmp(info: Mapping[Any, Any]) -> bytes | None:
    xmp = info.get("xmp")
    return xmp if isinstance(xmp, bytes) and xmp else None


def sanitize_exif(exif: bytes, keep_orientation: bool = False) -> bytes | None:
    """Return `exif`, starting with `EXIF_PREFIX`, without copies of the image and without unserializable tags.

    A thumbnail or a maker note's preview shows the cover, which can be compared with the stego image. Leave
    `keep_orientation` false if the output's pixels are upright. Return None if no tag remains.
    """
    source = parse_exif({"exif": exif})
    sanitized = Image.Exif()
    sanitized.update(_select_exif_tags(source))
    for directory_tag in (_EXIF_DIRECTORY_TAG, _GPS_DIRECTORY_TAG):
        with contextlib.suppress(Exception):  # an unreadable directory is dropped
            if directory := _select_exif_tags(source.get_ifd(directory_tag), directory_tag):
                sanitized[directory_tag] = directory
    if not keep_orientation:
        sanitized.pop(ORIENTATION_TAG, None)
    return sanitized.tobytes() if sanitized else None


def sanitize_xmp(xmp: bytes, keep_orientation: bool = False) -> bytes:
    """Return `xmp` without embedded images, and without references to a gain map or video that the output lacks."""
    names = _XMP_EMBEDDED_CONTENT + (b"" if keep_orientation else rb"|tiff:Orientation")
    attribute = rb"""\s(?:%b)\s*=\s*(?:"[^"]*"|'[^']*')""" % names
    element = rb"<(%b)\b[^<>]*?(?:/>|>.*?(?:</\1\s*>|\Z))" % names
    return re.sub(attribute + b"|" + element, b"", xmp, flags=re.DOTALL)


def _read_tag(tags: Mapping[int, Any], tag: int) -> Any:
    try:
        return tags.get(tag)
    except Exception:  # Pillow decodes a value on first access
        return None


def _is_valid_density(density: object) -> bool:
    return isinstance(density, numbers.Real) and 0.1 <= float(density) <= _MAX_DOTS_PER_INCH / 2.54


def _select_exif_tags(tags: Mapping[int, Any], directory_tag: int | None = None) -> dict[int, Any]:
    selected = {}
    for tag in set(tags) - _DROPPED_EXIF_TAGS - {_EXIF_DIRECTORY_TAG, _GPS_DIRECTORY_TAG}:
        with contextlib.suppress(Exception):  # Pillow cannot serialize a value whose type differs from the standard's
            trial = Image.Exif()
            trial.update({tag: tags[tag]} if directory_tag is None else {directory_tag: {tag: tags[tag]}})
            trial.tobytes()
            selected[tag] = tags[tag]
    return selected


def _encode_gamma_chunks(info: Mapping[Any, Any]) -> dict[bytes, bytes]:
    chunks = {}
    if info.get("gamma"):
        chunks[b"gAMA"] = struct.pack(">I", round(info["gamma"] * 100_000))
    if len(info.get("chromaticity", ())) == 8:
        chunks[b"cHRM"] = struct.pack(">8I", *(round(value * 100_000) for value in info["chromaticity"]))
    if "srgb" in info:
        chunks[b"sRGB"] = bytes([info["srgb"]])
    return chunks
