"""The library's default settings leak nothing and lose nothing."""

import base64
import io
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PASSPHRASE, embed_secret, encode_image, extract_secret, generate_random_bytes, load_photo
from PIL import Image, ImageDraw

import underpaint
from underpaint import Secret

COVER = load_photo(160, 144)


def format_ssh_public_key(key_type):
    blob = struct.pack(">I", len(key_type)) + key_type.encode() + struct.pack(">I", 32) + generate_random_bytes(32)
    return f"{key_type} {base64.b64encode(blob).decode()} user@host"


SSH_KEY_TYPES = ["ssh-rsa", "ecdsa-sha2-nistp256", "sk-ssh-ed25519@openssh.com"]
AGE_RECIPIENT = "age1" + "qpzry9x8gf2tvdw0s3jn54khce6mu" * 2
PUBLIC_KEYS = [
    *map(format_ssh_public_key, SSH_KEY_TYPES),
    'from="10.0.0.1" ' + format_ssh_public_key("ssh-ed25519-cert-v01@openssh.com"),
    AGE_RECIPIENT,
    f" {AGE_RECIPIENT.upper()}",
    AGE_RECIPIENT.replace("age1", "age1yubikey1"),
    "-----BEGIN PUBLIC KEY-----\nMCowBQ\n-----END PUBLIC KEY-----\n",
    "-----BEGIN RSA PUBLIC KEY----- MIIBCg -----END RSA PUBLIC KEY-----",
    "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmDMEZ\n",
]


@pytest.mark.parametrize("method", ["coded", "colorize", "sdrnn"])
def test_unusable_public_key_never_becomes_a_passphrase(method):
    for public_key in PUBLIC_KEYS:
        with pytest.raises(underpaint.UsageError, match=r"not supported|malformed|checksum"):
            embed_secret(method, COVER, key=public_key)


@pytest.mark.parametrize("passphrase", ["1", "Password123!", "a" * 200], ids=len)
def test_guessable_passphrase_gets_notice(passphrase):
    assert "guessable" in embed_secret("coded", COVER, b"note", key=passphrase).notices[0]


def test_generated_key_needs_no_strength_estimate(monkeypatch):
    monkeypatch.setitem(sys.modules, "zxcvbn", None)
    assert embed_secret("coded", COVER, b"note", key=underpaint.keygen()).notices == ()


def test_outer_whitespace_in_key_is_named():
    result = embed_secret("coded", COVER, b"note", key=f" {PASSPHRASE}")
    assert "starts with a space" in result.notices[0]
    with pytest.raises(underpaint.NothingFoundError, match="ends with a space"):
        extract_secret(result.png, f"{PASSPHRASE} \n")


def test_api_never_replaces_input_image_or_secret(working_directory):
    result = underpaint.hide(COVER, Secret(b"x", "out.png"), key=PASSPHRASE, output="out.png")
    with pytest.raises(underpaint.FileError, match="is an input"):
        underpaint.reveal("out.png", key=PASSPHRASE, output=".", force=True)
    with Image.open("out.png") as image, pytest.raises(underpaint.FileError, match="is an input"):
        underpaint.reveal(image, key=PASSPHRASE).save(working_directory, force=True)
    assert Path("out.png").read_bytes() == result.png
    for method in ("coded", "colorize"):
        with pytest.raises(underpaint.FileError, match="is an input"):
            embed_secret(method, COVER, "secret.png", output="secret.png", force=True)
    with pytest.raises(underpaint.FileError, match="is an input"):
        embed_secret("coded", "cover.png", output=".", force=True)


def test_screenshot_has_no_discreet_capacity():
    screenshot = Image.new("RGB", (400, 300), "white")
    draw = ImageDraw.Draw(screenshot)
    draw.rectangle((0, 0, 400, 30), "navy")
    draw.text((20, 100), "Hello", "black", font_size=40)
    result = embed_secret("coded", screenshot, b"x")
    assert underpaint.capacity(screenshot).discreet == 0
    assert not result.is_discreet
    assert "flat" in result.notices[0]


def test_discreet_capacity_counts_textured_samples_and_matches_hide():
    cover = load_photo(400, 300, "chelsea")
    full_capacity = underpaint.capacity(cover).discreet
    overhead = 44 + 99  # the header, and the body of an empty secret with the longest name
    cover[:150] = 255
    capacity = underpaint.capacity(cover).discreet
    result = embed_secret("coded", cover, generate_random_bytes(capacity))
    assert capacity == pytest.approx((full_capacity + overhead) / 2**0.5 - overhead, rel=0.1)
    assert result.is_discreet
    assert (np.asarray(result.image)[:140] != 255).sum() < 10
    assert not embed_secret("coded", cover, generate_random_bytes(capacity + 100)).is_discreet


LOSSY_COVERS = {
    "jpeg": encode_image(COVER, "JPEG"),
    "gray jpeg": encode_image(COVER[..., 0], "JPEG"),
    "webp": encode_image(COVER, "WEBP"),
    "jpeg saved as png": encode_image(Image.open(io.BytesIO(encode_image(COVER, "JPEG")))),
}


@pytest.mark.parametrize("kind", LOSSY_COVERS)
def test_lossy_cover_is_never_discreet_in_a_png(kind):
    result = embed_secret("coded", LOSSY_COVERS[kind], b"note", format="png")
    assert underpaint.capacity(LOSSY_COVERS[kind]).discreet_png == 0
    assert not result.is_discreet
    assert "lossy" in result.notices[0]


def test_sign_mapping_is_discreet_only_with_default_gap():
    assert embed_secret("colorize", COVER, mapping="sign").is_discreet
    result = embed_secret("colorize", COVER, mapping="sign", gap=0.1)
    assert not result.is_discreet
    assert "detectable" in result.notices[0]


def encode_deep_or_multipage_image(kind, side):
    rng = np.random.default_rng(0)
    if kind == "bit depth":
        return encode_image(rng.integers(1 << 16, size=(side, side), dtype=np.uint16))
    image = Image.fromarray(rng.integers(256, size=(side, side, 3), dtype=np.uint8))
    return encode_image(image, "TIFF", save_all=True, append_images=[image, image])


@pytest.mark.parametrize("options", [{"fit": True}, {"method": "sdrnn"}], ids=["fit", "sdrnn"])
@pytest.mark.parametrize("kind", ["bit depth", "pages"])
def test_deep_or_multipage_image_is_exact_or_refused(kind, options):
    small_file = encode_deep_or_multipage_image(kind, 24)
    assert extract_secret(underpaint.hide(COVER, small_file, key=PASSPHRASE, **options).png) == small_file
    with pytest.raises(underpaint.DoesNotFitError, match=f"would lose .*{kind}"):
        underpaint.hide(COVER, encode_deep_or_multipage_image(kind, 200), key=PASSPHRASE, **options)


def test_16_bit_pillow_secret_keeps_depth():
    samples = np.arange(0, 64000, 160, np.uint16).reshape(20, 20)
    revealed = extract_secret(embed_secret("coded", COVER, Image.fromarray(samples)).png)
    assert np.array_equal(Image.open(io.BytesIO(revealed)), samples)


@pytest.mark.parametrize("options", [{"fit": True}, {"method": "sdrnn"}], ids=["fit", "sdrnn"])
def test_illegible_copy_is_refused(options):
    page = Image.new("L", (800, 1000), "white")
    lines = (base64.b64encode(generate_random_bytes(80, seed)).decode() for seed in range(60))
    ImageDraw.Draw(page).text((10, 10), "\n".join(lines), "black", font_size=12)
    with pytest.raises(underpaint.DoesNotFitError, match="below its floor"):
        underpaint.hide(load_photo(105, 105), page, key=PASSPHRASE, **options)


def test_thin_covers_are_refused_with_reason():
    with pytest.raises(underpaint.DoesNotFitError, match="8 pixels a side"):
        embed_secret("sdrnn", load_photo(4000, 7))
    with pytest.raises(underpaint.DoesNotFitError, match="too small"):
        embed_secret("colorize", load_photo(20000, 1))
    assert underpaint.capacity(load_photo(20000, 1)).colorize == 0


def test_streams_and_generators_are_secrets():
    buffer = io.BytesIO()
    buffer.write(b"line\nline")
    assert extract_secret(embed_secret("coded", COVER, buffer).png) == b"line\nline"
    result = embed_secret("coded", COVER, (content for content in (b"a", io.BufferedReader(io.BytesIO(b"b")))))
    assert [secret.data for secret in underpaint.reveal(result.png, key=PASSPHRASE).secrets] == [b"a", b"b"]
    with pytest.raises(underpaint.UsageError, match="text mode"):
        embed_secret("coded", COVER, io.StringIO("text"))
    with pytest.raises(underpaint.UsageError, match="not a secret"):
        embed_secret("coded", COVER, 7)


def test_colorize_without_secret_writes_jpeg(working_directory):
    result = underpaint.colorize(COVER, colors_from=COVER, output="plain.jpg")
    assert Path("plain.jpg").read_bytes() == result.data
    assert result.image.format == "JPEG"
    with pytest.raises(underpaint.UsageError, match="is a JPEG"):
        _ = result.png


def test_color_reference_of_another_scene_gets_notice():
    assert not underpaint.colorize(COVER, colors_from=encode_image(load_photo(90, 70), "JPEG")).notices
    for name in ("coffee", "chelsea", "rocket"):
        assert "different scene" in underpaint.colorize(COVER, colors_from=load_photo(160, 144, name)).notices[0]


def test_read_only_directory_is_refused_before_cover_is_decoded(working_directory, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # permissions do not bind root
    with pytest.raises(underpaint.FileError, match="read-only"):
        underpaint.hide(b"not an image", b"x", key=PASSPHRASE, output="out.png")


def test_results_display_in_notebook():
    result = embed_secret("sdrnn", Image.fromarray(load_photo(128, 128)))
    assert result._repr_png_() == result.png
    assert underpaint.reveal(result.png, key=PASSPHRASE)._repr_png_() == extract_secret(result.png)
