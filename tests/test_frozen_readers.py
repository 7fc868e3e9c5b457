"""Digests of what the format 1 readers return for pseudorandom samples, where a frozen image would be too large.

The released code computed `frozen/digests.json`. Add entries; never recompute them.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from underpaint.crypto.key_schedule import KeySchedule
from underpaint.imaging.color import split_yuv
from underpaint.imaging.raster import Raster
from underpaint.methods.coded.layout import BodyLayout
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import YuvPlanes, read_stream
from underpaint.methods.header_grid import HeaderGrid
from underpaint.methods.sdrnn.shuffle import ShuffleKey, unscramble_signal
from underpaint.models.store import ModelKind, ModelStore

DIGESTS = json.loads((Path(__file__).with_name("frozen") / "digests.json").read_bytes())


def generate_samples(*shape):
    """SHAKE output, which unlike NumPy's generators is the same in every release."""
    return np.frombuffer(bytearray(hashlib.shake_128(b"underpaint").digest(np.prod(shape))), np.uint8).reshape(shape)


def read_header_region(width, height, channel_count, has_alpha):
    pixels = generate_samples(height, width, channel_count)
    alpha = np.tri(height, width, width // 2, np.uint8) if has_alpha else None
    return HeaderGrid(Raster(pixels, alpha)).read_region(pixels)


def read_coded_body(variant, sample_count, body_bytes):
    return BodyLayout.from_variant(variant, sample_count, body_bytes).read_body(generate_samples(sample_count))


def list_group_sizes(variant, sample_count):
    lengths = np.unique(np.geomspace(1, sample_count // 8, 4000).astype(int)).tolist()
    return json.dumps(
        [BodyLayout.from_variant(variant, sample_count, length).group_size for length in lengths]
    ).encode()


def read_colorize_stream(width, height, mapping):
    pixels = generate_samples(height, width, 3) // 64 + (np.arange(width) % 253).astype(np.uint8)[:, None]
    model = ModelStore().get_by_id(ModelKind.DETAIL, bytes.fromhex("ce5e87b8"))
    return read_stream(YuvPlanes(*split_yuv(pixels)), width * height, model, Mapping(mapping)).tobytes()


def unscramble_sdrnn_signal(length, secret_index):
    signal = generate_samples(length).astype(np.float32)
    unscramble_signal(signal, ShuffleKey(KeySchedule(bytes(32)), secret_index))
    return np.rint(16 * signal).astype("<i4").tobytes()


READERS = {
    "header_region": read_header_region,
    "coded_body": read_coded_body,
    "group_sizes": list_group_sizes,
    "colorize_stream": read_colorize_stream,
    "sdrnn_signal": unscramble_sdrnn_signal,
}


@pytest.mark.parametrize("case", DIGESTS, ids=lambda case: f"{case['reader']}{case['arguments']}")
def test_reader_output_matches_released_digest(case):
    assert hashlib.sha256(READERS[case["reader"]](*case["arguments"])).hexdigest() == case["sha256"]
