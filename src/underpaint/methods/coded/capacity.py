"""How many bytes the coded method fits in a cover, at most and discreetly."""

from underpaint.container.header import compute_region_bytes
from underpaint.imaging.raster import Raster
from underpaint.methods.base import BodyCapacity
from underpaint.methods.coded.chroma import has_lossy_history
from underpaint.methods.coded.distortion import DistortionModel
from underpaint.methods.coded.texture import estimate_textured_fraction
from underpaint.methods.header_grid import HeaderGrid

# The bits of header and body together are this times the square root of the number of textured samples.
_DISCREET_BITS_PER_ROOT = 5
# A header bit changes one of 8 fixed samples. Below this fraction, all 8 are flat for over 4% of the bits.
_MIN_TEXTURED_FRACTION = 1 / 3


def compute_body_capacity(cover: Raster, psnr: float) -> BodyCapacity:
    grid = HeaderGrid(cover)
    if not grid.slot_count:
        return BodyCapacity(0)
    model = DistortionModel.from_cover(cover, grid)
    max_bytes = model.compute_max_body_bytes(psnr)
    if has_lossy_history(cover):
        reason = "the cover was a JPEG or another lossy file, so any change to its pixels is detectable"
        return BodyCapacity(max_bytes, 0, reason)
    textured_fraction = estimate_textured_fraction(cover)
    if textured_fraction < _MIN_TEXTURED_FRACTION:
        return BodyCapacity(max_bytes, 0, "the cover is mostly flat, so any change to its pixels is detectable")
    return BodyCapacity(max_bytes, min(max_bytes, compute_discreet_bytes(textured_fraction * model.sample_count)))


def compute_discreet_bytes(textured_sample_count: float) -> int:
    """Return the longest body that is discreet, by the square-root law that docs/jpeg.md fits."""
    return max(0, int(_DISCREET_BITS_PER_ROOT * textured_sample_count**0.5 / 8) - compute_region_bytes(1))
