"""Either SDRNN preset: through the file, in the paper's protocol, after distortions and under wrong keys."""

import contextlib
import io
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from underpaint.errors import DoesNotFitError
from underpaint.imaging.decoding import load_raster
from underpaint.methods.base import DEFAULT_PSNR
from underpaint.methods.sdrnn.network import FORWARD_GRAPH, INVERSE_GRAPH, Network
from underpaint.methods.sdrnn.paper_network import PaperNetwork, is_paper_model
from underpaint.models.store import ModelKind
from underpaint.research.evaluation.coded import measure_fit
from underpaint.research.evaluation.experiment import Experiment, Parts
from underpaint.research.evaluation.quality import (
    Scores,
    compute_array_psnr,
    compute_ssim,
    convert_to_studio_luma,
    format_scores,
    get_published_psnrs,
    iterate_groups,
    run_round_trip,
    score_images,
)
from underpaint.research.evaluation.sdrnn_analog import embed_analog, generate_shuffle_key

type Distortion = Callable[[np.ndarray], np.ndarray]
type GroupScorer = Callable[[list[np.ndarray]], Scores]  # takes a cover followed by its secrets

_HEADINGS = ["set", "secrets", "method", "cover, dB / SSIM", "secrets, dB / SSIM", "each secret, dB"]
_SECRET_COUNTS = (1, 2, 3, 4, 8)


def evaluate_through_file(experiment: Experiment) -> None:
    """Groups that `hide` refuses are counted, and left out of the means."""
    rows = []
    cases = _list_file_cases(experiment)
    for name, images in experiment.load_image_sets().items():
        for count, method, scorer in cases:
            scores, refusals = experiment.measure_once(
                f"{name} RGB {count} {method}", _score_files, scorer, images, count
            )
            rows.append([name, count, method, *(format_scores(scores) if scores else [""] * 3), refusals])
        scores = experiment.measure_once(f"{name} RGB 2 fit", measure_fit, images, 2, DEFAULT_PSNR, False)
        rows.append([name, 2, "coded `--fit`", *format_scores(scores), ""])
    experiment.add_table("RGB, through the saved PNG", [*_HEADINGS, "refused"], rows)


def _list_file_cases(experiment: Experiment) -> list[tuple[int, str, GroupScorer]]:
    """Return the secret count, the name and the scorer of each row."""
    network = _load_network(experiment)
    trained = experiment.models.get_default(ModelKind.SDRNN).directory
    cases: list[tuple[int, str, GroupScorer]] = [
        (count, "SDRNN", partial(_score_file, model=trained)) for count in _list_secret_counts(network)
    ]
    if isinstance(network, PaperNetwork):
        cases.append((network.secret_count, "SDRNN, `--psnr 20`", partial(_score_file, model=trained, psnr=20)))
    else:
        linear = experiment.output_directory / "sdrnn-linear"  # without its coupling graphs, a model is untrained
        ignore = shutil.ignore_patterns(f"{FORWARD_GRAPH}.onnx", f"{INVERSE_GRAPH}.onnx")
        shutil.copytree(trained, linear, ignore=ignore, dirs_exist_ok=True)
        cases.append((2, "linear start", partial(_score_file, model=linear)))
    return [*cases, *((count, "4-bit LSB", _score_lsb_baseline) for count in (1, 2))]


def evaluate_distortions(experiment: Experiment) -> None:
    """`reveal` refuses any modified image, so the manifest is passed beside the stego."""
    network = _load_network(experiment)
    count = min(2, _get_max_secret_count(network))
    distortions: dict[str, Distortion] = {
        "none": np.copy,
        **{f"noise, σ = {std}": partial(_add_gaussian_noise, std=std) for std in (1, 3)},
        **{f"JPEG {quality}, 4:4:4": partial(_compress_as_jpeg, quality=quality) for quality in (100, 95, 75)},
    }
    rows = []
    for name, images in experiment.load_image_sets().items():
        for label, distort in distortions.items():
            scorer = partial(_score_distortion, network, distort)
            scores = experiment.measure_once(f"{name} {label}", _average_scores, scorer, images, count)
            rows.append([name, count, label, *format_scores(scores)])
    experiment.add_table("After JPEG and noise", [*_HEADINGS[:2], "distortion", *_HEADINGS[3:]], rows)


def evaluate_paper_protocol(experiment: Experiment) -> None:
    network = _load_network(experiment)
    rows = []
    for name, images in experiment.load_image_sets().items():
        for count in _list_secret_counts(network):
            published = get_published_psnrs(name, count)
            luma_psnr = (published or get_published_psnrs(name, 2) or (42,))[0]
            scorers: dict[str, GroupScorer] = {"SDRNN": partial(_score_unrounded, network, luma_psnr)}
            if count == 2 and isinstance(network, Network):
                scorers["linear start"] = partial(_score_unrounded, replace(network, model=None), luma_psnr)
                scorers["4-bit LSB"] = partial(_score_lsb_baseline, on_luma=True)
            for method, scorer in scorers.items():
                scores = experiment.measure_once(
                    f"{name} luma {count} {method}", _average_scores, scorer, images, count
                )
                rows.append([name, count, method, *format_scores(scores)])
            rows += [[name, count, "published", *published, ""]] if published else []
    experiment.add_table("The paper's protocol: luma of an unrounded stego", _HEADINGS, rows)


def evaluate_wrong_keys(experiment: Experiment) -> None:
    rows = []
    for name, images in experiment.load_image_sets().items():
        ssims = experiment.measure_once(f"{name} wrong keys", _measure_wrong_keys, images, _load_network(experiment))
        rows.append([name, *(f"{ssim:.3f}" for ssim in ssims)])
    headings = ["set", "a constant image", "a wrong key", "the other secret's key"]
    experiment.add_table("SSIM to the secret when the network is forced to run", headings, rows)


def evaluate_ablations(experiment: Experiment) -> None:
    # Only this part needs torch.
    from underpaint.research.networks.sdrnn import SdrnnConfig
    from underpaint.research.training.loop import TrainingBudget, run_training
    from underpaint.research.training.options import TrainingOptions
    from underpaint.research.training.sdrnn_paper import COVER_PSNR_METRIC, SECRET_PSNR_METRIC, configure_paper_training

    def measure_variant(name: str, config: SdrnnConfig) -> list[float]:
        options = TrainingOptions(crop_size=32, batch_size=8, optimizer="muon")
        training = configure_paper_training(experiment.data_directory, config, options)
        budget = TrainingBudget(steps=max(1, round(400 * experiment.training_minutes)))
        metrics = run_training(training, budget, experiment.output_directory / name).best_metrics
        return [metrics[COVER_PSNR_METRIC], metrics[SECRET_PSNR_METRIC]]

    full = SdrnnConfig(block_count=2, layer_count=2, growth_rate=16)
    variants = {
        "full": full,
        "no wavelet": replace(full, use_wavelet=False),
        "no SCDense": replace(full, use_scdense=False),
    }
    rows = [
        [name, *experiment.measure_once(f"ablation {name}", measure_variant, name, config)]
        for name, config in variants.items()
    ]
    headings = ["network", "cover, dB", "secrets, dB"]
    experiment.add_table("Ablations, from random initialization at equal steps", headings, rows)


def _load_network(experiment: Experiment) -> Network | PaperNetwork:
    model = experiment.models.get_default(ModelKind.SDRNN)
    return PaperNetwork.from_model(model) if is_paper_model(model) else Network.from_model(model)


def _get_max_secret_count(network: Network | PaperNetwork) -> int:
    return network.secret_count if isinstance(network, PaperNetwork) else max(_SECRET_COUNTS)


def _list_secret_counts(network: Network | PaperNetwork) -> Sequence[int]:
    return [network.secret_count] if isinstance(network, PaperNetwork) else _SECRET_COUNTS


def _average_scores(score_group: GroupScorer, images: list[np.ndarray], secret_count: int) -> np.ndarray:
    return np.mean([score_group(group) for group in iterate_groups(images, secret_count)], 0)


def _score_files(score_group: GroupScorer, images: list[np.ndarray], secret_count: int) -> tuple[Scores, str]:
    """Return the mean scores of the accepted groups, and the table cell for the refused ones."""
    groups = list(iterate_groups(images, secret_count))
    scores = []
    for group in groups:
        with contextlib.suppress(DoesNotFitError):
            scores.append(score_group(group))
    return np.mean(scores, 0).tolist() if scores else [], f"{len(groups) - len(scores)} of {len(groups)}"


def _score_file(group: list[np.ndarray], model: Path, psnr: float = DEFAULT_PSNR) -> Scores:
    return score_images(group, run_round_trip(group, method="sdrnn", model=model, psnr=psnr))


def _score_lsb_baseline(group: list[np.ndarray], on_luma: bool = False) -> Scores:
    """Divide the cover's four low bits among the secrets' high bits."""
    cover, *secrets = group
    bit_count = 4 // len(secrets)
    stego = cover & 0xF0 | sum(secret >> 8 - bit_count << bit_count * index for index, secret in enumerate(secrets))
    recovered = [(stego >> bit_count * index << 8 - bit_count) + (128 >> bit_count) for index in range(len(secrets))]
    return score_images(group, [stego, *recovered], on_luma)


def _score_unrounded(network: Network | PaperNetwork, luma_psnr: float, group: list[np.ndarray]) -> Scores:
    """Score luma at the lowest RGB PSNR that keeps the cover's luma at `luma_psnr`, which is found by bisection.

    The paper's network has no power control, so it runs once.
    """
    low, high = luma_psnr - 9, luma_psnr
    if isinstance(network, Network):
        for _ in range(7):
            middle = (low + high) / 2
            stego = embed_analog(group, replace(network, model=None), middle, is_rounded=False).stego
            actual_psnr = compute_array_psnr(convert_to_studio_luma(group[0]), convert_to_studio_luma(stego))
            low, high = (low, middle) if actual_psnr >= luma_psnr + 0.02 else (middle, high)
    embedding = embed_analog(group, network, high, is_rounded=False)
    return score_images(group, [embedding.stego, *embedding.decode_secrets(embedding.stego, embedding.keys)], True)


def _score_distortion(network: Network | PaperNetwork, distort: Distortion, group: list[np.ndarray]) -> Scores:
    embedding = embed_analog(group, network)
    received = distort(embedding.stego.astype(np.uint8))
    return score_images(group, [received, *embedding.decode_secrets(received, embedding.keys)])


def _compress_as_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    Image.fromarray(rgb).save(buffer := io.BytesIO(), "JPEG", quality=quality, subsampling="4:4:4")
    return load_raster(buffer.getvalue()).rgb


def _add_gaussian_noise(rgb: np.ndarray, std: float) -> np.ndarray:
    return np.rint(np.random.default_rng(0).normal(rgb, std).clip(0, 255)).astype(np.uint8)


def _measure_wrong_keys(images: list[np.ndarray], network: Network | PaperNetwork) -> np.ndarray:
    """These runs even get the secret's side information, which a wrong key could not decrypt."""
    ssims = []
    for group in iterate_groups(images, min(2, _get_max_secret_count(network))):
        embedding = embed_analog(group, network)
        constant_image = np.broadcast_to(group[1].mean((0, 1)), group[1].shape)
        other_key = [*embedding.keys, generate_shuffle_key()][1]  # random if the model hides one secret
        decoded = [embedding.decode_secrets(embedding.stego, [key])[0] for key in (generate_shuffle_key(), other_key)]
        ssims.append([compute_ssim(group[1], image) for image in (constant_image, *decoded)])
    return np.mean(ssims, 0)


PARTS: Parts = {
    "file": evaluate_through_file,
    "paper": evaluate_paper_protocol,
    "distortions": evaluate_distortions,
    "keys": evaluate_wrong_keys,
    "ablations": evaluate_ablations,
}
