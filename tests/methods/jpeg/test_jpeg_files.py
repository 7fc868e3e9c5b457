"""The JPEG carrier through `hide` and `reveal`, and through other programs."""

import io
import shutil
import subprocess

import pytest
from helpers import PASSPHRASE, embed_secret, encode_image, extract_secret, generate_random_bytes, load_photo
from PIL import Image, ImageOps

import underpaint
from underpaint.imaging.jpeg import read_jpeg
from underpaint.imaging.jpeg_markers import Marker, iterate_segments

PHOTO = load_photo(203, 151)  # neither side is a whole number of MCUs
COVER = encode_image(PHOTO, "JPEG", quality=90)
SECRET = generate_random_bytes(200)


def hide_in_jpeg(cover, secret=SECRET, **options):
    return embed_secret("coded", cover, secret, format="jpeg", **options)


def run_filter(command, content):
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout


@pytest.fixture(scope="module", params=["short", "full"])
def secret_and_stego(request):
    secret = SECRET if request.param == "short" else generate_random_bytes(underpaint.capacity(COVER).jpeg)
    return secret, hide_in_jpeg(COVER, secret).data


@pytest.mark.parametrize(
    "command",
    [
        "jpegtran -copy none",
        "jpegtran -optimize",
        "jpegtran -progressive",
        "jpegtran -restart 3B",
        "exiftool -all= -",
    ],
)
def test_secret_survives_lossless_rewriting(secret_and_stego, command):
    secret, stego = secret_and_stego
    assert extract_secret(run_filter(command.split(), stego)) == secret


def test_recompressed_file_reveals_nothing(secret_and_stego):
    recompressed = encode_image(Image.open(io.BytesIO(secret_and_stego[1])), "JPEG", quality=80)
    with pytest.raises(underpaint.NothingFoundError, match="nothing was found"):
        underpaint.reveal(recompressed, key=PASSPHRASE)


def test_truncated_file_is_refused_as_stego_image_and_as_cover(secret_and_stego):
    truncated = secret_and_stego[1][:-50]
    with pytest.raises(underpaint.FileError, match="truncated"):
        underpaint.reveal(truncated, key=PASSPHRASE)
    with pytest.raises(underpaint.FileError, match="truncated"):
        hide_in_jpeg(truncated)


@pytest.mark.parametrize("sampling", ["1x2", "4x1", "4x2", "2x2,2x1,1x2", "1x1,2x2,2x2"])
def test_uncommon_subsampling_is_kept_at_full_capacity(sampling):
    cover = run_filter(["cjpeg", "-quality", "90", "-sample", sampling], encode_image(load_photo(277, 235), "PPM"))
    secret = generate_random_bytes(underpaint.capacity(cover).jpeg)
    stego = hide_in_jpeg(cover, secret).data
    assert extract_secret(stego) == secret
    assert read_jpeg(stego).frame == read_jpeg(cover).frame


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 2}], ids=str)
def test_output_has_the_covers_segments(options):
    cover = encode_image(PHOTO, "JPEG", quality=83, **options)
    cover_segments, stego_segments = (
        [segment[:2] for segment in iterate_segments(content) if segment.marker != Marker.DHT]
        for content in (cover, hide_in_jpeg(cover).data)
    )
    assert stego_segments == cover_segments


@pytest.mark.parametrize("keep_metadata", [False, True])
def test_rotated_cover_keeps_its_orientation_and_loses_its_copies(keep_metadata):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769)[0x927C] = encode_image(PHOTO[::4, ::4], "JPEG")  # a maker note with a preview
    stego = hide_in_jpeg(encode_image(PHOTO, "JPEG", exif=exif) + COVER, keep_metadata=keep_metadata).data
    assert ImageOps.exif_transpose(Image.open(io.BytesIO(stego))).size == (151, 203)
    assert stego.count(b"\xff\xd8\xff") == 1
    assert extract_secret(stego) == SECRET


@pytest.mark.parametrize(
    ("cover", "reason"),
    [
        (encode_image(Image.fromarray(PHOTO).convert("CMYK"), "JPEG"), "4 color components"),
        (encode_image(PHOTO, "JPEG", keep_rgb=True), "RGB"),
    ],
    ids=["CMYK", "RGB"],
)
def test_other_kind_of_jpeg_is_compressed_again_with_a_notice(cover, reason):
    hidden = hide_in_jpeg(cover)
    assert extract_secret(hidden.data) == SECRET
    assert any(reason in notice for notice in hidden.notices)


def test_scaled_cover_is_compressed_at_its_new_size():
    hidden = hide_in_jpeg(COVER, max_size=160)
    assert read_jpeg(hidden.data).size == (160, 119)
    assert extract_secret(hidden.data) == SECRET
