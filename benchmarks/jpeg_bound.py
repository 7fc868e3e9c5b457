"""J-UNIWARD distortion relative to the simulated optimum, under conseal's costs. Usage: jpeg_bound.py PHOTOS [SIDE]

Other formats are first compressed at quality 90. SIDE crops each JPEG losslessly, as conseal takes 3 s per megapixel.
"""

import io
import secrets
import subprocess
import sys
from pathlib import Path

import conseal
import numpy as np
from harness import PASSPHRASE, print_headings, print_row
from PIL import Image

import underpaint
from underpaint.imaging.jpeg import read_jpeg
from underpaint.imaging.jpeg_dct import reconstruct_plane
from underpaint.imaging.jpeg_image import ZIGZAG

RATES = (0.1, 0.4)  # bits per nonzero AC coefficient
OVERHEAD_BYTES = 44 + 35  # of the header and of the body; counted as payload


def load_cover(path: Path, side: int | None) -> bytes:
    image = Image.open(path)
    if image.format != "JPEG":
        image.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=90)
        return buffer.getvalue()
    if side is None or min(image.size) <= side:
        return path.read_bytes()
    left, top = ((length - side) // 32 * 16 for length in image.size)
    command = ["jpegtran", "-crop", f"{side}x{side}+{left}+{top}", path]
    return subprocess.run(command, capture_output=True, check=True).stdout


def compute_optimal_distortion(costs: np.ndarray, bit_count: int) -> float:
    """Return the expected distortion of the ternary changes that have the entropy `bit_count`."""
    counts, edges = np.histogram(np.log(costs), 4096)
    levels = np.exp((edges[1:] + edges[:-1]) / 2)
    nats = np.geomspace(100, 0.001, 1000)[:, None] / np.quantile(costs, 0.01) * levels
    change_probabilities = 1 - 1 / (1 + 2 * np.exp(-nats))
    entropies = (nats * change_probabilities - np.log1p(-change_probabilities)) @ counts / np.log(2)
    return np.interp(bit_count, entropies, change_probabilities * levels @ counts)


def compute_distortion_ratios(content: bytes) -> list[float]:
    cover = read_jpeg(content)
    table = cover.get_quantization_table(0)[ZIGZAG.argsort()].reshape(8, 8)
    costs = conseal.juniward._costmap.compute_cost(reconstruct_plane(cover, 0).astype(float), table)
    costs = costs.reshape(-1, 64)[:, ZIGZAG]
    ratios = []
    for rate in RATES:
        secret_bytes = max(0, round(rate * cover.count_nonzero_ac() / 8) - OVERHEAD_BYTES)
        hidden = underpaint.hide(content, secrets.token_bytes(secret_bytes), key=PASSPHRASE, format="jpeg", psnr=30)
        distortion = (abs(read_jpeg(hidden.data).luma_blocks - cover.luma_blocks) * costs).sum()
        ratios.append(distortion / compute_optimal_distortion(costs, 8 * (secret_bytes + OVERHEAD_BYTES)))
    return ratios


if __name__ == "__main__":
    crop_side = int(sys.argv[2]) if len(sys.argv) > 2 else None
    paths = sorted(Path(sys.argv[1]).iterdir())
    all_ratios = np.array([compute_distortion_ratios(load_cover(path, crop_side)) for path in paths])
    print_headings("bits per nonzero AC", "mean", "worst")
    for rate, rate_ratios in zip(RATES, all_ratios.T, strict=True):
        print_row(rate, f"{rate_ratios.mean():.3f}", f"{rate_ratios.max():.3f}")
