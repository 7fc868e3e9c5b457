import numpy as np

from underpaint.imaging.raster import Raster
from underpaint.ui.display import amplify_difference


def test_single_changed_sample_stays_visible_in_reduced_difference():
    cover = np.full((10, 4800, 3), 100, np.uint8)
    stego = cover.copy()
    stego[4, 3001, 2] = 99
    difference, gain = amplify_difference(Raster(cover), Raster(stego))
    assert gain == 255
    assert np.argwhere(difference.pixels).tolist() == [[1, 1000, 2]]
    assert difference.pixels.max() == 255
