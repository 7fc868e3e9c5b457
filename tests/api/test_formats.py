"""The choice of the output format, and the options that every carrier shares."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import PASSPHRASE, encode_image, extract_secret, generate_random_bytes, load_photo
from PIL import ExifTags, Image

import underpaint
from underpaint import Secret, UsageError

PAIR = underpaint.keygen(pair=True)
PHOTO = load_photo(256, 192)
JPEG = encode_image(PHOTO, "JPEG", quality=90)


def hide_note(cover, secret=b"noon", **options):
    return underpaint.hide(cover, secret, recipients=PAIR.recipient, **options)


@pytest.mark.parametrize(
    ("cover", "options", "expected"),
    [
        (JPEG, {}, "jpeg"),
        (Image.open(io.BytesIO(JPEG)), {}, "jpeg"),
        (PHOTO, {}, "png"),
        (encode_image(PHOTO, "WEBP"), {}, "png"),
        (JPEG, {"format": "png"}, "png"),
        (PHOTO, {"format": "jpeg"}, "jpeg"),
        (JPEG, {"output": "out.png"}, "png"),
        (PHOTO, {"output": "out.JPEG"}, "jpeg"),
        (JPEG, {"output": "out"}, "jpeg"),
        (JPEG, {"output": "directory/"}, "jpeg"),
    ],
    ids=range(10),
)
def test_output_format_follows_suffix_then_option_then_cover(cover, options, expected, working_directory):
    result = hide_note(cover, **options)
    assert result.format == expected
    assert Image.open(result.output or io.BytesIO(result.data)).format == expected.upper()
    assert extract_secret(result.image, PAIR.identity) == b"noon"


def test_secret_too_large_for_a_jpeg_gives_a_png_unless_a_jpeg_is_requested():
    secret = generate_random_bytes(underpaint.capacity(JPEG).jpeg + 1)
    result = hide_note(JPEG, secret)
    assert result.format == "png"
    assert any("does not fit in a JPEG" in notice for notice in result.notices)
    with pytest.raises(underpaint.DoesNotFitError, match="by 1 ") as failure:
        hide_note(JPEG, secret, format="jpeg")
    assert 'format="png"' in failure.value.hint


def test_jpeg_result_is_never_transcoded(tmp_path):
    result = hide_note(JPEG)
    with pytest.raises(UsageError, match="not a PNG"):
        _ = result.png
    with pytest.raises(UsageError, match="not the name of a JPEG"):
        result.save(tmp_path / "out.png")
    assert result.save(tmp_path / "out.jpg").read_bytes() == result.data


@pytest.mark.parametrize("output_format", ["png", "jpeg"])
def test_cover_with_a_jpeg_secret_is_refused_for_either_output(output_format):
    stego = underpaint.hide(JPEG, b"old", key=PASSPHRASE).data
    with pytest.raises(UsageError, match="already holds"):
        underpaint.hide(stego, b"new", key=PASSPHRASE, format=output_format)


@pytest.mark.parametrize("options", [{"format": "png"}, {"format": "jpeg"}, {"robust": True}], ids=str)
@pytest.mark.parametrize("keep_metadata", [False, True])
def test_max_size_scales_and_metadata_is_kept_only_on_request(options, keep_metadata):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "camera maker"
    cover = encode_image(load_photo(800, 600), "JPEG", exif=exif)
    result = hide_note(cover, max_size=640, keep_metadata=keep_metadata, **options)
    assert result.image.size == (640, 480)
    assert (b"camera maker" in result.data) == keep_metadata
    assert extract_secret(result.data, PAIR.identity) == b"noon"


def test_robust_fit_returns_a_small_copy_and_a_margin():
    image = Secret(encode_image(load_photo(600, 400, "coffee")), "coffee.png")
    result = hide_note(load_photo(1024, 768, "chelsea"), image, robust=True, fit=True)
    assert any("scaled down from 600×400" in notice for notice in result.notices)
    revealed = underpaint.reveal(encode_image(result.image, "JPEG", quality=75), key=PAIR.identity)
    copy = revealed.secrets[0].image
    assert np.abs(np.asarray(copy, float) - load_photo(*copy.size, "coffee")).mean() < 10
    assert revealed.margin > 0


def test_robust_colorization_keeps_the_gray_and_survives_recompression():
    color = load_photo(800, 600, "chelsea")
    gray = Image.fromarray(color).convert("L")
    result = underpaint.colorize(gray, b"noon", recipients=PAIR.recipient, robust=True, colors_from=color)
    assert np.array_equal(result.image.convert("L"), gray)
    assert extract_secret(encode_image(result.image, "JPEG", quality=75), PAIR.identity) == b"noon"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"output": "out.webp"}, "not .webp"),
        ({"output": "out.png", "format": "jpeg"}, "not the name of a JPEG"),
        ({"format": "gif"}, "no format called"),
        ({"method": "sdrnn", "format": "jpeg"}, "would destroy"),
        ({"method": "sdrnn", "robust": True}, "does not survive"),
        ({"robust": True, "psnr": 45}, "takes no PSNR"),
        ({"max_size": 0}, "maximum size"),
    ],
)
def test_contradictory_options_are_refused(options, reason, working_directory):
    with pytest.raises(UsageError, match=reason):
        hide_note(PHOTO, **options)


def test_capacity_follows_psnr_and_the_default_format(run_command):
    Path("cover.jpg").write_bytes(JPEG)
    fields = json.loads(run_command("capacity", "cover.jpg", "--psnr", "50", "--json").stdout)
    default = underpaint.capacity(JPEG)
    assert 0 < fields["jpeg"] < default.jpeg
    assert 0 < fields["hide"] < default.hide
    assert default.discreet == default.discreet_jpeg
    assert default.discreet_png == 0


def test_version_is_printed(run_command):
    assert run_command("--version").stdout.decode().split() == ["underpaint", underpaint.__version__]


def test_directory_is_colorized_past_a_bad_file(run_command):
    Path("scans").mkdir()
    Path("scans/a.jpg").write_bytes(JPEG)
    Path("scans/b.jpg").write_bytes(JPEG[:300])
    Path("scans/c.v2.png").write_bytes(encode_image(PHOTO))
    Path("scans/notes.txt").write_text("not an image")
    fields = json.loads(run_command("colorize", "scans", "-o", "color/", "--json", exit_code=1).stdout)
    assert fields["outputs"] == ["color/a.jpg", "color/c.v2.png"]
    assert [failure["input"] for failure in fields["failures"]] == ["scans/b.jpg"]
    assert all(Image.open(path).size == (256, 192) for path in fields["outputs"])


@pytest.mark.parametrize(
    ("hint", "reason"), [("1,2", "not a position"), ("1,2,nocolor", "not a position"), ((256, 0, "red"), "outside")]
)
def test_invalid_hint_is_refused(hint, reason):
    with pytest.raises(UsageError, match=reason):
        underpaint.colorize(PHOTO, hints=[hint])
