import numpy as np
import pytest
from helpers import embed_secret, extract_secret, generate_random_bytes, load_photo, measure_psnr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import underpaint

BLACK_AND_WHITE = np.repeat(np.uint8([0, 255]), 64)[None].repeat(128, 0)


@settings(max_examples=15)
@given(
    width=st.integers(128, 190),
    height=st.integers(128, 190),
    flat_luma=st.sampled_from([0, 1, 2, 5, 128, 250, 253, 254, 255]),
    contrast=st.sampled_from([1, 8]),
    capacity_fraction=st.sampled_from([0, 0.5, 1, 1]),
)
def test_secret_within_capacity_round_trips_and_preserves_luma(width, height, flat_luma, contrast, capacity_fraction):
    rgb = ((load_photo(width, height) - 128.0) * contrast + 128).clip(0, 255).astype(np.uint8)
    gray = np.array(Image.fromarray(rgb).convert("L"))
    gray[: height * 2 // 3] = flat_luma
    secret = generate_random_bytes(int(capacity_fraction * underpaint.capacity(gray).colorize))
    result = embed_secret("colorize", gray, secret, colors_from=rgb)
    assert extract_secret(result.png) == secret
    assert (np.asarray(result.image.convert("L")) == gray).all()


def test_capacity_is_exact_limit():
    cover = load_photo(256, 256, "coffee")
    capacity = underpaint.capacity(cover).colorize
    assert 8 * capacity / 256**2 > 4.4
    result = embed_secret("colorize", cover, underpaint.Secret(generate_random_bytes(capacity), "n" * 64))
    assert measure_psnr(result.png, cover) > 35
    with pytest.raises(underpaint.DoesNotFitError, match=rf"{capacity + 1} bytes.* {capacity}"):
        embed_secret("colorize", cover, generate_random_bytes(capacity + 1))


@pytest.mark.parametrize("gap", [0, 0.1, 2])
def test_sign_mapping_carries_nearly_two_bits_per_pixel(gap):
    secret = generate_random_bytes(int(1.9 * 256 * 256 / 8))
    result = embed_secret("colorize", load_photo(256, 256, "chelsea"), secret, mapping="sign", gap=gap)
    assert extract_secret(result.png) == secret


def test_black_and_white_image_has_no_capacity():
    assert underpaint.capacity(BLACK_AND_WHITE).colorize == 0
    with pytest.raises(underpaint.DoesNotFitError, match="midtones"):
        embed_secret("colorize", BLACK_AND_WHITE, b"")


def test_black_and_white_pixels_stay_neutral():
    colorized = np.asarray(underpaint.colorize(BLACK_AND_WHITE, colors_from=load_photo(128, 128)).image)
    assert np.abs(colorized.astype(int) - BLACK_AND_WHITE[..., None]).max() <= 1


@pytest.mark.parametrize("thread_count", [1, 3])
def test_reveal_is_independent_of_thread_count(thread_count, monkeypatch):
    secret = generate_random_bytes(250_000)
    result = embed_secret("colorize", load_photo(800, 700), secret)
    monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
    assert extract_secret(result.png) == secret
