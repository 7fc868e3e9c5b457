import numpy as np
import pytest
from helpers import generate_random_bytes
from PIL import Image
from skimage.color import rgb2lab

from underpaint.imaging import color

RANDOM_RGB = np.frombuffer(generate_random_bytes(3 * 600 * 500), np.uint8).reshape(600, 500, 3)


@pytest.mark.parametrize(
    "compute_y", [lambda rgb: color.split_yuv(rgb)[0], lambda rgb: color.compute_luma(rgb)[..., 0]]
)
def test_luma_equals_pillow_grayscale(compute_y):
    assert np.array_equal(compute_y(RANDOM_RGB), Image.fromarray(RANDOM_RGB).convert("L"))


def test_merge_yuv_inverts_split_yuv():
    assert np.array_equal(color.merge_yuv(*color.split_yuv(RANDOM_RGB)), RANDOM_RGB)


def test_lab_agrees_with_scikit_image():
    assert np.allclose(color.convert_rgb_to_lab(RANDOM_RGB[:50]), rgb2lab(RANDOM_RGB[:50]), atol=0.05)


def test_convert_lab_to_rgb_inverts_convert_rgb_to_lab():
    assert np.allclose(color.convert_lab_to_rgb(color.convert_rgb_to_lab(RANDOM_RGB[:50])), RANDOM_RGB[:50], atol=0.01)
