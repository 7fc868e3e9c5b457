"""Pillow's libjpeg is the oracle: it writes the inputs, and it decodes the outputs."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from helpers import encode_image, load_photo
from hypothesis import given, settings, strategies
from PIL import Image, ImageCms, ImageOps

from underpaint.errors import FileError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.jpeg import UnsupportedJpegError, compress_raster, encode_jpeg, read_jpeg
from underpaint.imaging.jpeg_dct import reconstruct_plane
from underpaint.imaging.jpeg_markers import Marker, encode_segment, iterate_segments
from underpaint.imaging.jpeg_metadata import JpegMetadata
from underpaint.imaging.jpeg_writer import write_jpeg
from underpaint.imaging.raster import Raster

PHOTO = load_photo(101, 71)
SCAN_OPTIONS = {
    "baseline": {},
    "optimized": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 5},
    "progressive restarts": {"progressive": True, "restart_marker_rows": 1},
}


def decode_pixels(content):
    return np.asarray(Image.open(io.BytesIO(content))).astype(int)


def rebuild_file(content, convert_segment):
    segments = filter(None, map(convert_segment, list(iterate_segments(content))[:-1]))
    return b"\xff\xd8" + b"".join(encode_segment(*item[:2]) + item.trailer for item in segments) + b"\xff\xd9"


@pytest.mark.parametrize("options", SCAN_OPTIONS.values(), ids=SCAN_OPTIONS)
@pytest.mark.parametrize("sampling", ["gray", "4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("quality", [20, 100])
def test_rewritten_file_equals_libjpegs(options, sampling, quality):
    pixels, options = (PHOTO[..., 1], options) if sampling == "gray" else (PHOTO, {**options, "subsampling": sampling})
    content = encode_image(pixels, "JPEG", quality=quality, **options)
    assert write_jpeg(read_jpeg(content)) == content


@pytest.mark.parametrize(
    "pixels",
    [np.zeros((1500, 1500), np.uint8), np.random.default_rng(0).integers(256, size=(96, 96), dtype=np.uint8)],
    ids=["longest end-of-band run", "most correction bits"],
)
def test_progressive_run_limits_equal_libjpegs(pixels):
    content = encode_image(pixels, "JPEG", quality=100, progressive=True)
    assert write_jpeg(read_jpeg(content)) == content


def test_wide_quantization_table_is_kept():
    content = encode_image(PHOTO[..., 1], "JPEG", qtables=[[3] * 32 + [300] * 32])
    assert write_jpeg(read_jpeg(content)) == content


@pytest.mark.parametrize("options", SCAN_OPTIONS.values(), ids=SCAN_OPTIONS)
def test_changed_coefficients_decode_as_the_inverse_dct(options):
    image = read_jpeg(encode_image(PHOTO[..., 1], "JPEG", quality=90, **options))
    steps = np.random.default_rng(0).integers(-1, 2, image.blocks.shape, np.int16)
    changed = replace(image, blocks=image.blocks + steps)
    assert abs(decode_pixels(write_jpeg(changed)) - reconstruct_plane(changed, 0)[:71, :101]).max() <= 1


def test_missing_huffman_tables_default_to_the_standard_ones():
    content = encode_image(PHOTO, "JPEG")
    motion_frame = rebuild_file(content, lambda segment: None if segment.marker == Marker.DHT else segment)
    assert write_jpeg(read_jpeg(motion_frame)) == content


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9" + encode_image(PHOTO, "JPEG")], ids=["no EOI", "second image"])
def test_bytes_after_the_last_scan_are_ignored(ending):
    content = encode_image(PHOTO, "JPEG")
    assert write_jpeg(read_jpeg(content[:-2] + ending)) == content


@pytest.mark.parametrize("options", SCAN_OPTIONS.values(), ids=SCAN_OPTIONS)
def test_every_truncation_is_reported(options):
    content = encode_image(PHOTO[:24, :40], "JPEG", **options)
    for length in range(3, len(content) - 3, 3):
        with pytest.raises(FileError, match="truncated"):
            read_jpeg(content[:length])


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(5000)], ids=["end marker", "zeros"])
def test_truncation_is_reported_whatever_follows(ending):
    with pytest.raises(FileError, match="truncated"):
        read_jpeg(encode_image(PHOTO, "JPEG")[:-200] + ending)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (encode_image(Image.fromarray(PHOTO).convert("CMYK"), "JPEG"), "4 color components"),
        (encode_image(PHOTO, "JPEG", keep_rgb=True), "RGB"),
        (encode_image(PHOTO, "JPEG").replace(b"\xff\xc0", b"\xff\xc9"), "arithmetic"),
        (encode_image(PHOTO, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"), "12 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_of_jpeg_are_unsupported(content, reason):
    with pytest.raises(UnsupportedJpegError, match=reason):
        read_jpeg(content)


@settings(max_examples=300)
@given(
    strategies.sampled_from([encode_image(PHOTO[:24, :40], "JPEG", **options) for options in SCAN_OPTIONS.values()]),
    strategies.lists(strategies.tuples(strategies.floats(0, 0.999), strategies.integers(0, 255)), max_size=3),
)
def test_corrupt_file_is_rejected_or_can_be_rewritten(content, edits):
    corrupt = bytearray(content)
    for position, value in edits:
        corrupt[int(position * len(corrupt))] = value
    image = None
    with contextlib.suppress(FileError):
        image = read_jpeg(bytes(corrupt))
    assert image is not None or corrupt != content
    assert image is None or (read_jpeg(write_jpeg(image)).blocks == image.blocks).all()


@pytest.mark.parametrize("pixels", [load_photo(96, 64), PHOTO[..., 1:2]], ids=["color", "gray"])
def test_compression_agrees_with_libjpeg(pixels):
    image = compress_raster(Raster(pixels), 90)
    expected = read_jpeg(encode_jpeg(Raster(pixels), 90))
    assert image.frame == expected.frame
    assert abs(image.blocks - expected.blocks).max() <= 1
    assert (image.blocks != expected.blocks).mean() < 0.01


def test_rounding_errors_restore_the_uncompressed_samples():
    image = compress_raster(Raster(PHOTO[..., 1:2]), 60)
    assert abs(reconstruct_plane(image, 0)[:71, :101] - PHOTO[..., 1].astype(int)).max() <= 1


def test_transparency_is_flattened_onto_white_with_a_notice():
    pixels = np.zeros((16, 48, 2), np.uint8)
    pixels[..., 1] = np.repeat([0, 128, 255], 16)
    image = compress_raster(load_raster(pixels))
    assert decode_pixels(write_jpeg(image))[8, 8::16].tolist() == [255, 127, 0]
    assert "transparency" in image.notices[0]


def test_side_above_the_formats_limit_is_refused():
    with pytest.raises(FileError, match="exceeds JPEG's limit"):
        encode_jpeg(Raster(np.zeros((1, 65501, 1), np.uint8)))


@pytest.mark.parametrize("keep_metadata", [False, True])
def test_display_metadata_is_always_written_and_the_rest_on_request(keep_metadata):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "maker"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {"exif": exif, "icc_profile": profile, "dpi": (300, 200), "xmp": b"<a>title</a>", "comment": "comment"}
    content = encode_image(PHOTO, "JPEG", **options)
    image = replace(read_jpeg(content), metadata=JpegMetadata.from_opened_jpeg(Image.open(io.BytesIO(content))))
    output = write_jpeg(image, keep_metadata)
    opened = Image.open(io.BytesIO(output))
    assert ImageOps.exif_transpose(opened).size == (71, 101)
    assert opened.info["dpi"] == (300, 200)
    assert opened.info["icc_profile"] == load_raster(content).profile
    assert (b"maker" in output) == keep_metadata
    assert (b"title" in output) == keep_metadata
    assert b"comment" not in output


def test_large_profile_spans_several_segments():
    profile = np.random.default_rng(0).bytes(150_000)
    assert Image.open(io.BytesIO(encode_jpeg(Raster(PHOTO, profile=profile)))).info["icc_profile"] == profile
