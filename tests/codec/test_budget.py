import numpy as np
import pytest
from helpers import PASSPHRASE, encode_image, extract_secret, generate_random_bytes, load_photo, measure_psnr

import underpaint
from underpaint import Secret
from underpaint.codec.budget import compress_to_budget
from underpaint.codec.image_codec import decode_image
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.metrics import compute_psnr


def test_fit_equalizes_psnr_and_keeps_small_secrets_exact():
    translucent = np.dstack([load_photo(99, 77), load_photo(99, 77)[..., 0]])
    images = [load_photo(256, 200, "coffee"), translucent, load_photo(200, 256, "rocket")]
    lossy = [Secret(encode_image(image, "TIFF"), f"{index}.tiff") for index, image in enumerate(images)]
    exact = [Secret(generate_random_bytes(900), "notes.bin"), Secret(encode_image(load_photo(12, 12), "JPEG"), "a.jpg")]
    result = underpaint.hide(load_photo(220, 220), lossy + exact, key=["a", "a", "b", "a", "b"], fit=True, psnr=42)
    first, second, notes, third, icon = underpaint.reveal(result.png, key=["a", "b"]).secrets
    assert [notes, icon] == exact
    assert first.name == "0.png"
    assert result.psnr >= 42
    psnrs = [measure_psnr(secret.data, image) for secret, image in zip((first, second, third), images, strict=True)]
    assert psnrs == pytest.approx([quality.psnr for quality in result.secrets], abs=0.6)
    assert min(psnrs) > 36
    assert np.ptp(psnrs) < 1.5
    assert (second.decode_image().alpha == translucent[..., 3]).all()


def test_fit_keeps_the_full_size_at_a_tiny_budget():
    poster = Secret(encode_image(load_photo(1600, 1000, "coffee"), "BMP"), "poster.bmp")
    result = underpaint.hide(load_photo(128, 128), poster, key=PASSPHRASE, fit=True, psnr=63)
    assert result.bytes < 1400
    assert result.secrets[0].psnr > 20
    assert load_raster(extract_secret(result.png)).size == (1600, 1000)


def test_fit_refuses_an_oversized_file_that_is_no_image():
    with pytest.raises(underpaint.DoesNotFitError, match="even with lossy compression"):
        underpaint.hide(load_photo(128, 128), generate_random_bytes(50_000), key=PASSPHRASE, fit=True)


def test_fit_does_not_overflow_the_first_coefficient_of_a_bright_image():
    bright = 255 - load_photo(512, 512) // 4
    secret = Secret(encode_image(bright, "BMP") + generate_random_bytes(1 << 20))  # too large to stay exact
    ((stored, original),) = compress_to_budget([secret], 1 << 20)
    assert compute_psnr(original, decode_image(stored.data)) > 55
