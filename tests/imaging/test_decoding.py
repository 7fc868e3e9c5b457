import io
import re
import struct
import zlib

import numpy as np
import pytest
from helpers import encode_image, measure_psnr
from image_files import (
    ALPHA,
    GRAY,
    MISTYPED_EXIF,
    RGB,
    build_gray_tiff,
    build_rgb_png,
    encode_heif,
    insert_png_chunk,
    parse_png_chunks,
)
from PIL import Image, ImageOps

from underpaint.errors import FileError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.png import encode_png

GRAY_16_BIT = GRAY.astype("<u2") * 257
PNG = encode_image(RGB)
JPEG = encode_image(RGB, "JPEG")
EXTRA_FRAMES = {"save_all": True, "append_images": [Image.fromarray(RGB[::-1]), Image.fromarray(RGB[:, ::-1])]}
MP4 = b"\0\0\0\x18ftypmp42\0\0\0\0isommp42\0\0\0\x08moov"


def pack_12_bit_samples(samples):
    bits = np.unpackbits(samples.astype(">u2").view(np.uint8)).reshape(-1, 16)
    return np.packbits(bits[:, 4:]).tobytes()


DEEP_IMAGES = {
    "gray png": (encode_image(GRAY_16_BIT), GRAY),
    "gray tiff": (encode_image(GRAY_16_BIT, "TIFF"), GRAY),
    "gray pgm": (b"P5 144 128 65535\n" + GRAY.repeat(2).tobytes(), GRAY),
    "float tiff": (encode_image(np.float32(GRAY / 255), "TIFF"), GRAY),
    "12-bit tiff": (build_gray_tiff(pack_12_bit_samples(GRAY_16_BIT >> 4), 12), GRAY),
    "white-is-zero tiff": (build_gray_tiff((65535 - GRAY_16_BIT).tobytes(), 16, {262: 0}), GRAY),
    "unsigned 32-bit tiff": (build_gray_tiff(GRAY.repeat(4).tobytes(), 32), GRAY),
    "dark 16-bit png": (encode_image(GRAY.astype(np.uint16)), GRAY // 129),
    "color png": (build_rgb_png(144, 128, 16, b"".join(b"\0" + row.repeat(2).tobytes() for row in RGB)), RGB),
    "color ppm": (b"P6 144 128 65535\n" + RGB.repeat(2).tobytes(), RGB),
}


@pytest.mark.parametrize(("content", "expected"), DEEP_IMAGES.values(), ids=DEEP_IMAGES)
def test_deep_samples_are_scaled_to_8_bits_with_notice(content, expected):
    raster = load_raster(content)
    assert np.array_equal(raster.pixels, np.atleast_3d(expected))
    assert raster.discarded_content == ("bit depth above 8",)
    assert "scaled to 8 bits" in raster.notices[0]


@pytest.mark.parametrize("mode", ["I", "I;16", "F"])
def test_8_bit_image_converted_to_deep_mode_keeps_brightness(mode):
    assert np.array_equal(load_raster(Image.fromarray(GRAY).convert(mode)).pixels[..., 0], GRAY)


def test_transparent_pixels_are_zeroed_in_output():
    samples = np.asarray(Image.open(io.BytesIO(encode_png(load_raster(np.dstack([RGB, ALPHA]))))))
    assert not samples[ALPHA == 0].any()
    assert np.array_equal(samples[ALPHA > 0, :3], RGB[ALPHA > 0])


JPEG_VARIANTS = {
    "baseline": JPEG,
    "gray": encode_image(GRAY, "JPEG", optimize=True),
    "progressive": encode_image(RGB, "JPEG", progressive=True),
    "restart markers": encode_image(RGB, "JPEG", restart_marker_rows=1),
}


@pytest.mark.parametrize("ending", [b"", b"\xff", bytes(100)], ids=["none", "half marker", "zeros"])
@pytest.mark.parametrize("content", JPEG_VARIANTS.values(), ids=JPEG_VARIANTS)
def test_jpeg_without_end_marker_is_decoded(content, ending):
    assert np.array_equal(load_raster(content[:-2] + ending).pixels, load_raster(content).pixels)


@pytest.mark.parametrize("content", JPEG_VARIANTS.values(), ids=JPEG_VARIANTS)
def test_jpeg_without_some_image_data_is_refused(content):
    first_scan_offset = content.index(b"\xff\xda") + 20
    marker_offsets = [marker.start() for marker in re.finditer(rb"\xff[\xc4\xda\xd0-\xd7]", content)]
    lengths = [*range(first_scan_offset, len(content) - 12, 211), len(content) - 12, *marker_offsets]
    for length in (length for length in lengths if length >= first_scan_offset):
        with pytest.raises(FileError, match="truncated"):
            load_raster(content[:length])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF"])
def test_orientation_is_applied_as_pillow_applies_it(image_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode_image(RGB[:16, :24], image_format, exif=exif)
    assert np.array_equal(load_raster(content).pixels, ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "WEBP"])
def test_mistyped_exif_tag_does_not_prevent_rotation(image_format):
    assert measure_psnr(encode_image(np.rot90(RGB), image_format, exif=MISTYPED_EXIF, quality=95), RGB) > 28


MALFORMED_METADATA = {
    "headerless exif": insert_png_chunk(PNG, b"eXIf", MISTYPED_EXIF[14:]),
    "truncated exif": insert_png_chunk(PNG, b"eXIf", MISTYPED_EXIF[6:20]),
    "non-hexadecimal exif": insert_png_chunk(PNG, b"tEXt", b"Raw profile type exif\0\nexif\n1\nzz"),
    "short resolution": insert_png_chunk(PNG, b"pHYs", b"\0"),
    "short gamma": insert_png_chunk(PNG, b"gAMA", b"\0"),
    "short cicp": insert_png_chunk(PNG, b"cICP", b"\0"),
    "invalid profile": insert_png_chunk(PNG, b"iCCP", b"name\0\7"),
    "huge text": insert_png_chunk(PNG, b"zTXt", b"Comment\0\0" + zlib.compress(bytes(17 << 20))),
    "wrong checksum": insert_png_chunk(PNG, b"tEXt", b"Comment\0original").replace(b"original", b"modified"),
    "truncated trailing text": PNG[:-12] + b"\0\0\1\0tEXtComment",
    "no end chunk": PNG[:-12],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("content", MALFORMED_METADATA.values(), ids=MALFORMED_METADATA)
def test_malformed_metadata_is_ignored_without_warning(content):
    assert np.array_equal(load_raster(content).pixels, RGB)


def test_avif_with_malformed_exif_is_decoded():
    exif = Image.Exif()
    exif.update({0x010F: "Camera", 0x0112: 6})
    content = encode_image(RGB[:16, :24], "AVIF", exif=exif)
    damaged, count = re.subn(rb"MM\0\*|II\*\0", b"????", content)
    assert count == 1
    assert np.array_equal(load_raster(damaged).pixels, load_raster(content).pixels)


DISCARDED_CONTENT = {
    "tiff pages": (encode_image(RGB, "TIFF", **EXTRA_FRAMES), "2 further pages", "3 pages"),
    "motion jpeg": (JPEG + MP4, "motion-photo video", "video is not kept"),
    "motion heif": (encode_heif(RGB) + struct.pack(">I4s", 8 + len(MP4), b"mpvd") + MP4, "motion-photo video", "video"),
    "10-bit heif": (encode_heif(RGB.astype(np.uint16) * 257), "bit depth above 8", "scaled to 8 bits"),
    "gain map": (encode_image(RGB, "MPO", xmp=b' hdrgm:Version="1.0"', **EXTRA_FRAMES), "gain map", "HDR gain map"),
}


@pytest.mark.parametrize(("content", "expected", "notice"), DISCARDED_CONTENT.values(), ids=DISCARDED_CONTENT)
def test_discarded_content_is_named(content, expected, notice):
    raster = load_raster(content).limit_side(100).to_srgb()
    assert raster.discarded_content == (expected,)
    assert notice in raster.notices[0]


def test_tiff_thumbnail_is_not_counted_as_page():
    thumbnail = Image.fromarray(RGB[::8, ::8])
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    assert load_raster(encode_image(RGB, "TIFF", save_all=True, append_images=[thumbnail])).discarded_content == ()


@pytest.mark.parametrize(
    ("content", "source_format", "is_lossy"),
    [
        (PNG, "PNG", False),
        (JPEG, "JPEG", True),
        (encode_image(RGB, "MPO", **EXTRA_FRAMES), "JPEG", True),
        (encode_image(RGB, "WEBP"), "WEBP", True),
        (encode_image(RGB, "WEBP", lossless=True), "WEBP", False),
        (encode_image(RGB, "TIFF", compression="jpeg"), "TIFF", True),
        (encode_heif(RGB), "HEIF", True),
        (Image.open(io.BytesIO(JPEG)), "JPEG", True),
        (RGB, None, False),
    ],
    ids=["png", "jpeg", "mpo", "lossy webp", "lossless webp", "jpeg in tiff", "heif", "pillow image", "array"],
)
def test_source_format_is_recorded(content, source_format, is_lossy):
    raster = load_raster(content)
    assert raster.source_format == source_format
    assert raster.is_lossy_source == is_lossy
    assert raster.discarded_content == ()
    assert measure_psnr(raster, RGB) > 26


def build_resolution_exif(orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x011A: 204, 0x011B: 98, 0x0128: 2})
    return exif


RESOLUTIONS = {
    "tiff": (encode_image(GRAY, "TIFF", dpi=(204, 98)), (8031, 3858, 1)),
    "png": (encode_image(GRAY, dpi=(204, 98)), (8031, 3858, 1)),
    "jfif": (encode_image(GRAY, "JPEG", dpi=(204, 98)), (8031, 3858, 1)),
    "exif": (encode_image(GRAY, "JPEG", exif=build_resolution_exif(1)), (8031, 3858, 1)),
    "rotated jpeg": (encode_image(GRAY, "JPEG", exif=build_resolution_exif(6)), (3858, 8031, 1)),
    "rotated tiff": (encode_image(GRAY, "TIFF", exif=build_resolution_exif(6)), (3858, 8031, 1)),
    "aspect ratio only": (insert_png_chunk(PNG, b"pHYs", struct.pack(">IIB", 1, 4, 0)), (1, 4, 0)),
}


@pytest.mark.parametrize(("content", "expected"), RESOLUTIONS.values(), ids=RESOLUTIONS)
def test_resolution_is_kept(content, expected):
    assert struct.unpack(">IIB", parse_png_chunks(encode_png(load_raster(content)))[b"pHYs"]) == expected


def test_downscaling_keeps_printed_size():
    assert load_raster(encode_image(GRAY, "JPEG", dpi=(300, 150))).limit_side(72).resolution == (150, 75, True)


REFUSED_FILES = {
    "huge": (build_rgb_png(60000, 60000, 8, b""), "256 megapixels"),
    "just over the limit": (build_rgb_png(16001, 16000, 8, b""), "256 megapixels"),
    "huge tiff": (build_gray_tiff(b"", 8, {256: 16001, 257: 16000}), "256 megapixels"),
    "truncated png": (PNG[:2000], "truncated"),
    "damaged header": (PNG[:20] + bytes(100), "damaged PNG"),
    "text": (b"just some text", "not an image"),
    "empty": (b"", "not an image"),
    "animated": (encode_image(RGB, "GIF", **EXTRA_FRAMES), "animated"),
    "dng": (build_gray_tiff(GRAY.tobytes(), 8, {50706: 0x0401}), "camera raw"),
    "nef": (build_gray_tiff(GRAY.tobytes(), 8, {254: 1}, {262: 32803}), "camera raw"),
    "cr3": (b"\0\0\0\x18ftypcrx " + bytes(100), "camera raw"),
    "raf": (b"FUJIFILMCCD-RAW " + bytes(100), "camera raw"),
    "jxl codestream": (b"\xff\x0a" + bytes(100), "JPEG XL"),
    "jxl container": (b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(100), "JPEG XL"),
    "pdf": (encode_image(RGB, "PDF"), "PDF"),
    "eps": (encode_image(RGB, "EPS"), "PostScript"),
    "svg": (b'<?xml version="1.0"?>\n<svg/>', "SVG"),
    "mp4": (MP4, "video"),
}


@pytest.mark.parametrize(("content", "reason"), REFUSED_FILES.values(), ids=REFUSED_FILES)
def test_unreadable_file_is_refused_with_name_and_reason(content, reason, tmp_path):
    path = tmp_path / "input.png"
    path.write_bytes(content)
    with pytest.raises(FileError, match=rf"input\.png.*{reason}"):
        load_raster(path)


@pytest.mark.parametrize("name", [".", "missing.png"])
def test_path_that_is_not_a_file_is_refused(name, tmp_path):
    with pytest.raises(FileError, match=re.escape(f"cannot read {tmp_path / name}")):
        load_raster(tmp_path / name)
