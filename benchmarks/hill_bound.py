"""HILL distortion at 0.4 bpp relative to conseal's simulated optimum, under its costs. Usage: hill_bound.py PHOTOS"""

import secrets
import sys
from pathlib import Path

import conseal
import numpy as np
from harness import PASSPHRASE
from PIL import Image

import underpaint


def compute_distortion_ratio(cover: np.ndarray) -> float:
    stego = np.asarray(underpaint.hide(cover, secrets.token_bytes(cover.size // 60), key=PASSPHRASE).image)
    channel_costs = [conseal.hill.compute_cost_adjusted(np.ascontiguousarray(cover[..., index])) for index in range(3)]
    plus_cost, minus_cost = (np.dstack(costs) for costs in zip(*channel_costs, strict=True))
    (plus_probability, minus_probability), _ = conseal.simulate._ternary.probability(
        rhos=(plus_cost, minus_cost), alpha=0.4 / 3, n=cover.size
    )
    distortion = plus_cost[stego > cover].sum() + minus_cost[stego < cover].sum()
    return distortion / (plus_probability * plus_cost + minus_probability * minus_cost).sum()


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).iterdir())
    ratios = [compute_distortion_ratio(np.array(Image.open(path).convert("RGB"))) for path in paths]
    print(f"mean {np.mean(ratios):.3f}, worst {max(ratios):.3f}")
