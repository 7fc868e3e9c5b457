"""Stage 2 of the cINN, the entropy model: the distribution of a pixel's chroma, bit-exact on every machine.

Weights and activations are integers stored as float32. Their limits keep every sum below 2²⁴, so no kernel rounds,
whatever its summation order.
"""

import torch
from torch import Tensor, nn

from underpaint.methods.colorize.couplings import FIXED_POINT_SCALE, MARGIN, SIGMAS, Coupling

_WEIGHT_SCALE = 64
_MAX_WEIGHT = 255
_ACTIVATION_SCALE = 32
_MAX_ACTIVATION = 511


def _pass_gradient(x: Tensor, quantized: Tensor) -> Tensor:
    """Return `quantized`, with the gradient of `x` during training (the straight-through estimator)."""
    return x + (quantized - x).detach() if torch.is_grad_enabled() else quantized


class IntegerLayer(nn.Module):
    """floor((Wx + b) / 64) on features × positions. With 64 inputs, a sum stays below 64 · 255 · 511 + 2²⁰."""

    def __init__(self, input_count: int, output_count: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(output_count, input_count) * gain / input_count**0.5)
        self.bias = nn.Parameter(torch.zeros(output_count))

    def quantize_parameters(self) -> tuple[Tensor, Tensor]:
        weight = (self.weight * _WEIGHT_SCALE).clamp(-_MAX_WEIGHT, _MAX_WEIGHT)
        bias = (self.bias * (_WEIGHT_SCALE * _ACTIVATION_SCALE)).clamp(-(2**20), 2**20)
        return _pass_gradient(weight, weight.round()), _pass_gradient(bias, bias.round())

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.quantize_parameters()
        y = torch.addmm(bias[:, None] / _WEIGHT_SCALE, weight / _WEIGHT_SCALE, x)  # dividing by 2ⁿ is exact
        return _pass_gradient(y, y.floor())


class DetailNetwork(nn.Module):
    """One coupling, x = round(μ + σz), shared by both upsampling levels.

    μ is the mean of the four nearest known pixels plus a predicted linear combination of twelve. Chroma therefore
    follows the luma's edges, and constant chroma stays constant.
    """

    def __init__(self, coupling: Coupling) -> None:
        super().__init__()
        self.coupling = coupling
        self.layers = nn.ModuleList([IntegerLayer(39, 64), IntegerLayer(64, 48), IntegerLayer(48, 16, gain=0.05)])

    def gather_neighbors(self, planes: Tensor, offsets: tuple[tuple[int, int], ...]) -> Tensor:
        """Return planes × offsets × positions from `planes`, batch × planes × height × width padded by `MARGIN`."""

        def get_slice(start: int, offset: int) -> slice:
            return slice(MARGIN + start + offset, offset - MARGIN or None, 2)

        row, column, _ = self.coupling
        planes = planes.transpose(0, 1)
        return torch.stack([planes[:, :, get_slice(row, y), get_slice(column, x)].flatten(1) for y, x in offsets], 1)

    def forward(self, planes: Tensor) -> Tensor:
        """Map Y, U and V to five rows: μ of U and V, σ's index for U and V, and the slope of V's μ on U's residual."""

        neighbors = self.gather_neighbors(planes, self.coupling.neighbor_offsets)
        luma = self.gather_neighbors(planes[:, :1], ((0, 0),))[0]
        nearest_sum = neighbors[1:, :4].sum(1)  # four times the mean
        chroma = 4 * neighbors[1:] - nearest_sum[:, None]
        x = torch.cat(
            [2 * (neighbors[0] - luma), chroma.flatten(0, 1), ((luma - 128) / 4).floor(), (nearest_sum / 4).floor()]
        )
        x = x.clamp(-_MAX_ACTIVATION, _MAX_ACTIVATION)
        for layer in self.layers[:-1]:
            x = layer(x).clamp(0, _MAX_ACTIVATION)
        weights, sigma_index, slope, gain = self.layers[-1](x).clamp(-127, 127).split([12, 2, 1, 1])
        # `gain` scales the chroma itself, whose magnitude falls toward black and white.
        correction = gain * nearest_sum / 16
        mean = (
            nearest_sum * (FIXED_POINT_SCALE // 4)
            + (weights * chroma).sum(1)
            + _pass_gradient(correction, correction.floor())
        )
        if not self.training:
            sigma_index = (sigma_index / 8).floor().clamp(0, len(SIGMAS) - 1)
        return torch.cat([mean, sigma_index, 4 * slope])
