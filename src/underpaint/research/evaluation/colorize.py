"""The quality and capacity of colorizations."""

import secrets

import numpy as np
from PIL import Image

import underpaint
from underpaint.colorizers.base import extract_chroma
from underpaint.research.evaluation.color_quality import evaluate_color_quality
from underpaint.research.evaluation.experiment import PASSPHRASE, Experiment, Parts
from underpaint.research.evaluation.quality import compute_array_psnr
from underpaint.research.evaluation.raw_bits import evaluate_raw_bits, evaluate_steg_cinn
from underpaint.research.evaluation.samples import load_thumbnails


def evaluate_colors(experiment: Experiment) -> None:
    rows = [
        [name, *experiment.measure_once(f"{name} colors", _measure_colors, experiment, name, images)]
        for name, images in experiment.load_image_sets().items()
    ]
    ratios = ["U,V error over gray's", "chroma over real", "HSV saturation over real"]
    headings = ["set", *ratios, "capacity, bpp", "`--colors-from`, dB"]
    experiment.add_table("Colors and capacity, at full capacity", headings, rows)


def _measure_colors(experiment: Experiment, set_name: str, images: list[np.ndarray]) -> list[float]:
    rows = []
    sheet = Image.new("RGB", (6 * 288, 4 * 192))
    for seed, image in enumerate(images):
        payload = secrets.token_bytes(underpaint.capacity(image).colorize)
        result = _colorize_image(experiment, image, payload, seed)
        real_chroma, result_chroma = extract_chroma(image), extract_chroma(result)
        errors = [np.square(real_chroma - result_chroma).mean(), np.square(real_chroma).mean()]
        magnitudes = [np.linalg.norm(chroma, axis=2).mean() for chroma in (result_chroma, real_chroma)]
        saturations = [(np.ptp(rgb, axis=2) / rgb.max(2).clip(1)).mean() for rgb in (result, image)]
        reference_psnr = compute_array_psnr(image, _colorize_image(experiment, image, payload, seed, image))
        rows.append([*errors, *magnitudes, *saturations, 24 * len(payload) / image.size, reference_psnr])
        for column, rgb in enumerate((image, result), seed % 3 * 2):
            sheet.paste(Image.fromarray(rgb).resize((288, 192)), (288 * column, 192 * (seed // 3)))
    sheet.save(experiment.output_directory / f"colorize-{set_name}.png")
    result_magnitudes, real_magnitudes = np.sort(np.array(rows)[:, 2:4], 0).T
    curves = {"colorized": (range(len(rows)), result_magnitudes), "real": (range(len(rows)), real_magnitudes)}
    experiment.save_plot(f"chroma-{set_name}", ("images, by increasing chroma", "mean chroma"), curves)
    means = np.mean(rows, 0)
    return [(means[0] / means[1]) ** 0.5, means[2] / means[3], means[4] / means[5], *means[6:]]


def _colorize_image(
    experiment: Experiment, image: np.ndarray, payload: bytes | None, seed: int, reference: np.ndarray | None = None
) -> np.ndarray:
    model = experiment.models.directory
    result = underpaint.colorize(
        image, payload, key=PASSPHRASE, seed=seed, colors_from=reference, model=model, force=True
    )
    return np.asarray(result.image)


def evaluate_brisque(experiment: Experiment) -> None:
    scores = experiment.measure_once("BRISQUE", _measure_brisque, experiment)
    experiment.add_table("BRISQUE at 128×128", ["real", "colorized", "colorized with a secret"], [scores])


def _measure_brisque(experiment: Experiment) -> np.ndarray:
    from brisque import BRISQUE

    class PatchedBrisque(BRISQUE):
        def scale_features(self, features: np.ndarray) -> np.ndarray:
            """Some features are arrays of size 1, which NumPy no longer converts to floats."""
            return super().scale_features(np.hstack(list(np.ravel(features))))

    metric = PatchedBrisque(url=False)
    rows = []
    for image in load_thumbnails(experiment):
        payloads = None, secrets.token_bytes(underpaint.capacity(image).colorize)
        results = [_colorize_image(experiment, image, payload, seed=0) for payload in payloads]
        rows.append([metric.score(rgb) for rgb in (image, *results)])
    return np.nanmean(rows, 0)


PARTS: Parts = {
    "quality": evaluate_color_quality,
    "colors": evaluate_colors,
    "bits": evaluate_raw_bits,
    "steg-cinn": evaluate_steg_cinn,
    "brisque": evaluate_brisque,
}
