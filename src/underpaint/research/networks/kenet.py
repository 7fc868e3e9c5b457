"""KeNet (You, Zhang and Zhao, "A Siamese CNN for Image Steganalysis"), extended to three channels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.research.networks.precision import use_mixed_precision


class KeNet(nn.Module):
    """A Siamese classifier: both halves of an image pass through one branch, and their noise features are compared."""

    def __init__(self) -> None:
        super().__init__()
        # Each filter is initialized on one color difference or on green, and may learn any other combination.
        channel_weights = torch.tensor([[1.0, -1, 0], [0, -1, 1], [0, 1, 0]]).repeat(10, 1)
        self.initial_filters = nn.Buffer(channel_weights[..., None, None] * _build_srm_kernels()[:, None])
        self.filter_offsets = nn.Parameter(torch.zeros_like(self.initial_filters))
        self.branch = nn.Sequential(_ResidualBlock(30, 30, 1), _ResidualBlock(30, 64, 2), _ResidualBlock(64, 128, 2))
        self.head = nn.Linear(4 * 128 + 1, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the stego logit of each image, and the feature distance between its halves."""
        # Filters must sum to zero. Otherwise image content leaks through and masks the embedding noise.
        filters = self.initial_filters + 0.1 * (self.filter_offsets - self.filter_offsets.mean((2, 3), keepdim=True))
        residuals = F.conv2d(torch.cat(images.chunk(2, 3)) - 128, filters).clamp(-12, 12)
        with use_mixed_precision(images.device):
            features = self.branch(residuals.contiguous(memory_format=torch.channels_last))
        halves = torch.stack(features.float().mean((2, 3)).chunk(2))
        distance = F.pairwise_distance(*halves)
        statistics = [halves.mean(0), halves.var(0), halves.amin(0), halves.amax(0), distance[:, None]]
        return self.head(torch.cat(statistics, 1))[:, 0], distance


class KeNetObjective(nn.Module):
    """Cross-entropy plus 0.1 times the contrastive loss, which minimizes the distance between a cover's halves."""

    def __init__(self) -> None:
        super().__init__()
        self.network = KeNet()

    def forward(self, images: Tensor, labels: Tensor) -> dict[str, Tensor]:
        logits, distance = self.network(images)
        contrastive_loss = torch.where(labels > 0, (1 - distance).relu(), distance).square().mean() / 2
        return {"loss": F.binary_cross_entropy_with_logits(logits, labels) + 0.1 * contrastive_loss}


class _ResidualBlock(nn.Module):
    def __init__(self, input_channels: int, output_channels: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(input_channels, output_channels, 3, stride, 1, bias=False),
            nn.BatchNorm2d(output_channels),
            nn.ReLU(),
            nn.Conv2d(output_channels, output_channels, 3, 1, 1, bias=False),
            nn.BatchNorm2d(output_channels),
        )
        self.skip = nn.Conv2d(input_channels, output_channels, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.body(x) + self.skip(x)).relu()


def _build_srm_kernels() -> Tensor:
    """Return the 30 high-pass kernels of the spatial rich model (Fridrich and Kodovský 2012), with center tap −1."""
    directions = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
    kernels = []
    for taps, direction_count in (({0: -1, 1: 1}, 8), ({-1: 1, 0: -2, 1: 1}, 4), ({-1: 1, 0: -3, 1: 3, 2: -1}, 8)):
        for row_step, column_step in directions[:direction_count]:
            kernels.append(torch.zeros(5, 5))
            for offset, weight in taps.items():
                kernels[-1][2 + offset * row_step, 2 + offset * column_step] = weight
    square_3x3 = F.pad(torch.tensor([[-1.0, 2, -1], [2, -4, 2], [-1, 2, -1]]), (1, 1, 1, 1))
    top_rows = torch.tensor([[-1.0, 2, -2, 2, -1], [2, -6, 8, -6, 2], [-2, 8, -12, 8, -2]])
    for square in (square_3x3, torch.cat([top_rows, top_rows[:2].flip(0)])):
        edge = F.pad(square[:3], (0, 0, 0, 2))
        kernels += [square, *(edge.rot90(turn_count) for turn_count in range(4))]
    return torch.stack([kernel / -kernel[2, 2] for kernel in kernels])
