"""The cover's components of lowest variance are slots, whose values the secrets' signals replace."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from underpaint.imaging.raster import Raster
from underpaint.methods.sdrnn import spectrum, transform
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.selection import Selection, expand_table
from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE, COMPONENT_COUNT, MEAN_COUNT
from underpaint.methods.sdrnn.tiles import (
    Tile,
    TileSpan,
    list_tile_spans,
    list_tiles,
    scale_to_pixels,
)
from underpaint.system.concurrency import iterate_parallel, map_parallel

_MAX_PROJECTION_STEPS = 24


@dataclass(frozen=True)
class Slots:
    """In each whole block of the cover, the components whose level is below `threshold`."""

    network: Network
    is_gray: bool
    classes: np.ndarray  # the index after the network's last class marks a block with a transparent pixel
    threshold: int

    @property
    def is_slot(self) -> np.ndarray:
        """A mask of classes × components."""
        return _compute_cover_levels(self.network, self.is_gray) < self.threshold

    def __len__(self) -> int:
        return int(self.is_slot.sum(1)[self.classes].sum())

    def write_values(self, pixels: np.ndarray, values: np.ndarray, gain: float) -> Iterator[tuple[Tile, np.ndarray]]:
        """Yield each tile's pixel range and its samples with `gain * values` in the slots, unrounded and unclipped."""
        is_slot = self.is_slot
        selection = Selection(is_slot, gain)

        def write_tile(tile_span: TileSpan) -> tuple[Tile, np.ndarray]:
            region = scale_to_pixels(tile_span.tile)
            classes = self.classes[tile_span.tile]
            components = transform.analyze_blocks(transform.split_blocks(pixels[region]))
            selection.scatter_values(classes, values[tile_span.span], components)
            blocks = transform.synthesize_blocks(components)
            indices = np.flatnonzero(_mask_clipping_blocks(blocks, margin=0))
            if len(indices):
                mask = is_slot.T[:, classes.reshape(-1)[indices]]
                blocks[:, indices] = _project_into_range(blocks[:, indices], components.take(indices, 1), mask)
            return region, transform.merge_blocks(blocks, len(classes))[..., : pixels.shape[2]]

        return iterate_parallel(write_tile, list_tile_spans(self.classes, is_slot))

    def estimate_projection_error(self, pixels: np.ndarray, values: np.ndarray, gain: float, stride: int) -> float:
        """Return the squared error, over RGB, of keeping blocks in range, from every `stride`th block on both axes."""
        subset = replace(self, classes=self.classes[::stride, ::stride])
        blocks = pixels[: BLOCK_SIZE * len(self.classes), : BLOCK_SIZE * self.classes.shape[1]]
        blocks = blocks.reshape(len(self.classes), BLOCK_SIZE, -1, BLOCK_SIZE, pixels.shape[2])[::stride, :, ::stride]
        pixels = blocks.reshape(BLOCK_SIZE * len(blocks), -1, pixels.shape[2])
        values = values[: len(subset)].astype(np.float32)
        tiles = subset.write_values(pixels, values, gain)
        total_error = sum(np.square(samples.clip(0, 255) - pixels[region]).sum() for region, samples in tiles)
        slot_error = np.square(gain * values - subset.read_values(pixels)).sum()
        return float(3 // pixels.shape[2] * total_error - slot_error) * self.classes.size / subset.classes.size

    def read_values(self, pixels: np.ndarray) -> np.ndarray:
        is_slot = self.is_slot
        selection = Selection(is_slot)
        values = np.empty(len(self), np.float32)

        def read_tile(tile_span: TileSpan) -> None:
            tile, span = tile_span
            components = transform.analyze_pixels(pixels[scale_to_pixels(tile)])
            values[span] = selection.gather_values(self.classes[tile], components)

        map_parallel(read_tile, list_tile_spans(self.classes, is_slot), "reading")
        return values

    def estimate_cover(self, pixels: np.ndarray) -> np.ndarray:
        """Return the stego `pixels` with the network's estimate of the original values in the slots."""
        network = self.network
        cover = pixels.copy()
        is_kept = ~self.is_slot
        levels = np.minimum(_compute_cover_levels(network, is_gray=False), 20 * spectrum.LEVELS_PER_OCTAVE)
        _, error_stds = spectrum.compute_wiener_filter(levels, is_kept, 0)

        def estimate_tile(tile: Tile) -> None:
            mask = expand_table(is_kept, self.classes[tile])
            error_std = expand_table(error_stds, self.classes[tile])
            components = transform.analyze_pixels(pixels[scale_to_pixels(tile)]) * mask
            estimate = network.run_inverse(network.run_forward(components, mask, error_std), mask, error_std)
            samples = transform.synthesize_pixels(np.where(mask, components, estimate))
            cover[scale_to_pixels(tile)] = np.rint(samples[..., : pixels.shape[2]].clip(0, 255))

        map_parallel(estimate_tile, list_tiles(*self.classes.shape), "recovering the cover")
        return cover


def classify_cover(cover: Raster, network: Network, mse: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes of the cover's whole blocks and their level histogram. `mse` is the error budget."""
    row_count, column_count = (side // BLOCK_SIZE for side in cover.pixels.shape[:2])
    classes = np.empty((row_count, column_count), np.uint8)
    levels = _compute_cover_levels(network, cover.is_gray)
    margin = round(mse**0.5)

    def classify_tile(tile: Tile) -> np.ndarray:
        samples = cover.pixels[scale_to_pixels(tile)]
        energy = spectrum.compute_energy(transform.analyze_pixels(samples))
        # A block near 0 or 255 must shift away from the limit for the signal not to clip, so its slots cost more.
        penalty = 6 * mse * _average_blocks((samples <= margin) | (samples >= 255 - margin))
        classes[tile] = spectrum.classify_blocks(energy + penalty.reshape(-1, 1), network.levels).reshape(penalty.shape)
        if cover.alpha is not None:
            classes[tile][_average_blocks(cover.alpha[scale_to_pixels(tile)] == 0) > 0] = len(network.levels)
        return spectrum.compute_level_histogram(levels, classes[tile], energy)

    return classes, np.sum(map_parallel(classify_tile, list_tiles(row_count, column_count), "analyzing"), 0)


def _compute_cover_levels(network: Network, is_gray: bool) -> np.ndarray:
    """Return the network's levels, with `MAX_LEVEL` for what is never a slot: means, and a gray cover's chroma."""
    levels = np.vstack([network.levels, np.full(COMPONENT_COUNT, spectrum.MAX_LEVEL)])
    indices = np.arange(COMPONENT_COUNT)
    levels[:, (indices < MEAN_COUNT) | (is_gray & (indices % 3 > 0))] = spectrum.MAX_LEVEL
    return levels


def _average_blocks(mask: np.ndarray) -> np.ndarray:
    """Return the fraction of each block's samples that is set in `mask`."""
    column_sums = mask.reshape(len(mask) // BLOCK_SIZE, BLOCK_SIZE, -1).sum(1, dtype=np.uint8)
    blocks = column_sums.reshape(len(column_sums), mask.shape[1] // BLOCK_SIZE, -1)
    return blocks.mean(2, dtype=np.float32) / BLOCK_SIZE


def _mask_clipping_blocks(blocks: np.ndarray, margin: float) -> np.ndarray:
    """Return which blocks have a sample within `margin` of rounding to a value outside 0..255."""
    return np.maximum(blocks.max(0) - np.float32(127.5), np.float32(127.5) - blocks.min(0)).max(1) > 128 - margin


def _project_into_range(blocks: np.ndarray, targets: np.ndarray, is_slot: np.ndarray) -> np.ndarray:
    """Return `blocks` with the slots of their components `targets`, and other components with which they do not clip.

    This takes Douglas–Rachford steps between the two constraints, with the iterate in the transform domain.
    """
    indices = np.arange(blocks.shape[1])
    iterate = targets
    clipped = transform.analyze_blocks(blocks.clip(0, 255))
    for _ in range(_MAX_PROJECTION_STEPS):
        if not len(indices):
            break
        iterate = np.where(is_slot, iterate + targets - clipped, clipped)
        clipped = transform.analyze_blocks(transform.synthesize_blocks(iterate).clip(0, 255))
        candidates = transform.synthesize_blocks(np.where(is_slot, targets, clipped))
        blocks[:, indices] = candidates
        remaining = np.flatnonzero(_mask_clipping_blocks(candidates, margin=0.1))
        if len(remaining) < len(indices):
            indices = indices[remaining]
            iterate, clipped, targets, is_slot = (
                array.take(remaining, 1) for array in (iterate, clipped, targets, is_slot)
            )
    return blocks
