"""Train the colorizer on a directory of color photos, and export it."""

from pathlib import Path

import torch
from safetensors.torch import load_file

from underpaint.colorizers import neural
from underpaint.colorizers.backbone import BACKBONE_STRIDE, BACKBONE_WEIGHTS, FEATURE_CHANNELS
from underpaint.models.store import ModelKind
from underpaint.research.datasets import list_images, split_paths
from underpaint.research.networks.backbones import run_dinov2
from underpaint.research.networks.palette import PaletteNetwork
from underpaint.research.networks.pretrained import RESNET18
from underpaint.research.networks.resnet import ResnetFeatures
from underpaint.research.training.export import export_graph, export_unbound_graph, write_model
from underpaint.research.training.features import GRID, FeatureExtractor, create_cached_sampler, create_online_sampler
from underpaint.research.training.loop import (
    Batch,
    BatchSource,
    TrainingBudget,
    TrainingConfig,
    get_process_state,
    run_training,
)
from underpaint.research.training.optimizer import create_muon_and_adam
from underpaint.research.training.options import DEFAULT_OPTIONS, TrainingOptions
from underpaint.research.training.palette_objective import PaletteObjective
from underpaint.research.training.views import load_center_crops

_BATCH_SIZE = 16
_WEIGHT_DECAY = 0.02


def train_palette(
    data_directory: Path, output_directory: Path, budget: TrainingBudget, options: TrainingOptions = DEFAULT_OPTIONS
) -> Path:
    """Train and export a palette model, and return its directory."""
    options.check_values("the small palette", 1, 1, "block_count", "crop_size")
    batches = _prepare_batches(data_directory, output_directory / "cache", options.batch_size or _BATCH_SIZE)
    process_state = get_process_state()
    with process_state.main_process_first():
        perceptual_network = ResnetFeatures(load_file(RESNET18.fetch_file()), process_state.device)
    torch.manual_seed(0)
    network = PaletteNetwork()
    training = TrainingConfig(
        "palette",
        PaletteObjective(network, perceptual_network),
        *batches,
        learning_rate=1.5e-3,
        create_optimizers=lambda model: create_muon_and_adam(model, _WEIGHT_DECAY),
    )
    state = run_training(training, budget, output_directory)
    graphs = export_graphs(network)
    settings = {neural.ARCHITECTURE_KEY: neural.ARCHITECTURE}
    flags = f"{options.format_flags()} {budget.format_flags()}"
    return write_model(output_directory, ModelKind.PALETTE, graphs, settings, data_directory, flags, state)


def _prepare_batches(data_directory: Path, cache_directory: Path, batch_size: int) -> tuple[BatchSource, list[Batch]]:
    """Return training and validation batches. On a CPU, the images and the backbone are freed on return."""
    state = get_process_state()
    training_set, validation_set = map(load_center_crops, split_paths(list_images(data_directory)))
    with state.main_process_first():
        extractor = FeatureExtractor(state.device)
        if state.device.type == "cuda":
            draw_batch = create_online_sampler(training_set, extractor)
        else:
            draw_batch = create_cached_sampler(training_set, extractor, cache_directory)
    validation_batches = [extractor(crops, GRID, None) for crops in validation_set.split(batch_size)]
    return lambda rng, _: draw_batch(rng, batch_size), validation_batches


def export_graphs(network: PaletteNetwork) -> dict[str, bytes]:
    backbone_input = torch.zeros(1, 1, 16 * BACKBONE_STRIDE, 20 * BACKBONE_STRIDE)
    inputs = {
        neural.FEATURES_INPUT: torch.zeros(1, FEATURE_CHANNELS, 16, 20),
        neural.GRAY_INPUT: torch.zeros(1, 1, 16 * neural.CELL_SIZE, 20 * neural.CELL_SIZE),
        neural.LATENT_INPUT: torch.zeros(neural.LATENT_SHAPE),
    }
    weights = load_file(BACKBONE_WEIGHTS.fetch_file())
    return {
        neural.BACKBONE_GRAPH: export_unbound_graph(run_dinov2, neural.GRAY_INPUT, backbone_input, weights),
        neural.PALETTE_GRAPH: export_graph(network, inputs, use_float16=True),
    }
