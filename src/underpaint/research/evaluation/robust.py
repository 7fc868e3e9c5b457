"""The robust carrier through simulated channels, against two watermarking libraries, and under detection."""

import collections
import dataclasses
import itertools
import logging
import os
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageOps

from underpaint.imaging.decoding import load_raster
from underpaint.methods.robust.channels import CHANNELS, JPEG_CHANNELS, Channel, simulate_telegram, simulate_whatsapp
from underpaint.research.evaluation.experiment import Experiment, Parts
from underpaint.research.evaluation.robust_detection import evaluate_detection
from underpaint.research.evaluation.robust_methods import (
    PEER_NAMES,
    PEER_PYTHON_VARIABLE,
    Method,
    OwnMethod,
    PeerMethod,
    run_trial,
)
from underpaint.system.progress import track_progress

COVER_SIDE = 1600  # smaller photos are enlarged to this, so that the channels resize them
_ALL_CHANNELS: dict[str, Channel] = {
    **CHANNELS,
    "mirrored, WhatsApp": lambda image: simulate_whatsapp(ImageOps.mirror(image)),
    "Telegram, quarter turn": lambda image: simulate_telegram(image).transpose(Image.Transpose.ROTATE_90),
}
_COLORIZE_CHANNELS = {name: CHANNELS[name] for name in ("WhatsApp", "Signal", "Telegram")}
_COMPARED_PAYLOAD_BYTES = (8, 200, 2048)
_COMPARED_IMAGES_PER_SET = 1  # the peers need seconds per extraction
logger = logging.getLogger(__name__)


def evaluate_channels(experiment: Experiment) -> None:
    for payload_bytes in (2048, 200):
        _add_channel_table(experiment, OwnMethod(), payload_bytes, _ALL_CHANNELS)


def evaluate_colorize(experiment: Experiment) -> None:
    _add_channel_table(experiment, OwnMethod(is_colorizing=True), 256, _COLORIZE_CHANNELS)


def evaluate_payloads(experiment: Experiment) -> None:
    methods: list[Method] = [OwnMethod()]
    if peer_python := os.environ.get(PEER_PYTHON_VARIABLE):
        methods += [PeerMethod(name, peer_python) for name in PEER_NAMES]
    else:
        logger.warning("skipped %s: %s names no Python that has them", " and ".join(PEER_NAMES), PEER_PYTHON_VARIABLE)
    paths = [path for paths in experiment.list_image_sets().values() for path in paths[:_COMPARED_IMAGES_PER_SET]]
    rows = []
    curves = collections.defaultdict(list)
    for method, payload_bytes in itertools.product(methods, _COMPARED_PAYLOAD_BYTES):
        trials = _run_trials(experiment, "payloads", method, payload_bytes, paths, JPEG_CHANNELS)
        recoveries = [_format_recoveries(trials, name) for name in JPEG_CHANNELS]
        rows.append(
            [method.name, payload_bytes, _format_mean_and_minimum(trial["psnr"] for trial in trials), *recoveries]
        )
        recovery_count = sum(len(trial["margins"]) for trial in trials)
        curves[method.name].append(100 * recovery_count / (len(trials) * len(JPEG_CHANNELS)))
    experiment.add_table("Exact recoveries by payload", ["method", "bytes", "PSNR, dB", *JPEG_CHANNELS], rows)
    labels = list(map(str, _COMPARED_PAYLOAD_BYTES))
    experiment.save_plot(
        "robust",
        ("payload, bytes", "exact recoveries over the JPEG channels, %"),
        {name: (labels, percents) for name, percents in curves.items()},
    )


def _add_channel_table(
    experiment: Experiment, method: Method, payload_bytes: int, channels: Mapping[str, Channel]
) -> None:
    trial_sets = {
        name: _run_trials(experiment, "channels", method, payload_bytes, paths, channels)
        for name, paths in experiment.list_image_sets().items()
    }
    all_trials = list(itertools.chain(*trial_sets.values()))
    rows = [
        [
            "PSNR, dB",
            *(_format_mean_and_minimum(trial["psnr"] for trial in trials) for trials in trial_sets.values()),
            "",
        ]
    ]
    for name in channels:
        margins = _format_mean_and_minimum(trial["margins"].get(name) for trial in all_trials)
        rows.append([name, *(_format_recoveries(trials, name) for trials in trial_sets.values()), margins])
    title = f"{method.name}, {payload_bytes} bytes: exact recoveries, and mean (minimum)"
    experiment.add_table(title, ["channel", *trial_sets, "margin, dB"], rows)


def _run_trials(
    experiment: Experiment,
    part: str,
    method: Method,
    payload_bytes: int,
    paths: Sequence[Path],
    channels: Mapping[str, Channel],
) -> list[dict]:
    def measure_trial(path: Path) -> dict:
        return dataclasses.asdict(run_trial(method, _load_cover(path), payload_bytes, channels))

    label = f"{method.name} {payload_bytes} bytes"
    return [
        experiment.measure_once(f"{part} {label} {path.relative_to(experiment.data_directory)}", measure_trial, path)
        for path in track_progress(paths, label)
    ]


def _load_cover(path: Path) -> Image.Image:
    image = Image.fromarray(load_raster(path).to_srgb().rgb)
    if max(image.size) < COVER_SIDE:
        return ImageOps.contain(image, (COVER_SIDE, COVER_SIDE), Image.Resampling.LANCZOS)
    return image


def _format_recoveries(trials: Sequence[dict], channel_name: str) -> str:
    return f"{sum(channel_name in trial['margins'] for trial in trials)}/{len(trials)}"


def _format_mean_and_minimum(values: Iterable[float | None]) -> str:
    known_values = [value for value in values if value is not None]
    return f"{statistics.fmean(known_values):.1f} ({min(known_values):.1f})" if known_values else "–"


PARTS: Parts = {
    "channels": evaluate_channels,
    "colorize": evaluate_colorize,
    "payloads": evaluate_payloads,
    "detect": evaluate_detection,
}
