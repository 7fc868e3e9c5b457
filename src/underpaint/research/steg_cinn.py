"""Embed bytes exactly with a trained steg-Cinn, through an 8-bit PNG.

Rounding and gamut clipping flip about a tenth of the latent's signs, so the signs carry an LDPC codeword.
"""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from cryptography.exceptions import InvalidTag
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from underpaint.coding.bits import compute_coprime_stride, pack_bits, unpack_bits
from underpaint.coding.ldpc import LdpcCode
from underpaint.crypto.key_schedule import SALT_BYTES, TAG_BYTES, generate_keystream
from underpaint.crypto.passphrase import Passphrase, normalize_passphrase
from underpaint.errors import DoesNotFitError, FileError, NothingFoundError
from underpaint.imaging.color import convert_lab_to_rgb, convert_rgb_to_lab
from underpaint.imaging.decoding import ImageSource, load_raster
from underpaint.imaging.png import encode_png
from underpaint.imaging.raster import Raster
from underpaint.models.store import SETTINGS_FILE, TIMESTAMP_KEY, Model
from underpaint.research.networks.steg_cinn import SIDE_MULTIPLE, StegCinn, Vgg16Features

# Stored data.
MODEL_KIND = "stegcinn"
WEIGHTS_NAME = "weights"
BLOCK_COUNT_KEY = "blocks"
_PURPOSE = "steg-cinn"
_WHITENING_KEY = b"underpaint steg-cinn".ljust(32, b"\0")
_LENGTH_BYTES = 2
_LENGTH_REPEATS = 32
_LENGTH_BITS = 8 * _LENGTH_BYTES * _LENGTH_REPEATS

MAX_SIDE = 512
_GAP = 0.1  # the paper's α
_MAX_ATTEMPTS = 3
_NOISE_DRAWS = 4
_CLIPPING_NOISE_FACTOR = 12  # the error of a sample at 0 or 255, relative to that of rounding
_MAX_LLR = 7.0


def list_models(directory: Path) -> list[Model]:
    """Return the steg-Cinn models at or directly under `directory`."""
    candidates = [directory.resolve(), *directory.glob("*")]
    return [Model(path) for path in candidates if path.match(f"{MODEL_KIND}-*") and (path / SETTINGS_FILE).is_file()]


@dataclass(frozen=True)
class StegCinnCodec:
    network: StegCinn
    backbone: Vgg16Features

    @classmethod
    def from_directory(cls, directory: str | os.PathLike[str]) -> Self:
        """Load the most recent model that `underpaint train palette --preset paper` wrote to `directory`."""
        advice = "use a directory that `underpaint train palette --preset paper` wrote"
        if not (models := list_models(Path(directory))):
            raise FileError(f"there is no steg-Cinn model in {directory}", advice, path=directory)
        model = max(models, key=lambda model: model.settings[TIMESTAMP_KEY])
        try:
            network = StegCinn(model.settings[BLOCK_COUNT_KEY])
            network.load_state_dict(load_file(model.directory / f"{WEIGHTS_NAME}.safetensors"))
        except (OSError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise FileError(f"{model.directory} is not a runnable model", advice, path=model.directory) from error
        return cls(network.requires_grad_(False), Vgg16Features.load_pretrained())

    def embed_secret(self, gray: ImageSource, secret: bytes, *, key: str) -> bytes:
        """Colorize `gray` so that it carries `secret`, and return a PNG file that was verified to return it.

        The image is scaled to sides that are multiples of 32, up to `MAX_SIDE`, and loses any transparency.
        """
        raster = load_raster(gray).to_srgb().limit_side(MAX_SIDE)
        width, height = (SIDE_MULTIPLE * max(1, round(side / SIDE_MULTIPLE)) for side in raster.size)
        lightness = convert_to_lab_tensor(raster.resize_to((width, height)).rgb)[:, :1]
        salt = secrets.token_bytes(SALT_BYTES)
        key_schedule = Passphrase(normalize_passphrase(key)).derive_key_schedule(salt)
        message = salt + key_schedule.encrypt_message(_PURPOSE, secret)
        if 8 * len(message) < 2 * width * height - _LENGTH_BITS:
            bits = _encode_message(message, 2 * width * height)
            condition = self.compute_condition(lightness)
            for _ in range(_MAX_ATTEMPTS):  # each draws new magnitudes for the latent
                ab = self.network.inverse(map_bits_to_latent(bits, lightness.shape[2:]), condition)
                png = encode_png(Raster(convert_to_rgb(lightness, ab)))
                if _decode_message(self.compute_llrs(load_raster(png).rgb)) == message:
                    return png
        raise DoesNotFitError(
            f"a secret of {len(secret)} bytes does not survive rounding in this {width}×{height} image",
            "use a shorter secret or a larger image",
            payload_bytes=len(secret),
        )

    def extract_secret(self, stego: ImageSource, *, key: str) -> bytes:
        """Return the authenticated secret that `embed_secret` hid in `stego`."""
        raster = load_raster(stego)
        is_valid_size = max(raster.size) <= MAX_SIDE and not any(side % SIDE_MULTIPLE for side in raster.size)
        message = _decode_message(self.compute_llrs(raster.rgb)) if is_valid_size else None
        error = NothingFoundError("no secret was found in this image", "check the key, the model and the file")
        if message is None:
            raise error
        key_schedule = Passphrase(normalize_passphrase(key)).derive_key_schedule(message[:SALT_BYTES])
        try:
            return key_schedule.decrypt_message(_PURPOSE, message[SALT_BYTES:])
        except InvalidTag:
            raise error from None

    def compute_condition(self, lightness: Tensor) -> Tensor:
        return self.network.compute_condition(self.backbone(lightness), lightness)

    def compute_llrs(self, rgb: np.ndarray) -> np.ndarray:
        """Return log(P(0) / P(1)) for each latent value of `rgb`. Its sign alone is Algorithm 4.

        The flow amplifies rounding errors unevenly, so each value's noise is estimated from perturbed copies.
        """
        amplitude = np.where((rgb == 0) | (rgb == 255), _CLIPPING_NOISE_FACTOR, 1)
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, (_NOISE_DRAWS, *rgb.shape)) * amplitude
        lab = torch.cat([convert_to_lab_tensor(samples) for samples in (rgb, *(rgb + noise))])
        condition = self.compute_condition(lab[:1, :1]).expand(len(lab), -1, -1, -1)
        latents, _ = self.network(lab[:, 1:], condition)
        z = latents[:1]
        variance = F.avg_pool2d((latents[1:] - z).square().mean(0), 3, 1, 1, count_include_pad=False) + 1e-6
        # With a standard normal prior, the posterior of the original value has this ratio of mean to deviation.
        score = z / (variance * (1 + variance)).sqrt()
        llrs = torch.special.log_ndtr(-score) - torch.special.log_ndtr(score)
        return llrs.nan_to_num().clamp(-_MAX_LLR, _MAX_LLR).flatten().numpy()


def map_bits_to_latent(bits: np.ndarray, shape: tuple[int, ...]) -> Tensor:
    """Algorithm 3: return a 1 × 2 × height × width latent, normal beyond ±α, which is positive where a bit is 1."""
    rng = np.random.default_rng()
    magnitudes = np.zeros(len(bits), np.float32)
    while (is_in_gap := magnitudes <= _GAP).any():
        magnitudes[is_in_gap] = np.abs(rng.standard_normal(is_in_gap.sum()))
    return torch.from_numpy(np.where(bits, magnitudes, -magnitudes)).reshape(1, 2, *shape)


def convert_to_lab_tensor(rgb: np.ndarray) -> Tensor:
    return torch.from_numpy(convert_rgb_to_lab(rgb)).float().movedim(2, 0)[None]


def convert_to_rgb(lightness: Tensor, ab: Tensor) -> np.ndarray:
    """Return the 8-bit samples that a file stores for these Lab planes."""
    lab = torch.cat([lightness, ab], 1)[0].movedim(0, 2).numpy()
    return np.rint(convert_lab_to_rgb(lab).clip(0, 255)).astype(np.uint8)


def _encode_message(message: bytes, bit_count: int) -> np.ndarray:
    """Return the latent's bits: the repeated length of `message` and its codeword, whitened and interleaved."""
    length_bits = np.tile(unpack_bits(len(message).to_bytes(_LENGTH_BYTES)), _LENGTH_REPEATS)
    codeword = LdpcCode(len(message), bit_count - _LENGTH_BITS).encode_message(message)
    positions, mask = _derive_interleaver(bit_count)
    bits = np.empty(bit_count, np.uint8)
    bits[positions] = np.concatenate([length_bits, codeword]) ^ mask
    return bits


def _decode_message(llrs: np.ndarray) -> bytes | None:
    positions, mask = _derive_interleaver(len(llrs))
    length_llrs, codeword_llrs = np.split(np.where(mask, -llrs[positions], llrs[positions]), [_LENGTH_BITS])
    length = int.from_bytes(pack_bits(length_llrs.reshape(_LENGTH_REPEATS, -1).sum(0) < 0))
    if not SALT_BYTES + TAG_BYTES <= length < len(codeword_llrs) / 8:
        return None
    return LdpcCode(length, len(codeword_llrs)).decode_message(codeword_llrs)


def _derive_interleaver(bit_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return positions that spread a clipped region's errors over the code, and a mask that balances the signs."""
    positions = np.arange(bit_count) * compute_coprime_stride(bit_count) % bit_count
    return positions, unpack_bits(generate_keystream(_WHITENING_KEY, bit_count // 8))
