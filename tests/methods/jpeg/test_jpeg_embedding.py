"""The JPEG method below the pipeline: random bytes stand in for the encrypted header and body."""

import io

import conseal
import numpy as np
import pytest
from helpers import encode_image, generate_random_bytes, load_photo, measure_psnr
from PIL import Image

from underpaint.container.header import Header, Method, compute_region_bytes
from underpaint.errors import DamagedError, DoesNotFitError
from underpaint.imaging.jpeg import compress_raster, read_jpeg
from underpaint.imaging.jpeg_dct import reconstruct_plane
from underpaint.imaging.jpeg_image import ZIGZAG
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Message
from underpaint.methods.jpeg.carrier import JpegCarrier
from underpaint.methods.jpeg.embedding import JpegEmbedder
from underpaint.methods.jpeg.extraction import extract_body
from underpaint.methods.jpeg.juniward import compute_juniward_costs, pad_plane

PHOTO = load_photo(203, 157)
COVERS = {
    "4:2:0": encode_image(PHOTO, "JPEG", quality=90),
    "4:2:2 progressive": encode_image(PHOTO, "JPEG", quality=75, subsampling="4:2:2", progressive=True),
    "4:4:4 quality 100": encode_image(PHOTO, "JPEG", quality=100, subsampling="4:4:4", restart_marker_rows=1),
    "gray quality 50": encode_image(PHOTO[..., 1], "JPEG", quality=50),
    "flat": encode_image(np.full_like(PHOTO, 120), "JPEG", quality=85),
    "black quality 100": encode_image(np.zeros_like(PHOTO), "JPEG", quality=100),
    "smallest": encode_image(PHOTO[:105, :105], "JPEG", quality=90),
}


def embed_and_verify(cover, body_bytes, slot_count=1, psnr=40):
    """Return the embedding and its file, having checked that the file reads as the header region and the body."""
    written = []

    def replace_slots(header, current_region, associated_data):
        length = min(len(current_region), compute_region_bytes(slot_count))
        written.extend([header, generate_random_bytes(length, seed=1) + current_region[length:], length])
        return written[1]

    body = generate_random_bytes(body_bytes)
    embedding = JpegEmbedder(psnr).embed_message(cover, Message(body, replace_slots))
    content = b"".join(embedding.carrier.encode_file())
    carrier = JpegCarrier(read_jpeg(content))
    header, region, length = written
    assert carrier.read_header_region()[:length] == region[:length]
    assert extract_body(carrier, header) == body
    return embedding, content


def compute_costs(image):
    block_rows = slice(0, image.frame.block_shapes[0][0])
    plane = pad_plane(reconstruct_plane(image, 0))
    return compute_juniward_costs(plane, image.get_quantization_table(0), block_rows).reshape(-1, 64)


@pytest.mark.parametrize("content", COVERS.values(), ids=COVERS)
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_body_up_to_capacity_is_recovered_at_the_psnr(content, share):
    cover = read_jpeg(content)
    body_bytes = max(24, int(share * JpegEmbedder().compute_capacity(cover).max_bytes))
    embedding, output = embed_and_verify(cover, body_bytes, slot_count=16)
    assert measure_psnr(content, output) == pytest.approx(embedding.psnr)
    assert embedding.psnr >= 40


@pytest.mark.parametrize("psnr", [32, 50])
def test_capacity_holds_at_other_psnrs_with_side_information(psnr):
    cover = compress_raster(Raster(PHOTO))
    embedding, _ = embed_and_verify(cover, JpegEmbedder(psnr).compute_capacity(cover).max_bytes, psnr=psnr)
    assert embedding.psnr >= psnr


def test_all_sixteen_header_slots_are_recovered():
    cover = read_jpeg(encode_image(load_photo(345, 345), "JPEG", quality=90))
    JpegCarrier(cover).require_header_slots(16)
    embed_and_verify(cover, 600, slot_count=16)


def test_too_small_cover_has_no_capacity():
    cover = read_jpeg(encode_image(PHOTO[:104, :104], "JPEG"))
    assert JpegCarrier(cover).read_header_region() == b""
    assert JpegEmbedder().compute_capacity(cover).max_bytes == 0
    with pytest.raises(DoesNotFitError, match="too small") as failure:
        JpegCarrier(cover).require_header_slots(1)
    assert "105×105" in failure.value.advice


def test_costs_match_conseal():

    image = read_jpeg(encode_image(load_photo(408, 40), "JPEG", quality=80))  # two tiles wide
    table = image.get_quantization_table(0)[ZIGZAG.argsort()].reshape(8, 8)
    expected = conseal.juniward._costmap.compute_cost(reconstruct_plane(image, 0).astype(float), table)
    np.testing.assert_allclose(compute_costs(image), expected.reshape(-1, 64)[:, ZIGZAG], rtol=1e-3)


def test_distortion_is_near_the_bound():
    cover = read_jpeg(encode_image(load_photo(512, 512), "JPEG", quality=90))
    body_bytes = int(0.4 * cover.count_nonzero_ac() / 8)
    embedding, _ = embed_and_verify(cover, body_bytes)
    steps = embedding.carrier.image.luma_blocks - cover.luma_blocks
    costs = compute_costs(cover).astype(float)
    nats = np.geomspace(0.05, 5, 24)[:, None] / np.quantile(costs, 0.05) * costs.ravel()
    probabilities = 1 - 1 / (1 + 2 * np.exp(-nats))
    entropies = (nats * probabilities - np.log1p(-probabilities)).sum(1) / np.log(2)
    log_bounds = np.log(probabilities @ costs.ravel())
    bound = np.exp(np.interp(-np.log(8 * (body_bytes + compute_region_bytes(1))), -np.log(entropies), log_bounds))
    assert abs(steps).max() == 1
    assert 1 < (abs(steps) * costs).sum() / bound < 1.17


def test_short_body_leaves_flat_area_and_chroma_unchanged():
    pixels = load_photo(320, 320)
    pixels[:160] = 200
    cover = read_jpeg(encode_image(pixels, "JPEG", quality=85))
    embedding, _ = embed_and_verify(cover, 60)
    changed_blocks = np.flatnonzero((embedding.carrier.image.blocks != cover.blocks).any(1))
    assert changed_blocks.min() >= 19 * 40
    assert changed_blocks.max() < len(cover.luma_blocks)


def test_side_information_steers_changes_toward_the_unquantized_value():
    cover = compress_raster(Raster(PHOTO))
    embedding, _ = embed_and_verify(cover, 300)
    steps = embedding.carrier.image.blocks - cover.blocks
    assert np.median((steps * cover.rounding_errors)[steps != 0]) > 0.35 * 254


def compress_twice(pixels):
    return encode_image(Image.open(io.BytesIO(encode_image(pixels, "JPEG", quality=70))), "JPEG", quality=95)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (encode_image(load_photo(400, 400), "JPEG", quality=99), "quality 99 or 100"),
        (encode_image(load_photo(400, 400), "JPEG", quality=100), "quality 99 or 100"),
        (compress_twice(load_photo(400, 400)), "compressed before"),
        (COVERS["flat"], "too flat"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_cover_is_never_discreet(content, reason):
    capacity = JpegEmbedder().compute_capacity(read_jpeg(content))
    assert capacity.discreet_bytes == 0
    assert reason in capacity.detection_reason


def test_discreet_payload_grows_with_the_square_root_of_the_area():
    tile = load_photo(512, 512)
    small, large = (
        JpegEmbedder().compute_capacity(read_jpeg(encode_image(pixels, "JPEG", quality=98))).discreet_bytes
        for pixels in (tile, np.tile(tile, (2, 2, 1)))
    )
    assert (large + compute_region_bytes(1)) / (small + compute_region_bytes(1)) == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("body_bytes", [0, 1 << 30])
def test_impossible_body_length_is_reported_as_damage(body_bytes):
    with pytest.raises(DamagedError, match="modified"):
        extract_body(JpegCarrier(read_jpeg(COVERS["flat"])), Header(Method.JPEG, body_bytes))
