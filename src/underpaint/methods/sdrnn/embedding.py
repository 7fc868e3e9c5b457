"""Embed whole images: their signals go into the cover's slots, and an encrypted manifest into its parities."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from underpaint.container.body import Entry
from underpaint.container.header import Header, Method
from underpaint.container.records import Record, serialize_records
from underpaint.container.writer import ContainerWriter
from underpaint.crypto.key_schedule import KEY_BYTES, TAG_BYTES, KeySchedule
from underpaint.errors import DoesNotFitError, Remedy, UsageError
from underpaint.imaging.metrics import compute_psnr, convert_psnr_to_mse
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Embedding, RetryEmbeddingError
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.methods.sdrnn import parity_channel
from underpaint.methods.sdrnn.manifest import serialize_image_record, serialize_slots_record
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.paper_embedding import embed_with_paper_network
from underpaint.methods.sdrnn.paper_network import is_paper_model
from underpaint.methods.sdrnn.planning import CAPACITY_ADVICE, Modulation, create_plan, modulate_secrets
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.methods.sdrnn.signal_coding import Allocation, BlockStatistics, compute_block_statistics
from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE, ROUNDING_NOISE
from underpaint.models.session import import_onnxruntime
from underpaint.models.store import Model
from underpaint.secret import Secret, measure_lossy_copy
from underpaint.system.concurrency import iterate_parallel

MAX_SECRETS = 8
_MAX_ATTEMPTS = 10
# As fractions of the error budget.
_TARGET_FRACTION = 0.993
_MAX_POWER_CORRECTION = 0.1
_SCALING_NOTICE = "{} was scaled down from {}×{} to {}×{}"
_SECURITY_NOTICE = "SDRNN is easily detectable, and its images are shuffled under the key but not encrypted"


@dataclass(frozen=True)
class SdrnnEmbedding:
    embedding: Embedding
    originals: list[list[Raster]]  # per key, at the size at which they are revealed
    sample_count: int  # of all originals


@dataclass(frozen=True)
class _SecretImages:
    groups: Sequence[Sequence[Secret]]
    statistics: list[BlockStatistics]  # of all groups, flattened
    notices: list[str]
    manifest_bytes: int  # an estimate

    def split_into_groups[T](self, values: Iterable[T]) -> list[list[T]]:
        """Arrange one value per secret as `groups` is."""
        iterator = iter(values)
        return [[next(iterator) for _ in group] for group in self.groups]


@dataclass(frozen=True)
class _Attempt:
    """The cover with the signals embedded at one power, and the plaintext of the manifest, which is not written yet."""

    pixels: np.ndarray
    rounding_residuals: np.ndarray
    payloads: list[bytes]
    shared_entry: Entry


def warm_up() -> None:
    import_onnxruntime()


def embed_images(
    cover: Raster, secret_groups: Sequence[Sequence[Secret]], writer: ContainerWriter, model: Model, psnr: float
) -> SdrnnEmbedding:
    """Embed one group of images per key schedule of `writer`, keeping the cover at `psnr` dB or more."""
    _check_request(cover, sum(map(len, secret_groups)))
    if is_paper_model(model):
        embedding, groups = embed_with_paper_network(cover, secret_groups, writer, model, psnr)
        return SdrnnEmbedding(embedding, groups, sum(image.pixels.size for group in groups for image in group))
    network = Network.from_model(model)
    carrier = PixelCarrier(cover)
    is_free = parity_channel.mask_channel_samples(carrier)
    images = _analyze_secrets(secret_groups, cover, network, parity_channel.compute_max_body_bytes(is_free))
    attempt = _search_power(carrier, is_free, images, writer, network, psnr)

    body = writer.encrypt_body(attempt.payloads, attempt.shared_entry)
    header = Header(Method.SDRNN, len(body), writer.entry_count, model.id)
    region = writer.encrypt_header_region(header, carrier.grid.read_region(attempt.pixels), carrier.associated_data)
    stego = _write_container(carrier, is_free, attempt, region, body)
    actual_psnr = compute_psnr(cover, stego)
    if actual_psnr < psnr:
        raise RetryEmbeddingError
    originals = [statistics.raster for statistics in images.statistics]
    embedding = Embedding(PixelCarrier(stego), actual_psnr, [*images.notices, _SECURITY_NOTICE], is_discreet=False)
    return SdrnnEmbedding(embedding, images.split_into_groups(originals), sum(image.pixels.size for image in originals))


def _check_request(cover: Raster, secret_count: int) -> None:
    if secret_count > MAX_SECRETS:
        raise UsageError(f"sdrnn hides up to {MAX_SECRETS} images, not {secret_count}", "", Remedy.USE_CODED_METHOD)
    if min(cover.size) < BLOCK_SIZE:
        raise DoesNotFitError(
            f"sdrnn needs a cover of at least {BLOCK_SIZE} pixels a side", "", Remedy.USE_CODED_METHOD
        )


def _analyze_secrets(
    groups: Sequence[Sequence[Secret]], cover: Raster, network: Network, max_body_bytes: int
) -> _SecretImages:
    """Analyze the secrets at the largest size at which their side information fits in `max_body_bytes`."""
    all_secrets = [secret for group in groups for secret in group]
    originals = list(iterate_parallel(Secret.decode_for_lossy_copy, all_secrets))
    largest_area = max(original.area for original in originals)
    max_area = min(largest_area, 32 * max_body_bytes)  # side information takes about one byte per 100 pixels
    # The cover's classes, at one byte per block, and each secret's name, key and encryption overhead.
    fixed_bytes = cover.area // 64 + sum(len(secret.name.encode()) + 100 for secret in all_secrets)
    while max_area >= min(64, largest_area):
        statistics = [compute_block_statistics(original.limit_area(max_area), network) for original in originals]
        records = [Record(serialize_image_record(image.side_info, Allocation(0, 0, 0, 0))) for image in statistics]
        side_info_bytes = len(serialize_records(records))
        if side_info_bytes + min(fixed_bytes, max_body_bytes // 2) <= max_body_bytes:
            notices = [notice for original in originals for notice in original.notices]
            for secret, original, image in zip(all_secrets, originals, statistics, strict=True):
                if image.raster.size != original.size:
                    measure_lossy_copy(secret.name, original, image.raster.resize_to(original.size))
                    notices.append(_SCALING_NOTICE.format(secret.name, *original.size, *image.raster.size))
            return _SecretImages(groups, statistics, notices, side_info_bytes + fixed_bytes * 2 // 3)
        max_area = int(max_area * min(0.85, max_body_bytes / 2 / side_info_bytes))
    raise DoesNotFitError(f"the cover is too small for {len(originals)} secret image(s)", "use a larger cover")


def _search_power(
    carrier: PixelCarrier,
    is_free: np.ndarray,
    images: _SecretImages,
    writer: ContainerWriter,
    network: Network,
    psnr: float,
) -> _Attempt:
    """Return an attempt that uses nearly all of the error budget, and no more once its container is written."""
    cover = carrier.raster
    keys = [
        ShuffleKey(key_schedule, index)
        for key_schedule, group in zip(writer.key_schedules, images.groups, strict=True)
        for index in range(len(group))
    ]
    # Squared errors are summed over RGB, in which a gray sample counts three times.
    sample_weight = 3 // cover.pixels.shape[2]
    sample_count = cover.visible_area * cover.pixels.shape[2]
    noise_variance = sample_weight * (ROUNDING_NOISE + _estimate_parity_mse(8 * images.manifest_bytes, sample_count))
    budget = sample_weight * sample_count * convert_psnr_to_mse(psnr)
    rounding_error = sample_count * noise_variance
    slot_budget = _TARGET_FRACTION * budget - rounding_error
    modulation = None
    for attempt_index in range(_MAX_ATTEMPTS):
        if modulation is None:
            plan = create_plan(cover, images.statistics, network, slot_budget, noise_variance)
            modulation = modulate_secrets(plan, images.statistics, keys)
            power = modulation.calibrate_power(cover, _MAX_POWER_CORRECTION * budget)
        attempt = _create_attempt(cover, images, modulation, power)
        body_bytes = writer.compute_body_bytes(attempt.payloads, attempt.shared_entry.payload)
        if body_bytes > parity_channel.compute_max_body_bytes(is_free):
            break
        error, error_std = sample_weight * _predict_squared_error(carrier, is_free, attempt, body_bytes)
        if error + 3 * error_std <= budget and (attempt_index or error > 0.97 * budget):
            return attempt
        # No plan predicts the error of keeping blocks in range. Less power offsets a small excess, fewer slots a large.
        fixed_error = plan.dropped_energy + rounding_error
        if error > (1 + _MAX_POWER_CORRECTION) * budget or (attempt_index > 2 and error > budget):
            modulation = None
            slot_budget *= 0.97 * budget / error
        else:
            power *= (
                min(1.5, (_TARGET_FRACTION * budget - fixed_error) / max(1e-9, error - fixed_error))
                * 0.98**attempt_index
            )
    raise DoesNotFitError(f"the images do not fit in this cover at {psnr:g} dB", CAPACITY_ADVICE, Remedy.LOWER_PSNR)


def _estimate_parity_mse(bit_count: int, sample_count: int) -> float:
    """Return the MSE that the manifest adds: half of its bits each change the sample nearest to a tie in a group."""
    return bit_count / sample_count * 0.5 / (sample_count / bit_count + 1)


def _create_attempt(cover: Raster, images: _SecretImages, modulation: Modulation, power: float) -> _Attempt:
    pixels = cover.pixels.copy()
    rounding_residuals = np.zeros(pixels.shape, np.int8)  # in units of 1/250
    for region, samples in modulation.synthesize_tiles(cover, power):
        rounded = np.rint(samples.clip(0, 255, out=samples))
        pixels[region] = rounded
        samples -= rounded
        samples *= 250
        rounding_residuals[region] = samples

    names = [secret.name for group in images.groups for secret in group]
    records = [
        Record(serialize_image_record(image.side_info, allocation), name)
        for name, image, allocation in zip(names, images.statistics, modulation.scale_allocations(power), strict=True)
    ]
    # Every key's payload begins with the key of one shared entry, which locates the slots.
    shared_keys = KeySchedule(secrets.token_bytes(KEY_BYTES))
    payloads = [shared_keys.master_key + serialize_records(group) for group in images.split_into_groups(records)]
    shared_payload = serialize_records([Record(serialize_slots_record(modulation.plan.slots))])
    return _Attempt(pixels, rounding_residuals, payloads, Entry(shared_payload, shared_keys))


def _predict_squared_error(
    carrier: PixelCarrier, is_free: np.ndarray, attempt: _Attempt, body_bytes: int
) -> np.ndarray:
    """Return the mean and the standard deviation of the total squared error once the container is written."""
    cover = carrier.raster
    mse = convert_psnr_to_mse(compute_psnr(cover, cover.with_pixels(attempt.pixels)))
    body_layout = 8 * body_bytes, np.count_nonzero(is_free) // (8 * body_bytes)
    arrays = cover.pixels, attempt.pixels, is_free, attempt.rounding_residuals
    layouts = carrier.grid.sample_indices.shape, body_layout, (8 * TAG_BYTES, 1)
    mean, variance = np.sum([parity_channel.estimate_flip_error(*arrays, *layout) for layout in layouts], 0)
    return np.array([mse * cover.visible_area * cover.pixels.shape[2] + mean, np.sqrt(variance)])


def _write_container(
    carrier: PixelCarrier, is_free: np.ndarray, attempt: _Attempt, region: bytes, body: bytes
) -> Raster:
    """Write into the pixels of `attempt`."""
    pixels = attempt.pixels
    residuals = attempt.rounding_residuals.reshape(-1)
    indices = carrier.grid.select_cheapest_samples(-np.abs(residuals[carrier.grid.sample_indices]))
    carrier.grid.write_region(pixels, region, indices, residuals[indices])
    parity_channel.write_body(pixels, is_free, residuals, body, attempt.shared_entry.key_schedule)
    return carrier.raster.with_pixels(pixels)
