"""Images of every kind, through the public API."""

import io

import numpy as np
import pytest
from helpers import (
    METHODS,
    assert_default_secret_recovered,
    embed_secret,
    encode_image,
    extract_secret,
    load_photo,
    measure_psnr,
)
from image_files import ALPHA, GRAY, MISTYPED_EXIF, RGB, SWAPPED_PROFILE, insert_png_chunk
from PIL import Image, ImageDraw

COVERS = {
    "L": encode_image(GRAY),
    "LA": encode_image(np.dstack([GRAY, ALPHA])),
    "RGBA": encode_image(np.dstack([RGB, ALPHA])),
    "P": encode_image(Image.fromarray(RGB).quantize(200), transparency=7),
    "1": encode_image(Image.fromarray(GRAY > 100)),
    "CMYK": encode_image(Image.fromarray(RGB).convert("CMYK"), "JPEG"),
    "AVIF": encode_image(RGB, "AVIF"),
}


def composite_on_white(content):
    image = Image.open(io.BytesIO(content)).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def extract_alpha(image):
    return image.convert("RGBA").getchannel("A").tobytes()


@pytest.mark.parametrize(
    ("method", "mode"), [(method, mode) for method in METHODS for mode in COVERS if (method, mode) != ("colorize", "1")]
)
def test_cover_of_any_mode_keeps_appearance(method, mode):
    result = embed_secret(method, COVERS[mode], format="png")
    min_psnr = 27 if method == "colorize" else 39.5
    assert_default_secret_recovered(method, result.png)
    assert measure_psnr(composite_on_white(result.png), composite_on_white(COVERS[mode])) > min_psnr
    assert extract_alpha(result.image) == extract_alpha(Image.open(io.BytesIO(COVERS[mode])))
    assert (result.image.mode[0] == "L") == (mode in ("L", "LA", "1") and method != "colorize")


def test_decoding_notice_reaches_result():
    assert "scaled to 8 bits" in embed_secret("coded", encode_image(GRAY.astype(np.uint16) * 257)).notices[0]


@pytest.mark.parametrize("method", METHODS)
def test_phone_photo_output_is_upright_with_profile_and_without_location(method):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x8825: {2: (48.0, 51.0, 0.0)}})
    cover = encode_image(np.rot90(RGB), "JPEG", quality=97, exif=exif, icc_profile=SWAPPED_PROFILE, xmp=b"<where/>")
    result = embed_secret(method, cover, format="png")
    assert measure_psnr(result.png, RGB) > 27
    assert result.image.info == {"icc_profile": SWAPPED_PROFILE}
    assert b"underpaint" not in result.png.lower()


@pytest.mark.parametrize(
    ("chunk_type", "body"), [(b"eXIf", MISTYPED_EXIF[14:]), (b"cICP", bytes([9, 16, 0, 1]))], ids=["exif", "hdr"]
)
def test_added_metadata_does_not_prevent_reveal(chunk_type, body):
    assert_default_secret_recovered("coded", insert_png_chunk(embed_secret("coded", RGB).png, chunk_type, body))


def test_profile_of_lossy_secret_is_applied():
    secret = encode_image(RGB[..., ::-1], icc_profile=SWAPPED_PROFILE)
    assert measure_psnr(extract_secret(embed_secret("sdrnn", load_photo(300, 300), secret).png), RGB) > 35


def test_reference_colors_are_converted_to_cover_profile():
    result = embed_secret("colorize", encode_image(RGB[..., ::-1], icc_profile=SWAPPED_PROFILE), colors_from=RGB)
    assert measure_psnr(np.asarray(result.image)[..., ::-1], RGB) > 26


@pytest.mark.parametrize("method", ["coded", "sdrnn"])
def test_saturated_covers_round_trip(method):
    text_page = Image.new("RGB", (200, 160), "white")
    ImageDraw.Draw(text_page).text((10, 10), "A little black text", "black")
    half_black = np.repeat(np.uint8([0, 255]), 80)[None].repeat(160, 0)
    for cover in (text_page, half_black):
        assert_default_secret_recovered(method, embed_secret(method, cover, format="png").png)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [(1023, 769), (129, 4001), (6000, 4000)], ids=str)
def test_odd_and_large_sizes_round_trip(method, size):
    assert_default_secret_recovered(method, embed_secret(method, load_photo(*size), force=True).png)
