import functools
import io
from dataclasses import replace

import numpy as np
import pytest
from helpers import encode_image, generate_random_bytes, load_photo, measure_psnr
from PIL import Image, ImageCms, ImageDraw, ImageOps

from underpaint.errors import DamagedError, DoesNotFitError
from underpaint.imaging.decoding import load_raster
from underpaint.methods.robust import channels, planning
from underpaint.methods.robust.embedding import RobustEmbedder, RobustMessage
from underpaint.methods.robust.extraction import analyze_image, extract_body, find_header
from underpaint.methods.robust.spectrum import Domain

LAYOUT_KEY = generate_random_bytes(32, 1)
BODY_KEY = generate_random_bytes(32, 2)
NOTE_BYTES = 245
FULL_BYTES = 2147


def embed_body(cover, body_bytes=None, domain=Domain.LUMA, output_format="png", key_material_bytes=16):
    """Embed `generate_random_bytes(body_bytes)`, which by default fills the capacity."""
    cover = load_raster(cover)
    embedder = RobustEmbedder(domain, output_format)
    body = generate_random_bytes(body_bytes or embedder.compute_capacity(cover).max_bytes)
    return embedder.embed_message(
        cover, RobustMessage(LAYOUT_KEY, generate_random_bytes(key_material_bytes, 3), BODY_KEY, body)
    )


def read_body(image, key_material_bytes=16, layout_key=LAYOUT_KEY, body_key=BODY_KEY):
    analysis = analyze_image(load_raster(image))
    header = find_header(analysis, layout_key, key_material_bytes)
    return header and extract_body(analysis, header, body_key)


def open_stego(embedding):
    return Image.open(io.BytesIO(embedding.content))


@functools.cache
def embed_in_photo(body_bytes):
    return embed_body(load_photo(1320, 880, "coffee"), body_bytes)


def draw_text(size):
    image = Image.new("L", size, 255)
    for top in range(0, size[1], 16):
        ImageDraw.Draw(image).text((0, top), "Sphinx of black quartz, judge my vow. "[top % 23 :] * 8, 0, font_size=14)
    return image


@pytest.mark.parametrize(("body_bytes", "min_psnr"), [(FULL_BYTES, 41), (NOTE_BYTES, 44)])
def test_psnr_is_that_of_the_file_and_meets_its_target(body_bytes, min_psnr):
    embedding = embed_in_photo(body_bytes)
    assert embedding.psnr == pytest.approx(measure_psnr(embedding.content, load_photo(1320, 880, "coffee")))
    assert embedding.psnr >= min_psnr


@pytest.mark.parametrize("channel_name", channels.JPEG_CHANNELS)
def test_full_body_survives_jpeg_channel(channel_name):
    received = channels.CHANNELS[channel_name](open_stego(embed_in_photo(FULL_BYTES)))
    assert read_body(received).body == generate_random_bytes(FULL_BYTES)


@pytest.mark.parametrize("channel_name", channels.NOTE_CHANNELS)
def test_note_survives_note_channel(channel_name):
    received = channels.CHANNELS[channel_name](open_stego(embed_in_photo(NOTE_BYTES)))
    assert read_body(received).body == generate_random_bytes(NOTE_BYTES)


def test_margin_falls_with_jpeg_quality():
    stego = open_stego(embed_in_photo(NOTE_BYTES))
    high, medium, low = (read_body(channels.compress_jpeg(stego, quality)).margin_db for quality in (90, 50, 30))
    assert high > medium > low


@pytest.mark.parametrize("size", [(640, 640), (660, 640), (480, 640)])
def test_every_mirroring_and_quarter_turn_is_read(size):
    stego = open_stego(embed_body(load_photo(*size), 100))
    for transposition in Image.Transpose:
        assert read_body(stego.transpose(transposition)).body == generate_random_bytes(100)


@pytest.mark.parametrize(
    ("borders", "quality"),
    [
        ((0, 301, 0, 77), None),
        ((13, 0, 50, 0), None),
        ((5, 9, 31, 1), None),
        ((0, 301, 0, 77), 85),
        ((21, 30, 43, 19), 85),
    ],
)
def test_note_is_found_between_plain_borders(borders, quality):
    screenshot = ImageOps.expand(channels.limit_side(open_stego(embed_in_photo(NOTE_BYTES)), 900), borders, "#eef")
    received = channels.compress_jpeg(screenshot, quality) if quality else screenshot
    assert read_body(received).body == generate_random_bytes(NOTE_BYTES)


@pytest.mark.parametrize("level", [0, 255])
def test_plain_edge_does_not_merge_with_a_border_of_its_color(level):
    cover = np.pad(load_photo(640, 400, "coffee"), ((60, 60), (30, 30), (0, 0)), constant_values=level)
    screenshot = ImageOps.expand(open_stego(embed_body(cover, 50)), 40, (level,) * 3)
    assert read_body(screenshot).body == generate_random_bytes(50)


def test_wrong_layout_key_finds_no_header():
    analysis = analyze_image(load_raster(embed_in_photo(NOTE_BYTES).content))
    assert not any(find_header(analysis, generate_random_bytes(32, seed), 16) for seed in range(10, 30))


@pytest.mark.parametrize("size", [(1, 1), (300, 2), (3000, 210), (199, 199), (400, 300)])
@pytest.mark.parametrize("level", [0, None])
def test_innocent_image_has_no_header(size, level):
    assert read_body(load_photo(*size) if level is None else Image.new("RGB", size, level)) is None


def test_wrong_body_key_is_damage():
    for seed in range(10, 14):
        with pytest.raises(DamagedError, match="modified, or compressed too strongly"):
            read_body(embed_in_photo(NOTE_BYTES).content, body_key=generate_random_bytes(32, seed))


def test_crop_loses_the_header():
    assert read_body(open_stego(embed_in_photo(NOTE_BYTES)).crop((220, 0, 1100, 880))) is None


def test_excess_noise_is_damage():
    received = channels.compress_jpeg(channels.limit_side(open_stego(embed_in_photo(FULL_BYTES)), 560), 75)
    with pytest.raises(DamagedError, match="modified, or compressed too strongly"):
        read_body(received)


@pytest.mark.parametrize(
    "create_cover",
    [
        pytest.param(lambda: Image.new("RGB", (640, 480), "#7896c8"), id="flat"),
        pytest.param(lambda: load_photo(640, 640, "camera"), id="gray"),
        pytest.param(lambda: load_photo(130, 640), id="narrow portrait"),
        pytest.param(lambda: ImageOps.expand(Image.fromarray(load_photo(340, 300)), 150, "white"), id="mostly white"),
        pytest.param(lambda: ImageOps.expand(Image.fromarray(load_photo(340, 300)), 150, "black"), id="mostly black"),
    ],
)
def test_capacity_is_a_promise_with_the_longer_header(create_cover):
    cover = load_raster(create_cover())
    max_bytes = RobustEmbedder(Domain.LUMA, "jpeg").compute_capacity(cover).max_bytes
    stego = open_stego(embed_body(cover, max_bytes, output_format="jpeg", key_material_bytes=32))
    assert max_bytes > NOTE_BYTES
    assert read_body(channels.simulate_harsh_jpeg(stego), 32).body == generate_random_bytes(max_bytes)


@pytest.mark.parametrize(
    ("create_cover", "reason"),
    [
        (lambda: load_photo(639, 480), "needs 640 pixels on the longer side"),
        (lambda: load_photo(1200, 200), "aspect ratio of at most 5:1"),
        (lambda: Image.new("L", (640, 480), 255), "100% of the cover is black, white or transparent"),
        (lambda: Image.new("L", (640, 480), 0), "100% of the cover is black, white or transparent"),
        (lambda: Image.new("RGBA", (640, 480), (99, 99, 99, 9)), "100% of the cover is black, white or transparent"),
        (lambda: draw_text((800, 600)), "too many hard edges"),
    ],
)
def test_unsuitable_cover_has_no_capacity_and_is_refused_with_the_reason(create_cover, reason):
    cover = load_raster(create_cover())
    assert RobustEmbedder(Domain.LUMA, "png").compute_capacity(cover).max_bytes == 0
    with pytest.raises(DoesNotFitError, match=reason):
        embed_body(cover, 1)


def test_body_over_capacity_is_refused():
    with pytest.raises(DoesNotFitError, match="2148 bytes exceeds robust capacity 2147"):
        embed_in_photo(FULL_BYTES + 1)


def test_verification_strengthens_a_plan_that_is_too_weak(monkeypatch):
    monkeypatch.setattr(planning, "_LUMA_PROFILE", replace(planning._LUMA_PROFILE, step=20))
    stego = open_stego(embed_body(load_photo(640, 480, "chelsea"), 400))
    assert read_body(channels.simulate_harsh_jpeg(stego)).body == generate_random_bytes(400)


def test_verification_refuses_what_no_strength_saves(monkeypatch):
    monkeypatch.setitem(channels.CHANNELS, "harsh", lambda image: Image.new(image.mode, image.size))
    with pytest.raises(DoesNotFitError, match="fails the simulated channel 'harsh' at every strength"):
        embed_body(load_photo(640, 130), 310)


def test_smooth_area_changes_less_than_texture():
    cover = load_photo(1080, 720, "grass")
    cover[:300] = 150
    change = np.asarray(open_stego(embed_body(cover, NOTE_BYTES))).astype(float) - cover
    assert change[10:280, 10:-10].std() < 0.25 * change[320:].std()


def test_flat_cover_gets_a_notice_of_grain():
    (notice,) = embed_body(Image.new("L", (640, 480), 128)).notices
    assert "faint grain" in notice


def test_transparency_and_profile_are_applied_before_embedding():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    cover = np.dstack([load_photo(640, 480), np.full((480, 640), 255, np.uint8)])
    cover[:100, :100, 3] = 0
    embedding = embed_body(encode_image(cover, icc_profile=profile), 50)
    stego = open_stego(embedding)
    assert stego.mode == "RGB"
    assert "icc_profile" not in stego.info
    assert np.asarray(stego)[:90, :90].min() > 245
    assert any("flattened onto white" in notice for notice in embedding.notices)


@pytest.mark.parametrize("has_profile", [False, True])
def test_chroma_keeps_the_gray_and_survives_chat_apps(has_profile):
    photo = Image.fromarray(load_photo(1000, 750))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() if has_profile else None
    stego = open_stego(embed_body(encode_image(photo, icc_profile=profile), 355, Domain.CHROMA))
    assert np.array_equal(stego.convert("L"), photo.convert("L"))
    for channel_name in ("WhatsApp", "Signal", "Telegram"):
        assert read_body(channels.CHANNELS[channel_name](stego)).body == generate_random_bytes(355)
