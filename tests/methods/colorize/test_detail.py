import numpy as np
import pytest
from helpers import generate_random_bytes, load_photo

from underpaint.imaging.color import merge_yuv, split_yuv
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import read_stream, synthesize_chroma
from underpaint.methods.colorize.grid import YuvPlanes
from underpaint.models.store import ModelKind, ModelStore

MODEL = ModelStore().get_default(ModelKind.DETAIL)
STREAMS = {"random": generate_random_bytes(9000), "zeros": bytes(9000), "ones": b"\xff" * 9000}


def synthesize_planes(stream, mapping):
    y, u, v = split_yuv(load_photo(48, 40))
    planes = YuvPlanes(y, np.zeros_like(u), np.zeros_like(v))
    return planes, synthesize_chroma(planes, np.frombuffer(bytearray(stream), np.uint8), MODEL, mapping, 0.1)


@pytest.mark.parametrize("mapping", Mapping)
@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_stream_round_trips_through_rgb(mapping, stream):
    planes, length = synthesize_planes(stream, mapping)
    assert length > 400
    assert read_stream(YuvPlanes(*split_yuv(merge_yuv(*planes))), length, MODEL, mapping).tobytes() == stream[:length]


@pytest.mark.parametrize("mapping", Mapping)
def test_stream_with_unbounded_carry_yields_valid_colors(mapping):
    """No ciphertext has a carry pending forever, so this stream need not read back."""
    planes, length = synthesize_planes(b"\x80" + bytes(8999), mapping)
    assert length > 400
    assert np.array_equal(split_yuv(merge_yuv(*planes)), planes)
