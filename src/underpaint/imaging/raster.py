"""The decoded form of an image that every pixel-domain method works on."""

import functools
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from PIL import Image

from underpaint.imaging import icc
from underpaint.imaging.color import compute_luma
from underpaint.imaging.isolated_pillow import MAX_PIXELS as MAX_PIXELS
from underpaint.imaging.metadata import Resolution
from underpaint.imaging.samples import extract_samples


@dataclass(frozen=True)
class Raster:
    """An upright image with 8 bits per sample.

    `pixels` is height × width × 1 if R = G = B in every visible pixel, else × 3, and is 0 where `alpha` is 0.
    A lossless re-save may change the mode and the transparent pixels, so extraction must depend on neither.
    Zeroing also keeps erased content out of the output.
    """

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    profile: bytes | None = None  # ICC, sanitized
    color_chunks: dict[bytes, bytes] = field(default_factory=dict)  # PNG's gAMA, cHRM, sRGB and cICP
    notices: tuple[str, ...] = ()
    source_format: str | None = None  # Pillow's name, with "JPEG" for MPO
    discarded_content: tuple[str, ...] = ()  # what the source has and 8-bit sRGB `pixels` lack, as noun phrases
    is_lossy_source: bool = False
    resolution: Resolution | None = None
    exif: bytes | None = field(default=None, repr=False)  # as read; encoders write these two only on request
    xmp: bytes | None = field(default=None, repr=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def area(self) -> int:
        return self.pixels.shape[0] * self.pixels.shape[1]

    @property
    def visible_area(self) -> int:
        return self.area if self.alpha is None else int(np.count_nonzero(self.alpha))

    @property
    def is_gray(self) -> bool:
        return self.pixels.shape[2] == 1

    @property
    def rgb(self) -> np.ndarray:
        return np.repeat(self.pixels, 3, axis=2) if self.is_gray else self.pixels

    @functools.cached_property
    def histogram(self) -> np.ndarray:
        """The number of visible samples of each value."""
        counts = np.array(Image.fromarray(self.pixels.reshape(len(self.pixels), -1)).histogram())
        counts[0] -= (self.area - self.visible_area) * self.pixels.shape[2]
        return counts

    def with_pixels(self, pixels: np.ndarray) -> Self:
        """Return a copy that takes ownership of `pixels`, which are zeroed in place where `alpha` is 0."""
        if self.alpha is not None:
            pixels[self.alpha == 0] = 0
        return replace(self, pixels=pixels)

    def resize_to(self, size: tuple[int, int]) -> Self:
        """Resample to `size` (width, height). The resolution changes so that the printed size does not."""
        if size == self.size:
            return self
        image = convert_to_pillow(self.get_file_samples()).resize(size, Image.Resampling.LANCZOS)
        pixels, alpha = extract_canonical_samples(image)
        resolution = self.resolution
        if resolution is not None and resolution.is_absolute:
            scale = max(size) / max(self.size)
            resolution = Resolution(resolution.x * scale, resolution.y * scale)
        return replace(self, pixels=pixels, alpha=alpha, resolution=resolution)

    def limit_area(self, max_area: float) -> Self:
        """Downscale to about `max_area` pixels, at the same aspect ratio, if the image is larger."""
        return self._downscale_by((max_area / self.area) ** 0.5)

    def limit_side(self, max_side: int) -> Self:
        """Downscale so that the longer side is `max_side` pixels, if it is longer."""
        return self._downscale_by(max_side / max(self.size))

    def to_gray(self) -> Self:
        """Return the luma, as input for colorization. A gray profile cannot describe colors, so it is applied."""
        raster = self.to_srgb() if self._has_gray_profile else self
        return replace(raster, pixels=compute_luma(raster.pixels))

    def to_srgb(self) -> Self:
        """Return the same appearance in sRGB, with no profile or color chunks. HDR is tone-mapped."""
        pixels = self.pixels.copy()
        if self.profile is not None:
            image = convert_to_pillow(self.pixels if self._has_gray_profile else self.rgb)
            converted = np.array(icc.convert_colors(image, self.profile, None))
            pixels = compute_luma(converted) if self.is_gray else converted
        elif b"gAMA" in self.color_chunks and b"sRGB" not in self.color_chunks:
            gamma = int.from_bytes(self.color_chunks[b"gAMA"]) / 100_000
            pixels = np.rint(255 * np.linspace(0, 1, 256) ** (1 / (2.2 * gamma))).astype(np.uint8)[pixels]
        return replace(self, profile=None, color_chunks={}).with_pixels(pixels)

    def convert_from_srgb(self, rgb: np.ndarray) -> np.ndarray:
        """Return the samples that display the sRGB colors `rgb` under this raster's profile."""
        if self.profile is None:
            return rgb
        return np.array(icc.convert_colors(Image.fromarray(rgb), None, self.profile))

    def get_file_samples(self) -> np.ndarray:
        """Return the channels that a file stores: L, LA, RGB or RGBA. An RGB profile requires RGB samples."""
        samples = self.rgb if icc.get_color_space(self.profile) == icc.RGB_SPACE else self.pixels
        return samples if self.alpha is None else np.dstack([samples, self.alpha])

    @property
    def _has_gray_profile(self) -> bool:
        return icc.get_color_space(self.profile) == icc.GRAY_SPACE

    def _downscale_by(self, scale: float) -> Self:
        width, height = (max(1, round(side * min(1, scale))) for side in self.size)
        return self.resize_to((width, height))


def convert_to_pillow(samples: np.ndarray) -> Image.Image:
    """Wrap height × width (× channels) `samples`. Pillow rejects a channel axis of length 1."""
    return Image.fromarray(samples[..., 0] if samples.shape[2:] == (1,) else samples)


def extract_canonical_samples(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `pixels` and `alpha` that satisfy the invariants of `Raster`."""
    pixels, alpha = extract_samples(image)
    if alpha is not None:
        pixels[alpha == 0] = 0
    if pixels.shape[2] == 3 and all((row == row[:, :1]).all() for row in pixels):
        pixels = np.ascontiguousarray(pixels[..., :1])
    return pixels, alpha
