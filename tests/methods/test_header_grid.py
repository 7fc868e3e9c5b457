import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from underpaint.imaging.raster import Raster
from underpaint.methods.header_grid import HeaderGrid


@settings(max_examples=40)
@given(st.integers(105, 900), st.integers(105, 900), st.sampled_from([1, 3]))
def test_no_two_header_bits_share_a_sample(width, height, channel_count):
    grid = HeaderGrid(Raster(np.zeros((height, width, channel_count), np.uint8)))
    assert len(np.unique(grid.sample_indices)) == grid.sample_indices.size
    assert grid.sample_indices.shape[1] >= (4 if channel_count == 3 else 2)
    assert len(np.unique(grid.neighbor_pixels)) == len(grid.neighbor_pixels)
    assert not np.isin(grid.neighbor_pixels, grid.sample_indices // channel_count).any()
