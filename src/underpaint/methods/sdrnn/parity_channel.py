"""The exact channel beside the signals: parities of groups of samples carry the body, and a tag covers all samples."""

import hashlib

import numpy as np
from cryptography.exceptions import InvalidTag

from underpaint.coding.bits import pack_bits, unpack_bits
from underpaint.crypto.key_schedule import TAG_BYTES, KeySchedule
from underpaint.errors import DamagedError
from underpaint.methods.header_grid import flip_parities, mask_free_samples
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.system.concurrency import map_parallel, split_rows

_TAG_BITS = 8 * TAG_BYTES
_FLIP_SAMPLE_COUNT = 1 << 16
_MAX_SAMPLED_GROUP_SIZE = 64
_PIXELS_PURPOSE = "pixels"  # stored data


def mask_channel_samples(carrier: PixelCarrier) -> np.ndarray:
    """Return a flat mask of the channel's samples. The header is written first, so all that it reads is excluded."""
    grid = carrier.grid
    neighbor_samples = 3 * grid.neighbor_pixels[:, None] + np.arange(3)
    reserved_indices = np.concatenate([grid.sample_indices, grid.green_indices, neighbor_samples], axis=None)
    return mask_free_samples(carrier.raster, reserved_indices)


def compute_max_body_bytes(is_free: np.ndarray) -> int:
    """A longer body would leave fewer than two samples to choose from for each bit."""
    return (int(np.count_nonzero(is_free)) - _TAG_BITS) // 16


def write_body(
    pixels: np.ndarray, is_free: np.ndarray, rounding_residuals: np.ndarray, body: bytes, shared_keys: KeySchedule
) -> None:
    """Write `body` and the tag in place. A mismatched group changes the sample whose rounding was closest to a tie."""
    values = pixels.reshape(-1)[is_free]
    residuals = rounding_residuals.reshape(-1)[is_free]
    _correct_parities(_group_samples(values, len(body)), _group_samples(residuals, len(body)), unpack_bits(body))
    values[:_TAG_BITS] &= 254
    tag = shared_keys.encrypt_message(_PIXELS_PURPOSE, b"", _hash_samples(pixels, is_free, values))
    values[:_TAG_BITS] |= unpack_bits(tag)
    pixels.reshape(-1)[is_free] = values


def estimate_flip_error(
    cover: np.ndarray, pixels: np.ndarray, is_free: np.ndarray, residuals: np.ndarray, bit_count: int, group_size: int
) -> tuple[float, float]:
    """Return the mean and the variance of the squared error that `bit_count` random parities add to `pixels`.

    The container can be encrypted only once, so the search for the signal's power measures this on sampled groups.
    """
    indices = np.random.default_rng().integers(pixels.size, size=_FLIP_SAMPLE_COUNT)
    indices = np.resize(indices[is_free[indices]], _FLIP_SAMPLE_COUNT)
    group_size = min(group_size, _MAX_SAMPLED_GROUP_SIZE)
    groups = indices[: len(indices) // group_size * group_size].reshape(-1, group_size)
    indices = groups[np.arange(len(groups)), np.abs(residuals.reshape(-1)[groups]).argmax(1)]
    values = pixels.reshape(-1)[indices]
    originals = cover.reshape(-1)[indices].astype(float)
    costs = (flip_parities(values, residuals.reshape(-1)[indices]) - originals) ** 2 - (values - originals) ** 2
    flip_count = bit_count / 2
    return flip_count * costs.mean(), np.square(costs).mean() * flip_count * (1 + flip_count / len(costs))


def read_body(pixels: np.ndarray, is_free: np.ndarray, body_bytes: int) -> bytes:
    if not 0 < body_bytes <= compute_max_body_bytes(is_free):
        raise DamagedError
    return pack_bits(np.bitwise_xor.reduce(_group_samples(pixels.reshape(-1)[is_free], body_bytes)) & 1)


def authenticate_pixels(pixels: np.ndarray, is_free: np.ndarray, shared_keys: KeySchedule) -> None:
    """The signals are not exact, so only a tag over all samples can prove that they are unmodified."""
    values = pixels.reshape(-1)[is_free]
    tag = pack_bits(values[:_TAG_BITS] & 1)
    values[:_TAG_BITS] &= 254
    try:
        shared_keys.decrypt_message(_PIXELS_PURPOSE, tag, _hash_samples(pixels, is_free, values))
    except InvalidTag as error:
        raise DamagedError from error


def _correct_parities(groups: np.ndarray, residuals: np.ndarray, bits: np.ndarray) -> None:
    def correct_range(bit_range: slice) -> None:
        parities = np.bitwise_xor.reduce(groups[:, bit_range]) & 1
        mismatched = bit_range.start + np.flatnonzero(parities != bits[bit_range])
        index = np.abs(residuals[:, mismatched]).argmax(0), mismatched
        groups[index] = flip_parities(groups[index], residuals[index])

    map_parallel(correct_range, split_rows(groups.T.shape), "embedding")


def _group_samples(values: np.ndarray, body_bytes: int) -> np.ndarray:
    """Return a view of members × bits, which starts after the samples that hold the tag."""
    group_size = (len(values) - _TAG_BITS) // (8 * body_bytes)
    return values[_TAG_BITS:][: group_size * 8 * body_bytes].reshape(group_size, -1)


def _hash_samples(pixels: np.ndarray, is_free: np.ndarray, free_values: np.ndarray) -> bytes:
    digest = hashlib.sha256(free_values.data)
    for span in split_rows((len(is_free), 1)):
        digest.update(pixels.reshape(-1)[span][~is_free[span]].data)
    return digest.digest()
