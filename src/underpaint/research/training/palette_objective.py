"""The colorizer's losses. Chroma is Lab a and b in AB_UNIT; `samples` has a leading axis of independent draws."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.colorizers.neural import CELL_SIZE, LATENT_SHAPE
from underpaint.research.networks.palette import AB_UNIT, PaletteNetwork
from underpaint.research.networks.precision import use_mixed_precision
from underpaint.research.networks.resnet import ResnetFeatures
from underpaint.research.training.palette_colors import compose_rgb, compute_colorfulness

_LOSS_WEIGHTS = {
    "fit": 1.0,
    "coherence": 0.5,
    "spread": 2.0,
    "saturation": 0.2,
    "colorfulness": 1.0,
    "histogram": 1.0,
    "consistency": 2.0,
    "upsampling": 0.3,
    "perceptual": 1.0,
}
_SAMPLE_COUNT = 4
_DROPOUT = 0.1
# The other losses pull both ratios down, so the trained network stays below these targets.
_TARGET_SPREAD = 0.72
_TARGET_COLORFULNESS = 1.18


class PaletteObjective(nn.Module):
    def __init__(self, network: PaletteNetwork, perceptual_network: ResnetFeatures) -> None:
        super().__init__()
        self.network = network
        self._perceptual_network = perceptual_network

    def forward(self, features: Tensor, gray: Tensor, ab: Tensor, luma: Tensor) -> dict[str, Tensor]:
        features, gray, ab, luma = features.float(), gray.float(), ab.float() / AB_UNIT, luma.float()
        target = F.avg_pool2d(ab, CELL_SIZE)
        # Channels are dropped whole, because the data set is small and the backbone is frozen.
        features = features * F.dropout(torch.ones_like(features[:, :1, :1]), _DROPOUT, self.training)
        latent = torch.randn(_SAMPLE_COUNT, len(ab), 1, *LATENT_SHAPE, device=ab.device)
        with use_mixed_precision(ab.device):
            cells = self.network.encode_cells(features, gray)
            samples = self.network.sample_chroma(cells, latent)
            # Only the sample nearest to the truth is refined. Refining all would pull them to one color.
            nearest_indices = (samples - target).square().mean((2, 3, 4)).argmin(0)
            nearest = samples[nearest_indices, torch.arange(len(ab))]
            upsampled = self.network.upsample_chroma(nearest, cells, gray)
        losses = {
            "fit": compute_fit_loss(samples, target),
            "coherence": compute_coherence_loss(samples, target),
            "spread": compute_spread_loss(samples, target),
            "saturation": (_compute_norm(samples, 0.1) - _compute_norm(target, 0.1)).abs().mean(),
            "colorfulness": compute_colorfulness_loss(samples, target, luma),
            "histogram": compute_histogram_loss(samples, target),
            "consistency": F.mse_loss(F.avg_pool2d(upsampled, CELL_SIZE), nearest.detach()),
            "upsampling": _compute_distance(upsampled - ab),
            "perceptual": self._compute_perceptual_loss(upsampled, ab, luma),
        }
        return {"loss": torch.stack([weight * losses[name] for name, weight in _LOSS_WEIGHTS.items()]).sum(), **losses}

    def _compute_perceptual_loss(self, ab: Tensor, target: Tensor, luma: Tensor) -> Tensor:
        """The squared feature distance relative to the features' energy, summed over the last three stages."""
        images = [compose_rgb(luma, AB_UNIT * chroma) for chroma in (ab, target)]
        with use_mixed_precision(ab.device):
            stage_pairs = zip(*(self._perceptual_network(image)[1:] for image in images), strict=True)
        return torch.stack(
            [(actual - expected).float().square().mean() / expected.square().mean() for actual, expected in stage_pairs]
        ).sum()


def compute_fit_loss(samples: Tensor, target: Tensor) -> Tensor:
    """The distance to `target` less its color cast, which no seed should imitate, and that of the images' means."""
    cast = (target - samples.detach().mean(0)).flatten(2).median(2).values[..., None, None]
    errors = samples - target
    return _compute_distance(errors + cast) + _compute_distance(errors.mean((3, 4), keepdim=True), 1.0) / 2


def compute_coherence_loss(samples: Tensor, target: Tensor) -> Tensor:
    """A damped energy score of the differences between nearby cells, so that color changes where objects end."""
    errors = samples - target
    deviations = samples - samples.roll(1, 0)
    scores = [
        _compute_distance(_subtract_neighbors(errors, axis, offset))
        - 0.35 * _compute_distance(_subtract_neighbors(deviations, axis, offset))
        for axis in (-2, -1)
        for offset in (1, 3)
    ]
    return torch.stack(scores).mean()


def compute_spread_loss(samples: Tensor, target: Tensor) -> Tensor:
    """Penalize samples that differ too little. The wide knee lets a recolored object count, and a faint tint not."""
    spread = _compute_distance(samples - samples.roll(1, 0), 1.2) / (_compute_distance(target, 1.2) + 1e-3)
    return ((spread + 1e-6).sqrt() - _TARGET_SPREAD).square()


def compute_colorfulness_loss(samples: Tensor, target: Tensor, luma: Tensor) -> Tensor:
    """Match the colorfulness of the batch, and less strongly that of each image."""
    luma = F.adaptive_avg_pool2d(luma, (target.shape[2], target.shape[3]))
    actual = torch.stack([compute_colorfulness(compose_rgb(luma, AB_UNIT * sample)) for sample in samples])
    expected = compute_colorfulness(compose_rgb(luma, AB_UNIT * target))
    return (actual.mean() / expected.mean() - _TARGET_COLORFULNESS).square() + (actual - expected).abs().mean() / 400


def compute_histogram_loss(samples: Tensor, target: Tensor) -> Tensor:
    """The squared Hellinger distance between the batch's colors. Without it, red and blue blend into purple."""
    return (_compute_histogram(samples).sqrt() - _compute_histogram(target).sqrt()).square().sum()


def _compute_histogram(ab: Tensor) -> Tensor:
    """A soft joint histogram of a and b, with finer bins near gray."""
    compressed = (ab / _compute_norm(ab, 0.25).sqrt()).movedim(-3, 0).flatten(1)
    centers = torch.linspace(-2, 2, 17, device=ab.device)
    a_weights, b_weights = (-((compressed[..., None] - centers) / 0.25).square()).softmax(2)
    return a_weights.T @ b_weights / len(a_weights) + 1e-6


def _subtract_neighbors(planes: Tensor, axis: int, offset: int) -> Tensor:
    length = planes.shape[axis] - offset
    return planes.narrow(axis, offset, length) - planes.narrow(axis, 0, length)


def _compute_norm(ab: Tensor, knee: float) -> Tensor:
    return (ab.square().sum(-3, keepdim=True) + knee**2).sqrt()


def _compute_distance(difference: Tensor, knee: float = 0.3) -> Tensor:
    """Charbonnier's penalty: quadratic below `knee` and linear above it."""
    return _compute_norm(difference, knee).mean() - knee
