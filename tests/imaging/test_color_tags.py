import io
import struct

import numpy as np
import pytest
from helpers import encode_image, generate_random_bytes, measure_psnr
from image_files import (
    RGB,
    SRGB_PROFILE,
    SWAPPED_PROFILE,
    add_profile_tags,
    encode_heif,
    insert_png_chunk,
    parse_png_chunks,
)
from PIL import Image, ImageCms

from underpaint.imaging.decoding import load_raster
from underpaint.imaging.png import encode_png

SERIAL_NUMBER = b"SN-8F3K2291"
# Linear sRGB to Display P3 (SMPTE EG 432-1) and to BT.2020 (ITU-R BT.2087).
SRGB_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
SRGB_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
SCENE = RGB // 8 * 7  # below the tone-mapping knee
SCENE_LIGHT = np.where(SCENE > 10, ((SCENE / 255 + 0.055) / 1.055) ** 2.4, SCENE / 255 / 12.92)


def quantize_signal(signal):
    return np.rint(255 * signal).astype(np.uint8)


def encode_p3_samples():
    light = SCENE_LIGHT @ SRGB_TO_P3.T
    return quantize_signal(np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light))


def encode_pq_samples():
    power = (SCENE_LIGHT @ SRGB_TO_BT2020.T * 203 / 10_000) ** 0.1593017578125
    return quantize_signal(((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375)


def encode_hlg_samples():
    light = (SCENE_LIGHT @ SRGB_TO_BT2020.T * 203 / 1000) ** (1 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return quantize_signal(np.where(light <= 1 / 12, np.sqrt(3 * light), logarithmic))


def load_output_profile(profile):
    output = encode_png(load_raster(encode_image(RGB, icc_profile=profile)))
    return Image.open(io.BytesIO(output)).info.get("icc_profile")


def render_with_littlecms(samples, profile):
    profiles = io.BytesIO(profile), io.BytesIO(SRGB_PROFILE)
    return np.asarray(ImageCms.profileToProfile(Image.fromarray(samples), *profiles))


@pytest.mark.parametrize("signature", [b"desc", b"dmnd", b"dmdd", b"mmod", b"meta", b"calt", b"targ", b"zzzz"])
@pytest.mark.parametrize("major_version", [2, 4])
def test_device_identifiers_are_removed_from_profile(signature, major_version):
    tag = b"desc\0\0\0\0" + len(SERIAL_NUMBER).to_bytes(4) + SERIAL_NUMBER
    profile = bytearray(add_profile_tags(SWAPPED_PROFILE, {signature: tag}))
    profile[8] = major_version
    profile[24:36] = calibration_date = struct.pack(">6H", 2024, 3, 9, 14, 5, 59)
    profile[48:56] = b"DELLU272"
    output_profile = load_output_profile(bytes(profile))
    assert SERIAL_NUMBER not in output_profile
    assert calibration_date not in output_profile
    assert b"DELL" not in output_profile
    assert np.array_equal(render_with_littlecms(RGB, output_profile), render_with_littlecms(RGB, SWAPPED_PROFILE))


def test_standard_profile_is_kept_byte_for_byte():
    assert load_output_profile(SRGB_PROFILE) == SRGB_PROFILE


def test_malformed_profile_is_dropped():
    assert load_output_profile(SRGB_PROFILE[:140] + SERIAL_NUMBER) is None


@pytest.mark.parametrize("signature", [b"zzzz", b"B2A1"])
def test_profile_over_one_megabyte_is_read_and_output_opens_in_pillow(signature):
    profile = add_profile_tags(SWAPPED_PROFILE, {signature: generate_random_bytes(1_200_000)})
    output_profile = load_output_profile(profile)
    assert np.array_equal(render_with_littlecms(RGB, output_profile), render_with_littlecms(RGB, SWAPPED_PROFILE))


@pytest.mark.parametrize(
    ("samples", "cicp", "discarded_content"),
    [
        (encode_p3_samples(), bytes([12, 13, 0, 1]), ()),
        (encode_pq_samples(), bytes([9, 16, 0, 1]), ("HDR",)),
        (encode_hlg_samples(), bytes([9, 18, 0, 1]), ("HDR",)),
    ],
    ids=["p3", "pq", "hlg"],
)
def test_cicp_png_keeps_samples_and_appearance(samples, cicp, discarded_content):
    raster = load_raster(insert_png_chunk(encode_image(samples), b"cICP", cicp))
    output = encode_png(raster)
    fallback_profile = Image.open(io.BytesIO(output)).info["icc_profile"]
    assert np.array_equal(raster.pixels, samples)
    assert raster.discarded_content == discarded_content
    assert parse_png_chunks(output)[b"cICP"] == cicp
    assert measure_psnr(render_with_littlecms(samples, fallback_profile), SCENE) > 44
    assert measure_psnr(raster.to_srgb(), SCENE) > 44
    assert measure_psnr(raster.convert_from_srgb(SCENE), samples) > 40


def encode_p3_heif():
    code_points = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    return encode_heif(encode_p3_samples(), full_range_flag=1, **code_points)


def encode_p3_avif():
    content = encode_image(encode_p3_samples(), "AVIF", quality=100, subsampling="4:4:4", speed=10)
    return content.replace(b"nclx\0\1", b"nclx\0\x0c")


@pytest.mark.parametrize("encode_file", [encode_p3_heif, encode_p3_avif])
def test_nclx_display_p3_keeps_appearance(encode_file):
    output = load_raster(encode_png(load_raster(encode_file())))
    assert measure_psnr(output.to_srgb(), SCENE) > max(40, measure_psnr(output, SCENE) + 4)


def test_srgb_nclx_adds_no_profile():
    assert load_raster(encode_heif(RGB)).profile is None
