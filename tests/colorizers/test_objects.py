import numpy as np
import pytest

from underpaint.colorizers.objects import ObjectSegmenter

LEFT_OBJECT = np.s_[20:28, 12:20]  # the interiors of the squares that `segmenter` holds
RIGHT_OBJECT = np.s_[20:28, 60:68]


@pytest.fixture(scope="module")
def segmenter():
    """Two separate squares with equal features, on a plain background."""
    labels = np.zeros((20, 20), int)
    labels[3:9, 1:7] = 1
    labels[3:9, 13:19] = 1
    features = np.eye(2, dtype=np.float32)[labels].transpose(2, 0, 1)
    return ObjectSegmenter(features, features, (100 + 60 * labels).repeat(4, 0).repeat(4, 1))


def test_mask_covers_only_the_connected_object(segmenter):
    mask = segmenter.compute_mask((24, 16))
    assert mask[LEFT_OBJECT].min() > 0.99
    assert mask[:, 36:].max() == 0


def test_each_point_colors_its_own_object(segmenter):
    fill = segmenter.compute_fill([(24, 16), (24, 64)], np.array([[30, 0], [0, -30]]))
    assert np.allclose(fill.chroma[LEFT_OBJECT], [30, 0], atol=0.1)
    assert np.allclose(fill.chroma[RIGHT_OBJECT], [0, -30], atol=0.1)
    assert fill.mask[44:].max() == 0


def test_mask_covers_plain_surface_up_to_its_edge():
    """The backbone's features change along the surface, and the colorizer's are equal on both sides of the edge."""
    labels = (np.arange(20) // 4)[None].repeat(20, 0)
    labels[15:] = 5
    backbone_features = np.eye(6, dtype=np.float32)[labels].transpose(2, 0, 1)
    luma = np.full((80, 80), 120)
    luma[60:] = 160
    mask = ObjectSegmenter(backbone_features, np.ones((2, 20, 20), np.float32), luma).compute_mask((20, 4))
    assert mask[:60].min() > 0.95
    assert mask[61:].max() < 0.05


def test_point_beside_outline_selects_object_of_its_luma():
    """The point lies on the bright object, in a cell that mostly holds the dark one."""
    labels = (np.arange(20) >= 10).astype(int)[None].repeat(20, 0)
    features = np.eye(2, dtype=np.float32)[labels].transpose(2, 0, 1)
    luma = np.where(np.arange(80) >= 39, 160, 100)[None].repeat(80, 0)
    mask = ObjectSegmenter(features, features, luma).compute_mask((40, 39))
    assert mask[:, 44:].min() > 0.95
    assert mask[:, :34].max() < 0.05


def test_uniform_image_gives_finite_mask():
    features = np.zeros((2, 4, 4), np.float32)
    assert np.isfinite(ObjectSegmenter(features, features, np.zeros((16, 16))).compute_mask((15, 15))).all()
