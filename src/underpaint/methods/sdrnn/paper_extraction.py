"""Extract images with the paper's network."""

from collections.abc import Sequence

import numpy as np

from underpaint.container.body import Entry, decrypt_entry
from underpaint.container.header import DecryptedHeader
from underpaint.container.records import Record
from underpaint.crypto.key_schedule import KEY_BYTES, KeySchedule
from underpaint.imaging.raster import Raster
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.methods.sdrnn import parity_channel
from underpaint.methods.sdrnn.entries import decode_entries
from underpaint.methods.sdrnn.manifest import translate_manifest_errors
from underpaint.methods.sdrnn.paper_manifest import PaperSideInfo
from underpaint.methods.sdrnn.paper_network import PaperNetwork, PatchLayout
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.models.store import ModelKind, ModelStore
from underpaint.secret import DecodedImage


def extract_with_paper_network(
    carrier: PixelCarrier, headers: Sequence[DecryptedHeader], models: ModelStore
) -> list[list[DecodedImage]]:
    """Return the secret images of each header. Recipients of one content key get the same list."""
    network, entries = _read_manifest(carrier, headers, models)
    layout = PatchLayout.from_cover(carrier.raster)

    def decode_record(record: Record, key: ShuffleKey) -> DecodedImage:
        side_info = PaperSideInfo.from_bytes(record.data, layout.slot_count)
        samples = layout.gather_patches(planes[side_info.plane_index] / side_info.strength, side_info.size, key)
        samples = samples.mean(2, keepdims=True) if side_info.is_gray else samples
        pixels = np.rint(samples.clip(0, 255)).astype(np.uint8)
        return DecodedImage(record.name, Raster(pixels, side_info.alpha).with_pixels(pixels))

    with translate_manifest_errors():
        planes = network.reveal_planes(carrier.raster.rgb)
        return decode_entries(entries, decode_record)


def _read_manifest(
    carrier: PixelCarrier, headers: Sequence[DecryptedHeader], models: ModelStore
) -> tuple[PaperNetwork, list[Entry]]:
    """Authenticate the pixels. Return the network, and each header's entry without the tag's key."""
    header = headers[0].header
    is_free = parity_channel.mask_channel_samples(carrier)
    body = parity_channel.read_body(carrier.raster.pixels, is_free, header.body_bytes)
    entries = [decrypt_entry(body, decrypted_header) for decrypted_header in headers]
    parity_channel.authenticate_pixels(carrier.raster.pixels, is_free, KeySchedule(entries[0].payload[:KEY_BYTES]))
    network = PaperNetwork.from_model(models.get_by_id(ModelKind.SDRNN, header.model_id))
    return network, [Entry(payload[KEY_BYTES:], key_schedule) for payload, key_schedule in entries]
