"""Read the manifest from the parities, authenticate the pixels, and decode each secret's signal."""

from collections.abc import Sequence

import numpy as np

from underpaint.container.body import Entry, decrypt_entry, decrypt_payload
from underpaint.container.header import SDRNN_PAPER_VARIANT, DecryptedHeader
from underpaint.container.records import Record, parse_records
from underpaint.crypto.key_schedule import KEY_BYTES, KeySchedule
from underpaint.errors import Remedy, UsageError
from underpaint.imaging.png import encode_png
from underpaint.imaging.raster import Raster
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.methods.sdrnn import parity_channel
from underpaint.methods.sdrnn.entries import decode_entries
from underpaint.methods.sdrnn.manifest import parse_image_record, parse_slots_record, translate_manifest_errors
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.paper_extraction import extract_with_paper_network
from underpaint.methods.sdrnn.shuffle import ShuffleKey, unscramble_signal
from underpaint.methods.sdrnn.signal_coding import Allocation, SideInfo, decode_signal
from underpaint.methods.sdrnn.slots import Slots
from underpaint.models.store import ModelKind, ModelStore
from underpaint.secret import DecodedImage


def extract_images(
    carrier: PixelCarrier, headers: Sequence[DecryptedHeader], models: ModelStore
) -> list[list[DecodedImage]]:
    """Return the secret images of each header. Recipients of one content key get the same list."""
    if headers[0].header.variant == SDRNN_PAPER_VARIANT:
        return extract_with_paper_network(carrier, headers, models)
    slots, entries = _read_manifest(carrier, headers, models)
    slot_values = slots.read_values(carrier.raster.pixels)

    def decode_record(record: Record, key: ShuffleKey) -> DecodedImage:
        raster = demodulate_secret(slot_values, *parse_image_record(record.data), slots.network, key)
        return DecodedImage(record.name, raster)

    with translate_manifest_errors():
        return decode_entries(entries, decode_record)


def demodulate_secret(
    slot_values: np.ndarray, side_info: SideInfo, allocation: Allocation, network: Network, key: ShuffleKey
) -> Raster:
    """Eq. 2 for one secret. This overwrites its range of `slot_values`."""
    signal = slot_values[allocation.start : allocation.start + allocation.length]
    signal /= np.float32(allocation.gain)
    unscramble_signal(signal, key)
    return decode_signal(signal, side_info, allocation, network)


def recover_cover(carrier: PixelCarrier, header: DecryptedHeader, models: ModelStore) -> bytes:
    """Return an estimate of the cover as a PNG file."""
    if header.header.variant == SDRNN_PAPER_VARIANT:
        # No loss trains that output of the paper's network, and it is further from the cover than the stego is.
        raise UsageError("the paper's SDRNN cannot recover its cover", "", Remedy.OMIT_COVER_RECOVERY)
    slots, _ = _read_manifest(carrier, [header], models)
    return encode_png(carrier.raster.with_pixels(slots.estimate_cover(carrier.raster.pixels)))


def _read_manifest(
    carrier: PixelCarrier, headers: Sequence[DecryptedHeader], models: ModelStore
) -> tuple[Slots, list[Entry]]:
    """Return the slots, and each header's entry without the shared key with which its payload begins."""
    header = headers[0].header
    pixels = carrier.raster.pixels
    is_free = parity_channel.mask_channel_samples(carrier)
    body = parity_channel.read_body(pixels, is_free, header.body_bytes)
    entries = [decrypt_entry(body, decrypted_header) for decrypted_header in headers]
    shared_keys = KeySchedule(entries[0].payload[:KEY_BYTES])
    parity_channel.authenticate_pixels(pixels, is_free, shared_keys)
    network = Network.from_model(models.get_by_id(ModelKind.SDRNN, header.model_id))
    with translate_manifest_errors():
        (record,) = parse_records(decrypt_payload(body, header.variant, shared_keys))
        slots = parse_slots_record(record.data, carrier.raster, network)
    return slots, [Entry(payload[KEY_BYTES:], key_schedule) for payload, key_schedule in entries]
