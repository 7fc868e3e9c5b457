"""Convert a Pillow image of any mode to 8-bit gray or RGB samples and an alpha plane."""

import numpy as np

from underpaint.imaging.isolated_pillow import Image
from underpaint.system.concurrency import split_rows

_BITS_PER_SAMPLE_TAG = 258
_PHOTOMETRIC_TAG = 262
_SAMPLE_FORMAT_TAG = 339
_WHITE_IS_ZERO = 0
_UNSIGNED_INTEGER = 1


def has_deep_samples(image: Image.Image) -> bool:
    """Return whether the source has over 8 bits per sample.

    Pillow reduces deep color to 8 bits, so only the decoder's arguments show the depth, and only before loading.
    """
    if image.mode[0] in "IF":
        return image.mode == "F" or _get_declared_bit_depth(image) is not None or np.asarray(image).max() > 255
    if image.info.get("bit_depth", 8) > 8 or (_get_declared_bit_depth(image) or 8) > 8:
        return True
    for tile in getattr(image, "tile", None) or ():
        if any(f";16{byte_order}" in str(tile.args) for byte_order in "BLN"):
            return True
        if image.format == "PPM" and isinstance(tile.args, tuple) and tile.args[-1] > 255:
            return True
    return False


def extract_samples(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    """Return uint8 samples of shape height × width × (1 or 3), and the alpha plane if there is one."""
    if image.mode[0] in "IF":  # Pillow's own conversion clips these modes to white
        return _scale_deep_gray(image)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if not image.has_transparency_data:
        return copy_to_array(image if image.mode == mode else image.convert(mode)), None
    samples = copy_to_array(image.convert(mode + "A"))
    return samples[..., :-1].copy(), samples[..., -1].copy()


def copy_to_array(image: Image.Image) -> np.ndarray:
    """Copy an 8-bit image in strips, because Pillow's own conversion holds two more copies of the whole."""
    samples = np.empty((image.height, image.width, len(image.mode)), np.uint8)
    for rows in split_rows(samples.shape, 1 << 15):  # small enough for the allocator to reuse their memory
        samples[rows] = np.atleast_3d(np.asarray(image.crop((0, rows.start, image.width, rows.stop))))
    return samples


def _scale_deep_gray(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    samples = np.asarray(image)
    tiff_tags = getattr(image, "tag_v2", {})
    if tiff_tags and image.mode == "I" and tiff_tags.get(_SAMPLE_FORMAT_TAG, (1,))[0] == _UNSIGNED_INTEGER:
        samples = samples.view(np.uint32)  # Pillow stores these as signed
    scale = 255 / _get_white_level(samples, _get_declared_bit_depth(image))
    with np.errstate(over="ignore"):
        gray = np.rint(np.nan_to_num(samples.astype(np.float32) * scale).clip(0, 255)).astype(np.uint8)
    if tiff_tags.get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO:  # Pillow inverts only samples of up to 8 bits
        gray = 255 - gray
    transparent_value = image.info.get("transparency")
    return gray[..., None], None if transparent_value is None else (samples != transparent_value) * np.uint8(255)


def _get_declared_bit_depth(image: Image.Image) -> int | None:
    """Return the bit depth that fixes the white level, or None where only the sample values indicate it."""
    if tiff_tags := getattr(image, "tag_v2", None):
        bit_depth = max(tiff_tags.get(_BITS_PER_SAMPLE_TAG, (1,)))
        return bit_depth if bit_depth <= 16 else None
    return 16 if image.mode[0] == "I" and image.format is not None else None


def _get_white_level(samples: np.ndarray, bit_depth: int | None) -> int:
    """Return the sample value of white. Without a `bit_depth`, it is the lowest usual level that covers `samples`."""
    if samples.dtype.kind == "f":
        maximum = samples.max(where=np.isfinite(samples), initial=0)
        return 1 if maximum <= 2 else 255 if maximum <= 255 else 65535
    if bit_depth is not None:
        return 2**bit_depth - 1
    maximum = samples.max()
    return 255 if maximum <= 255 else 65535 if maximum <= 65535 else np.iinfo(samples.dtype).max
