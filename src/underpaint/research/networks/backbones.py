"""DINOv2 as a pure function of its published weights, so that an export contains only the graph."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from underpaint.research.networks.pretrained import IMAGENET_MEAN, IMAGENET_STD

type Weights = Mapping[str, Tensor]


def run_dinov2(gray: Tensor, weights: Weights) -> Tensor:
    """Return the layer-normalized patch tokens after blocks 5, 9 and 12 of ViT-S/14 (Oquab et al. 2023)."""

    def get_parameters(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    patches = F.conv2d(_normalize_input(gray), *get_parameters("embeddings.patch_embeddings.projection"), stride=14)
    batch_size, _, row_count, column_count = patches.shape
    positions = weights["embeddings.position_embeddings"]
    position_grid = positions[:, 1:].reshape(1, 37, 37, 384).permute(0, 3, 1, 2)
    patches = patches + F.interpolate(position_grid, (row_count, column_count), mode="bicubic")
    class_token = (weights["embeddings.cls_token"] + positions[:, :1]).expand(batch_size, -1, -1)
    x = torch.cat([class_token, patches.flatten(2).transpose(1, 2)], 1)
    outputs = []
    for block_index in range(12):
        prefix = f"encoder.layer.{block_index}"
        h = F.layer_norm(x, (384,), *get_parameters(f"{prefix}.norm1"), eps=1e-6)
        query, key, value = (
            F.linear(h, *get_parameters(f"{prefix}.attention.attention.{name}"))
            .reshape(batch_size, -1, 6, 64)
            .transpose(1, 2)
            for name in ("query", "key", "value")
        )
        h = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        h = F.linear(h, *get_parameters(f"{prefix}.attention.output.dense"))
        x = x + h * weights[f"{prefix}.layer_scale1.lambda1"]
        h = F.layer_norm(x, (384,), *get_parameters(f"{prefix}.norm2"), eps=1e-6)
        h = F.gelu(F.linear(h, *get_parameters(f"{prefix}.mlp.fc1")))
        x = x + F.linear(h, *get_parameters(f"{prefix}.mlp.fc2")) * weights[f"{prefix}.layer_scale2.lambda1"]
        if block_index + 1 in (5, 9, 12):
            outputs.append(F.layer_norm(x[:, 1:], (384,)))
    return torch.cat(outputs, 2).transpose(1, 2).reshape(batch_size, -1, row_count, column_count)


def _normalize_input(gray: Tensor) -> Tensor:
    """Broadcast `gray` (0..1) to three channels, standardized by ImageNet's statistics."""
    mean, std = gray.new_tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
    return (gray - mean) / std
