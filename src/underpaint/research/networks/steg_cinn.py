"""steg-Cinn (Liu, Ren and Wang 2023) as published: a flow on Lab chroma, conditioned on VGG16 features of L."""

from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from underpaint.models.download import PublishedWeights
from underpaint.research.networks.flow import HaarFlow

_LEVEL_COUNT = 5
SIDE_MULTIPLE = 2**_LEVEL_COUNT
DEFAULT_BLOCK_COUNT = 4
_AB_UNIT = 20.0  # Lab units per unit of the flow
_CONDITION_CHANNELS = 32
_FEATURE_STRIDE = 8
_VGG16_WEIGHTS = PublishedWeights(
    "timm/vgg16.tv_in1k",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    megabytes=553,
)


class Vgg16Features(nn.Module):
    """The convolutional layers of VGG16 (Simonyan and Zisserman 2015), under their published parameter names."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential()
        input_channels = 3
        for width, layer_count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(layer_count):
                self.features.extend([nn.Conv2d(input_channels, width, 3, padding=1), nn.ReLU()])
                input_channels = width
            self.features.append(nn.MaxPool2d(2))

    @classmethod
    def load_pretrained(cls) -> Self:
        """Return the frozen ImageNet weights, which are downloaded on first use."""
        network = cls()
        weights = load_file(_VGG16_WEIGHTS.fetch_file())
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network.requires_grad_(False)

    def forward(self, lightness: Tensor) -> Tensor:
        """Map L (0..100) to 1024 channels at 1/8 resolution: relu4_3 and relu5_3, each layer-normalized."""
        mean, std = lightness.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        relu4_3 = self.features[:23]((lightness / 100 - mean) / std)
        relu5_3 = F.interpolate(self.features[23:30](relu4_3), scale_factor=2.0, mode="bilinear")
        return torch.cat([F.layer_norm(x.movedim(1, 3), (512,)) for x in (relu4_3, relu5_3)], 3).movedim(3, 1)


class StegCinn(nn.Module):
    """Eq. 4, z = f(ab; L), on Lab planes whose sides are multiples of `SIDE_MULTIPLE`.

    Each level of the flow's Haar pyramid has `block_count` couplings.
    """

    def __init__(self, block_count: int = DEFAULT_BLOCK_COUNT) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Conv2d(1024, 128, 1), nn.GELU(), nn.Conv2d(128, _CONDITION_CHANNELS - 1, 1))
        self.flow = HaarFlow(_LEVEL_COUNT, block_count, _CONDITION_CHANNELS, 32)

    def compute_condition(self, features: Tensor, lightness: Tensor) -> Tensor:
        """Return the flow's condition from the output of `Vgg16Features` and its input."""
        semantics = F.interpolate(self.project(features), scale_factor=float(_FEATURE_STRIDE), mode="bilinear")
        return torch.cat([semantics.float(), lightness / 50 - 1], 1)

    def forward(self, ab: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Return z, and each sample's log-determinant up to a constant."""
        return self.flow(ab / _AB_UNIT, condition)

    def inverse(self, z: Tensor, condition: Tensor) -> Tensor:
        return _AB_UNIT * self.flow.inverse(z, condition)
