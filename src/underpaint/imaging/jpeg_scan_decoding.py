"""Decode one Huffman-coded scan into coefficients (ITU-T T.81, annexes F.2 and G.2)."""

import re
from collections.abc import Mapping

import numpy as np

from underpaint.imaging.jpeg_image import Frame, Scan
from underpaint.imaging.jpeg_tables import AC_CLASS, MAX_CODE_BITS, HuffmanTable
from underpaint.system.jit import compile_kernel, compile_subroutine

_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
_PADDING = bytes(512)  # more than one block can consume, so the bounds are checked once per block
_INVALID = -1  # in place of a bit position


def decode_scan(frame: Frame, scan: Scan, tables: Mapping[int, HuffmanTable], data: bytes, blocks: np.ndarray) -> None:
    """Add the scan's bits to `blocks`, whose extra last row receives the dummy blocks.

    Raise EOFError if `data` ends early, and ValueError if it is malformed.
    """
    block_indices, member_components = frame.list_scan_blocks(scan)
    interval = scan.restart_interval or len(block_indices)
    interval_count = -(-len(block_indices) // interval)
    pieces = [piece.rstrip(b"\xff").replace(b"\xff\0", b"\xff") for piece in _RESTART_MARKER.split(data)]
    if len(pieces) < interval_count:
        raise EOFError
    lookups = np.zeros((len(scan.components), 2, 1 << MAX_CODE_BITS), np.int16)
    for lookup, (_, dc_index, ac_index) in zip(lookups, scan.components, strict=True):
        if scan.first_index == 0 and dc_index in tables:
            lookup[0] = tables[dc_index].build_decoding_table()
        if scan.last_index > 0 and AC_CLASS | ac_index in tables:
            lookup[1] = tables[AC_CLASS | ac_index].build_decoding_table()
    bit_offsets = 8 * np.cumsum([0, *map(len, pieces)], dtype=np.int64)
    position = _decode_intervals(
        np.frombuffer(b"".join([*pieces, _PADDING]), np.uint8),
        bit_offsets,
        block_indices,
        member_components,
        lookups,
        (scan.first_index, scan.last_index, scan.previous_shift, scan.shift, interval),
        np.zeros(len(scan.components), np.int64),
        blocks,
    )
    if position > bit_offsets[interval_count]:
        raise EOFError
    if position == _INVALID or position <= bit_offsets[interval_count - 1]:
        raise ValueError("its entropy-coded data is corrupt")


@compile_kernel()
def _decode_intervals(
    data: np.ndarray,
    bit_offsets: np.ndarray,
    block_indices: np.ndarray,
    member_components: np.ndarray,
    lookups: np.ndarray,
    parameters: tuple[int, int, int, int, int],
    predictions: np.ndarray,
    blocks: np.ndarray,
) -> int:
    """Return the final bit position. It is past the data if the last interval is short, and `_INVALID` on any error."""
    first_index, last_index, previous_shift, shift, interval = parameters
    position = end = end_of_band_run = 0
    for mcu in range(len(block_indices)):
        if mcu % interval == 0:
            position = bit_offsets[mcu // interval]
            end = bit_offsets[mcu // interval + 1]
            end_of_band_run = 0
            for component in range(len(predictions)):
                predictions[component] = 0
        for member in range(len(member_components)):
            block = blocks[block_indices[mcu, member]]
            component = member_components[member]
            if first_index == 0 and previous_shift:
                block[0] |= _peek_bits(data, position, 1) << shift
                position += 1
            elif first_index == 0:
                entry = lookups[component, 0, _peek_bits(data, position, MAX_CODE_BITS)]
                if entry == 0 or entry & 0xF0:
                    return _INVALID
                position += entry >> 8
                predictions[component] += _peek_amplitude(data, position, entry & 15)
                position += entry & 15
                block[0] = predictions[component] << shift
            band = max(1, first_index), last_index, shift
            lookup = lookups[component, 1]
            if last_index and previous_shift:
                position, end_of_band_run = _refine_band(data, position, lookup, band, end_of_band_run, block)
            elif end_of_band_run:
                end_of_band_run -= 1
            elif last_index:
                position, end_of_band_run = _decode_band(data, position, lookup, band, block)
            if position > end and len(block_indices) - mcu + mcu % interval <= interval:
                return position
            if position == _INVALID or position > end or (end_of_band_run and first_index == 0):
                return _INVALID
    return position


@compile_subroutine(forceinline=True)
def _decode_band(
    data: np.ndarray, position: int, lookup: np.ndarray, band: tuple[int, int, int], block: np.ndarray
) -> tuple[int, int]:
    """Decode the first bits of a block's AC band. Return the position and the count of following empty blocks."""
    index, last_index, shift = band
    while index <= last_index:
        entry = lookup[_peek_bits(data, position, MAX_CODE_BITS)]
        position += entry >> 8
        zero_run = entry >> 4 & 15
        size = entry & 15
        index += zero_run
        if entry == 0 or (size and index > last_index):
            return _INVALID, 0
        if size:
            block[index] = _peek_amplitude(data, position, size) << shift
            position += size
        elif zero_run < 15:
            return position + zero_run, (1 << zero_run) + _peek_bits(data, position, zero_run) - 1
        index += 1
    return position, 0


@compile_subroutine(forceinline=True)
def _refine_band(
    data: np.ndarray,
    position: int,
    lookup: np.ndarray,
    band: tuple[int, int, int],
    end_of_band_run: int,
    block: np.ndarray,
) -> tuple[int, int]:
    """Decode one further bit of a block's AC band. Return the position and the remaining end-of-band run."""
    index, last_index, shift = band
    while index <= last_index:
        zero_run = 64  # within an end-of-band run, only correction bits remain
        value = 0
        if not end_of_band_run:
            entry = lookup[_peek_bits(data, position, MAX_CODE_BITS)]
            position += entry >> 8
            if entry == 0 or entry & 15 > 1:
                return _INVALID, 0
            zero_run = entry >> 4 & 15
            if entry & 15:
                value = _peek_amplitude(data, position, 1) << shift
                position += 1
            elif zero_run < 15:
                end_of_band_run = (1 << zero_run) + _peek_bits(data, position, zero_run)
                position += zero_run
                continue
        while index <= last_index and (block[index] or zero_run):
            if block[index]:
                block[index] += (1 if block[index] > 0 else -1) * _peek_bits(data, position, 1) << shift
                position += 1
            else:
                zero_run -= 1
            index += 1
        if index <= last_index:
            block[index] = value
        elif value:
            return _INVALID, 0
        index += 1
    return position, max(0, end_of_band_run - 1)


@compile_subroutine(forceinline=True)
def _peek_bits(data: np.ndarray, position: int, count: int) -> int:
    """Return up to 16 bits from bit offset `position`."""
    offset = np.uintp(position >> 3)
    window = np.int64(data[offset]) << 16 | np.int64(data[offset + np.uintp(1)]) << 8 | data[offset + np.uintp(2)]
    return window >> 24 - (position & 7) - count & (1 << count) - 1


@compile_subroutine(forceinline=True)
def _peek_amplitude(data: np.ndarray, position: int, size: int) -> int:
    """Return the signed value of `size` bits, of which the lower half of the range is negative."""
    bits = _peek_bits(data, position, size)
    return bits - (2 * bits < 1 << size) * ((1 << size) - 1)
