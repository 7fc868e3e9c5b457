"""Frozen ResNet features (He et al. 2016), for the perceptual loss and the Fréchet distance."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from underpaint.research.networks.pretrained import IMAGENET_MEAN, IMAGENET_STD


class ResnetFeatures:
    """The four stage outputs of the ResNet whose torchvision-style state is `weights`. It has nothing to train."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self._mean, self._std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=device)[..., None, None]
        self._layers = {}
        for key, kernel in weights.items():
            if kernel.ndim == 4:
                name = key.removesuffix(".weight")
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
                bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
                folded_kernel = kernel * gain[:, None, None, None]
                self._layers[name] = folded_kernel.to(device, memory_format=torch.channels_last), bias.to(device)

    def __call__(self, rgb: Tensor) -> list[Tensor]:
        """`rgb` is batch × 3 × height × width in 0..1."""
        hidden = ((rgb - self._mean) / self._std).contiguous(memory_format=torch.channels_last)
        hidden = F.max_pool2d(self._apply_layer("conv1", hidden, 2).relu(), 3, 2, 1)
        outputs = []
        for stage in range(1, 5):
            index = 0
            while f"layer{stage}.{index}.conv1" in self._layers:
                hidden = self._apply_block(f"layer{stage}.{index}", hidden, 2 if stage > 1 and index == 0 else 1)
                index += 1
            outputs.append(hidden)
        return outputs

    def _apply_block(self, name: str, hidden: Tensor, stride: int) -> Tensor:
        shortcut = hidden
        if f"{name}.downsample.0" in self._layers:
            shortcut = self._apply_layer(f"{name}.downsample.0", hidden, stride)
        strides = (1, stride, 1) if f"{name}.conv3" in self._layers else (stride, 1)
        for index, layer_stride in enumerate(strides):
            hidden = self._apply_layer(f"{name}.conv{index + 1}", hidden.relu() if index else hidden, layer_stride)
        return (hidden + shortcut).relu()

    def _apply_layer(self, name: str, hidden: Tensor, stride: int) -> Tensor:
        kernel, bias = self._layers[name]
        return F.conv2d(hidden, kernel, bias, stride, kernel.shape[-1] // 2)
