"""How often the JPEG carrier is detected, beside steghide and nsF5, and how the safe payload grows with the image."""

import shutil
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from underpaint.container.header import compute_region_bytes
from underpaint.errors import UsageError
from underpaint.imaging.raster import Raster
from underpaint.methods.base import DEFAULT_PSNR
from underpaint.methods.coded.capacity import compute_body_capacity
from underpaint.methods.coded.texture import estimate_textured_fraction
from underpaint.research.evaluation import jpeg_embedders
from underpaint.research.evaluation.cooccurrence import extract_cooccurrences
from underpaint.research.evaluation.dctr import extract_dctr_features
from underpaint.research.evaluation.experiment import Experiment, Parts
from underpaint.research.evaluation.jpeg_covers import TILE_SIDE, CoverSet
from underpaint.research.evaluation.jpeg_statistics import cross_validate_detector, fit_growth_law

_DISCREET_PERCENT = 55
_HEADER_BITS = 8 * compute_region_bytes(1)
_EMBEDDINGS: dict[str, jpeg_embedders.JpegEmbedding] = {
    "underpaint": jpeg_embedders.embed_juniward,
    "underpaint, side-informed": jpeg_embedders.embed_side_informed,
    "nsF5": jpeg_embedders.embed_nsf5,
    "steghide": jpeg_embedders.embed_steghide,
}
_COMPARED_RATES = (0.1, 0.4)  # bits per nonzero AC coefficient
# By side: the number of covers, and rates around the one at which the detector rises above guessing.
_JPEG_GROWTH = {128: (2000, (0.2, 0.4)), 256: (2000, (0.1, 0.2, 0.4)), 512: (1000, (0.1,))}
_PIXEL_GROWTH = {128: (1000, (0.15, 0.35)), 256: (600, (0.35,)), 512: (300, (0.35,))}  # per textured pixel


class _Sample(NamedTuple):
    cover_index: int
    size: float  # nonzero AC coefficients, or textured samples
    body_bytes: int
    features: np.ndarray


def evaluate_detection(experiment: Experiment) -> None:
    if shutil.which("steghide") is None:
        raise UsageError("the positive control needs steghide", "install it")
    covers = CoverSet(experiment, TILE_SIDE, _JPEG_GROWTH[TILE_SIDE][0])
    rows = []
    for name in _EMBEDDINGS:
        results = [_measure_jpeg_once(covers, name, rate) for rate in _COMPARED_RATES]
        rows.append([name, results[0]["covers"], *map(_format_accuracy, results)])
    headings = ["embedder", "covers", *(f"{rate} bits per nonzero AC" for rate in _COMPARED_RATES)]
    experiment.add_table(f"DCTR's accuracy at {TILE_SIDE}×{TILE_SIDE}, quality {covers.quality}", headings, rows)


def evaluate_jpeg_growth(experiment: Experiment) -> None:
    results = []
    for side, (cover_count, rates) in _JPEG_GROWTH.items():
        covers = CoverSet(experiment, side, cover_count)
        results += [_measure_jpeg_once(covers, "underpaint", rate) for rate in rates]
    _report_growth(experiment, "JPEG carrier", "nonzero AC", results)


def evaluate_pixel_growth(experiment: Experiment) -> None:
    results = []
    for side, (cover_count, rates) in _PIXEL_GROWTH.items():
        covers = CoverSet(experiment, side, cover_count)
        results += [
            experiment.measure_once(f"pixels {side} at {rate}", _measure_pixels, covers, rate) for rate in rates
        ]
    _report_growth(experiment, "Pixel carrier", "textured samples", results)


def _measure_jpeg_once(covers: CoverSet, name: str, rate: float) -> dict:
    return covers.experiment.measure_once(f"{name} {covers.side} at {rate}", _measure_jpeg, covers, name, rate)


def _measure_jpeg(covers: CoverSet, name: str, rate: float) -> dict:
    """Measure at `rate` bits per nonzero AC coefficient."""
    samples = []
    for index, pixels in enumerate(covers.images):
        cover = jpeg_embedders.Cover(pixels, covers.quality)
        body_bytes = cover.compute_body_bytes(rate)
        if (stego := _EMBEDDINGS[name](cover, body_bytes)) is not None:
            features = extract_dctr_features(stego, covers.quality)
            samples.append(_Sample(index, cover.jpeg.count_nonzero_ac(), body_bytes, features))
    return _score_samples(covers.side, samples, covers.dctr_features)


def _measure_pixels(covers: CoverSet, rate: float) -> dict:
    """Measure at `rate` bits per textured pixel, in the covers that can be discreet."""
    samples = []
    for index, pixels in enumerate(covers.images):
        if not compute_body_capacity(Raster(pixels), DEFAULT_PSNR).detection_reason:
            textured_count = estimate_textured_fraction(Raster(pixels)) * pixels.size
            body_bytes = round(rate * textured_count / 24)
            features = extract_cooccurrences(jpeg_embedders.embed_in_pixels(pixels, body_bytes))
            samples.append(_Sample(index, textured_count, body_bytes, features))
    return _score_samples(covers.side, samples, covers.cooccurrences)


def _score_samples(side: int, samples: Sequence[_Sample], cover_features: np.ndarray) -> dict:
    if not samples:
        raise UsageError(f"no cover of {side}×{side} can hold the payload", "give photos with more texture")
    indices, sizes, body_lengths, stego_features = map(np.array, zip(*samples, strict=True))
    return {
        "side": side,
        "covers": len(samples),
        "size": round(sizes.mean()),
        "bits": round(8 * body_lengths.mean()),
        "accuracy": cross_validate_detector(cover_features[indices], stego_features),
    }


def _report_growth(experiment: Experiment, carrier: str, size_unit: str, results: Sequence[dict]) -> None:
    points = [(result["size"], result["bits"] + _HEADER_BITS, result["accuracy"][0]) for result in results]
    law = fit_growth_law(points, _DISCREET_PERCENT)
    title = (
        f"{carrier}: {_DISCREET_PERCENT}% at {law.reference_payload:.0f} × "
        f"(size / {law.reference_size:.0f})^{law.exponent:.2f} bits, header included"
    )
    headings = ["side", "covers", f"size, {size_unit}", "body, bits", "detected, %"]
    experiment.add_table(title, headings, [_format_result(result) for result in results])


def _format_result(result: dict) -> list:
    return [result["side"], result["covers"], result["size"], result["bits"], _format_accuracy(result)]


def _format_accuracy(result: dict) -> str:
    return "{:.1f} ± {:.1f}".format(*result["accuracy"])


PARTS: Parts = {
    "detection": evaluate_detection,
    "growth": evaluate_jpeg_growth,
    "pixel-growth": evaluate_pixel_growth,
}
