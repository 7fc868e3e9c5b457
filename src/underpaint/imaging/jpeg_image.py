"""A JPEG file's content before entropy coding: quantized DCT coefficients, and the parameters that describe them."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from underpaint.imaging.jpeg_metadata import JpegMetadata

# For each zigzag index, 8 × vertical frequency + horizontal frequency. Every array here is in zigzag order.
ZIGZAG = np.array(sorted(range(64), key=lambda i: (i // 8 + i % 8, i // 8 if (i // 8 + i % 8) % 2 else i % 8)))
MAX_COEFFICIENT = 1023  # the largest magnitude that a Huffman table for 8-bit samples codes


class Component(NamedTuple):
    identifier: int
    horizontal_sampling: int
    vertical_sampling: int
    table_index: int  # of its quantization table


class ScanComponent(NamedTuple):
    component_index: int
    dc_table_index: int
    ac_table_index: int


class Scan(NamedTuple):
    components: tuple[ScanComponent, ...]
    first_index: int = 0  # of its band, in zigzag order
    last_index: int = 63
    previous_shift: int = 0  # Ah in ITU-T T.81: 0 in a band's first scan
    shift: int = 0  # Al: the low bits that are left to later scans
    restart_interval: int = 0  # in minimum coded units (MCUs); 0 for none


@dataclass(frozen=True)
class Frame:
    """The block geometry. The dummy blocks that complete an MCU at an edge are not stored."""

    width: int
    height: int
    components: tuple[Component, ...]
    is_progressive: bool = False

    @functools.cached_property
    def max_sampling(self) -> tuple[int, int]:
        """The largest horizontal and vertical sampling factors."""
        return (
            max(component.horizontal_sampling for component in self.components),
            max(component.vertical_sampling for component in self.components),
        )

    @functools.cached_property
    def block_shapes(self) -> list[tuple[int, int]]:
        """The rows and columns of blocks in each component."""
        max_horizontal, max_vertical = self.max_sampling
        return [
            (-(-self.height * vertical // (8 * max_vertical)), -(-self.width * horizontal // (8 * max_horizontal)))
            for _, horizontal, vertical, _ in self.components
        ]

    @functools.cached_property
    def block_offsets(self) -> list[int]:
        """The index of each component's first block, followed by the total block count."""
        return list(itertools.accumulate((rows * columns for rows, columns in self.block_shapes), initial=0))

    def select_component(self, blocks: np.ndarray, component_index: int) -> np.ndarray:
        """Return a rows × columns × 64 view of one component of `blocks`."""
        start, stop = self.block_offsets[component_index : component_index + 2]
        return blocks[start:stop].reshape(*self.block_shapes[component_index], 64)

    def list_scan_blocks(self, scan: Scan) -> tuple[np.ndarray, np.ndarray]:
        """Return MCUs × members block indices, −1 for a dummy, and each member's index in `scan.components`."""
        if len(scan.components) == 1:
            start, stop = self.block_offsets[scan.components[0].component_index :][:2]
            return np.arange(start, stop, dtype=np.int32).reshape(-1, 1), np.zeros(1, np.int64)
        mcu_rows = -(-self.height // (8 * self.max_sampling[1]))
        mcu_columns = -(-self.width // (8 * self.max_sampling[0]))
        members = []
        for index, _, _ in scan.components:
            _, horizontal, vertical, _ = self.components[index]
            rows, columns = self.block_shapes[index]
            grid = np.full((mcu_rows * vertical, mcu_columns * horizontal), -1, np.int32)
            grid[:rows, :columns] = np.arange(*self.block_offsets[index : index + 2]).reshape(rows, columns)
            by_mcu = grid.reshape(mcu_rows, vertical, mcu_columns, horizontal).swapaxes(1, 2)
            members.append(by_mcu.reshape(-1, vertical * horizontal))
        return np.hstack(members), np.repeat(np.arange(len(members)), [member.shape[1] for member in members])


@dataclass(frozen=True)
class JpegImage:
    """A gray or YCbCr image with 8-bit samples, as stored: the orientation tag is not applied."""

    frame: Frame
    blocks: np.ndarray = field(repr=False)  # int16, blocks × 64, component by component in raster order
    quantization_tables: Mapping[int, np.ndarray] = field(repr=False)
    scans: tuple[Scan, ...]
    has_standard_huffman_tables: bool = False  # if false, the writer optimizes them
    # Side information of an image that was compressed here: 254 × (unquantized − quantized), as int8.
    rounding_errors: np.ndarray | None = field(default=None, repr=False)
    metadata: JpegMetadata = field(default_factory=JpegMetadata)
    notices: tuple[str, ...] = ()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.frame.width, self.frame.height

    @property
    def luma_blocks(self) -> np.ndarray:
        return self.blocks[: self.frame.block_offsets[1]]

    def get_quantization_table(self, component_index: int) -> np.ndarray:
        return self.quantization_tables[self.frame.components[component_index].table_index]

    def count_nonzero_ac(self) -> int:
        """Count the luma's nonzero AC coefficients, the unit of payload rates in the literature."""
        return int(np.count_nonzero(self.luma_blocks) - np.count_nonzero(self.luma_blocks[:, 0]))
