"""Parse, build, anonymize and apply ICC profiles (ICC.1:2022)."""

import contextlib
import io
import re
import struct
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL import ImageCms

RGB_SPACE = b"RGB "
GRAY_SPACE = b"GRAY"
CMYK_SPACE = b"CMYK"
D50_WHITE = (0.9642, 1.0, 0.8249)

_HEADER_BYTES = 128
_TAG_ENTRY = struct.Struct(">4sII")
_MAX_TAG_COUNT = 100  # littlecms rejects profiles with more
_MAX_PORTABLE_BYTES = 1 << 20  # with default settings, Pillow refuses a PNG with a larger profile
_FIXED_DATE = struct.pack(">6H", 2000, 1, 1, 0, 0, 0)

_MATRIX_TAGS = {b"rXYZ", b"gXYZ", b"bXYZ", b"rTRC", b"gTRC", b"bTRC"}
_SECONDARY_TABLE_TAGS = {b"A2B1", b"A2B2", b"B2A1", b"B2A2"}
_COLORIMETRIC_TAGS = {
    *_MATRIX_TAGS,
    *_SECONDARY_TABLE_TAGS,
    *(b"A2B0", b"B2A0", b"kTRC", b"wtpt", b"bkpt", b"chad", b"cicp"),
}
_NAME_TAGS = (b"desc", b"dmnd", b"dmdd")
_STANDARD_TAGS = {*_COLORIMETRIC_TAGS, *_NAME_TAGS, b"cprt", b"chrm", b"lumi", b"meas", b"tech", b"view", b"vued"}
_STANDARD_NAME = re.compile(
    r"(GIMP built-in )?sRGB( built-in| ?IEC ?61966-2[.-]1( black scaled)?|2014)?|GIMP|c2|[us]RGB|Display P3"
    r"|sRGB (EOTF with DCI-P3 Color Gamut|Gamut with sRGB Transfer)|Display P3 Gamut with sRGB Transfer"
    r"|Adobe RGB \(1998\)|ProPhoto RGB|Generic Gray Gamma 2\.2 Profile|(Dot Gain \d\d%|Gray Gamma \d\.\d)"
    r"|IEC http://www\.iec\.ch|IEC 61966-2[.-]1 Default RGB colour space - sRGB",
    re.IGNORECASE,
)


def get_color_space(profile: bytes | None) -> bytes | None:
    """Return the data color space signature in the header of `profile`."""
    return profile[16:20] if profile else None


def sanitize_profile(profile: bytes) -> bytes | None:
    """Return `profile` without the fields that identify a device, or None if it is malformed.

    The result has the same colorimetry. A standard color space's profile identifies nothing and is returned
    unchanged, because a rewritten copy would itself distinguish the output from ordinary files.
    """
    tags = _parse_tags(profile)
    if tags is None:
        return None
    if _is_standard_profile(tags) and len(profile) <= _MAX_PORTABLE_BYTES:
        return profile
    kept_tags = {signature: data for signature, data in tags.items() if signature in _COLORIMETRIC_TAGS}
    # Lookup tables that displaying the image does not need, least useful first.
    optional_groups = [_SECONDARY_TABLE_TAGS, {b"B2A0"}, {b"A2B0"} if tags.keys() >= _MATRIX_TAGS else set()]
    for signatures in optional_groups:
        if sum(map(len, set(kept_tags.values()))) > _MAX_PORTABLE_BYTES - 4096:
            kept_tags = {signature: data for signature, data in kept_tags.items() if signature not in signatures}
    return build_profile(kept_tags, version=profile[8:12], signatures=profile[12:24], intent=profile[64:68])


def build_profile(
    tags: dict[bytes, bytes], version: bytes = b"\4\x40\0\0", signatures: bytes = b"mntrRGB XYZ ", intent: bytes = b""
) -> bytes:
    """Serialize `tags` with a generic description. `signatures` are the class, data space and connection space."""
    tags = _encode_text_tags("Color profile", "No copyright", major_version=version[0]) | tags
    data_offset = _HEADER_BYTES + 4 + _TAG_ENTRY.size * len(tags)
    offsets: dict[bytes, int] = {}
    body = bytearray()
    for data in dict.fromkeys(tags.values()):  # tags with equal data share it
        offsets[data] = data_offset + len(body)
        body += data + bytes(-len(data) % 4)
    header = struct.pack(
        ">I4x4s12s12s4s24x4s12s48x",
        *(data_offset + len(body), version, signatures, _FIXED_DATE, b"acsp", intent, encode_fixed_point(D50_WHITE)),
    )
    table = b"".join(_TAG_ENTRY.pack(signature, offsets[data], len(data)) for signature, data in tags.items())
    return header + len(tags).to_bytes(4) + table + body


def encode_fixed_point(values: np.typing.ArrayLike) -> bytes:
    """Encode `values` as s15Fixed16 numbers."""
    return np.rint(np.asarray(values) * 65536).astype(">i4").tobytes()


def convert_colors(image: Image.Image, source_profile: bytes | None, target_profile: bytes | None) -> Image.Image:
    """Convert `image` to mode RGB under `target_profile`. A profile of None is sRGB, or Lab for an image in Lab."""
    from PIL import ImageCms

    source = ImageCms.createProfile("LAB") if image.mode == "LAB" else _open_profile(source_profile)
    try:
        transform = ImageCms.buildTransform(source, _open_profile(target_profile), image.mode, "RGB")
        return ImageCms.applyTransform(image, transform) or image
    except ImageCms.PyCMSError:
        return image.convert("RGB")  # as viewers do with a profile that lacks this direction


def _open_profile(profile: bytes | None) -> ImageCms.core.CmsProfile:
    from PIL import ImageCms

    if profile is not None:
        with contextlib.suppress(OSError):  # viewers treat a malformed profile as sRGB too
            return ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    return ImageCms.createProfile("sRGB")


def _parse_tags(profile: bytes) -> dict[bytes, bytes] | None:
    tag_count = int.from_bytes(profile[_HEADER_BYTES : _HEADER_BYTES + 4])
    table = profile[_HEADER_BYTES + 4 :][: _TAG_ENTRY.size * tag_count]
    if profile[36:40] != b"acsp" or not 0 < tag_count <= _MAX_TAG_COUNT or len(table) < _TAG_ENTRY.size * tag_count:
        return None
    return {signature: profile[offset : offset + size] for signature, offset, size in _TAG_ENTRY.iter_unpack(table)}


def _is_standard_profile(tags: dict[bytes, bytes]) -> bool:
    names = (_decode_text(tags[signature]) for signature in _NAME_TAGS if signature in tags)
    return b"desc" in tags and tags.keys() <= _STANDARD_TAGS and all(map(_STANDARD_NAME.fullmatch, names))


def _decode_text(data: bytes) -> str:
    """Decode a version 2 description, or the first translation of a version 4 one."""
    if data.startswith(b"mluc"):
        text = data[int.from_bytes(data[24:28]) :][: int.from_bytes(data[20:24])].decode("utf-16-be", "replace")
    else:
        text = data[12:][: int.from_bytes(data[8:12])].decode("latin-1")
    return text.rstrip("\0")


def _encode_text_tags(description: str, copyright_text: str, major_version: int) -> dict[bytes, bytes]:
    if major_version >= 4:
        return {
            signature: struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 2 * len(text), 28) + text.encode("utf-16-be")
            for signature, text in ((b"desc", description), (b"cprt", copyright_text))
        }
    # 79 zero bytes: the terminator, then empty Unicode and ScriptCode descriptions.
    return {
        b"desc": struct.pack(">4s4xI", b"desc", len(description) + 1) + description.encode() + bytes(79),
        b"cprt": b"text\0\0\0\0" + copyright_text.encode() + b"\0",
    }
