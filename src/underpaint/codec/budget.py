"""Compress the secret images that are too large, dividing a byte budget so that they reach equal PSNR."""

import contextlib
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from underpaint.codec.image_codec import MAX_STEP, Encoding, ImageEncoder
from underpaint.container.records import Record, RecordKind, serialize_records
from underpaint.errors import ContentLossError, DoesNotFitError, FileError
from underpaint.imaging.raster import Raster
from underpaint.secret import Secret
from underpaint.system.concurrency import iterate_parallel, map_parallel

_NEWTON_ITERATIONS = 12
_PSNR_TOLERANCE = 0.2  # dB between images
# Above this many samples in all, an iteration takes seconds, so the search starts on tiles and stops sooner.
_LARGE_SAMPLE_COUNT = 1 << 22


def compress_to_budget(secrets: Sequence[Secret], budget_bytes: int) -> list[tuple[Secret, Secret | Raster]]:
    """Return each secret as it is stored, with its original. One that fits its even share stays exact."""
    exact_sizes = [len(serialize_records([secret.to_record()])) for secret in secrets]
    empty_sizes = [len(serialize_records([Record(b"", secret.name)])) for secret in secrets]
    encoders, content_loss = _create_encoders(secrets, exact_sizes, budget_bytes)
    while True:
        fixed_sizes = [(empty_sizes if index in encoders else exact_sizes)[index] for index in range(len(secrets))]
        lossy_budget = budget_bytes - sum(fixed_sizes)
        if content_loss and (lossy_budget < 0 or (encoders and not lossy_budget)):
            raise ContentLossError(f"the secrets do not fit exactly, and {content_loss}", content_loss.advice)
        encodings = dict(zip(encoders, _search_steps(list(encoders.values()), lossy_budget), strict=True))
        exact = [index for index in encoders if exact_sizes[index] - empty_sizes[index] <= encodings[index].length]
        if not exact:
            break
        encoders = {index: encoder for index, encoder in encoders.items() if index not in exact}
    return [
        (Secret(encodings[index].content, secret.name, RecordKind.FITTED), encoders[index].raster)
        if index in encoders
        else (secret, secret)
        for index, secret in enumerate(secrets)
    ]


def _create_encoders(
    secrets: Sequence[Secret], exact_sizes: Sequence[int], budget_bytes: int
) -> tuple[dict[int, ImageEncoder], ContentLossError | None]:
    """Return, by index, an encoder for each image that exceeds its share, and the error of one that cannot be lossy."""
    # In ascending order of size, every secret after the first that exceeds its share exceeds its own too.
    indices = sorted(range(len(secrets)), key=exact_sizes.__getitem__)
    while indices and exact_sizes[indices[0]] * len(indices) <= budget_bytes:
        budget_bytes -= exact_sizes[indices.pop(0)]
    results = dict(zip(indices, iterate_parallel(_create_encoder, [secrets[index] for index in indices]), strict=True))
    encoders = {index: result for index, result in results.items() if isinstance(result, ImageEncoder)}
    return encoders, next((result for result in results.values() if isinstance(result, ContentLossError)), None)


def _create_encoder(secret: Secret) -> ImageEncoder | ContentLossError | None:
    try:
        return ImageEncoder(secret.decode_for_lossy_copy()) if secret.kind is RecordKind.FILE else None
    except ContentLossError as error:
        return error
    except FileError:
        return None  # not an image, so it stays exact


def _search_steps(encoders: Sequence[ImageEncoder], budget_bytes: int) -> list[Encoding]:
    """Run Newton's method on each image's quantizer step, toward equal PSNR and a full budget."""
    if not encoders or budget_bytes <= 0:
        return _raise_shortfall(-budget_bytes) if budget_bytes < 0 or encoders else []
    sample_counts = np.array([encoder.sample_count for encoder in encoders])
    min_fill = 0.98 if sample_counts.sum() > _LARGE_SAMPLE_COUNT else 0.997
    log_steps = _estimate_log_steps(encoders, budget_bytes)
    min_log_steps = np.log2([encoder.min_step for encoder in encoders])
    best: list[Encoding] = []
    sensitivity = 1.0  # how strongly the size follows a change of step, relative to the model below
    previous_excess = None
    for iteration in range(2 * _NEWTON_ITERATIONS):
        is_backing_off = iteration >= _NEWTON_ITERATIONS
        log_steps = log_steps.clip(min_log_steps, np.log2(MAX_STEP))
        jobs = list(zip(encoders, 2**log_steps, strict=True))
        encodings = map_parallel(lambda job: job[0].encode_at_step(job[1], budget_bytes), jobs, "compressing")
        lengths = np.array([encoding.length for encoding in encodings])
        psnrs = np.array([encoding.psnr for encoding in encodings])
        if lengths.sum() <= budget_bytes and psnrs.min() >= min((encoding.psnr for encoding in best), default=0):
            best = encodings
            if lengths.sum() >= min_fill * budget_bytes - 8 and np.ptp(psnrs) < _PSNR_TOLERANCE:
                break
        has_reached_min_step = (log_steps - min_log_steps)[psnrs.argmin()] < 0.015
        if best and (is_backing_off or (has_reached_min_step and best is encodings)):
            break
        # The effect of doubling the step on the size's logarithm and on the PSNR. Both flatten at low rates.
        rates = 8 * lengths / sample_counts
        size_slopes = 1 / (0.85 + rates)
        psnr_slopes = 6 - 3 / (1 + 2 * rates)
        weights = lengths * size_slopes / psnr_slopes
        equalization = (psnrs - np.average(psnrs, weights=weights)) / psnr_slopes * (iteration < _NEWTON_ITERATIONS - 2)
        target_bytes = budget_bytes * (1 + min_fill) / 2 * (0.8 if is_backing_off else 1)
        excess = np.log(lengths.sum() / target_bytes)
        if previous_excess is not None and abs(previous_excess) > 0.03 and not is_backing_off:
            sensitivity = np.clip(sensitivity * (1 - excess / previous_excess), 0.5, 1.5)
        previous_excess = excess
        psnr_excess = excess / sensitivity * lengths.sum() / weights.sum()
        log_steps += equalization.clip(-2, 2) + psnr_excess / psnr_slopes + is_backing_off
    return best or _raise_shortfall(lengths.sum() - budget_bytes)


def _estimate_log_steps(encoders: Sequence[ImageEncoder], budget_bytes: int) -> np.ndarray:
    """Return the search's starting point: from a subset of tiles for large images, or else from the rate alone."""
    sample_count = sum(encoder.sample_count for encoder in encoders)
    if sample_count > _LARGE_SAMPLE_COUNT:
        tile_encoders = [ImageEncoder(_sample_tiles(encoder.raster)) for encoder in encoders]
        fraction = sum(encoder.sample_count for encoder in tile_encoders) / sample_count
        if fraction < 0.5:
            with contextlib.suppress(DoesNotFitError):
                encodings = _search_steps(tile_encoders, int(budget_bytes * fraction))
                return np.log2([encoding.step for encoding in encodings])
    return np.full(len(encoders), 0.5 - 0.7 * np.log2(8 * budget_bytes / sample_count))


def _sample_tiles(raster: Raster) -> Raster:
    """Return every fourth 64×64 tile, in both directions."""
    rows, columns = (np.flatnonzero(np.arange(side) // 64 % 4 == 0) for side in raster.pixels.shape[:2])
    return Raster(raster.pixels[rows].take(columns, 1))


def _raise_shortfall(excess_bytes: int) -> NoReturn:
    raise DoesNotFitError(
        f"the secrets exceed the capacity by at least {max(1, excess_bytes)} bytes, even with lossy compression",
        "it applies to images only, and not to their transparency; use a larger cover",
    )
