"""Train the small SDRNN, the design that ships."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.errors import UsageError
from underpaint.methods.sdrnn import spectrum
from underpaint.methods.sdrnn.network import (
    COMPONENTS_INPUT,
    ERROR_STD_INPUT,
    FORWARD_GRAPH,
    INVERSE_GRAPH,
    SENT_MASK_INPUT,
    TABLES_GRAPH,
)
from underpaint.models.store import ModelKind
from underpaint.research.networks.scdense import DenseBlock
from underpaint.research.networks.sdrnn import CLASS_COUNT, SdrnnConfig, SmallSdrnn, apply_haar_pyramid
from underpaint.research.training.crops import CropSampler, create_samplers
from underpaint.research.training.export import FunctionModule, export_graph, write_model
from underpaint.research.training.loop import Batch, TrainingBudget, TrainingConfig, run_training
from underpaint.research.training.optimizer import create_muon_and_adam
from underpaint.research.training.options import DEFAULT_OPTIONS, TrainingOptions
from underpaint.research.training.sdrnn_losses import (
    compute_mean_psnr,
    compute_total_loss,
    get_lowpass_weight,
    quantize_samples,
)

_CROP_SIZE = 144
_BATCH_SIZE = 8


class SmallObjective(nn.Module):
    """A batch's secrets replace its covers' lowest-variance components, in random order and at a given power."""

    def __init__(self, network: SmallSdrnn) -> None:
        super().__init__()
        self.net = network

    def forward(
        self,
        covers: Tensor,
        slot_order: Tensor,
        secrets: Tensor,
        sent_mask: Tensor,
        gain: Tensor,
        wiener_gain: Tensor,
        error_std: Tensor,
        lowpass_weight: Tensor,
    ) -> dict[str, Tensor]:
        network = self.net
        components = network.apply_transform(secrets - 128)
        signal = network(components, sent_mask, error_std)[0] * gain
        # Normalizing keeps the network from improving the secrets by raising the signal's power.
        normalization = _compute_norm(components * sent_mask * gain) / _compute_norm(signal)
        stego, received = self._transmit_signal(covers, slot_order, signal * normalization, gain > 0)
        # Block means are transmitted as a lower-resolution image, which this noise simulates.
        means = components[:, :3] + error_std[:, :3] * torch.randn_like(error_std[:, :3])
        received = torch.cat([means, (received / normalization * wiener_gain)[:, 3:]], 1)
        recovered = network.inverse(received, torch.zeros_like(received), sent_mask, error_std)
        mse = (recovered - components).square().mean((1, 2, 3)) + 0.1
        loss = compute_total_loss(covers / 255, stego / 255, mse.log().mean(), lowpass_weight)
        return {"loss": loss, "secret dB": compute_mean_psnr(mse)}

    def _transmit_signal(
        self, covers: Tensor, slot_order: Tensor, signal: Tensor, is_sent: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the quantized stegos, and `signal` as read back from them."""
        slots = slot_order[: int(is_sent.sum())]
        slots = slots[torch.randperm(len(slots), device=covers.device)]
        components = self.net.apply_transform(covers - 128)
        components = components.flatten().index_put((slots,), signal[is_sent]).view_as(components)
        stego = quantize_samples(self.net.invert_transform(components) + 128)
        slot_values = self.net.apply_transform(stego - 128).flatten()[slots]
        return stego, torch.zeros_like(signal).masked_scatter(is_sent, slot_values)


def _compute_norm(x: Tensor) -> Tensor:
    return (x.square().sum((1, 2, 3), keepdim=True) + 1e-6).sqrt()


def fit_block_classes(network: SmallSdrnn, sampler: CropSampler) -> None:
    """Fit the block classes by hard expectation-maximization. With them, the untrained network is a linear codec."""
    rng = np.random.default_rng(0)
    images = sampler.draw_batch(min(320, 4 * len(sampler.images)), rng)
    energy = _compute_energy(network, images).reshape(-1, spectrum.COMPONENT_COUNT)
    local_activity = np.log(energy + spectrum.ENERGY_FLOOR).sum(1) + rng.normal(0, 20, len(energy))
    classes = local_activity.argsort().argsort() * CLASS_COUNT // len(energy)
    for _ in range(25):
        membership = np.eye(CLASS_COUNT, dtype=np.float32)[classes]
        random_members = energy[rng.integers(len(energy), size=CLASS_COUNT)]  # reinitializes an empty class
        variances = (membership.T @ energy + random_members) / (membership.sum(0)[:, None] + 1) + spectrum.ENERGY_FLOOR
        levels = np.rint(spectrum.LEVELS_PER_OCTAVE * np.log2(variances))
        classes = spectrum.classify_blocks(energy, levels)
    network.levels.copy_(torch.from_numpy(levels))
    typical_energy = energy.mean(0) / np.where(np.arange(spectrum.COMPONENT_COUNT) < spectrum.MEAN_COUNT, 16, 1)
    network.units.copy_(torch.from_numpy(3 * (typical_energy + 1) ** 0.25).view_as(network.units))


def _compute_energy(network: SmallSdrnn, images: Tensor) -> np.ndarray:
    """Return the squared components, channels last. This runs on the CPU, wherever `network` is."""
    components = F.conv2d(apply_haar_pyramid(images - 128), network.rotation.cpu()[..., None, None])
    return components.square().movedim(1, 3).numpy()


def _draw_batch(
    network: SmallSdrnn, sampler: CropSampler, batch_size: int, rng: np.random.Generator, progress_fraction: float
) -> Batch:
    """Give each secret a random number of components and a random power, as embedding in real covers does."""
    level_table = network.levels.cpu().numpy()
    secrets = sampler.draw_batch(batch_size, rng)
    covers = sampler.draw_batch(batch_size, rng).clamp(12, 243)
    energy = _compute_energy(network, secrets)
    levels = level_table[spectrum.classify_blocks(energy, level_table)]
    cover_levels = level_table[spectrum.classify_blocks(_compute_energy(network, covers), level_table)]
    levels[..., : spectrum.MEAN_COUNT] = spectrum.MAX_LEVEL
    cover_levels[..., : spectrum.MEAN_COUNT] = spectrum.MAX_LEVEL
    sent_fractions = np.exp(rng.uniform(np.log(0.06), np.log(0.6), len(secrets)))
    thresholds = np.array(list(map(np.quantile, levels, 1 - sent_fractions, strict=True)))
    sent_mask = levels > thresholds.clip(max=spectrum.MAX_LEVEL - 1)[:, None, None, None]
    gain = sent_mask * spectrum.compute_emphasis(levels)
    gain[..., : spectrum.MEAN_COUNT] = 0
    power = 5 * sent_fractions * np.exp(rng.uniform(-0.8, 1.2, len(secrets)))  # per cover sample
    signal_power = np.maximum((energy * gain**2).mean((1, 2, 3)), 1e-3)
    scale = np.sqrt(power / signal_power).astype(np.float32)[:, None, None, None]
    wiener_gain, error_std = spectrum.compute_wiener_filter(levels, sent_mask, spectrum.ROUNDING_NOISE / scale**2)
    slot_order = torch.from_numpy(cover_levels.astype(np.int16).transpose(0, 3, 1, 2).argsort(None, "stable"))
    arrays = sent_mask, gain * scale, wiener_gain / scale, error_std
    planes = [torch.from_numpy(array).movedim(3, 1).float() for array in arrays]
    return covers, slot_order, secrets, *planes, get_lowpass_weight(progress_fraction)


def train_small_sdrnn(
    data_directory: Path,
    output_directory: Path,
    budget: TrainingBudget,
    config: SdrnnConfig,
    options: TrainingOptions = DEFAULT_OPTIONS,
) -> Path:
    """Train and export a small SDRNN, and return its directory."""
    if not config.use_wavelet:
        raise UsageError("the small preset's rotation absorbs the wavelet", "ablate the wavelet with the paper preset")
    # The small network codes each secret separately, so one model serves any secret count.
    options.check_values("the small SDRNN", spectrum.BLOCK_SIZE, 32, "secret_count", "optimizer")
    config = replace(config, block_count=options.block_count or config.block_count)
    batch_size = options.batch_size or _BATCH_SIZE
    training_set, validation_set = create_samplers(data_directory, options.crop_size or _CROP_SIZE)
    torch.manual_seed(0)
    network = SmallSdrnn(config)
    fit_block_classes(network, training_set)
    for module in network.couplings.from_r.modules():
        if isinstance(module, DenseBlock):
            module.randomize_output()  # gives the inverse a gradient path by which it denoises x
    validation_rng = np.random.default_rng(0)
    training = TrainingConfig(
        "sdrnn",
        SmallObjective(network),
        lambda rng, progress_fraction: _draw_batch(network, training_set, batch_size, rng, progress_fraction),
        [
            _draw_batch(network, validation_set, batch_size, validation_rng, 1)
            for _ in range(min(8, len(validation_set.images)))
        ],
        learning_rate=4e-3,
        create_optimizers=lambda model: create_muon_and_adam(model, weight_decay=0.05),
    )
    state = run_training(training, budget, output_directory)
    flags = f"{config.format_flags()} {options.format_flags()} {budget.format_flags()}"
    graphs = _export_graphs(network)
    return write_model(output_directory, ModelKind.SDRNN, graphs, config.to_settings(), data_directory, flags, state)


def _export_graphs(network: SmallSdrnn) -> dict[str, bytes]:
    tile = {
        name: torch.zeros(1, spectrum.COMPONENT_COUNT, 4, 6)
        for name in (COMPONENTS_INPUT, SENT_MASK_INPUT, ERROR_STD_INPUT)
    }
    impulses = {COMPONENTS_INPUT: torch.eye(spectrum.COMPONENT_COUNT)[..., None, None]}
    functions: dict[str, tuple[Callable, dict[str, Tensor]]] = {
        FORWARD_GRAPH: (lambda *inputs: network(*inputs)[0], tile),
        INVERSE_GRAPH: (lambda x, *side_info: network.inverse(x, torch.zeros_like(x), *side_info), tile),
        TABLES_GRAPH: (lambda x: (network.invert_transform(x), network.levels + 0 * x[0, 0, 0, 0]), impulses),
    }
    return {
        name: export_graph(FunctionModule(function, network), inputs, use_float16=name != TABLES_GRAPH)
        for name, (function, inputs) in functions.items()
    }
