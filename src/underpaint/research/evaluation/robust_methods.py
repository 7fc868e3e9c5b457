"""This project's robust modes and the peers behind one interface, and one trial of a method through channels."""

import functools
import secrets
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from PIL import Image

import underpaint
from underpaint.errors import DamagedError, DoesNotFitError, NothingFoundError, UsageError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.metrics import compute_psnr
from underpaint.methods.robust.channels import Channel, limit_side

PEER_PYTHON_VARIABLE = "UNDERPAINT_PEER_PYTHON"
PEER_NAMES = ("blind-watermark", "invisible-watermark")
PEER_SCRIPT = Path(__file__).with_name("robust_peer_script.py")
_MAX_GRAY_SIDE = 2048  # of a photo to colorize; every channel reduces it further


class Reading(NamedTuple):
    payload: bytes
    margin_db: float | None = None


class Method(Protocol):
    @property
    def name(self) -> str: ...

    def embed_payload(self, cover: Image.Image, payload: bytes) -> tuple[Image.Image, float | None]:
        """Return the saved image and its PSNR."""

    def extract_payload(self, image: Image.Image, sent_size: tuple[int, int], payload_bytes: int) -> Reading | None: ...


@dataclass(frozen=True)
class Trial:
    psnr: float | None = None  # None if the cover was refused
    margins: dict[str, float | None] = field(default_factory=dict)  # of the channels with an exact recovery


@dataclass(frozen=True)
class OwnMethod:
    """Uses a key pair, which needs no Argon2 and has the longer of the two headers."""

    is_colorizing: bool = False

    @property
    def name(self) -> str:
        return "colorize --robust" if self.is_colorizing else "hide --robust"

    def embed_payload(self, cover: Image.Image, payload: bytes) -> tuple[Image.Image, float | None]:
        embed = underpaint.colorize if self.is_colorizing else underpaint.hide
        source = limit_side(cover, _MAX_GRAY_SIDE).convert("L") if self.is_colorizing else cover
        hidden = embed(source, payload, recipients=[self._key_pair.recipient], robust=True, format="png")
        return Image.fromarray(load_raster(hidden.data).rgb), hidden.psnr

    def extract_payload(self, image: Image.Image, sent_size: tuple[int, int], payload_bytes: int) -> Reading | None:
        try:
            revealed = underpaint.reveal(image, key=self._key_pair.identity)
        except NothingFoundError, DamagedError:
            return None
        return Reading(revealed.secrets[0].data, revealed.margin)

    @functools.cached_property
    def _key_pair(self) -> underpaint.KeyPair:
        return underpaint.keygen(pair=True)


@dataclass(frozen=True)
class PeerMethod:
    """A peer reads only at the size that was sent, and must be told the payload's length. It is given both."""

    name: str
    python: str

    def embed_payload(self, cover: Image.Image, payload: bytes) -> tuple[Image.Image, float | None]:
        stego = Image.frombytes("RGB", cover.size, self._run_script("embed", cover, payload))
        return stego, compute_psnr(load_raster(cover), load_raster(stego))

    def extract_payload(self, image: Image.Image, sent_size: tuple[int, int], payload_bytes: int) -> Reading | None:
        return Reading(
            self._run_script("extract", image.resize(sent_size, Image.Resampling.LANCZOS), bytes(payload_bytes))
        )

    def _run_script(self, action: str, image: Image.Image, payload: bytes) -> bytes:
        with tempfile.TemporaryDirectory() as directory:
            image_path, payload_path, output_path = (Path(directory, name) for name in ("in.bmp", "payload", "out.bmp"))
            image.save(image_path)
            payload_path.write_bytes(payload)
            command = [self.python, "-P", PEER_SCRIPT, self.name, action, image_path, payload_path, output_path]
            process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
            if process.returncode:
                reason = process.stderr.strip().rpartition("\n")[2]
                raise UsageError(f"{self.name} failed in {self.python}: {reason}", f"check {PEER_PYTHON_VARIABLE}")
            return load_raster(output_path).rgb.tobytes() if action == "embed" else output_path.read_bytes()


def run_trial(method: Method, cover: Image.Image, payload_bytes: int, channels: Mapping[str, Channel]) -> Trial:
    payload = secrets.token_bytes(payload_bytes)
    try:
        stego, psnr = method.embed_payload(cover, payload)
    except DoesNotFitError:
        return Trial()
    readings = {name: method.extract_payload(send(stego), stego.size, payload_bytes) for name, send in channels.items()}
    return Trial(
        psnr, {name: reading.margin_db for name, reading in readings.items() if reading and reading.payload == payload}
    )
