"""Backbone features of the palette's training images: computed per step on a GPU, or cached on disk on a CPU."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from underpaint.colorizers.backbone import BACKBONE_STRIDE, BACKBONE_WEIGHTS
from underpaint.colorizers.neural import CELL_SIZE
from underpaint.research.networks.backbones import run_dinov2
from underpaint.research.networks.precision import use_mixed_precision
from underpaint.research.training.loop import Batch
from underpaint.research.training.views import sample_views
from underpaint.system.progress import track_progress

GRID = 16, 16  # rows and columns of feature cells
_GRIDS = GRID, (20, 20), (16, 24)
_LUMA_CELL_SIZE = 10  # sets the resolution, and so the cost, of the perceptual loss
type FeatureSampler = Callable[[np.random.Generator, int], Batch]


class FeatureExtractor:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.weights = load_file(BACKBONE_WEIGHTS.fetch_file(), device=str(device))

    @torch.no_grad()
    def __call__(self, crops: Tensor, grid: tuple[int, int], rng: np.random.Generator | None) -> Batch:
        """Return the features of a view of each crop, its gray and chroma at CELL_SIZE, and a finer gray."""
        planes = sample_views(crops.to(self.device), (grid[0] * BACKBONE_STRIDE, grid[1] * BACKBONE_STRIDE), rng)
        with use_mixed_precision(self.device):
            features = run_dinov2(planes[:, :1], self.weights).permute(0, 2, 3, 1)
        pooled = F.adaptive_avg_pool2d(planes, (grid[0] * CELL_SIZE, grid[1] * CELL_SIZE))
        luma_shape = grid[0] * _LUMA_CELL_SIZE, grid[1] * _LUMA_CELL_SIZE
        luma = F.interpolate(planes[:, :1], luma_shape, mode="bilinear", antialias=True)
        return [tensor.half() for tensor in (features, pooled[:, :1], pooled[:, 1:], luma)]


def create_online_sampler(crops: Tensor, extractor: FeatureExtractor) -> FeatureSampler:
    """Draw new views at every step, which keeps a long run from memorizing the images."""
    crops = crops.to(extractor.device)

    def draw_batch(rng: np.random.Generator, count: int) -> Batch:
        indices = torch.from_numpy(rng.integers(len(crops), size=count))
        return extractor(crops[indices], _GRIDS[rng.integers(len(_GRIDS))], rng)

    return draw_batch


def create_cached_sampler(crops: Tensor, extractor: FeatureExtractor, cache_directory: Path) -> FeatureSampler:
    """Draw one precomputed view of each image, because on a CPU the backbone takes longer than the rest of a step."""
    record_type = np.dtype([("", "f2", tuple(tensor.shape[1:])) for tensor in extractor(crops[:1], GRID, None)])
    digest = hashlib.sha256(str(record_type).encode())
    digest.update(crops.contiguous().numpy().data)
    cache_path = cache_directory / f"{digest.hexdigest()[:16]}.features"
    if not cache_path.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        with cache_path.with_suffix(".partial").open("wb") as file:
            for crop in track_progress(crops.split(1), "extracting features"):
                views = extractor(crop, GRID, rng)
                file.write(np.rec.fromarrays([tensor.cpu().numpy() for tensor in views], record_type).tobytes())
        cache_path.with_suffix(".partial").replace(cache_path)
    records = np.memmap(cache_path, record_type, "r")

    def draw_batch(rng: np.random.Generator, count: int) -> Batch:
        rows = records[rng.integers(len(records), size=count)]
        return [torch.from_numpy(np.array(rows[name])) for name in record_type.names or ()]

    return draw_batch
