"""How real, colorful, diverse and controllable the colors of `colorize` are, measured on its output files."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import underpaint
from underpaint.colorizers.base import Hint
from underpaint.imaging.decoding import load_raster
from underpaint.research.evaluation.color_metrics import (
    compute_chroma_error,
    compute_colorfulness,
    compute_frechet_distance,
    remove_color,
)
from underpaint.research.evaluation.experiment import Experiment
from underpaint.system.progress import track_progress

type ColorizeFunction = Callable[[np.ndarray, int, Sequence[Hint]], np.ndarray]  # photo, seed, hints

_HINT_COUNT = 10
_FEATURE_INPUT_SIZE = (224, 224)
_SHEET_CELL_SIZE = (256, 192)
_SHEET_ROW_COUNT = 8


def evaluate_color_quality(experiment: Experiment) -> None:
    """All sets are pooled, because a Fréchet distance needs many photos. It depends on their number."""

    def colorize_photo(photo: np.ndarray, seed: int, hints: Sequence[Hint]) -> np.ndarray:
        result = underpaint.colorize(remove_color(photo), seed=seed, hints=hints, model=experiment.models.directory)
        return load_raster(result.data).rgb

    photos = [photo for photos in experiment.load_image_sets().values() for photo in photos]
    sheet_path = experiment.output_directory / "color-quality.png"
    metrics = experiment.measure_once("color quality", measure_color_quality, photos, colorize_photo, sheet_path)
    experiment.add_table(f"Color quality on {len(photos)} photos", list(metrics), [list(metrics.values())])


def measure_color_quality(
    photos: Sequence[np.ndarray], colorize_photo: ColorizeFunction, sheet_path: Path
) -> dict[str, float]:
    """Colorize each photo with two seeds of its own and with hints, and write a contact sheet to `sheet_path`."""
    rng = np.random.default_rng(0)
    rows = [
        (
            colorize_photo(photo, 2 * index, ()),
            colorize_photo(photo, 2 * index + 1, ()),
            colorize_photo(photo, 2 * index, draw_true_hints(photo, rng)),
        )
        for index, photo in enumerate(track_progress(photos, "colorizing"))
    ]
    first_samples, second_samples, hinted = zip(*rows, strict=True)
    _save_contact_sheet([photos, first_samples, second_samples, hinted], sheet_path)
    grays = [remove_color(photo) for photo in photos]
    real_features, gray_features, sample_features = extract_features([photos, grays, first_samples])
    gray_error = compute_chroma_error(photos, grays)
    real_colorfulness = sum(map(compute_colorfulness, photos))
    return {
        "colorfulness / real": sum(map(compute_colorfulness, first_samples)) / real_colorfulness,
        "Fréchet distance": compute_frechet_distance(real_features, sample_features),
        "Fréchet distance of gray": compute_frechet_distance(real_features, gray_features),
        "error / gray's": compute_chroma_error(photos, first_samples) / gray_error,
        "seed difference / gray's error": compute_chroma_error(first_samples, second_samples) / gray_error,
        f"error with {_HINT_COUNT} hints / gray's": compute_chroma_error(photos, hinted) / gray_error,
    }


def draw_true_hints(photo: np.ndarray, rng: np.random.Generator) -> list[Hint]:
    """Return the photo's own colors at uniformly random pixels."""
    points = rng.integers(photo.shape[:2], size=(_HINT_COUNT, 2)).tolist()
    return [Hint(x, y, tuple(photo[y, x].tolist())) for y, x in points]


def extract_features(image_sets: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Return ResNet-50's pooled features of each set, as images × 2048."""
    import torch
    from safetensors.torch import load_file

    from underpaint.research.networks.pretrained import RESNET50
    from underpaint.research.networks.resnet import ResnetFeatures

    network = ResnetFeatures(load_file(RESNET50.fetch_file()), torch.device("cpu"))

    def extract_pooled_features(image: np.ndarray) -> np.ndarray:
        resized = np.array(Image.fromarray(image).resize(_FEATURE_INPUT_SIZE, Image.Resampling.BICUBIC))
        return network(torch.from_numpy(resized).permute(2, 0, 1)[None] / 255)[-1].mean((0, 2, 3)).numpy()

    return [np.stack([extract_pooled_features(image) for image in images]) for images in image_sets]


def _save_contact_sheet(columns: Sequence[Sequence[np.ndarray]], path: Path) -> None:
    strips = [
        np.vstack([np.asarray(Image.fromarray(image).resize(_SHEET_CELL_SIZE)) for image in images[:_SHEET_ROW_COUNT]])
        for images in columns
    ]
    Image.fromarray(np.hstack(strips)).save(path)
