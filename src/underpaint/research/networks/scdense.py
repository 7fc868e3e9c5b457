"""The subnetwork of SDRNN's couplings (§3.4), and the plain dense block of its ablation.

Attribute names are keys of saved checkpoints.
"""

import torch
from torch import Tensor, nn

from underpaint.research.networks.flow import zero_parameters


class SCLayer(nn.Module):
    """Eq. 12, F = Conv₁ₓ₁(GN(ReLU(Conv₃ₓ₃(x)))), weighted by eq. 13, α = σ(Conv₁ₓ₁(Cat(z_w, z_h)))."""

    def __init__(self, input_channels: int, output_channels: int) -> None:
        super().__init__()
        self.convolve = nn.Sequential(
            nn.Conv2d(input_channels, output_channels, 3, padding=1),
            nn.ReLU(),
            nn.GroupNorm(4, output_channels),
            nn.Conv2d(output_channels, output_channels, 1),
        )
        self.attend = nn.Conv2d(output_channels, output_channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convolve(x)
        # A 1×1 convolution of the concatenated pooled vectors equals that convolution applied to each vector.
        return x * (self.attend(x.mean(2, keepdim=True)).sigmoid() * self.attend(x.mean(3, keepdim=True)).sigmoid())


class DenseBlock(nn.Module):
    """Eq. 14: each layer's output is concatenated with all earlier ones. The block's output is initially zero.

    A nonzero `bottleneck_channels` first projects a wide input down. `use_attention=False` gives a plain dense block.
    """

    def __init__(
        self,
        input_channels: int,
        output_channels: int,
        layer_count: int,
        growth_rate: int,
        bottleneck_channels: int,
        use_attention: bool,
    ) -> None:
        super().__init__()
        self.neck = nn.Conv2d(input_channels, bottleneck_channels, 1) if bottleneck_channels else nn.Identity()
        widths = [(bottleneck_channels or input_channels) + growth_rate * index for index in range(layer_count + 1)]
        layer_type = SCLayer if use_attention else _build_plain_layer
        self.layers = nn.ModuleList(layer_type(width, growth_rate) for width in widths[:-1])
        kernel_size = 1 if bottleneck_channels else 3
        self.out = zero_parameters(nn.Conv2d(widths[-1], output_channels, kernel_size, padding=kernel_size // 2))

    def randomize_output(self) -> None:
        """Replace the zero weights of the output layer with small random ones."""
        nn.init.normal_(self.out.weight, std=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.neck(x)
        for layer in self.layers:
            x = torch.cat([x, layer(x)], 1)
        return self.out(x).float()


def _build_plain_layer(input_channels: int, output_channels: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(input_channels, output_channels, 3, padding=1), nn.ReLU())
