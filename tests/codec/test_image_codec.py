import contextlib
import struct

import numpy as np
import pytest
from helpers import encode_image, load_photo, measure_psnr
from hypothesis import given
from hypothesis import strategies as st

from underpaint.codec.image_codec import MAX_STEP, MIN_STEP, ImageEncoder, decode_image
from underpaint.errors import DamagedError
from underpaint.imaging.raster import Raster

MAX_BYTES = 1 << 17


def encode_raster(raster, step, max_bytes=MAX_BYTES):
    return ImageEncoder(raster).encode_at_step(step, max_bytes)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 40, 1), (40, 1, 3), (7, 9, 3), (8, 8, 1), (33, 67, 3)], ids=str)
def test_noise_round_trips_almost_exactly_at_minimum_step(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    decoded = decode_image(encode_raster(Raster(pixels), MIN_STEP).content).pixels
    assert decoded.shape == shape
    assert np.mean(decoded != pixels) < 0.01


@pytest.mark.parametrize("step", [2, 8, 32])
def test_photo_round_trips_at_estimated_psnr_and_beats_larger_jpeg(step):
    pixels = load_photo(160, 121)
    encoding = encode_raster(Raster(pixels), step)
    psnr = measure_psnr(pixels, decode_image(encoding.content))
    assert psnr == pytest.approx(encoding.psnr, abs=0.7)
    assert encoding.length == len(encoding.content)
    jpegs = (encode_image(pixels, "JPEG", quality=quality, subsampling=0, optimize=True) for quality in range(1, 101))
    assert psnr > measure_psnr(pixels, next(jpeg for jpeg in jpegs if len(jpeg) >= encoding.length)) + 1


def test_alpha_is_exact_at_maximum_step():
    alpha = np.random.default_rng(0).integers(0, 256, (32, 40), np.uint8)
    decoded = decode_image(encode_raster(Raster(load_photo(40, 32), alpha), MAX_STEP).content)
    assert np.array_equal(decoded.alpha, alpha)


def test_encoding_over_max_bytes_reports_full_length():
    raster = Raster(load_photo(40, 32))
    truncated = encode_raster(raster, 2, max_bytes=50)
    assert truncated.length == len(encode_raster(raster, 2).content)
    with pytest.raises(DamagedError, match="modified"):
        decode_image(truncated.content)


@pytest.mark.parametrize(
    "changes",
    [{"width": 0}, {"width": 1 << 31}, {"channel_count": 2}, {"alpha_length": 5}, {"step": 0}, {"step": np.nan}],
    ids=str,
)
def test_invalid_header_is_refused(changes):
    content = encode_raster(Raster(load_photo(40, 32)), 2).content
    fields = {"width": 40, "height": 32, "channel_count": 3, "alpha_length": 0, "step": 2}
    assert content.startswith(struct.pack(">IIBIf", *fields.values()))
    with pytest.raises(DamagedError, match="modified"):
        decode_image(struct.pack(">IIBIf", *(fields | changes).values()) + content[17:])


@given(st.binary(max_size=300))
def test_arbitrary_stream_decodes_to_declared_size_or_is_refused(stream):
    header = encode_raster(Raster(load_photo(9, 8)), 2).content[:35]
    with contextlib.suppress(DamagedError):
        assert decode_image(header + stream).size == (9, 8)
