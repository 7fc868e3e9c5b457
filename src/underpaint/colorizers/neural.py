"""Sample chroma from the trained network, which is conditioned on the features of a pretrained backbone."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from safetensors.numpy import load_file

from underpaint.colorizers.backbone import BACKBONE_STRIDE, BACKBONE_WEIGHTS, preprocess_gray
from underpaint.colorizers.base import CHROMA_STRIDE, Hint, extract_chroma
from underpaint.colorizers.objects import Fill, ObjectSegmenter
from underpaint.errors import FileError
from underpaint.imaging.color import convert_lab_to_rgb, convert_rgb_to_lab
from underpaint.imaging.raster import Raster
from underpaint.models.store import Model
from underpaint.system.concurrency import map_parallel, split_rows

# Stored data: the names of a model's ONNX files and of their inputs, and the entry in its model.json.
BACKBONE_GRAPH = "backbone"
PALETTE_GRAPH = "palette"
GRAY_INPUT = "gray"
FEATURES_INPUT = "features"
LATENT_INPUT = "latent"
ARCHITECTURE_KEY = "architecture"
ARCHITECTURE = "copula-1"  # changes whenever the graphs' inputs or outputs do

CELL_SIZE = 4  # chroma samples along each side of a feature cell
LATENT_SHAPE = (48, 3)

_MAX_CELL_COUNT = 24 * 24
# Coarse chroma lacks the fine detail that gives a photo part of its colorfulness.
_CHROMA_GAIN = 1.17
_RANGE_SCALE = 12.0  # the luma difference at which upsampling halves a neighbor's weight


@dataclass(frozen=True)
class NeuralColorizer:
    model: Model

    def predict_chroma(
        self, gray: Raster, seeds: Sequence[int], hints: Sequence[Hint] = (), size: tuple[int, int] | None = None
    ) -> Iterator[np.ndarray]:
        self._check_architecture()
        image = Image.fromarray(gray.pixels[..., 0])
        image = image.reduce(max(1, min(image.size) // 1024))
        condition, luma = _compute_condition(self.model, image.size, image.tobytes())
        lightness = convert_rgb_to_lab(np.dstack([luma] * 3))[..., :1]
        guide = gray.resize_to(size or gray.size).to_gray().pixels[..., 0]
        fill = self._fill_hinted_objects(condition, luma, hints, gray.size) if hints else None
        for seed in seeds:
            latent = np.random.default_rng(seed).standard_normal(LATENT_SHAPE, np.float32)
            planes, _ = self.model.run_graph(PALETTE_GRAPH, {**condition, LATENT_INPUT: latent})
            ab = _CHROMA_GAIN * planes[0].transpose(1, 2, 0)
            if fill is not None:
                ab += fill.mask * (fill.chroma - ab)
            rgb = np.rint(convert_lab_to_rgb(np.dstack([lightness, ab])).clip(0, 255)).astype(np.uint8)
            yield _upsample_chroma(extract_chroma(gray.convert_from_srgb(rgb)), luma, guide)

    def _fill_hinted_objects(
        self, condition: dict[str, np.ndarray], luma: np.ndarray, hints: Sequence[Hint], size: tuple[int, int]
    ) -> Fill:
        _, cells = self.model.run_graph(PALETTE_GRAPH, {**condition, LATENT_INPUT: np.zeros(LATENT_SHAPE, np.float32)})
        width, height = size
        points = [(hint.y * luma.shape[0] // height, hint.x * luma.shape[1] // width) for hint in hints]
        colors = convert_rgb_to_lab(np.array([hint.color for hint in hints]))[:, 1:]
        return ObjectSegmenter(condition[FEATURES_INPUT][0], cells[0], luma).compute_fill(points, colors)

    def _check_architecture(self) -> None:
        if self.model.settings.get(ARCHITECTURE_KEY) != ARCHITECTURE:
            raise FileError(
                f"{self.model.directory} is a palette model of another version of underpaint",
                "train it again with `underpaint train palette`, or move it away to use the shipped model",
                path=self.model.directory,
            )


@functools.lru_cache(maxsize=1)
def _compute_condition(model: Model, size: tuple[int, int], pixels: bytes) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the network's inputs other than the latent, and the luma at the resolution of its output.

    Cached, because users try seeds and hints on one image, and the backbone takes most of the time.
    """
    image = Image.frombytes("L", size, pixels)
    column_count, row_count = _select_grid_size(size)
    backbone_input = preprocess_gray(image, (column_count * BACKBONE_STRIDE, row_count * BACKBONE_STRIDE))[None]
    features = model.run_graph(BACKBONE_GRAPH, {GRAY_INPUT: backbone_input, **_load_backbone_weights()})[0]
    output_size = column_count * CELL_SIZE, row_count * CELL_SIZE
    condition = {FEATURES_INPUT: features, GRAY_INPUT: preprocess_gray(image, output_size)[None]}
    return condition, np.array(image.resize(output_size, Image.Resampling.BOX))


@functools.cache
def _load_backbone_weights() -> dict[str, np.ndarray]:
    return load_file(BACKBONE_WEIGHTS.fetch_file())


def _select_grid_size(size: tuple[int, int]) -> tuple[int, int]:
    """Return columns and rows of cells near the aspect ratio of `size`."""
    cell_count = min(_MAX_CELL_COUNT, max(20 * 20, size[0] * size[1] // 121))
    aspect_ratio = min(6, max(1 / 6, size[0] / size[1]))
    return round((cell_count * aspect_ratio) ** 0.5), round((cell_count / aspect_ratio) ** 0.5)


def _upsample_chroma(chroma: np.ndarray, coarse_luma: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Joint bilateral upsampling (Kopf et al. 2007): a grid point averages nearby chroma of similar luma."""
    grid_luma = guide[::CHROMA_STRIDE, ::CHROMA_STRIDE]
    taps = []
    for fine_length, coarse_length in zip(guide.shape, coarse_luma.shape, strict=True):
        positions = (np.arange(0, fine_length, CHROMA_STRIDE) + 0.5) * coarse_length / fine_length - 0.5
        indices = np.floor(positions).astype(int) + np.arange(-1, 3)[:, None]
        spatial_weights = ((1 - ((indices - positions) / 2) ** 2) ** 3).astype(np.float32)
        taps.append((indices.clip(0, coarse_length - 1), spatial_weights))
    (row_indices, row_weights), (column_indices, column_weights) = taps
    source = np.stack([coarse_luma, chroma[..., 0], chroma[..., 1]]).astype(np.float32)
    column_taps = [source.take(indices, 2) for indices in column_indices]

    def upsample_strip(rows: slice) -> np.ndarray:
        weighted_sum = np.zeros((2, *grid_luma[rows].shape), np.float32)
        weight_sum = np.zeros(grid_luma[rows].shape, np.float32)
        for row_index, row_weight in zip(row_indices[:, rows], row_weights[:, rows], strict=True):
            for planes, column_weight in zip(column_taps, column_weights, strict=True):
                neighbor = planes[:, row_index]
                luma_distance = (neighbor[0] - grid_luma[rows]) / _RANGE_SCALE
                weight = row_weight[:, None] * column_weight / (1 + luma_distance**2)
                weighted_sum += weight * neighbor[1:]
                weight_sum += weight
        return (weighted_sum / weight_sum).transpose(1, 2, 0)

    strips = split_rows(grid_luma.shape, pixel_count=1 << 15)
    return np.concatenate(map_parallel(upsample_strip, strips, "predicting colors"))
