"""Embed images with the paper's network. The manifest and the pixel tag use the same parities as the shipped one."""

import itertools
import math
import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from underpaint.container.header import SDRNN_PAPER_VARIANT, Header, Method
from underpaint.container.records import Record, serialize_records
from underpaint.container.writer import ContainerWriter
from underpaint.crypto.key_schedule import KEY_BYTES, KeySchedule
from underpaint.errors import DoesNotFitError, Remedy, UsageError
from underpaint.imaging.metrics import compute_psnr, convert_mse_to_psnr, convert_psnr_to_mse
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Embedding, RetryEmbeddingError
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.methods.sdrnn import parity_channel
from underpaint.methods.sdrnn.paper_manifest import PaperSideInfo
from underpaint.methods.sdrnn.paper_network import PATCH_SIZE, PaperNetwork, PatchLayout, count_patches
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.methods.sdrnn.spectrum import ROUNDING_NOISE
from underpaint.models.store import Model
from underpaint.secret import Secret, measure_lossy_copy

_SECURITY_NOTICE = (
    f"the paper's SDRNN is easily detectable and does not encrypt: without the key, anyone with the model sees the "
    f"secrets as shuffled {PATCH_SIZE}×{PATCH_SIZE} patches"
)


def embed_with_paper_network(
    cover: Raster, secret_groups: Sequence[Sequence[Secret]], writer: ContainerWriter, model: Model, psnr: float
) -> tuple[Embedding, list[list[Raster]]]:
    """Return the embedding, and each key's images at the size at which they are revealed."""
    network = PaperNetwork.from_model(model)
    if (secret_count := sum(map(len, secret_groups))) > network.secret_count:
        raise UsageError(
            f"this model hides up to {network.secret_count} image(s), not {secret_count}", "train it for more secrets"
        )
    if cover.is_gray:  # the network's output is in color
        cover = replace(gray := cover.to_gray(), pixels=gray.rgb)
    carrier = PixelCarrier(cover)
    layout = PatchLayout.from_cover(cover)
    notices: list[str] = []
    image_groups = [[_load_image(secret, layout, notices) for secret in group] for group in secret_groups]
    planes = [
        layout.scatter_patches(image.rgb, ShuffleKey(key_schedule, index))
        for key_schedule, images in zip(writer.key_schedules, image_groups, strict=True)
        for index, image in enumerate(images)
    ]
    change = network.conceal_planes(cover.pixels, planes, layout) - cover.pixels

    # The network has no power control, so its change is attenuated where it would exceed the error budget.
    tag_keys = KeySchedule(secrets.token_bytes(KEY_BYTES))
    body_bytes = writer.compute_body_bytes(_serialize_payloads(secret_groups, image_groups, 1, tag_keys))
    container_mse = ROUNDING_NOISE + 8 * (body_bytes + carrier.grid.region_bytes) / (3 * cover.visible_area)
    network_mse = float(np.square(change).sum(dtype=np.float64)) / (3 * cover.visible_area)
    allowed_mse = 0.99 * convert_psnr_to_mse(psnr) - container_mse
    if allowed_mse <= 0:
        raise DoesNotFitError(f"rounding alone lowers the cover below {psnr:g} dB", "", Remedy.LOWER_PSNR)
    strength = math.sqrt(allowed_mse / max(allowed_mse, network_mse))
    if strength < 1:
        notices.append(
            f"this model needs a cover at {convert_mse_to_psnr(network_mse + container_mse):.1f} dB; "
            f"keeping {psnr:g} dB scaled its signal by {strength:.2f}, which degrades the secrets"
        )

    body = writer.encrypt_body(_serialize_payloads(secret_groups, image_groups, strength, tag_keys))
    header = Header(Method.SDRNN, len(body), SDRNN_PAPER_VARIANT, model.id)
    stego = _write_stego(carrier, cover.pixels + strength * change, writer, header, body, tag_keys)
    if (actual_psnr := compute_psnr(cover, stego)) < psnr:
        raise RetryEmbeddingError
    return Embedding(PixelCarrier(stego), actual_psnr, [*notices, _SECURITY_NOTICE], is_discreet=False), image_groups


def _load_image(secret: Secret, layout: PatchLayout, notices: list[str]) -> Raster:
    """Decode `secret`, scaled down if it has more patches than `layout` has slots. Append to `notices`."""
    if not layout.slot_count:
        raise DoesNotFitError(f"the cover has no fully visible {PATCH_SIZE}×{PATCH_SIZE} patch", "use a larger cover")
    original = secret.decode_for_lossy_copy()
    image = original
    max_area = float(layout.slot_count * PATCH_SIZE**2)
    while count_patches(image.size) > layout.slot_count:
        image = original.limit_area(max_area)
        max_area *= 0.95
    notices += original.notices
    if image.size != original.size:
        measure_lossy_copy(secret.name, original, image.resize_to(original.size))
        notices.append(f"{secret.name} was scaled down to {image.size[0]}×{image.size[1]} to fit the cover's patches")
    return image


def _serialize_payloads(
    secret_groups: Sequence[Sequence[Secret]], image_groups: list[list[Raster]], strength: float, tag_keys: KeySchedule
) -> list[bytes]:
    """Return each key's payload: the key of the pixel tag, then one record per secret."""
    plane_indices = itertools.count()

    def create_record(secret: Secret, image: Raster) -> Record:
        side_info = PaperSideInfo(image.size, image.is_gray, next(plane_indices), strength, image.alpha)
        return Record(side_info.to_bytes(), secret.name)

    return [
        tag_keys.master_key + serialize_records(map(create_record, group, images, strict=True))
        for group, images in zip(secret_groups, image_groups, strict=True)
    ]


def _write_stego(
    carrier: PixelCarrier,
    samples: np.ndarray,
    writer: ContainerWriter,
    header: Header,
    body: bytes,
    tag_keys: KeySchedule,
) -> Raster:
    """Round `samples`, and write the header region, `body` and the pixel tag into their parities."""
    is_free = parity_channel.mask_channel_samples(carrier)
    if len(body) > parity_channel.compute_max_body_bytes(is_free):
        raise DoesNotFitError("the cover is too small for the secrets' names and transparency", "use a larger cover")
    samples = samples.clip(0, 255)
    pixels = np.rint(samples).astype(np.uint8)
    residuals = ((samples - pixels) * 250).astype(np.int8).reshape(-1)
    region = writer.encrypt_header_region(header, carrier.grid.read_region(pixels), carrier.associated_data)
    indices = carrier.grid.select_cheapest_samples(-np.abs(residuals[carrier.grid.sample_indices]))
    carrier.grid.write_region(pixels, region, indices, residuals[indices])
    parity_channel.write_body(pixels, is_free, residuals, body, tag_keys)
    return carrier.raster.with_pixels(pixels)
