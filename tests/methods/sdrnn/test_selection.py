import numpy as np
import pytest

from underpaint.methods.sdrnn.selection import Selection

RNG = np.random.default_rng(0)
IS_SELECTED = RNG.random((5, 192)) < np.array([[0], [0.1], [0.5], [0.9], [1]])
GAINS = RNG.random((5, 192), np.float32)
CLASSES = RNG.integers(5, size=(5, 7), dtype=np.uint8)
COMPONENTS = RNG.random((192, 5, 7), np.float32)


def test_gathered_values_are_in_block_order():
    expected = (COMPONENTS.transpose(1, 2, 0) * GAINS[CLASSES])[IS_SELECTED[CLASSES]]
    assert np.array_equal(Selection(IS_SELECTED, GAINS).gather_values(CLASSES, COMPONENTS), expected)


def test_scatter_overwrites_only_selected_components():
    mask = IS_SELECTED[CLASSES]
    values = np.arange(mask.sum(), dtype=np.float32)
    expected = COMPONENTS.copy()
    expected.transpose(1, 2, 0)[mask] = values * GAINS[CLASSES][mask]
    Selection(IS_SELECTED, GAINS).scatter_values(CLASSES, values, actual := COMPONENTS.copy())
    assert np.array_equal(actual, expected)


def test_short_signal_is_refused_before_the_kernel_reads_it():
    with pytest.raises(ValueError, match="3 values for"):
        Selection(IS_SELECTED).scatter_values(CLASSES, np.zeros(3, np.float32), COMPONENTS.copy())
