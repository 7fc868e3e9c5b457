import numpy as np
import pytest
from image_files import ALPHA, RGB
from skimage.metrics import peak_signal_noise_ratio

from underpaint.imaging.decoding import load_raster
from underpaint.imaging.metrics import MAX_PSNR, compute_psnr, convert_mse_to_psnr, convert_psnr_to_mse


def test_psnr_of_visible_pixels_agrees_with_scikit_image():
    original, inverted = (load_raster(np.dstack([samples, ALPHA])) for samples in (RGB, 255 - RGB))
    expected = peak_signal_noise_ratio(RGB[ALPHA > 0], 255 - RGB[ALPHA > 0])
    assert compute_psnr(original, inverted) == pytest.approx(expected)


def test_psnr_of_identical_images_is_finite():
    assert compute_psnr(load_raster(RGB), load_raster(RGB)) == MAX_PSNR


def test_convert_psnr_to_mse_inverts_convert_mse_to_psnr():
    assert convert_psnr_to_mse(convert_mse_to_psnr(6.5)) == pytest.approx(6.5)
