"""Invertible layers. Each module's `inverse` undoes its `forward`, given the same condition."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def apply_dwt(x: Tensor) -> Tensor:
    """Apply one level of the orthonormal Haar transform: LL, LH, HL and HH channel groups at half the resolution."""
    return torch.cat(_apply_butterfly(x[..., ::2, ::2], x[..., ::2, 1::2], x[..., 1::2, ::2], x[..., 1::2, 1::2]), 1)


def invert_dwt(subbands: Tensor) -> Tensor:
    """Invert `apply_dwt`."""
    return F.pixel_shuffle(torch.stack(_apply_butterfly(*subbands.chunk(4, 1)), 2).flatten(1, 2), 2)


def _apply_butterfly(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> list[Tensor]:
    return [(a + b + c + d) / 2, (a - b + c - d) / 2, (a + b - c - d) / 2, (a - b - c + d) / 2]


def soft_clamp(x: Tensor, limit: float) -> Tensor:
    return limit * torch.tanh(x / limit)


def zero_parameters(layer: nn.Conv2d) -> nn.Conv2d:
    """Return `layer` with all parameters zeroed, so that the coupling or residual block it feeds is the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class ConditionalCoupling(nn.Module):
    """steg-Cinn's Algorithms 1 and 2: z₂ = x₂ ⊙ s(x₁, c) + t(x₁, c), then a fixed channel permutation."""

    permutation: Tensor
    inverse_permutation: Tensor

    def __init__(self, channel_count: int, condition_channels: int, hidden_channels: int) -> None:
        super().__init__()
        half = channel_count // 2
        self.subnet = nn.Sequential(
            nn.Conv2d(half + condition_channels, hidden_channels, 3, padding=1),
            nn.GELU(),
            zero_parameters(nn.Conv2d(hidden_channels, channel_count, 1)),
        )
        # The halves are swapped before they are mixed, so that even two channels alternate between x₁ and x₂.
        permutation = torch.cat([half + torch.randperm(half), torch.randperm(half)]).roll(channel_count // 8)
        self.register_buffer("permutation", permutation)
        self.register_buffer("inverse_permutation", permutation.argsort())

    def forward(self, x: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Return z and each sample's log-determinant."""
        x1, x2 = x.chunk(2, 1)
        log_scale, shift = self._predict_affine(x1, condition)
        return torch.cat([x1, x2 * log_scale.exp() + shift], 1)[:, self.permutation], log_scale.sum((1, 2, 3))

    def inverse(self, z: Tensor, condition: Tensor) -> Tensor:
        x1, z2 = z[:, self.inverse_permutation].chunk(2, 1)
        log_scale, shift = self._predict_affine(x1, condition)
        return torch.cat([x1, (z2 - shift) * (-log_scale).exp()], 1)

    def _predict_affine(self, x1: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        log_scale, shift = self.subnet(torch.cat([x1, condition], 1)).float().chunk(2, 1)
        return soft_clamp(log_scale, 1.5), shift


class HaarFlow(nn.Module):
    """The cINN of steg-Cinn's eq. 4, z = f(x; L): `depth` couplings on each level of a two-channel Haar pyramid.

    The latent has the shape of the data. The condition has the data's resolution and is average-pooled per level.
    """

    def __init__(self, level_count: int, depth: int, condition_channels: int, hidden_channels: int) -> None:
        super().__init__()
        widths = condition_channels, hidden_channels
        self.couplings = nn.ModuleList(ConditionalCoupling(8, *widths) for _ in range(depth))
        self.next_level = HaarFlow(level_count - 1, depth, *widths) if level_count > 1 else None

    def forward(self, x: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Return the latent and each sample's log-determinant."""
        x = apply_dwt(x)
        condition = F.avg_pool2d(condition, 2)
        log_det = x.new_zeros(x.shape[0])
        for coupling in self.couplings:
            x, coupling_log_det = coupling(x, condition)
            log_det = log_det + coupling_log_det
        if self.next_level is not None:
            lowpass, level_log_det = self.next_level(x[:, :2], condition)
            x = torch.cat([lowpass, x[:, 2:]], 1)
            log_det = log_det + level_log_det
        return invert_dwt(x), log_det

    def inverse(self, z: Tensor, condition: Tensor) -> Tensor:
        z = apply_dwt(z)
        condition = F.avg_pool2d(condition, 2)
        if self.next_level is not None:
            z = torch.cat([self.next_level.inverse(z[:, :2], condition), z[:, 2:]], 1)
        for coupling in reversed(self.couplings):
            z = coupling.inverse(z, condition)  # type: ignore[operator]
        return invert_dwt(z)
