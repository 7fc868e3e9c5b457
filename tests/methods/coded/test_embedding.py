import numpy as np
import pytest
from helpers import embed_secret, encode_image, extract_secret, generate_random_bytes, load_photo, measure_psnr
from hypothesis import given, settings
from hypothesis import strategies as st

import underpaint
from underpaint.imaging.decoding import load_raster
from underpaint.methods.header_grid import HeaderGrid
from underpaint.research.evaluation.coded import compute_psnr_bound

COVER_TRANSFORMS = {
    "photo": lambda rgb: rgb,
    "gray": lambda rgb: rgb[..., 0],
    "flat": lambda rgb: np.full_like(rgb, (10, 128, 200)),
    "white": lambda rgb: np.full_like(rgb, 255),
    "saturated": lambda rgb: rgb * np.uint8([0, 1, 0]) + np.uint8([255, 0, 0]),
    "two levels": lambda rgb: (rgb > 100) * np.uint8(255),
    "near clipping": lambda rgb: np.where(rgb > 100, 255 - rgb % 3, rgb % 3).astype(np.uint8),
}
CHROMA_HISTORIES = {
    "JPEG": lambda rgb: load_raster(encode_image(rgb, "JPEG", quality=85)).pixels,
    "JPEG 4:4:4": lambda rgb: load_raster(encode_image(rgb, "JPEG", quality=100, subsampling=0)).pixels,
    "WebP": lambda rgb: load_raster(encode_image(rgb, "WEBP")).pixels,
    "toned gray": lambda rgb: rgb[..., 1:2] // 2 + np.uint8([60, 40, 10]),
}


def add_noise(rgb):
    return (rgb + np.random.default_rng(0).normal(0, 1.5, rgb.shape)).clip(0, 255).astype(np.uint8)


@settings(max_examples=30)
@given(
    st.sampled_from(sorted(COVER_TRANSFORMS)),
    st.integers(128, 200),
    st.integers(128, 200),
    st.sampled_from([0, 0.01, 0.08, 0.3, 0.6, 1, 1]),
)
def test_any_payload_up_to_capacity_round_trips_at_40_db(transform, width, height, fraction):
    cover = COVER_TRANSFORMS[transform](load_photo(width, height))
    secret = generate_random_bytes(int(fraction * underpaint.capacity(cover).hide))
    result = embed_secret("coded", cover, secret)
    assert extract_secret(result.png) == secret
    assert result.psnr == pytest.approx(measure_psnr(cover, result.png))
    assert result.psnr >= 40
    assert np.abs(load_raster(result.png).rgb.astype(int) - load_raster(cover).rgb).max() < 16


def test_one_byte_over_capacity_is_refused_with_both_sizes():
    capacity = underpaint.capacity(load_photo(160, 160)).hide
    with pytest.raises(underpaint.DoesNotFitError, match=rf"{capacity + 1} bytes.* {capacity} bytes") as failure:
        embed_secret("coded", load_photo(160, 160), generate_random_bytes(capacity + 1))
    assert (failure.value.payload_bytes, failure.value.capacity_bytes) == (capacity + 1, capacity)
    assert "fit=True" in failure.value.hint
    assert "--" not in failure.value.hint


def test_lower_psnr_raises_capacity():
    secret = generate_random_bytes(underpaint.capacity(load_photo(160, 160)).hide + 3000)
    assert 34 <= embed_secret("coded", load_photo(160, 160), secret, psnr=34).psnr < 40


@pytest.mark.parametrize("bpp", [1, 3, 6, 8.5])
def test_large_payload_is_near_the_rate_distortion_bound(bpp):
    result = embed_secret("coded", load_photo(256, 256, "chelsea"), generate_random_bytes(int(bpp * 8192)))
    assert 0 < compute_psnr_bound(bpp) - result.psnr < (1 if bpp == 1 else 0.6)
    assert "detectable" in result.notices[0]


def test_body_leaves_flat_region_unchanged_at_low_payload():
    cover = load_photo(400, 300, "chelsea")
    cover[:150] = 120, 160, 220
    is_changed = np.asarray(embed_secret("coded", cover, generate_random_bytes(400)).image) != cover
    grid = HeaderGrid(load_raster(cover))
    is_changed.reshape(-1)[grid.sample_indices] = False
    is_changed.reshape(-1, 3)[grid.neighbor_pixels] = False
    assert is_changed.any()
    assert not is_changed[:148].any()


@pytest.mark.parametrize("history", CHROMA_HISTORIES)
def test_low_payload_leaves_smooth_chroma_unchanged(history):
    cover = CHROMA_HISTORIES[history](add_noise(load_photo(161, 150, "chelsea")) // 2 + np.uint8(60))
    secret = generate_random_bytes(1100)  # just under 0.4 bpp
    result = embed_secret("coded", cover, secret)
    changes = np.asarray(result.image).astype(int) - cover
    assert np.abs(changes).max() == 1
    assert not np.ptp(changes, axis=2).any()
    assert extract_secret(result.png) == secret


def test_noisy_chroma_takes_per_channel_changes_at_higher_psnr():
    cover = add_noise(load_photo(256, 256, "chelsea"))
    assert embed_secret("coded", cover, generate_random_bytes(3200)).psnr > 62.5


def test_psnr_that_rules_out_luma_only_changes_gets_a_notice():
    result = embed_secret("coded", CHROMA_HISTORIES["JPEG"](load_photo(200, 200)), generate_random_bytes(1900), psnr=61)
    assert result.psnr >= 61
    assert any("easier to detect" in notice for notice in result.notices)
