import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from helpers import (
    METHODS,
    PASSPHRASE,
    assert_default_secret_recovered,
    embed_secret,
    encode_image,
    extract_secret,
    generate_random_bytes,
    load_photo,
)

import underpaint
from underpaint import DamagedError, NothingFoundError


@pytest.fixture(scope="module", params=METHODS)
def result(request):
    return embed_secret(request.param, load_photo(160, 144))


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "PNG", {"optimize": True}),
        ("RGBA", "PNG", {}),
        ("RGB", "WEBP", {"lossless": True}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("RGB", "BMP", {}),
    ],
)
def test_lossless_copy_keeps_the_secret(result, mode, format, options):
    assert_default_secret_recovered(result.method, encode_image(result.image.convert(mode), format, **options))


@pytest.mark.parametrize("method", METHODS)
def test_copy_may_change_mode_and_transparent_pixels(method):
    cover = np.dstack([load_photo(200, 200, "camera"), np.tri(200, 200, 90, np.uint8) * 255])
    copy = np.array(embed_secret(method, cover).image.convert("RGBA"))
    copy[copy[..., 3] == 0, :3] = 9, 99, 199
    assert_default_secret_recovered(method, encode_image(copy, "WEBP", lossless=True))


@pytest.mark.parametrize(
    "degrade",
    [
        lambda image: encode_image(image, "JPEG", quality=95),
        lambda image: image.resize((159, 143)),
        lambda image: image.crop((0, 0, 159, 144)),
    ],
    ids=["jpeg", "scaled", "cropped"],
)
def test_lossy_copy_fails_and_names_the_likely_cause(result, degrade):
    with pytest.raises(NothingFoundError, match="nothing was found") as failure:
        extract_secret(degrade(result.image))
    assert all(cause in failure.value.hint for cause in ("compression", "scaling", "cropping"))


@pytest.mark.parametrize("method", METHODS)
def test_modified_samples_never_give_other_bytes(method):
    cover = load_photo(160, 144)
    stego = embed_secret(method, cover, None if method == "sdrnn" else generate_random_bytes(6000))
    expected = extract_secret(stego.png)
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(24):
        pixels = np.array(stego.image)
        pixels.reshape(-1)[rng.choice(pixels.size, 2, replace=False)] ^= rng.choice(np.uint8([1, 2, 128]))
        try:
            outcomes["intact" if extract_secret(pixels) == expected else "wrong"] += 1
        except NothingFoundError, DamagedError:
            outcomes["refused"] += 1
    assert outcomes["wrong"] == 0
    assert outcomes["refused"] >= (24 if method == "sdrnn" else 6)  # SDRNN authenticates every sample


@pytest.mark.parametrize(
    "secret", [b"", b"x", bytes(range(256)) + bytes(9), *map(generate_random_bytes, (65535, 65536, 100_000))], ids=len
)
@pytest.mark.parametrize("method", ["coded", "colorize"])
def test_boundary_lengths_are_exact(method, secret):
    cover = load_photo(*(480, 400) if len(secret) > 999 else (128, 128), "coffee")
    assert extract_secret(embed_secret(method, cover, secret).png) == secret


def test_compressible_secret_may_exceed_capacity():
    assert extract_secret(embed_secret("coded", load_photo(128, 128), b"again " * 400_000).png) == b"again " * 400_000


def test_wrong_key_loads_no_network_and_no_compiler(result, tmp_path):
    (tmp_path / "stego.png").write_bytes(result.png)
    script = """
import sys, underpaint
try: underpaint.reveal("stego.png", key="wrong")
except underpaint.NothingFoundError: print({"onnxruntime", "llvmlite", "torch"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"


def test_cover_with_a_secret_is_refused_unless_forced(result):
    with pytest.raises(underpaint.UsageError, match="already holds"):
        embed_secret(result.method, result.png)
    assert extract_secret(embed_secret("coded", result.png, b"new", force=True).png) == b"new"


def test_sixteen_keys_open_only_their_own_secrets():
    keys = [str(number) for number in range(16)]
    stego = underpaint.hide(load_photo(352, 352), [key.encode() for key in keys], key=keys)
    assert [extract_secret(stego.png, key) for key in keys] == [key.encode() for key in keys]


def test_seventeenth_key_is_refused():
    with pytest.raises(underpaint.DoesNotFitError, match="up to 16 keys"):
        underpaint.hide(load_photo(400, 400), [b"x"] * 17, key=[str(number) for number in range(17)])


@pytest.mark.parametrize("method", METHODS)
def test_minimum_size_named_by_the_error_works(method):
    with pytest.raises(underpaint.DoesNotFitError, match="too small") as failure:
        embed_secret(method, load_photo(16, 16))
    assert "105×105" in failure.value.hint
    assert_default_secret_recovered(method, embed_secret(method, load_photo(105, 105)).png)


def test_file_that_fails_verification_is_not_saved(monkeypatch, tmp_path):
    def encode_darker(carrier, keep_metadata=False):
        yield encode_image(carrier.raster.pixels // 2)

    monkeypatch.setattr("underpaint.methods.pixel_carrier.PixelCarrier.encode_file", encode_darker)
    with pytest.raises(underpaint.UnderpaintError, match="not saved"):
        underpaint.hide(load_photo(128, 128), b"x", key=PASSPHRASE, output=tmp_path / "out.png")
    assert not list(tmp_path.iterdir())
