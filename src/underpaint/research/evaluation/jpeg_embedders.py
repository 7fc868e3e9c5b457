"""The embedders that `evaluate jpeg` compares. Each puts random bytes in one cover, so no key is derived."""

import functools
import io
import secrets
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from underpaint.container.header import Header, compute_region_bytes
from underpaint.imaging.jpeg import JpegImage, compress_raster, read_jpeg
from underpaint.imaging.jpeg_writer import write_jpeg
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Message
from underpaint.methods.coded.embedding import CodedEmbedder
from underpaint.methods.jpeg.embedding import apply_plan, encrypt_region
from underpaint.methods.jpeg.planning import select_plan
from underpaint.research.evaluation.nsf5 import simulate_nsf5

_UNCONSTRAINING_PSNR = 25  # dB; every embedding here is far above it


@dataclass(frozen=True)
class Cover:
    pixels: np.ndarray
    quality: int

    @functools.cached_property
    def content(self) -> bytes:
        Image.fromarray(self.pixels).save(buffer := io.BytesIO(), "JPEG", quality=self.quality)
        return buffer.getvalue()

    @functools.cached_property
    def jpeg(self) -> JpegImage:
        """As libjpeg compresses the pixels."""
        return read_jpeg(self.content)

    def compute_body_bytes(self, rate: float) -> int:
        """Convert a `rate` in bits per nonzero AC coefficient of the luma."""
        return max(1, round(rate * self.jpeg.count_nonzero_ac() / 8))


type JpegEmbedding = Callable[[Cover, int], JpegImage | None]  # None if the body does not fit


def embed_juniward(cover: Cover, body_bytes: int) -> JpegImage:
    return embed_random_body(cover.jpeg, body_bytes)


def embed_side_informed(cover: Cover, body_bytes: int) -> JpegImage:
    """The detector's covers are libjpeg's, so any trace of this project's compressor counts against the embedding."""
    return embed_random_body(compress_raster(Raster(cover.pixels), cover.quality), body_bytes)


def embed_nsf5(cover: Cover, body_bytes: int) -> JpegImage:
    return simulate_nsf5(cover.jpeg, 8 * body_bytes / max(1, cover.jpeg.count_nonzero_ac()), np.random.default_rng())


def embed_steghide(cover: Cover, body_bytes: int) -> JpegImage | None:
    """Run steghide with its least overhead: no encryption, compression, checksum or filename."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "cover.jpg")
        path.write_bytes(cover.content)
        options = ["-cf", str(path), "-p", secrets.token_hex(8), "-e", "none", "-Z", "-K", "-N", "-q"]
        body = secrets.token_bytes(body_bytes)
        process = subprocess.run(["steghide", "embed", *options], input=body, check=False, capture_output=True)
        if b"too short" in process.stderr:
            return None
        process.check_returncode()
        return read_jpeg(path.read_bytes())


def embed_random_body(image: JpegImage, body_bytes: int) -> JpegImage:
    """Embed a header and a body as `hide` does, and return what a reader gets from the file."""
    message = _generate_message(body_bytes)
    plan = select_plan(image, body_bytes, _UNCONSTRAINING_PSNR)
    return read_jpeg(write_jpeg(apply_plan(image, plan, encrypt_region(image, plan, message), message.body)))


def embed_in_pixels(pixels: np.ndarray, body_bytes: int) -> np.ndarray:
    carrier = CodedEmbedder().embed_message(Raster(pixels), _generate_message(body_bytes)).carrier
    return np.asarray(Image.open(io.BytesIO(b"".join(carrier.encode_file()))))


def _generate_message(body_bytes: int) -> Message:
    def randomize_first_slot(header: Header, current_region: bytes, associated_data: bytes) -> bytes:
        return secrets.token_bytes(compute_region_bytes(1)) + current_region[compute_region_bytes(1) :]

    return Message(secrets.token_bytes(body_bytes), randomize_first_slot)
