"""The colorizer's network: a distribution over the object colors of a gray image."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.colorizers.backbone import FEATURE_CHANNELS
from underpaint.colorizers.neural import CELL_SIZE, LATENT_SHAPE
from underpaint.research.networks.flow import zero_parameters

AB_UNIT = 20.0  # Lab units per network unit
_WIDTH = 192
_BLOCK_COUNT = 4
_TRANSPORT_WIDTH = 96
_CENTERING = 0.9  # of the embeddings, so that a latent does not tint the whole image
_MAX_NOISE_NORM = 2.0
_TINT_THRESHOLD = 0.7  # in AB_UNIT
_MEAN_SHIFT_STEPS = 3
_MEAN_SHIFT_CONCENTRATION = 10.0


class PaletteNetwork(nn.Module):
    """A Gaussian copula over the feature cells, followed by a learned upsampler.

    Each cell projects the image's latent matrix onto its own unit embedding. That gives it a normal noise vector,
    which cells with similar embeddings share, so one latent direction recolors a whole object. An MLP transports that
    vector to the cell's distribution of Lab a and b.
    """

    def __init__(self) -> None:
        super().__init__()
        embedding_width, latent_width = LATENT_SHAPE
        self.project = nn.Linear(FEATURE_CHANNELS, _WIDTH)
        self.brightness = nn.Conv2d(1, _WIDTH, CELL_SIZE, stride=CELL_SIZE)
        self.blocks = nn.Sequential(*(_TransformerBlock(_WIDTH) for _ in range(_BLOCK_COUNT)), nn.LayerNorm(_WIDTH))
        self.mean = nn.Linear(_WIDTH, 2)
        self.embedding = nn.Linear(_WIDTH, embedding_width, bias=False)
        self.modulation = nn.Linear(_WIDTH, 2 * _TRANSPORT_WIDTH)
        self.latent = nn.Linear(latent_width, _TRANSPORT_WIDTH)
        nn.init.normal_(self.latent.weight)
        self.transport = nn.Sequential(
            nn.GELU(), nn.Linear(_TRANSPORT_WIDTH, _TRANSPORT_WIDTH), nn.GELU(), nn.Linear(_TRANSPORT_WIDTH, 2)
        )
        self.upsampler = _Upsampler(_WIDTH, CELL_SIZE)

    def encode_cells(self, features: Tensor, gray: Tensor) -> Tensor:
        """`features` and the result are batch × rows × columns × channels; `gray` has CELL_SIZE times that size."""
        return self.blocks(self.project(features) + self.brightness(2 * gray - 1).permute(0, 2, 3, 1))

    def sample_chroma(self, cells: Tensor, latent: Tensor) -> Tensor:
        """Map `latent`, of shape (…, batch or 1, 1, *LATENT_SHAPE), to (…, batch, 2, rows, columns) in AB_UNIT."""
        scale, shift = self.modulation(cells).chunk(2, 3)
        center = self.transport(self.latent.bias * (1 + scale) + shift)
        noise = self._embed_cells(cells) @ latent
        # The tails of a normal distribution would give a few seeds implausible colors.
        noise = _MAX_NOISE_NORM * noise * (noise.square().sum(-1, keepdim=True) + 0.6).rsqrt()
        deviation = (self.transport(self.latent(noise) * (1 + scale) + shift) - center).float()
        # A small deviation would tint skin or sky, so only one that amounts to another color is kept.
        energy = deviation.square().sum(-1, keepdim=True)
        return (self.mean(cells) + center + deviation * energy / (energy + _TINT_THRESHOLD**2)).movedim(-1, -3)

    def _embed_cells(self, cells: Tensor) -> Tensor:
        """Return unit vectors. Mean shift merges those of one object, which would otherwise get several colors."""
        embeddings = self.embedding(cells - _CENTERING * cells.mean((1, 2), keepdim=True))
        points = F.normalize(embeddings.flatten(1, 2)[:, None], dim=3)
        for _ in range(_MEAN_SHIFT_STEPS):
            shifted = F.scaled_dot_product_attention(points, points, points, scale=_MEAN_SHIFT_CONCENTRATION)
            points = F.normalize(shifted, dim=3)
        return points.reshape_as(embeddings)

    def upsample_chroma(self, ab: Tensor, cells: Tensor, gray: Tensor) -> Tensor:
        return self.upsampler(ab, cells.permute(0, 3, 1, 2), gray)

    def forward(self, features: Tensor, gray: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """For a standard normal `latent`, return a and b in Lab units at the resolution of `gray`, and the cells."""
        cells = self.encode_cells(features.permute(0, 2, 3, 1), gray)
        return AB_UNIT * self.upsample_chroma(self.sample_chroma(cells, latent), cells, gray), cells.permute(0, 3, 1, 2)


class _TransformerBlock(nn.Module):
    """A depthwise convolution, global self-attention and a per-cell MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * 96))
        self.out = nn.Linear(96, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.depthwise(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        query, key, value = self.qkv(x).reshape(x.shape[0], -1, 3, 2, 48).permute(2, 0, 3, 1, 4).unbind()
        x = x + self.out(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)).reshape_as(x)
        return x + self.mlp(x)


class _Upsampler(nn.Module):
    """Propagate each cell's chroma to pixels with a similar embedding, then add a sub-cell correction."""

    def __init__(self, width: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.cells = nn.Conv2d(width, 32, 1)
        self.gray = nn.Conv2d(1, 32, 3, padding=1, padding_mode="replicate")
        self.body = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, 32, 3, padding=2, dilation=2),
            nn.ReLU(),
        )
        self.embed = nn.Conv2d(32, 5, 1)
        self.correct = zero_parameters(nn.Conv2d(32, 3, 1))

    def forward(self, ab: Tensor, cells: Tensor, gray: Tensor) -> Tensor:
        h = _upsample_bilinear(self.cells(cells), self.factor) + self.gray(4 * gray - 2)
        h = h + self.body(h)
        embedding = torch.cat([self.embed(h).float(), 4 * gray], 1).contiguous()
        ab = _upsample_bilinear(ab.contiguous(), self.factor)
        for distance in (4, 2):
            weights = [
                (-(neighbor - embedding).square().sum(1, keepdim=True)).exp()
                for neighbor in _list_neighbors(embedding, distance)
            ]
            neighbors = _list_neighbors(ab, distance)
            weighted_sum = sum(weight * neighbor for weight, neighbor in zip(weights, neighbors, strict=True))
            ab = (ab + weighted_sum) / (1 + sum(weights))
        shift, gain = self.correct(h).float().split([2, 1], 1)
        return ab * (1 + gain) + shift


def _list_neighbors(x: Tensor, distance: int) -> list[Tensor]:
    """Return `x` shifted by `distance` in each of eight directions."""
    padded = F.pad(x, (distance,) * 4, mode="replicate")
    slices = [slice(0, -2 * distance), slice(distance, -distance), slice(2 * distance, None)]
    return [padded[..., slices[i], slices[j]] for i in range(3) for j in range(3) if (i, j) != (1, 1)]


def _upsample_bilinear(x: Tensor, factor: int) -> Tensor:
    return F.interpolate(x, scale_factor=float(factor), mode="bilinear")
