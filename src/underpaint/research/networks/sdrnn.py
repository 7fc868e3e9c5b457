"""SDRNN (Zhu and Jian 2025): affine coupling blocks on wavelet subbands, as published and in a small variant.

Attribute names of modules and buffers are keys of saved checkpoints.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.methods.sdrnn.paper_network import PATCH_SIZE
from underpaint.research.networks.flow import apply_dwt, invert_dwt, soft_clamp
from underpaint.research.networks.scdense import DenseBlock

CLASS_COUNT = 64


@dataclass(frozen=True)
class SdrnnConfig:
    block_count: int = 16  # the paper's M
    layer_count: int = 4
    growth_rate: int = 32
    bottleneck_channels: int = 0  # if nonzero, one subnetwork predicts both the scale and the shift
    use_wavelet: bool = True
    use_scdense: bool = True

    def to_settings(self) -> dict[str, int | bool]:
        """Return the configuration under its keys in model.json."""
        return {
            "blocks": self.block_count,
            "layers": self.layer_count,
            "growth": self.growth_rate,
            "neck": self.bottleneck_channels,
            "wavelet": self.use_wavelet,
            "scdense": self.use_scdense,
        }

    def format_flags(self) -> str:
        """Return the command-line flags of the ablations, for the model card."""
        return " ".join(["--no-wavelet"] * (not self.use_wavelet) + ["--no-scdense"] * (not self.use_scdense))


PRESETS = {"paper": SdrnnConfig(), "small": SdrnnConfig(block_count=2, layer_count=2, bottleneck_channels=48)}


class _AffinePredictor(nn.Module):
    """Predict one branch's log-scale and shift from the other branch: α(ψ) and Φ, or α(ρ) and η."""

    def __init__(self, input_channels: int, output_channels: int, config: SdrnnConfig) -> None:
        super().__init__()
        options = config.layer_count, config.growth_rate, config.bottleneck_channels, config.use_scdense
        widths = [2 * output_channels] if config.bottleneck_channels else [output_channels, output_channels]
        self.subnets = nn.ModuleList(DenseBlock(input_channels, width, *options) for width in widths)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        log_scale, shift = torch.cat([subnet(x) for subnet in self.subnets], 1).chunk(2, 1)
        return soft_clamp(log_scale, 2.0), shift


type PredictorAdapter = Callable[[nn.Module, Tensor], tuple[Tensor, Tensor]]


def _call_predictor(predictor: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
    return predictor(x)


class CouplingStack(nn.Module):
    """M affine coupling blocks between a transmitted branch x and a discarded residual r.

    The forward pass is eq. 8 and 9 (eq. 6 and 7 for the first block, and eq. 4 and 5 if ψ = 0):
    x ← x · exp(α(ψ(r))) + Φ(r), then r ← r · exp(α(ρ(x))) + η(x).
    The inverse is eq. 10 and 11. As printed, eq. 11 omits ψ's scale; here that scale is inverted too.
    `predict_x` and `predict_r` call a block's predictor, so they can rescale its inputs and outputs.
    """

    def __init__(self, x_channels: int, r_channels: int, config: SdrnnConfig, condition_channels: int = 0) -> None:
        super().__init__()
        self.from_r = nn.ModuleList(
            _AffinePredictor(r_channels + condition_channels, x_channels, config) for _ in range(config.block_count)
        )
        self.from_x = nn.ModuleList(
            _AffinePredictor(x_channels + condition_channels, r_channels, config) for _ in range(config.block_count)
        )

    def forward(
        self,
        x: Tensor,
        r: Tensor,
        predict_x: PredictorAdapter = _call_predictor,
        predict_r: PredictorAdapter = _call_predictor,
    ) -> tuple[Tensor, Tensor]:
        for from_r, from_x in zip(self.from_r, self.from_x, strict=True):
            log_scale, shift = predict_x(from_r, r)
            x = x * log_scale.exp() + shift
            log_scale, shift = predict_r(from_x, x)
            r = r * log_scale.exp() + shift
        return x, r

    def inverse(
        self,
        x: Tensor,
        z: Tensor,
        predict_x: PredictorAdapter = _call_predictor,
        predict_r: PredictorAdapter = _call_predictor,
    ) -> tuple[Tensor, Tensor]:
        for from_r, from_x in zip(reversed(self.from_r), reversed(self.from_x), strict=True):
            log_scale, shift = predict_r(from_x, x)
            z = (z - shift) * (-log_scale).exp()
            log_scale, shift = predict_x(from_r, z)
            x = (x - shift) * (-log_scale).exp()
        return x, z


@dataclass(frozen=True)
class PatchKey:
    """§3.5's one-hot matrix, as the equivalent signed permutation of an image's patches."""

    permutation: Tensor
    signs: Tensor

    @classmethod
    def generate_random(cls, image: Tensor) -> Self:
        """Return a key for images of the size and on the device of `image`."""
        patch_count = image[0, 0].numel() // PATCH_SIZE**2
        signs = torch.randint(2, (patch_count,), device=image.device) * 2 - 1
        return cls(torch.randperm(patch_count, device=image.device), signs)

    def permute_patches(self, image: Tensor) -> Tensor:
        patches = F.pixel_unshuffle(image, PATCH_SIZE)
        return F.pixel_shuffle((patches.flatten(2)[..., self.permutation] * self.signs).view_as(patches), PATCH_SIZE)

    def restore_patches(self, image: Tensor) -> Tensor:
        """Invert `permute_patches`."""
        inverse_permutation = self.permutation.argsort()
        return PatchKey(inverse_permutation, self.signs[inverse_permutation]).permute_patches(image)


class PaperSdrnn(nn.Module):
    """The network as published, on images in 0..1: `forward` is eq. 1 and `inverse` is eq. 2.

    Both take one key for each of the `secret_count` secrets, and images whose sides are multiples of 16.
    """

    def __init__(self, config: SdrnnConfig, secret_count: int = 2) -> None:
        super().__init__()
        self.secret_count = secret_count
        self.subband_count = 12 if config.use_wavelet else 3
        self.apply_transform: Callable[[Tensor], Tensor] = apply_dwt if config.use_wavelet else torch.clone
        self.invert_transform: Callable[[Tensor], Tensor] = invert_dwt if config.use_wavelet else torch.clone
        self.couplings = CouplingStack(self.subband_count, self.subband_count * secret_count, config)

    def forward(
        self, cover: Tensor, secrets: Sequence[Tensor], keys: Sequence[PatchKey]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """Return the stego and each secret's residual."""
        planes = [key.permute_patches(secret - 0.5) for secret, key in zip(secrets, keys, strict=True)]  # eq. 3
        stego, residuals = self.conceal_planes(cover - 0.5, torch.cat(planes, 1))
        return stego + 0.5, residuals.chunk(self.secret_count)

    def inverse(self, stego: Tensor, z: Tensor, keys: Sequence[PatchKey]) -> tuple[Tensor, list[Tensor]]:
        """Return the cover and the secrets, with the Gaussian sample `z` substituted for the residual."""
        cover, planes = self.reveal_planes(stego - 0.5, z)
        secrets = [key.restore_patches(plane) + 0.5 for plane, key in zip(planes.split(3, 1), keys, strict=True)]
        return cover + 0.5, secrets

    def conceal_planes(self, cover: Tensor, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Embed each permuted secret (3 channels of `planes`) in its own copy of `cover`, and average them (eq. 15).

        Samples are in −0.5..0.5. The copies run as one batch, and each uses its own channel group of the residual.
        """
        branches = [
            F.pad(
                self.apply_transform(plane),
                (0, 0, 0, 0, index * self.subband_count, (self.secret_count - 1 - index) * self.subband_count),
            )
            for index, plane in enumerate(planes.split(3, 1))
        ]
        covers = self.apply_transform(cover).repeat(self.secret_count, 1, 1, 1)
        copies, residuals = self.couplings(covers, torch.cat(branches))
        return self.invert_transform(copies.unflatten(0, (self.secret_count, -1)).mean(0)), residuals

    def reveal_planes(self, stego: Tensor, z: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the cover and the planes of `conceal_planes`. `z` defaults to 0, the Gaussian's mode."""
        subbands = self.apply_transform(stego)
        if z is None:
            z = torch.zeros_like(subbands).repeat(1, self.secret_count, 1, 1)
        cover, branch = self.couplings.inverse(subbands, z)
        planes = [self.invert_transform(group) for group in branch.split(self.subband_count, 1)]
        return self.invert_transform(cover), torch.cat(planes, 1)


class SmallSdrnn(nn.Module):
    """The shipped network: three Haar levels, a rotation, and couplings between high- and low-variance components.

    A secret's high-variance components then replace the cover's low-variance ones. That equals two more couplings
    with fixed subnetworks, so it needs no network. `levels` holds the components' log-variances for each class of
    8×8 block, and `units` their typical magnitudes.
    """

    rotation: Tensor
    levels: Tensor
    units: Tensor

    def __init__(self, config: SdrnnConfig) -> None:
        super().__init__()
        impulses = F.pixel_shuffle(torch.eye(192)[..., None, None], 8)
        rotation = _build_dct_basis().flatten(1) @ impulses.flatten(1).T @ apply_haar_pyramid(impulses).flatten(1)
        self.register_buffer("rotation", rotation)
        self.register_buffer("levels", torch.zeros(CLASS_COUNT, 192))
        self.register_buffer("units", torch.ones(192, 1, 1))
        self.couplings = CouplingStack(192, 192, config, condition_channels=3)

    def apply_transform(self, images: Tensor) -> Tensor:
        """Return components ordered by row frequency, column frequency and opponent color, at 1/8 resolution."""
        return F.conv2d(apply_haar_pyramid(images), self.rotation[..., None, None])

    def invert_transform(self, components: Tensor) -> Tensor:
        return invert_dwt(invert_dwt(invert_dwt(F.conv2d(components, self.rotation.T[..., None, None]))))

    def forward(self, components: Tensor, sent_mask: Tensor, error_std: Tensor) -> tuple[Tensor, Tensor]:
        """Return the signal and the residual. `sent_mask` is 0 or 1; `error_std` is the receiver's expected error."""
        adapters = self._create_adapters(sent_mask, error_std)
        return self.couplings(components * sent_mask, components * (1 - sent_mask), *adapters)

    def inverse(self, received: Tensor, z: Tensor, sent_mask: Tensor, error_std: Tensor) -> Tensor:
        sent, unsent = self.couplings.inverse(received, z, *self._create_adapters(sent_mask, error_std))
        return sent + unsent * (1 - sent_mask)

    def _create_adapters(self, sent_mask: Tensor, error_std: Tensor) -> tuple[PredictorAdapter, PredictorAdapter]:
        """Normalize the subnetworks' inputs, and scale their outputs by `error_std`. Block means pass unchanged."""
        condition = torch.cat(
            [error_std[:, 3:24].mean(1, True).log1p(), error_std.mean(1, True).log1p(), sent_mask.mean(1, True)], 1
        )
        shift_unit = F.pad(error_std[:, 3:], (0, 0, 0, 0, 3, 0))
        sent_shift_unit = shift_unit * sent_mask
        log_scale_unit = 0.02 * shift_unit.clamp(max=1) * sent_mask

        def predict_x(predictor: nn.Module, r: Tensor) -> tuple[Tensor, Tensor]:
            log_scale, shift = predictor(torch.cat([r / (error_std + 0.1), condition], 1))
            return log_scale * log_scale_unit, shift * sent_shift_unit

        def predict_r(predictor: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
            highpass_means = x[:, :3] - F.avg_pool2d(F.pad(x[:, :3], (1, 1, 1, 1), mode="replicate"), 3, 1)
            log_scale, shift = predictor(
                torch.cat([torch.cat([highpass_means, x[:, 3:]], 1) / self.units, condition], 1)
            )
            return 0.25 * log_scale, shift * shift_unit

        return predict_x, predict_r


def apply_haar_pyramid(images: Tensor) -> Tensor:
    """Apply three levels of the Haar packet transform, which maps each 8×8 block to 192 channels."""
    return apply_dwt(apply_dwt(apply_dwt(images)))


def _build_dct_basis() -> Tensor:
    """Return 192 orthonormal basis blocks of 3 × 8 × 8."""
    cosines = F.normalize(torch.cos(math.pi * torch.arange(8)[:, None] * (torch.arange(8) + 0.5) / 8))
    opponent_colors = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
    return torch.einsum("ay,bx,oc->abocyx", cosines, cosines, opponent_colors).flatten(0, 2)
