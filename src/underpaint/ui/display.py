"""Images for the screen. Browsers cannot decode every input format, and a large image would be slow to paint."""

import io

import numpy as np

from underpaint.imaging.raster import Raster, convert_to_pillow
from underpaint.ui.messages import Attachment

_DISPLAY_SIDE = 1600  # approximate, since images are reduced by an integer factor
_GAIN_PERCENTILE = 99.9  # of the changed samples; it is mapped to white
# Never a type that a browser would execute, such as SVG or HTML.
_MEDIA_TYPE_BY_SIGNATURE = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def attach_file(content: bytes) -> Attachment:
    """Give `content` an image type if its signature is that of an inert image format."""
    for signature, media_type in _MEDIA_TYPE_BY_SIGNATURE.items():
        if content.startswith(signature):
            return Attachment(content, media_type)
    return Attachment(content)


def render_thumbnail(raster: Raster) -> Attachment:
    image = convert_to_pillow(raster.get_file_samples())
    image = image.reduce(_compute_reduction_factor(raster))
    buffer = io.BytesIO()
    if raster.alpha is None:
        image.save(buffer, "JPEG", quality=92, subsampling=0, icc_profile=raster.profile)
    else:
        image.save(buffer, "PNG", compress_level=1, icc_profile=raster.profile)
    return attach_file(buffer.getvalue())


def amplify_difference(cover: Raster, stego: Raster) -> tuple[Raster, int]:
    """Return the absolute difference times a gain that makes it visible, and that gain."""
    cover_pixels = cover.resize_to(stego.size).pixels
    difference = np.maximum(stego.pixels, cover_pixels)
    difference -= np.minimum(stego.pixels, cover_pixels)
    # Each block keeps its maximum, because averaging would erase isolated changes.
    block_side = _compute_reduction_factor(stego)
    difference = _pool_rows(_pool_rows(difference, block_side).swapaxes(0, 1), block_side).swapaxes(0, 1).copy()
    peak = int(np.percentile(difference[difference > 0], _GAIN_PERCENTILE)) if difference.any() else 1
    gain = 255 // peak
    np.minimum(difference, peak, out=difference)
    difference *= np.uint8(gain)
    return Raster(difference), gain


def _pool_rows(samples: np.ndarray, row_count: int) -> np.ndarray:
    """Return the maximum of each `row_count` adjacent rows. `np.maximum.reduceat` is not vectorized."""
    maxima = samples[::row_count].copy()
    for offset in range(1, row_count):
        rows = samples[offset::row_count]
        np.maximum(maxima[: len(rows)], rows, out=maxima[: len(rows)])
    return maxima


def _compute_reduction_factor(raster: Raster) -> int:
    return max(1, round(max(raster.size) / _DISPLAY_SIDE))
