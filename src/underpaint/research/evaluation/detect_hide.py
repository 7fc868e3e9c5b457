"""Steganalysis of `hide`: stegos against their covers, with LSB replacement as the positive control."""

import functools
import itertools
import secrets
from collections.abc import Callable

import numpy as np

from underpaint.container.records import Record, serialize_records
from underpaint.imaging.color import compute_luma
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.raster import Raster
from underpaint.methods.base import DEFAULT_PSNR
from underpaint.methods.coded.embedding import CodedEmbedder
from underpaint.models.store import ModelStore
from underpaint.pipeline.hiding import hide_with_sdrnn
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.request import HideRequest
from underpaint.research.evaluation.cooccurrence import extract_cooccurrences
from underpaint.research.evaluation.detectors import Accuracy, ImagePairs, format_accuracy, score_linear_detector
from underpaint.research.evaluation.experiment import Experiment
from underpaint.research.evaluation.kenet_detector import score_kenet
from underpaint.research.evaluation.samples import FAST_RECIPIENT, SIDE, embed_payload
from underpaint.secret import load_secret

_PAYLOADS_BPP = (0.1, 0.4, 1, 3)
_KENET_BPP = 0.4
_MAX_TILES_PER_IMAGE = 8
_CODED = "coded"
_LSB_REPLACEMENT = "LSB replacement"
_SDRNN = "SDRNN"
_HEADINGS = ["method", "bpp", "test images", "co-occurrences, %", "KeNet, %"]


def detect_in_color_covers(experiment: Experiment) -> None:
    """Each image set gets its own table, so that covers with different compression histories are not mixed."""

    def run_linear_detector(get_pairs: Callable[[], ImagePairs]) -> Accuracy:
        return score_linear_detector(get_pairs())

    def run_kenet(get_pairs: Callable[[], ImagePairs]) -> Accuracy:
        return score_kenet(get_pairs(), experiment.training_minutes)

    for name, images in experiment.load_image_sets().items():
        covers, source_indices = _cut_color_tiles(images)
        rows = []
        percents = {}
        for bpp, method in [*itertools.product(_PAYLOADS_BPP, (_CODED, _LSB_REPLACEMENT)), (0, _SDRNN)]:
            get_pairs = functools.cache(
                functools.partial(_create_pairs, covers, source_indices, method, bpp, experiment.models)
            )
            accuracy = Accuracy(
                *experiment.measure_once(f"{name} {method} {bpp}: fast", run_linear_detector, get_pairs)
            )
            kenet_cell = ""
            if bpp == _KENET_BPP:
                kenet_cell = format_accuracy(experiment.measure_once(f"{name} {method}: KeNet", run_kenet, get_pairs))
            rows.append([method, bpp or "2 images", accuracy.image_count, format_accuracy(accuracy), kenet_cell])
            percents[method, bpp] = accuracy.percent
        experiment.add_table(f"`hide` against its covers: {name}", _HEADINGS, rows)
        curves = {
            method: (_PAYLOADS_BPP, [percents[method, bpp] for bpp in _PAYLOADS_BPP])
            for method in (_CODED, _LSB_REPLACEMENT)
        }
        experiment.save_plot(f"detect-{name}", ("payload, bits per pixel", "detected, %"), curves)


def detect_in_gray_covers(experiment: Experiment) -> None:
    """Use the same covers converted to gray, at the same number of bits per sample."""

    def run_detector(covers: np.ndarray, source_indices: np.ndarray, method: str, bpp: float) -> Accuracy:
        pairs = _create_pairs(covers, source_indices, method, bpp, experiment.models)
        return score_linear_detector(pairs, lambda gray: extract_cooccurrences(Raster(gray).rgb))

    for name, images in experiment.load_image_sets().items():
        color_covers, source_indices = _cut_color_tiles(images)
        covers = np.array([compute_luma(cover) for cover in color_covers])
        rows = []
        for bpp, method in itertools.product(np.divide(_PAYLOADS_BPP, 3), (_CODED, _LSB_REPLACEMENT)):
            arguments = covers, source_indices, method, bpp
            accuracy = Accuracy(*experiment.measure_once(f"{name} gray {method} {bpp:.2f}", run_detector, *arguments))
            rows.append([method, bpp, accuracy.image_count, format_accuracy(accuracy)])
        experiment.add_table(f"`hide` against gray covers: {name}", _HEADINGS[:-1], rows)


def replace_lsbs(covers: np.ndarray, bpp: float) -> np.ndarray:
    """Simulate LSB replacement, which flips half of the bits that it overwrites."""
    rng = np.random.default_rng(0)
    return np.array([cover ^ (rng.random(cover.shape) < bpp / 2 / cover.shape[2]) for cover in covers])


def _cut_color_tiles(images: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the tiles that have any chroma, and the index of each tile's source image."""
    indexed_tiles = [(tile, index) for index, image in enumerate(images) for tile in _cut_tiles(image)]
    tiles, source_indices = zip(*(pair for pair in indexed_tiles if np.ptp(pair[0], axis=2).any()), strict=True)
    return np.array(tiles), np.array(source_indices)


def _cut_tiles(image: np.ndarray) -> list[np.ndarray]:
    """Return non-overlapping squares that are spread over the whole image."""
    corners = list(itertools.product(*(range(0, length - SIDE + 1, SIDE) for length in image.shape[:2])))
    stride = -(-len(corners) // _MAX_TILES_PER_IMAGE)
    return [image[top : top + SIDE, left : left + SIDE].copy() for top, left in corners[::stride]]


def _create_pairs(
    covers: np.ndarray, source_indices: np.ndarray, method: str, bpp: float, models: ModelStore
) -> ImagePairs:
    if method == _LSB_REPLACEMENT:
        stegos = replace_lsbs(covers, bpp)
    elif method == _CODED:
        stegos = np.array([_embed_random_bytes(Raster(cover), bpp) for cover in covers])
    else:
        stegos = _embed_random_images(covers, models)
    return ImagePairs(covers, stegos, source_indices)


def _embed_random_bytes(cover: Raster, bpp: float) -> np.ndarray:
    payload = serialize_records([Record(secrets.token_bytes(round(bpp * cover.area / 8)))])
    return embed_payload(CodedEmbedder(), cover, payload)


def _embed_random_images(covers: np.ndarray, models: ModelStore) -> np.ndarray:
    """Hide two randomly chosen tiles in each cover with SDRNN."""
    rng = np.random.default_rng(0)
    stegos = []
    for cover in covers:
        images = [load_secret(covers[index]) for index in rng.integers(len(covers), size=2)]
        request = HideRequest([images], [[FAST_RECIPIENT]], models, allows_replacement=True)
        stego_file = hide_with_sdrnn(ImageFile(cover), request, None, DEFAULT_PSNR)
        stegos.append(load_raster(stego_file.content).pixels)
    return np.array(stegos)
