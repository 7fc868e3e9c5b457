import numpy as np
import pytest
from helpers import load_photo

from underpaint.colorizers.base import extract_chroma
from underpaint.colorizers.reference import ReferenceColorizer
from underpaint.imaging.raster import Raster

PHOTO = Raster(load_photo(128, 96))


@pytest.mark.parametrize(("size", "tolerance"), [((128, 96), 0), ((64, 48), 8)])
def test_reference_chroma_is_copied_by_position(size, tolerance):
    (chroma,) = ReferenceColorizer(PHOTO.resize_to(size)).predict_chroma(PHOTO.to_gray(), [0])
    assert np.abs(chroma - extract_chroma(PHOTO.pixels[::4, ::4])).mean() <= tolerance


def test_only_different_scene_gets_notice():
    assert ReferenceColorizer(PHOTO.resize_to((64, 48))).list_notices(PHOTO.to_gray()) == []
    assert (
        "different scene" in ReferenceColorizer(Raster(load_photo(128, 96, "coffee"))).list_notices(PHOTO.to_gray())[0]
    )
