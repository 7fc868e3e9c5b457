"""The coded method against the rate-distortion bound, and `--fit` against the published networks."""

import secrets

import numpy as np

import underpaint
from underpaint.imaging.metrics import convert_mse_to_psnr
from underpaint.research.evaluation.experiment import PASSPHRASE, Experiment, Parts
from underpaint.research.evaluation.quality import (
    format_scores,
    get_published_psnrs,
    iterate_groups,
    run_round_trip,
    score_images,
)

_PAYLOADS_BPP = (0.1, 0.4, 1, 2, 3, 4.5, 6, 7.5, 8.5)


def compute_psnr_bound(bpp: float) -> float:
    """Return the highest PSNR of any code at `bpp`: that of the changes with maximum entropy for their MSE."""
    squared_changes = np.arange(-40, 41) ** 2
    probabilities = np.exp(-np.geomspace(12, 0.02, 400)[:, None] * squared_changes) + 1e-300
    probabilities /= probabilities.sum(1, keepdims=True)
    entropies = -(probabilities * np.log2(probabilities)).sum(1)
    return convert_mse_to_psnr(np.interp(bpp / 3, entropies, probabilities @ squared_changes))


def evaluate_payloads(experiment: Experiment) -> None:
    bounds = [compute_psnr_bound(bpp) for bpp in _PAYLOADS_BPP]
    rows = [["bound", *bounds, ""]]
    curves = {"bound": (_PAYLOADS_BPP, bounds)}
    for name, images in experiment.load_image_sets().items():
        psnrs = [experiment.measure_once(f"{name} at {bpp} bpp", _measure_psnr, images, bpp) for bpp in _PAYLOADS_BPP]
        rows.append([name, *psnrs, experiment.measure_once(f"{name} capacity", _measure_capacity_bpp, images)])
        curves[name] = _PAYLOADS_BPP, psnrs
    experiment.add_table("Cover PSNR by payload", ["bpp", *map(str, _PAYLOADS_BPP), "capacity, bpp"], rows)
    experiment.save_plot("coded", ("payload, bits per pixel", "cover PSNR, dB"), curves)


def _measure_psnr(images: list[np.ndarray], bpp: float) -> float:
    psnrs = []
    for image in images:
        payload = secrets.token_bytes(round(bpp * image.size / 24))
        psnrs.append(underpaint.hide(image, payload, key=PASSPHRASE, psnr=30, force=True).psnr or 0)
    return float(np.mean(psnrs))


def _measure_capacity_bpp(images: list[np.ndarray]) -> float:
    return float(np.mean([24 * underpaint.capacity(image).hide / image.size for image in images]))


def evaluate_fit(experiment: Experiment) -> None:
    rows = []
    for name, images in experiment.load_image_sets().items():
        for secret_count, protocol in ((2, "RGB"), (2, "luma"), (4, "RGB"), (16, "RGB")):
            published = get_published_psnrs(name, secret_count)
            if not published and (secret_count, protocol) != (2, "RGB"):
                continue
            arguments = images, secret_count, published[0] if published else 40, protocol == "luma"
            scores = experiment.measure_once(f"{name} fit {secret_count} {protocol}", measure_fit, *arguments)
            rows.append(
                [name, secret_count, protocol, *format_scores(scores)[:2], "{} / {}".format(*published or "--")]
            )
    headings = ["set", "secrets", "scored on", "cover, dB / SSIM", "secrets, dB / SSIM", "published cover / secrets"]
    experiment.add_table("`--fit`, through the file", headings, rows)


def measure_fit(images: list[np.ndarray], secret_count: int, cover_psnr: float, on_luma: bool) -> np.ndarray:
    # Independent changes to R, G and B cause a third of their MSE in luma, which is 4.8 dB less.
    rgb_psnr = cover_psnr - 4.8 * on_luma
    groups = iterate_groups(images, secret_count)
    return np.mean(
        [score_images(group, run_round_trip(group, fit=True, psnr=rgb_psnr), on_luma) for group in groups], 0
    )


PARTS: Parts = {"payloads": evaluate_payloads, "fit": evaluate_fit}
