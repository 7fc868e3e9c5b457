"""Encode a secret image as an analog signal, and decode it.

The mean colors of its blocks form a coarse image of an eighth of the size, which goes through the same transform. The
coarse image's block means and the class of every block are few enough to be sent exactly, as side information.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from underpaint.imaging.raster import Raster
from underpaint.methods.sdrnn import spectrum, transform
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.selection import Selection, expand_table
from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE, COMPONENT_COUNT, MEAN_COUNT
from underpaint.methods.sdrnn.tiles import (
    Tile,
    TileSpan,
    count_blocks,
    list_tile_spans,
    list_tiles,
    scale_to_pixels,
)
from underpaint.system.concurrency import map_parallel


@dataclass(frozen=True)
class SideInfo:
    size: tuple[int, int]
    is_gray: bool
    classes: np.ndarray
    coarse_classes: np.ndarray
    coarse_means: np.ndarray
    alpha: np.ndarray | None


@dataclass(frozen=True)
class Allocation:
    """A secret's range of the cover's slots, and the parameters of its signal."""

    start: int
    length: int
    threshold: int  # components of a higher level are sent
    noise_variance: float  # in the units of the signal
    gain: float = 1.0  # from the signal to the slots


@dataclass(frozen=True)
class BlockStatistics:
    raster: Raster
    side_info: SideInfo
    coarse_components: np.ndarray
    histogram: np.ndarray  # as `compute_level_histogram` returns


class ThresholdChoice(NamedTuple):
    threshold: int
    noise_variance: float  # in the units of the signal
    expected_mse: float


def compute_block_statistics(raster: Raster, network: Network) -> BlockStatistics:
    grid_shape = count_blocks(raster.pixels.shape)
    classes = np.empty(grid_shape, np.uint8)
    block_colors = np.empty((*grid_shape, 3), np.float32)
    fine_levels, coarse_levels = _compute_layer_levels(network)

    def analyze_tile(tile: Tile) -> np.ndarray:
        components = transform.analyze_pixels(raster.pixels[scale_to_pixels(tile)])
        energy = spectrum.compute_energy(components)
        classes[tile] = spectrum.classify_blocks(energy, network.levels).reshape(components.shape[1:])
        block_colors[tile] = transform.compute_block_colors(components)
        return spectrum.compute_level_histogram(fine_levels, classes[tile], energy)

    histogram = np.sum(map_parallel(analyze_tile, list_tiles(*grid_shape), "analyzing"), 0)
    coarse = transform.analyze_pixels(block_colors)
    coarse_energy = spectrum.compute_energy(coarse)
    coarse_classes = spectrum.classify_blocks(coarse_energy, network.levels).reshape(coarse.shape[1:])
    coarse_means = np.rint(coarse[:MEAN_COUNT]).astype(np.int16).transpose(1, 2, 0)
    histogram += spectrum.compute_level_histogram(coarse_levels, coarse_classes, coarse_energy * BLOCK_SIZE**2)
    histogram[:, 0] = 0  # the means, which are never dropped
    side_info = SideInfo(raster.size, raster.is_gray, classes, coarse_classes, coarse_means, raster.alpha)
    return BlockStatistics(raster, side_info, coarse * BLOCK_SIZE, histogram)


def select_threshold(
    statistics: BlockStatistics, slot_count: int, power: float, noise_variance: float
) -> ThresholdChoice:
    """Minimize the expected error of an image that gets `slot_count` slots with a total energy of `power`."""
    counts, energy = statistics.histogram[:, ::-1]
    component_std = np.sqrt(spectrum.compute_variance(spectrum.LEVELS[::-1]))
    signal_noise = noise_variance * (np.cumsum(energy / component_std) + 1e-9) / power
    error = signal_noise * np.cumsum(counts * component_std) + energy.sum() - np.cumsum(energy)
    index = int(np.where(np.cumsum(counts) <= slot_count, error, math.inf)[:-1].argmin())
    expected_mse = error[index] / (3 * statistics.raster.area)
    return ThresholdChoice(spectrum.MAX_LEVEL - 1 - index, signal_noise[index], expected_mse)


def encode_signal(statistics: BlockStatistics, allocation: Allocation, network: Network) -> np.ndarray:
    """Return the emphasized components that are sent, padded with zeros to `allocation.length`."""
    fine, coarse = (_Layer(levels, allocation) for levels in _compute_layer_levels(network))
    side_info = statistics.side_info
    coarse_signal = coarse.emphasize_components(side_info.coarse_classes, statistics.coarse_components)
    signal = np.zeros(allocation.length, np.float32)
    signal[: len(coarse_signal)] = coarse_signal

    def encode_tile(tile_span: TileSpan) -> None:
        classes = side_info.classes[tile_span.tile]
        components = transform.analyze_pixels(statistics.raster.pixels[scale_to_pixels(tile_span.tile)])
        encoded = network.run_forward(components, *fine.expand_conditions(classes))
        signal[tile_span.span] = fine.emphasize_components(classes, encoded)

    map_parallel(encode_tile, list_tile_spans(side_info.classes, fine.is_sent, len(coarse_signal)), "encoding")
    return signal


def decode_signal(signal: np.ndarray, side_info: SideInfo, allocation: Allocation, network: Network) -> Raster:
    fine, coarse = (_Layer(levels, allocation) for levels in _compute_layer_levels(network))
    coarse_length = int(coarse.is_sent.sum(1)[side_info.coarse_classes].sum())
    coarse_components = coarse.estimate_components(side_info.coarse_classes, signal[:coarse_length]) / BLOCK_SIZE
    coarse_components[:MEAN_COUNT] = side_info.coarse_means.transpose(2, 0, 1)
    means = transform.compute_mean_components(transform.synthesize_pixels(coarse_components))
    pixels = np.empty((*side_info.size[::-1], 1 if side_info.is_gray else 3), np.uint8)

    def decode_tile(tile_span: TileSpan) -> None:
        tile, span = tile_span
        classes = side_info.classes[tile]
        components = fine.estimate_components(classes, signal[span])
        components[:MEAN_COUNT] = means[:, *tile]
        samples = transform.synthesize_pixels(network.run_inverse(components, *fine.expand_conditions(classes)))
        samples = samples.mean(2, keepdims=True) if side_info.is_gray else samples
        output = pixels[scale_to_pixels(tile)]
        output[:] = np.rint(samples.clip(0, 255, out=samples), out=samples)[: output.shape[0], : output.shape[1]]

    map_parallel(decode_tile, list_tile_spans(side_info.classes, fine.is_sent, coarse_length), "decoding")
    return Raster(pixels, side_info.alpha).with_pixels(pixels)


class _Layer:
    """Tables of classes × components, for the blocks of the image or of its coarse image."""

    def __init__(self, levels: np.ndarray, allocation: Allocation) -> None:
        self.is_sent = levels > allocation.threshold
        self.known_mask = (self.is_sent | (np.arange(COMPONENT_COUNT) < MEAN_COUNT)).astype(np.float32)
        wiener_gain, self.error_std = spectrum.compute_wiener_filter(levels, self.is_sent, allocation.noise_variance)
        self._emphasis = Selection(self.is_sent, spectrum.compute_emphasis(levels))
        self._wiener_filter = Selection(self.is_sent, wiener_gain)

    def expand_conditions(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what the network is told of each component: whether the reader knows it, and how accurately."""
        return expand_table(self.known_mask, classes), expand_table(self.error_std, classes)

    def emphasize_components(self, classes: np.ndarray, components: np.ndarray) -> np.ndarray:
        return self._emphasis.gather_values(classes, components)

    def estimate_components(self, classes: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """Invert `emphasize_components` for a noisy `signal`."""
        components = np.zeros((COMPONENT_COUNT, *classes.shape), np.float32)
        self._wiener_filter.scatter_values(classes, signal, components)
        return components


def _compute_layer_levels(network: Network) -> np.ndarray:
    """Return the levels of the image and of the coarse image, whose components have 64 times the weight."""
    levels = np.stack([network.levels, network.levels + 6 * spectrum.LEVELS_PER_OCTAVE])
    levels[..., :MEAN_COUNT] = spectrum.MIN_LEVEL
    return levels
