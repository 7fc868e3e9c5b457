import io
import zlib

import numpy as np
import pytest
from helpers import encode_image, generate_random_bytes
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import ALPHA, GRAY, MISTYPED_EXIF, RGB, SWAPPED_PROFILE, parse_png_chunks
from PIL import Image

from underpaint.errors import UsageError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.png import encode_lossless_png, encode_png
from underpaint.imaging.raster import Raster

DEEP_GRAY = np.frombuffer(generate_random_bytes(2 * 40 * 30), np.uint16).reshape(30, 40)


def open_bytes(content):
    return Image.open(io.BytesIO(content))


@settings(max_examples=20)
@given(st.integers(1, 900), st.integers(1, 900), st.integers(1, 4))
def test_pillow_decodes_encoder_output(width, height, channel_count):
    samples = np.frombuffer(generate_random_bytes(width * height * channel_count), np.uint8).reshape(height, width, -1)
    raster = Raster(samples) if channel_count % 2 else Raster(samples[..., :-1], samples[..., -1])
    content = encode_png(raster)
    assert open_bytes(content).tobytes() == samples.tobytes()
    # zlib verifies the Adler-32 checksum, which Pillow skips.
    assert len(zlib.decompress(parse_png_chunks(content)[b"IDAT"])) == samples.size + height


LOSSLESS_IMAGES = {
    "RGBA": Image.fromarray(np.dstack([RGB, ALPHA])),
    "gray RGB": Image.fromarray(GRAY).convert("RGB"),
    "1": Image.fromarray(GRAY > 100),
    "P": Image.fromarray(RGB).quantize(200),
    "I;16": Image.fromarray(DEEP_GRAY),
    "I;16B": Image.fromarray(DEEP_GRAY.astype(">u2")),
    "I": Image.fromarray(DEEP_GRAY.astype(np.int32)),
    "color key": open_bytes(encode_image(GRAY, transparency=7)),
}


@pytest.mark.parametrize("image", LOSSLESS_IMAGES.values(), ids=LOSSLESS_IMAGES)
def test_lossless_png_keeps_every_sample(image):
    decoded = open_bytes(encode_lossless_png(image))
    assert np.array_equal(decoded, image)
    assert decoded.getpalette() == image.getpalette()
    assert decoded.info == image.info


def test_lossless_png_is_upright_and_keeps_profile():
    image = open_bytes(encode_image(np.rot90(RGB), exif=MISTYPED_EXIF, icc_profile=SWAPPED_PROFILE))
    decoded = open_bytes(encode_lossless_png(image))
    assert np.array_equal(decoded, RGB)
    assert decoded.info == {"icc_profile": SWAPPED_PROFILE}


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (Image.fromarray(np.float32(GRAY / 255)), "mode F"),
        (Image.fromarray(DEEP_GRAY.astype(np.int32) - 9000), "mode I"),
        (Image.fromarray(RGB).convert("CMYK"), "mode CMYK"),
        (open_bytes(encode_image(RGB, "TIFF", save_all=True, append_images=[Image.fromarray(GRAY)])), "several pages"),
    ],
    ids=["float", "negative", "cmyk", "pages"],
)
def test_lossless_png_refuses_what_it_cannot_store(image, reason):
    with pytest.raises(UsageError, match=reason):
        encode_lossless_png(image)


def test_kept_metadata_has_no_orientation_or_preview():
    exif = Image.Exif()
    exif.update({0x010F: "Camera", 0x0112: 6, 0x8825: {1: "N"}, 0x8769: {0x927C: b"PREVIEW", 0x8827: 200}})
    xmp = b'<a tiff:Orientation="6" dc:title="Lake" GImage:Data="PREVIEW"><xmp:Thumbnails>PREVIEW</xmp:Thumbnails></a>'
    raster = load_raster(encode_image(np.rot90(RGB), "JPEG", exif=exif, xmp=xmp))
    content = encode_png(raster, keep_metadata=True)
    kept_exif = open_bytes(content).getexif()
    assert kept_exif[0x010F] == "Camera"
    assert kept_exif.get_ifd(0x8825) == {1: "N"}
    assert kept_exif.get_ifd(0x8769) == {0x8827: 200}
    assert open_bytes(content).info["xmp"] == b'<a dc:title="Lake"></a>'
    assert np.array_equal(load_raster(content).pixels, raster.pixels)
    assert open_bytes(encode_png(raster)).info == {}


def test_kept_metadata_omits_mistyped_tag():
    raster = load_raster(encode_image(RGB, exif=MISTYPED_EXIF))
    assert 0x011A not in open_bytes(encode_png(raster, keep_metadata=True)).getexif()
