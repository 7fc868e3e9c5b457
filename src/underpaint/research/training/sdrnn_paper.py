"""Train SDRNN as the paper specifies it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.methods.sdrnn import paper_network
from underpaint.models.store import ModelKind
from underpaint.research.networks.precision import use_mixed_precision
from underpaint.research.networks.scdense import DenseBlock
from underpaint.research.networks.sdrnn import PaperSdrnn, PatchKey, SdrnnConfig
from underpaint.research.training.crops import CropSampler, create_samplers
from underpaint.research.training.export import FunctionModule, export_graph, write_model
from underpaint.research.training.loop import Batch, TrainingBudget, TrainingConfig, run_training
from underpaint.research.training.optimizer import create_adam
from underpaint.research.training.options import DEFAULT_OPTIONS, TrainingOptions
from underpaint.research.training.sdrnn_losses import (
    compute_mean_psnr,
    compute_total_loss,
    get_lowpass_weight,
    quantize_samples,
)

COVER_PSNR_METRIC = "cover dB"
SECRET_PSNR_METRIC = "secret dB"
_CROP_SIZE = 256
_BATCH_SIZE = 8  # covers
_SECRET_COUNT = 2


class PaperObjective(nn.Module):
    def __init__(self, network: PaperSdrnn) -> None:
        super().__init__()
        self.net = network

    def forward(self, images: Tensor, lowpass_weight: Tensor) -> dict[str, Tensor]:
        cover, *secrets = (images / 255).chunk(1 + self.net.secret_count)
        keys = [PatchKey.generate_random(secret) for secret in secrets]
        with use_mixed_precision(cover.device):
            stego, residuals = self.net(cover, secrets, keys)
            stego = quantize_samples(255 * stego) / 255
            recovered = torch.cat(self.net.inverse(stego, 0.1 * torch.randn_like(residuals[0]), keys)[1])
        originals = torch.cat(secrets)
        cover_error = 255 * (stego - cover)
        secret_error = quantize_samples(255 * recovered) - 255 * originals
        return {
            "loss": 100 * compute_total_loss(cover, stego, F.mse_loss(recovered, originals), lowpass_weight),
            COVER_PSNR_METRIC: compute_mean_psnr(cover_error.square().mean((1, 2, 3))),
            SECRET_PSNR_METRIC: compute_mean_psnr(secret_error.square().mean((1, 2, 3))),
        }


def configure_paper_training(
    data_directory: Path, config: SdrnnConfig, options: TrainingOptions = DEFAULT_OPTIONS
) -> TrainingConfig:
    """Follow §5.1: random initialization, and Adam from 10⁻⁴, halved after each eighth of the 80,000 steps.

    The optimizer "muon" selects the training loop's defaults instead, which converge faster in a short run.
    """
    options.check_values("the paper's SDRNN", paper_network.PATCH_SIZE, paper_network.PATCH_SIZE)
    batch_size = options.batch_size or _BATCH_SIZE
    training_set, validation_set = create_samplers(data_directory, options.crop_size or _CROP_SIZE)
    torch.manual_seed(0)
    network = PaperSdrnn(config, options.secret_count or _SECRET_COUNT)
    for module in network.modules():
        if isinstance(module, DenseBlock):
            module.randomize_output()  # with Φ and η both zero, neither receives a gradient

    def draw_batch(sampler: CropSampler, rng: np.random.Generator, progress_fraction: float) -> Batch:
        return sampler.draw_batch((1 + network.secret_count) * batch_size, rng), get_lowpass_weight(progress_fraction)

    validation_rng = np.random.default_rng(0)
    training = TrainingConfig(
        "sdrnn-paper",
        PaperObjective(network),
        lambda rng, progress_fraction: draw_batch(training_set, rng, progress_fraction),
        [draw_batch(validation_set, validation_rng, 1) for _ in range(min(8, len(validation_set.images)))],
        learning_rate=3e-3,
    )
    if options.optimizer == "muon":
        return training
    return replace(
        training,
        learning_rate=1e-4,
        create_optimizers=lambda model: [create_adam(model.parameters())],
        schedule=lambda progress_fraction: 0.5 ** int(8 * progress_fraction),
    )


def train_paper_sdrnn(
    data_directory: Path,
    output_directory: Path,
    budget: TrainingBudget,
    config: SdrnnConfig,
    options: TrainingOptions = DEFAULT_OPTIONS,
) -> Path:
    """Train and export the paper's network, and return its directory."""
    config = replace(config, block_count=options.block_count or config.block_count)
    training = configure_paper_training(data_directory, config, options)
    state = run_training(training, budget, output_directory)
    network = training.objective.net
    assert isinstance(network, PaperSdrnn)
    settings = {
        **config.to_settings(),
        paper_network.SECRET_COUNT_KEY: network.secret_count,
        paper_network.TILE_SIZE_KEY: options.crop_size or _CROP_SIZE,
    }
    flags = f"--preset paper {config.format_flags()} {options.format_flags()} {budget.format_flags()}"
    return write_model(
        output_directory, ModelKind.SDRNN, _export_graphs(network), settings, data_directory, flags, state
    )


def _export_graphs(network: PaperSdrnn) -> dict[str, bytes]:
    image = torch.zeros(1, 3, 32, 48)
    planes = image.repeat(1, network.secret_count, 1, 1)
    conceal = FunctionModule(lambda *inputs: network.conceal_planes(*inputs)[0], network)
    conceal_inputs = {paper_network.COVER_INPUT: image, paper_network.SECRETS_INPUT: planes}
    reveal = FunctionModule(lambda stego: network.reveal_planes(stego)[1], network)
    return {
        paper_network.CONCEAL_GRAPH: export_graph(conceal, conceal_inputs),
        paper_network.REVEAL_GRAPH: export_graph(reveal, {paper_network.STEGO_INPUT: image}),
    }
