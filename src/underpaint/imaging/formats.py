"""Open a file with its format's decoder, and name the formats that are not supported."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO, Any

from underpaint.imaging.isolated_pillow import MAX_PIXELS, Image, TiffImagePlugin

# Excludes formats that Pillow passes to another program, such as EPS. TGA has no signature, so it is last.
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000", "ICO", "QOI", "PSD", "TGA")
_SIGNATURE_BYTES = 512
_HEIF_SIGNATURE = rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)"
_RAW_SIGNATURE = rb"II\*\0....CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|....ftypcrx |II....HEAPCCDR|FOVb|\0MRM"
_SUPPORTED_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "WebP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftypavi[fs]",
    "Photoshop": rb"8BPS",
}
_UNSUPPORTED_SIGNATURES = {
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "PDF": rb"%PDF-",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "SVG": rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<(svg|!DOCTYPE svg)",
    "GIMP XCF": rb"gimp xcf",
    "DICOM": rb".{128}DICM",
    "FITS": rb"SIMPLE  =",
    "DjVu": rb"AT&TFORM",
    "DDS": rb"DDS \x7c",
    "Apple icon": rb"icns",
    "PCX": rb"\x0a[\0\x02-\x05]\x01",
    "video": rb"....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ",
}

_SUBFILE_TYPE_TAG = 254
_PHOTOMETRIC_TAG = 262
_SUB_DIRECTORIES_TAG = 330
_DNG_VERSION_TAG = 50706
_RAW_PHOTOMETRICS = (32803, 34892)  # color filter array, linear raw
_THUMBNAIL_OR_MASK_BITS = 0b101
_MAX_TIFF_DIRECTORIES = 10_000


class UnsupportedFormatError(Exception):
    """The file has no decoder. The message is a predicate for the file's name."""


def open_image(file: IO[bytes]) -> Image.Image:
    """Parse the header of the seekable `file`. Only HEIF is decoded at once."""
    file.seek(0)
    prefix = file.read(_SIGNATURE_BYTES)
    # Most raw files are TIFFs whose first image is a small preview, which Pillow would decode.
    if _has_signature(prefix, _RAW_SIGNATURE) or _is_raw_tiff(file, prefix):
        raise UnsupportedFormatError("is a camera raw file, which is not supported")
    with contextlib.suppress(Image.UnidentifiedImageError):
        return Image.open(file, formats=_PILLOW_FORMATS)
    if _has_signature(prefix, _HEIF_SIGNATURE):
        return _decode_heif(file)
    raise UnsupportedFormatError(_describe_unidentified_file(prefix))


def count_tiff_pages(file: IO[bytes]) -> int:
    """Count the images in a TIFF, except thumbnails and masks. A damaged later page does not raise."""
    subfile_types = (directory.get(_SUBFILE_TYPE_TAG) for directory in _iterate_tiff_directories(file))
    return sum(not (isinstance(bits, int) and bits & _THUMBNAIL_OR_MASK_BITS) for bits in subfile_types)


def _has_signature(prefix: bytes, pattern: bytes) -> bool:
    return re.match(pattern, prefix, re.DOTALL) is not None


def _describe_unidentified_file(prefix: bytes) -> str:
    for name, pattern in _SUPPORTED_SIGNATURES.items():
        if _has_signature(prefix, pattern):
            return f"is a damaged {name} file, or a {name} variant that is not supported"
    for name, pattern in _UNSUPPORTED_SIGNATURES.items():
        if _has_signature(prefix, pattern):
            return f"is in {name} format, which is not supported"
    return "is not a picture"


def _decode_heif(file: IO[bytes]) -> Image.Image:
    import pillow_heif  # slow to import; used without its Pillow plugin, which would be global state

    file.seek(0)
    heif = pillow_heif.open_heif(io.BytesIO(file.read()), remove_stride=False)
    if heif.size[0] * heif.size[1] > MAX_PIXELS:
        raise Image.DecompressionBombError
    samples = heif.data  # decoding can change the size
    image = Image.frombytes(heif.mode, heif.size, samples, "raw", heif.mode, heif.stride)
    image.format = "HEIF"
    image.info = {**heif.info, "image_count": len(heif)}
    pillow_heif.set_orientation(image.info)  # resets the EXIF tag, because libheif has applied the rotation
    return image


def _is_raw_tiff(file: IO[bytes], prefix: bytes) -> bool:
    if not _has_signature(prefix, _SUPPORTED_SIGNATURES["TIFF"]):
        return False
    for directory in _iterate_tiff_directories(file):
        sub_offsets = directory.get(_SUB_DIRECTORIES_TAG, ())
        sub_offsets = sub_offsets if isinstance(sub_offsets, tuple) else (sub_offsets,)
        for tags in (directory, *(_read_tiff_directory(file, offset) for offset in sub_offsets[:16])):
            if tags and (_DNG_VERSION_TAG in tags or tags.get(_PHOTOMETRIC_TAG) in _RAW_PHOTOMETRICS):
                return True
    return False


def _iterate_tiff_directories(file: IO[bytes]) -> Iterator[TiffImagePlugin.ImageFileDirectory_v2]:
    visited_offsets = {0}
    offset = None
    while len(visited_offsets) < _MAX_TIFF_DIRECTORIES and (directory := _read_tiff_directory(file, offset)):
        if directory.offset in visited_offsets:
            return
        visited_offsets.add(directory.offset)
        yield directory
        offset = directory.next


def _read_tiff_directory(file: IO[bytes], offset: Any) -> TiffImagePlugin.ImageFileDirectory_v2 | None:
    """Read the directory at `offset`, or the first one if `offset` is None. Return None for an invalid offset."""
    file.seek(0)
    header = file.read(16)
    is_big_tiff = b"+" in header[2:4]
    directory = TiffImagePlugin.ImageFileDirectory_v2(header if is_big_tiff else header[:8])
    offset = directory.next if offset is None else offset
    if not isinstance(offset, int) or not 0 < offset < file.seek(0, io.SEEK_END):
        return None
    file.seek(offset)
    directory.load(file)
    return directory
