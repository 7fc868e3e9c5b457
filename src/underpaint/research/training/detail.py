"""Train the detail model: maximize the likelihood of real chroma, given neighbors as noisy as synthesized ones."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from underpaint.imaging.color import split_yuv
from underpaint.methods.colorize.couplings import (
    COUPLING_GRAPHS,
    COUPLINGS,
    FIXED_POINT_SCALE,
    PLANES_INPUT,
    SIGMAS,
    STRIDES,
)
from underpaint.models.store import ModelKind
from underpaint.research.networks.detail import DetailNetwork
from underpaint.research.training.crops import CropSampler, create_samplers
from underpaint.research.training.export import export_graph, write_model
from underpaint.research.training.loop import Batch, TrainingBudget, TrainingConfig, run_training
from underpaint.research.training.options import DEFAULT_OPTIONS, TrainingOptions

_CROP_SIZE = 60
_BATCH_SIZE = 24


class DetailObjective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.nets = nn.ModuleList(DetailNetwork(coupling) for coupling in COUPLINGS)

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        level_size = planes.shape[-1] // 2  # both levels are cut to this size
        losses = []
        squared_errors = []
        for stride in STRIDES:
            level = planes[..., ::stride, ::stride][..., :level_size, :level_size]
            noisy_level = level.clone()
            noisy_level[:, 1:] += (torch.randn_like(level[:, 1:]) * SIGMAS[0]).round()
            for network in self.nets:
                mean, sigma_index, slope = network(noisy_level).split([2, 2, 1])
                error = network.gather_neighbors(level[:, 1:], ((0, 0),))[:, 0] - mean / FIXED_POINT_SCALE  # type: ignore[operator]
                residual = torch.stack([error[0], error[1] - slope[0] / FIXED_POINT_SCALE * error[0]])
                # Errors at edges far exceed the largest σ, so μ is fitted with a loss that has heavier tails.
                loss = (error.square() + 4).sqrt().mean() + 0.25 * (residual[1].square() + 4).sqrt().mean()
                if self.training:
                    log_sigma = np.log(SIGMAS[0]) + sigma_index / 32
                    loss = loss + 0.05 * (log_sigma + residual.detach().abs() / log_sigma.exp()).mean()
                losses.append(loss)
                squared_errors.append(error.square().mean())
        return {"loss": torch.stack(losses).mean(), "RMS error of μ": torch.stack(squared_errors).mean().sqrt()}


def _draw_yuv_batch(sampler: CropSampler, count: int, rng: np.random.Generator) -> Batch:
    rgb = sampler.draw_batch(count, rng).permute(0, 2, 3, 1).numpy().astype(np.uint8)
    return [torch.from_numpy(np.stack(split_yuv(rgb), 1)).float()]


def train_detail(
    data_directory: Path, output_directory: Path, budget: TrainingBudget, options: TrainingOptions = DEFAULT_OPTIONS
) -> Path:
    """Train and export a detail model, and return its directory."""
    options.check_values("the detail model", 4, 16, "block_count", "secret_count", "optimizer")
    training_set, validation_set = create_samplers(data_directory, options.crop_size or _CROP_SIZE)
    torch.manual_seed(0)
    objective = DetailObjective()
    config = TrainingConfig(
        "detail",
        objective,
        lambda rng, _: _draw_yuv_batch(training_set, options.batch_size or _BATCH_SIZE, rng),
        [_draw_yuv_batch(validation_set, 256, np.random.default_rng(0))],
        learning_rate=6e-3,
    )
    state = run_training(config, budget, output_directory)
    inputs = {PLANES_INPUT: torch.zeros(1, 3, 16, 16)}
    graphs = {
        name: export_graph(network, inputs) for name, network in zip(COUPLING_GRAPHS, objective.nets, strict=True)
    }
    flags = f"{options.format_flags()} {budget.format_flags()}"
    return write_model(output_directory, ModelKind.DETAIL, graphs, {}, data_directory, flags, state)
