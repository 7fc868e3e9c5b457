"""Produce many small covers and stegos quickly, without key derivation."""

import numpy as np
from PIL import Image, ImageOps

from underpaint.container.writer import ContainerWriter
from underpaint.crypto.key_schedule import KEY_BYTES
from underpaint.crypto.passphrase import StretchedPassphrase
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Embedder, Message
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.research.evaluation.experiment import Experiment

SIDE = 128  # the image size of steg-Cinn's tables
# Each salt gives an unrelated key schedule, as with a passphrase, but without the cost of Argon2.
FAST_RECIPIENT = StretchedPassphrase(bytes(KEY_BYTES))


def create_random_writer() -> ContainerWriter:
    return ContainerWriter.from_recipients([[FAST_RECIPIENT]])


def embed_payload(embedder: Embedder[Raster], cover: Raster, payload: bytes) -> np.ndarray:
    """Return the pixels of `cover` with `payload`, which is not compressed, embedded under a random key."""
    writer = create_random_writer()
    carrier = embedder.embed_message(
        cover, Message(writer.encrypt_body([payload]), writer.encrypt_header_region)
    ).carrier
    assert isinstance(carrier, PixelCarrier)
    return carrier.raster.pixels


def load_thumbnails(experiment: Experiment) -> list[np.ndarray]:
    """Return the images of all sets, cropped to squares and scaled to `SIDE`."""
    return [
        np.array(ImageOps.fit(Image.fromarray(image), (SIDE, SIDE), Image.Resampling.LANCZOS))
        for images in experiment.load_image_sets().values()
        for image in images
    ]
