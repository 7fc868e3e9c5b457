"""Train steg-Cinn as published: by maximum likelihood (eq. 3) on whole photos."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import save
from torch import Tensor, nn

from underpaint.imaging.color import convert_rgb_to_lab
from underpaint.research.datasets import list_images, read_images, split_paths
from underpaint.research.networks.steg_cinn import DEFAULT_BLOCK_COUNT, SIDE_MULTIPLE, StegCinn, Vgg16Features
from underpaint.research.steg_cinn import BLOCK_COUNT_KEY, MODEL_KIND, WEIGHTS_NAME
from underpaint.research.training.export import write_model
from underpaint.research.training.loop import Batch, TrainingBudget, TrainingConfig, get_process_state, run_training
from underpaint.research.training.optimizer import create_muon_and_adam
from underpaint.research.training.options import DEFAULT_OPTIONS, TrainingOptions

_NOISE_STD = 0.4  # in Lab units; keeps the flow from modeling differences that are too small to be visible
_MAX_CACHED_IMAGES = 4096  # 2.7 GB at 128×128


class StegCinnObjective(nn.Module):
    def __init__(self, network: StegCinn) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, lab: Tensor) -> dict[str, Tensor]:
        # Channels are dropped whole, because the data set is small and the backbone is frozen.
        features = nn.functional.dropout2d(features.float(), 0.15, self.training)
        lightness, ab = lab.split([1, 2], 1)
        condition = self.network.compute_condition(features, lightness)
        z, log_det = self.network(ab + _NOISE_STD * torch.randn_like(ab), condition)
        return {"loss": z.square().mean() / 2 - log_det.mean() / z[0].numel() + math.log(2 * math.pi) / 2}


class _FeatureDataset:
    """Photos scaled to squares. Features are cached, because the backbone costs more than the rest of a step."""

    def __init__(self, paths: Sequence[Path], side: int, backbone: Vgg16Features) -> None:
        self.images = [ImageOps.fit(Image.fromarray(image), (side, side)) for image in read_images(paths, 64)]
        self.backbone = backbone
        self._get_example = functools.lru_cache(_MAX_CACHED_IMAGES)(self._compute_example)

    def create_batch(self, indices: Sequence[int]) -> Batch:
        return [torch.cat(tensors) for tensors in zip(*map(self._get_example, indices), strict=True)]

    def _compute_example(self, index: int) -> tuple[Tensor, Tensor]:
        lab = torch.from_numpy(convert_rgb_to_lab(np.asarray(self.images[index]))).float().movedim(2, 0)[None]
        return self.backbone(lab[:, :1].to(get_process_state().device)).half().cpu(), lab


def train_steg_cinn(
    data_directory: Path, output_directory: Path, budget: TrainingBudget, options: TrainingOptions = DEFAULT_OPTIONS
) -> Path:
    """Train a model for `StegCinnCodec`, and return its directory."""
    options.check_values("steg-Cinn", SIDE_MULTIPLE, SIDE_MULTIPLE, "secret_count", "optimizer")
    block_count = options.block_count or DEFAULT_BLOCK_COUNT
    batch_size = options.batch_size or 8
    path_sets = split_paths(list_images(data_directory))
    backbone = Vgg16Features.load_pretrained().to(get_process_state().device)
    training_set, validation_set = (_FeatureDataset(paths, options.crop_size or 128, backbone) for paths in path_sets)
    validation_indices = range(len(validation_set.images))
    torch.manual_seed(0)
    network = StegCinn(block_count)
    config = TrainingConfig(
        "steg-cinn",
        StegCinnObjective(network),
        lambda rng, _: training_set.create_batch(rng.integers(len(training_set.images), size=batch_size).tolist()),
        [validation_set.create_batch(validation_indices[start : start + 8]) for start in validation_indices[::8]],
        learning_rate=2e-3,
        create_optimizers=lambda model: create_muon_and_adam(model, weight_decay=0.2),
    )
    state = run_training(config, budget, output_directory)
    return write_model(
        output_directory,
        MODEL_KIND,
        {WEIGHTS_NAME: save(network.state_dict())},
        {BLOCK_COUNT_KEY: block_count},
        data_directory,
        f"--preset paper {options.format_flags()} {budget.format_flags()}",
        state,
        subcommand="palette",
        suffix=".safetensors",
    )
