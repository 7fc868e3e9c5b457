"""Tiles of blocks: the unit in which the network runs, and the order in which a signal is stored."""

from typing import NamedTuple

import numpy as np

from underpaint.methods.sdrnn.spectrum import BLOCK_SIZE

TILE_SIZE = 32  # in blocks. Group norm and attention see a whole tile, so its size is part of the format.
type Tile = tuple[slice, slice]


class TileSpan(NamedTuple):
    tile: Tile
    span: slice  # of the tile's selected components, among those of all tiles


def count_blocks(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the rows and columns of blocks that cover an array of `shape`, partial blocks included."""
    return -(-shape[0] // BLOCK_SIZE), -(-shape[1] // BLOCK_SIZE)


def list_tiles(row_count: int, column_count: int) -> list[Tile]:
    """Return the tiles of a grid of blocks in raster order."""
    return [
        (slice(top, min(row_count, top + TILE_SIZE)), slice(left, min(column_count, left + TILE_SIZE)))
        for top in range(0, row_count, TILE_SIZE)
        for left in range(0, column_count, TILE_SIZE)
    ]


def scale_to_pixels(tile: Tile) -> Tile:
    rows, columns = (slice(blocks.start * BLOCK_SIZE, blocks.stop * BLOCK_SIZE) for blocks in tile)
    return rows, columns


def list_tile_spans(classes: np.ndarray, is_selected: np.ndarray, start: int = 0) -> list[TileSpan]:
    """Lay out the selected components tile by tile from offset `start`. `is_selected` is classes × components."""
    counts = is_selected.sum(1)
    tiles = list_tiles(*classes.shape)
    offsets = np.cumsum([start, *(counts[classes[tile]].sum() for tile in tiles)])
    return [TileSpan(tile, slice(offsets[index], offsets[index + 1])) for index, tile in enumerate(tiles)]
