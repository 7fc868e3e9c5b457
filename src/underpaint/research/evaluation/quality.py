"""Image quality in two protocols: RGB through the 8-bit file, and the literature's studio-range luma."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from skimage.color import rgb2ycbcr
from skimage.metrics import structural_similarity

import underpaint
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.metrics import convert_mse_to_psnr
from underpaint.research.evaluation.experiment import PASSPHRASE

type Scores = list[list[float]]  # PSNR and SSIM of the cover, then of each secret

# The SDRNN paper's Table 1, for two secrets: the cover's PSNR and the secrets' mean PSNR.
_TWO_SECRET_PSNRS = {"div2k": (44.68, 45.54), "coco": (41.81, 40.93), "imagenet": (42.27, 39.35)}
# COCO by secret count: DeepMIH's results for 3 and 4, and the best published result for 16.
_COCO_PSNRS = {3: (34.29, 33.87), 4: (31.87, 32.98), 16: (33.87, 27.74)}


def get_published_psnrs(set_name: str, secret_count: int) -> tuple[float, float] | None:
    if secret_count == 2:
        return _TWO_SECRET_PSNRS.get(set_name)
    return _COCO_PSNRS.get(secret_count) if set_name == "coco" else None


def convert_to_studio_luma(rgb: np.ndarray) -> np.ndarray:
    """Return unrounded BT.601 luma in 16..235, which is what DeepMIH's code scores."""
    return rgb2ycbcr(rgb / 255)[..., :1]


def compute_array_psnr(a: np.ndarray, b: np.ndarray) -> float:
    """Return the PSNR of two arrays on the scale 0..255, which unlike a Raster may be unrounded."""
    return convert_mse_to_psnr(float(np.square(a.astype(np.float64) - b).mean()))


def compute_ssim(a: np.ndarray, b: np.ndarray) -> float:
    return structural_similarity(a.astype(np.float32), b.astype(np.float32), data_range=255, channel_axis=2)


def score_images(originals: Sequence[np.ndarray], copies: Sequence[np.ndarray], on_luma: bool = False) -> Scores:
    if on_luma:
        originals = list(map(convert_to_studio_luma, originals))
        copies = list(map(convert_to_studio_luma, copies))
    return [[compute_array_psnr(a, b), compute_ssim(a, b)] for a, b in zip(originals, copies, strict=True)]


def run_round_trip(group: Sequence[np.ndarray], **options: Any) -> list[np.ndarray]:
    """Hide `group[1:]` in `group[0]` with `options`. Return the stego and the secrets as read from the file."""
    png = underpaint.hide(group[0], list(group[1:]), key=PASSPHRASE, force=True, **options).png
    revealed = underpaint.reveal(png, key=PASSPHRASE, model=options.get("model"))
    return [load_raster(content).rgb for content in (png, *(secret.data for secret in revealed.secrets))]


def iterate_groups(images: Sequence[np.ndarray], secret_count: int) -> Iterator[list[np.ndarray]]:
    """Yield a cover followed by its secrets, as center crops of at most 256×256. Every image is a secret once."""
    side = min(256, *(length for image in images for length in image.shape[:2])) // 16 * 16
    crops = [image[(len(image) - side) // 2 :, (image.shape[1] - side) // 2 :][:side, :side] for image in images]
    for start in range(0, len(images), secret_count):
        yield [np.ascontiguousarray(crops[(start + offset) % len(images)]) for offset in range(-1, secret_count)]


def format_scores(scores: Scores) -> list[str]:
    """Return table cells for the cover, the secrets' mean, and the PSNRs of the first eight secrets."""
    cover_score, *secret_scores = scores
    cells = [f"{psnr:.2f} / {ssim:.3f}" for psnr, ssim in (cover_score, np.mean(secret_scores, 0))]
    return [*cells, " ".join(f"{psnr:.1f}" for psnr, _ in secret_scores[:8])]
