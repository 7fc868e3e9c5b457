"""How often trained detectors tell an image with a robust secret from its cover."""

import contextlib
import functools
import secrets
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from underpaint.errors import DoesNotFitError
from underpaint.research.evaluation.cooccurrence import extract_cooccurrences, fit_classifier
from underpaint.research.evaluation.dctr import extract_dctr_features
from underpaint.research.evaluation.detectors import Accuracy, compute_accuracy, format_accuracy
from underpaint.research.evaluation.experiment import Experiment
from underpaint.research.evaluation.jpeg_covers import TILE_SIDE, CoverSet
from underpaint.research.evaluation.jpeg_embedders import Cover
from underpaint.research.evaluation.robust_methods import OwnMethod
from underpaint.system.progress import track_progress

_COVER_SIDE = 1024
_MAX_COVER_COUNT = 64
_JPEG_QUALITY = 75
_CONTROL_STD = 2.2  # 41 dB, as a full payload has

type Embedding = Callable[[np.ndarray], np.ndarray]
type FeatureExtractor = Callable[[np.ndarray], np.ndarray]

_DETECTORS: dict[str, FeatureExtractor] = {
    "co-occurrences of the PNG": extract_cooccurrences,
    f"DCTR after JPEG at {_JPEG_QUALITY}": lambda tile: extract_dctr_features(
        Cover(tile, _JPEG_QUALITY).jpeg, _JPEG_QUALITY
    ),
}


def evaluate_detection(experiment: Experiment) -> None:
    covers = CoverSet(experiment, _COVER_SIDE, _MAX_COVER_COUNT)
    embeddings: dict[str, Embedding] = {
        "white noise at 41 dB (positive control)": _add_white_noise,
        "200 bytes": functools.partial(_hide_random_bytes, 200),
        "2048 bytes": functools.partial(_hide_random_bytes, 2048),
    }
    rows = []
    for name, embed in embeddings.items():
        scores = experiment.measure_once(f"detect {name}", _score_detectors, covers, embed)
        rows.append([name, scores[0][3], *map(format_accuracy, scores)])
    experiment.add_table("Detection accuracy, % (95% interval)", ["embedding", "test images", *_DETECTORS], rows)


def _add_white_noise(cover: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng().normal(0, _CONTROL_STD, (*cover.shape[:2], 1))
    return np.clip(np.rint(cover + noise), 0, 255).astype(np.uint8)


def _hide_random_bytes(payload_bytes: int, cover: np.ndarray) -> np.ndarray:
    return np.asarray(OwnMethod().embed_payload(Image.fromarray(cover), secrets.token_bytes(payload_bytes))[0])


def _score_detectors(covers: CoverSet, embed: Embedding) -> list[Accuracy]:
    """Score the covers that take the payload."""
    pairs = []
    for cover in track_progress(covers.images, "embedding"):
        with contextlib.suppress(DoesNotFitError):
            pairs.append((cover, embed(cover)))
    return [_score_detector(pairs, extract_features) for extract_features in _DETECTORS.values()]


def _score_detector(pairs: Sequence[tuple[np.ndarray, np.ndarray]], extract_features: FeatureExtractor) -> Accuracy:
    """Train on the tiles of every other pair, and classify each remaining image by the mean score of its tiles."""
    features = np.array([[list(map(extract_features, _split_tiles(image))) for image in pair] for pair in pairs])
    training_covers, training_stegos = features[::2].swapaxes(0, 1)  # images × tiles × features
    source_indices = np.repeat(np.arange(len(training_covers)), training_covers.shape[1])
    classify = fit_classifier(np.vstack(training_covers), np.vstack(training_stegos), source_indices)
    cover_scores, stego_scores = classify(features[1::2]).mean(axis=2).T
    return compute_accuracy(cover_scores, stego_scores, np.arange(len(cover_scores)))


def _split_tiles(image: np.ndarray) -> list[np.ndarray]:
    tiles_per_side = len(image) // TILE_SIDE
    return [tile.copy() for row in np.vsplit(image, tiles_per_side) for tile in np.hsplit(row, tiles_per_side)]
