import numpy as np
import pytest
from helpers import PASSPHRASE, embed_secret, extract_secret, load_photo, measure_psnr
from hypothesis import given, settings
from hypothesis import strategies as st

import underpaint
from underpaint.imaging.decoding import load_raster

COVER = load_photo(256, 256, "chelsea")
SECRETS = [load_photo(256, 256, "coffee"), load_photo(256, 256, "rocket")]
KEYS = ["one", "two"]


@pytest.fixture(scope="module")
def result():
    return underpaint.hide(COVER, SECRETS, key=KEYS, method="sdrnn")


def test_stego_uses_error_budget(result):
    assert 40 <= result.psnr < 40.5
    assert result.psnr == pytest.approx(measure_psnr(result.png, COVER))


@pytest.mark.parametrize("index", range(2))
def test_key_reveals_own_image_at_reported_psnr(result, index):
    psnr = measure_psnr(extract_secret(result.png, KEYS[index]), SECRETS[index])
    assert psnr > 35
    assert psnr == pytest.approx(result.secrets[index].psnr)


def test_residual_is_uncorrelated_with_secrets(result):
    residual = np.abs(np.asarray(result.image, float) - COVER).mean(2)
    for secret in SECRETS:
        for feature in (secret.mean(2), np.hypot(*np.gradient(secret.mean(2)))):
            assert abs(np.corrcoef(residual.ravel(), feature.ravel())[0, 1]) < 0.05


def test_recovered_cover_is_closer_than_stego(result):
    assert measure_psnr(underpaint.reveal(result.png, key="one", cover=True).cover, COVER) > result.psnr + 1


def test_lower_cover_psnr_raises_secret_psnr():
    secret_psnrs = {}
    for psnr in (45, 35):
        stego = embed_secret("sdrnn", load_photo(256, 256), SECRETS[0], psnr=psnr).png
        assert measure_psnr(stego, load_photo(256, 256)) >= psnr
        secret_psnrs[psnr] = measure_psnr(extract_secret(stego), SECRETS[0])
    assert secret_psnrs[35] > secret_psnrs[45] + 4


def test_unreachable_psnr_is_rejected():
    with pytest.raises(underpaint.DoesNotFitError, match="no capacity"):
        embed_secret("sdrnn", load_photo(256, 256), psnr=70)


@settings(max_examples=8)
@given(st.integers(128, 300), st.integers(128, 300), st.integers(1, 300), st.integers(1, 90), st.booleans())
def test_secret_of_any_size_round_trips(cover_width, cover_height, width, height, is_gray):
    secret = load_photo(width, height, "camera" if is_gray else "coffee")
    revealed = load_raster(extract_secret(embed_secret("sdrnn", load_photo(cover_width, cover_height), secret).png))
    assert revealed.size == (width, height)
    assert revealed.is_gray == is_gray
    assert measure_psnr(revealed, secret) > 28


def test_eight_images_round_trip_unscaled():
    keys = list("abcdefgh")
    stego = underpaint.hide(load_photo(256, 256), SECRETS * 4, key=keys, method="sdrnn").png
    for secret, original in zip(underpaint.reveal(stego, key=keys).secrets, SECRETS * 4, strict=True):
        assert measure_psnr(secret.data, original) > 25


def test_nine_images_are_rejected():
    with pytest.raises(underpaint.UsageError, match="up to 8 images"):
        underpaint.hide(load_photo(256, 256), SECRETS * 4 + SECRETS[:1], key=PASSPHRASE, method="sdrnn")


def test_oversized_secret_is_downscaled_with_notice():
    secret = load_photo(1800, 1200, "coffee")
    result = embed_secret("sdrnn", load_photo(128, 128), secret)
    revealed = load_raster(extract_secret(result.png))
    width, height = revealed.size
    assert width / height == pytest.approx(1.5, abs=0.01)
    assert f"1800×1200 to {width}×{height}" in result.notices[0]
    assert measure_psnr(revealed, load_raster(secret).resize_to(revealed.size)) > 24


@pytest.mark.parametrize(("contrast", "min_secret_psnr"), [(2, 27), (4, 25), (30, 20)])
def test_clipped_cover_round_trips(contrast, min_secret_psnr):
    cover = ((load_photo(128, 128) - 128.0) * contrast + 128).clip(0, 255).astype(np.uint8)
    secret = load_photo(128, 128, "coffee")
    stego = underpaint.hide(cover, [secret] * 2, key=PASSPHRASE, method="sdrnn").png
    assert measure_psnr(stego, cover) >= 40
    first, second = underpaint.reveal(stego, key=PASSPHRASE).secrets
    assert measure_psnr(first.data, secret) > min_secret_psnr
    assert measure_psnr(second.data, secret) > min_secret_psnr


def test_tile_boundaries_have_no_seam():
    secret = load_photo(512, 512, "chelsea")
    revealed = load_raster(extract_secret(embed_secret("sdrnn", load_photo(384, 384), secret).png))
    error = np.abs(revealed.rgb - secret.astype(float))
    assert error[255:257].mean() < 1.25 * error[247:249].mean()
    assert error[:, 255:257].mean() < 1.25 * error[:, 247:249].mean()
