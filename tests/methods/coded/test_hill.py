import numpy as np
from helpers import load_photo
from scipy import ndimage

from underpaint.methods.coded.hill import compute_hill_costs


def test_costs_match_the_formula_of_the_paper():
    pixels = load_photo(70, 60, "chelsea")
    kernel = np.outer([1, -2, 1], [1, -2, 1])[..., None]
    local_activity = ndimage.uniform_filter(np.abs(ndimage.convolve(pixels.astype(float), kernel)), (3, 3, 1))
    expected = ndimage.uniform_filter(1 / local_activity, (15, 15, 1))
    assert np.allclose(compute_hill_costs(pixels, slice(20, 60)), expected[20:], rtol=1e-2)
