"""Where a change to the cover is hard to see, and how much of it survives clipping."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from underpaint.imaging.raster import convert_to_pillow
from underpaint.methods.robust.channels import fit_size
from underpaint.methods.robust.spectrum import Domain, convert_to_pixels, extract_planes

_GRID_SIDES = {Domain.LUMA: 540, Domain.CHROMA: 360}  # above the largest radius, so that the grid has every frequency
_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
_HALF_TEXTURE_DEVIATION = 1.8  # levels per grid pixel; skin and clouds stay well below it
_LUMA_HEADROOM = 4  # levels from black or white, beyond which a change is not clipped
_CHROMA_HEADROOM = 16


@dataclass(frozen=True)
class Mask:
    """Maps on a reduced grid."""

    texture: np.ndarray  # from 0 in a smooth area to 1 where detail masks a change
    transmission: np.ndarray  # the share of a small change that clipping leaves

    @property
    def size(self) -> tuple[int, int]:
        return self.texture.shape[1], self.texture.shape[0]


def compute_mask(pixels: np.ndarray, domain: Domain) -> Mask:
    image = convert_to_pillow(pixels)
    reduced = convert_to_pixels(image.resize(fit_size(image, _GRID_SIDES[domain]), Image.Resampling.BOX))
    luma = extract_planes(reduced, Domain.LUMA)[0]
    return Mask(_estimate_texture(luma), _estimate_transmission(reduced, luma, domain))


def _estimate_texture(luma: np.ndarray) -> np.ndarray:
    """Rate the detail in its weakest direction, because an edge or a streak does not mask isotropic noise."""
    vertical, horizontal = np.gradient(luma - _filter_window(luma, 5, np.mean))
    products = vertical**2, horizontal**2, vertical * horizontal
    vv, hh, vh = (_filter_window(product, 3, np.mean) for product in products)  # the structure tensor
    min_eigenvalue = np.maximum((vv + hh) / 2 - np.hypot((vv - hh) / 2, vh), 0)
    # The minimum keeps the smooth side of a boundary from counting as texture.
    deviation = _filter_window(_filter_window(np.sqrt(min_eigenvalue), 3, np.min), 3, np.mean)
    ratio = (deviation / _HALF_TEXTURE_DEVIATION) ** 3
    return ratio / (1 + ratio)


def _estimate_transmission(pixels: np.ndarray, centered_luma: np.ndarray, domain: Domain) -> np.ndarray:
    if domain is Domain.CHROMA:
        return np.clip((127.5 - np.abs(centered_luma + 0.5)) / _CHROMA_HEADROOM, 0.05, 1)
    # A sample at 0 or 255 still follows the half of the changes that points inward.
    headroom = np.minimum(pixels, 255 - pixels).astype(np.float32)
    transmission = 0.5 + 0.5 * np.minimum(headroom / _LUMA_HEADROOM, 1)
    return transmission[..., 0] if pixels.shape[2] == 1 else transmission @ _LUMA_WEIGHTS


def _filter_window(plane: np.ndarray, size: int, reduce: Callable[..., np.ndarray]) -> np.ndarray:
    """Apply a separable `reduce` over each `size` × `size` window."""
    plane = np.pad(plane, size // 2, mode="reflect")
    for axis in (0, 1):
        plane = reduce(np.moveaxis(sliding_window_view(plane, size, axis), -1, 0).copy(), axis=0)
    return plane
