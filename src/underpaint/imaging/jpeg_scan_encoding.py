"""Huffman-code one scan (ITU-T T.81, annexes F.1 and G.1), to the same bytes as libjpeg.

A first pass turns coefficients into tokens, whose symbols are counted to optimize the tables. A second packs them.
A token is 2²⁰ × symbol index + 2¹⁶ × count of raw bits + the raw bits. The symbol index is 256 × table row + symbol.
"""

from collections.abc import Mapping

import numpy as np

from underpaint.imaging.jpeg_image import Frame, Scan
from underpaint.imaging.jpeg_tables import AC_CLASS, HuffmanTable
from underpaint.system.jit import compile_kernel, compile_subroutine

_TABLE_KEYS = [*range(4), *range(AC_CLASS, AC_CLASS + 4)]  # by table row
_NO_SYMBOL = 256 * len(_TABLE_KEYS)  # the symbol index of a token with raw bits only
_RESTART = _NO_SYMBOL + 1
_SYMBOL_SHIFT = 20
_ZERO_RUN_SYMBOL = 0xF0
_MAX_END_OF_BAND_RUN = 0x7FFF
_MAX_PENDING_CORRECTION_BITS = 937  # libjpeg ends a run of blocks here
_MAX_TOKENS_PER_BLOCK = 66
_MAX_BYTES_PER_TOKEN = 8  # 31 bits, each byte stuffed
_BIT_LENGTHS = np.array([value.bit_length() for value in range(256)], np.int64)


def encode_scan(
    frame: Frame, scan: Scan, blocks: np.ndarray, fixed_tables: Mapping[int, HuffmanTable] | None
) -> tuple[dict[int, HuffmanTable], bytes]:
    """Return the tables that the scan uses and its data. The tables are optimized if `fixed_tables` is None."""
    block_indices, member_components = frame.list_scan_blocks(scan)
    table_offsets = 256 * np.array([(dc_index, 4 + ac_index) for _, dc_index, ac_index in scan.components], np.int64)
    tokens = np.empty(block_indices.size * _MAX_TOKENS_PER_BLOCK, np.uint32)  # unused pages are never committed
    interval = scan.restart_interval or len(block_indices)
    parameters = scan.first_index, scan.last_index, scan.previous_shift, scan.shift, interval
    predictions = np.zeros(len(scan.components), np.int64)
    frequencies = np.zeros((len(_TABLE_KEYS) + 1, 256), np.int64)
    token_count = _tokenize_blocks(
        blocks, block_indices, member_components, table_offsets, parameters, predictions, tokens, frequencies.ravel()
    )
    tables = {}
    codes = np.zeros_like(frequencies)
    for row in dict.fromkeys((table_offsets.ravel() // 256).tolist()):
        if frequencies[row].any():
            key = _TABLE_KEYS[row]
            tables[key] = HuffmanTable.from_frequencies(frequencies[row]) if fixed_tables is None else fixed_tables[key]
            codes[row] = tables[key].build_encoding_table()
    data = np.empty((token_count + 1) * _MAX_BYTES_PER_TOKEN, np.uint8)
    return tables, data[: _pack_tokens(tokens[:token_count], codes.ravel(), data)].tobytes()


@compile_kernel()
def _tokenize_blocks(
    blocks: np.ndarray,
    block_indices: np.ndarray,
    member_components: np.ndarray,
    table_offsets: np.ndarray,
    parameters: tuple[int, int, int, int, int],
    predictions: np.ndarray,
    tokens: np.ndarray,
    frequencies: np.ndarray,
) -> int:
    """Fill `tokens` and `frequencies`, and return the token count. A dummy block repeats the previous DC value."""
    first_index, last_index, previous_shift, shift, interval = parameters
    count = dc_value = 0
    run_length = run_token = 0  # of the open end-of-band run, whose token is rewritten as the run grows
    for mcu in range(len(block_indices)):
        if mcu and mcu % interval == 0:
            tokens[count] = _RESTART << _SYMBOL_SHIFT
            count += 1
            run_length = 0
            for component in range(len(predictions)):
                predictions[component] = 0
        for member in range(len(member_components)):
            block_index = block_indices[mcu, member]
            component = member_components[member]
            if first_index == 0:
                if block_index >= 0:
                    dc_value = blocks[block_index, 0] >> shift
                if previous_shift:
                    tokens[count] = _build_token(_NO_SYMBOL, 1, dc_value)
                else:
                    tokens[count] = _build_value_token(table_offsets[component, 0], dc_value - predictions[component])
                    predictions[component] = dc_value
                count += 1
            if last_index == 0:
                continue
            table_offset = table_offsets[component, 1]
            band = max(1, first_index), last_index, shift
            start = count
            if previous_shift:
                count, coded_index = _tokenize_refinement(blocks[block_index], band, table_offset, tokens, count)
            elif block_index >= 0:
                count, coded_index = _tokenize_band(blocks[block_index], band, table_offset, tokens, count)
            else:
                coded_index = 0
            if count > start or first_index == 0:
                run_length = 0
            if coded_index == last_index:
                continue
            if run_length == 0:
                run_token = count
                count += 1
            run_length += 1
            size = _count_bits(run_length) - 1
            tokens[run_token] = _build_token(table_offset + 16 * size, size, run_length)
            if previous_shift:
                count = _tokenize_corrections(
                    blocks[block_index], coded_index + 1, last_index + 1, shift, tokens, count
                )
            if run_length == _MAX_END_OF_BAND_RUN or count - run_token - 1 > _MAX_PENDING_CORRECTION_BITS:
                run_length = 0
    for index in range(count):
        frequencies[tokens[index] >> _SYMBOL_SHIFT] += 1
    return count


@compile_subroutine(forceinline=True)
def _tokenize_band(
    block: np.ndarray, band: tuple[int, int, int], table_offset: int, tokens: np.ndarray, count: int
) -> tuple[int, int]:
    """Append the first bits of an AC band. Return the token count and the index of the last coded coefficient."""
    first_index, last_index, shift = band
    coded_index = first_index - 1
    for index in range(first_index, last_index + 1):
        magnitude = abs(np.int64(block[np.uintp(index)])) >> shift
        if magnitude:
            while index - coded_index > 16:
                tokens[count] = _build_token(table_offset + _ZERO_RUN_SYMBOL, 0, 0)
                count += 1
                coded_index += 16
            value = magnitude if block[np.uintp(index)] > 0 else -magnitude
            tokens[count] = _build_value_token(table_offset + 16 * (index - coded_index - 1), value)
            count += 1
            coded_index = index
    return count, coded_index


@compile_subroutine(forceinline=True)
def _tokenize_refinement(
    block: np.ndarray, band: tuple[int, int, int], table_offset: int, tokens: np.ndarray, count: int
) -> tuple[int, int]:
    """Like `_tokenize_band` for one further bit, up to the last coefficient that becomes nonzero."""
    first_index, last_index, shift = band
    while last_index >= first_index and abs(block[last_index]) >> shift != 1:
        last_index -= 1
    pending_index = first_index  # the correction bits from here on follow the next symbol
    zero_run = 0
    for index in range(first_index, last_index + 1):
        magnitude = abs(block[index]) >> shift
        zero_run += magnitude == 0
        while magnitude and zero_run > 15:
            tokens[count] = _build_token(table_offset + _ZERO_RUN_SYMBOL, 0, 0)
            count = _tokenize_corrections(block, pending_index, index, shift, tokens, count + 1)
            pending_index = index
            zero_run -= 16
        if magnitude == 1:
            tokens[count] = _build_token(table_offset + 16 * zero_run + 1, 1, np.int64(block[index] > 0))
            count = _tokenize_corrections(block, pending_index, index, shift, tokens, count + 1)
            pending_index = index
            zero_run = 0
    return count, last_index


@compile_subroutine(forceinline=True)
def _tokenize_corrections(block: np.ndarray, start: int, stop: int, shift: int, tokens: np.ndarray, count: int) -> int:
    """Append one bit of each coefficient that an earlier scan made nonzero."""
    for index in range(start, stop):
        magnitude = abs(block[index]) >> shift
        if magnitude > 1:
            tokens[count] = _build_token(_NO_SYMBOL, 1, magnitude)
            count += 1
    return count


@compile_subroutine(forceinline=True)
def _build_value_token(symbol_offset: int, value: int) -> int:
    size = _count_bits(abs(value))
    return _build_token(symbol_offset + size, size, value - (value < 0))


@compile_subroutine(forceinline=True)
def _build_token(symbol_index: int, bit_count: int, bits: int) -> int:
    return symbol_index << _SYMBOL_SHIFT | bit_count << 16 | bits & (1 << bit_count) - 1


@compile_subroutine(forceinline=True)
def _count_bits(value: int) -> int:
    return _BIT_LENGTHS[value] if value < 256 else 8 + _BIT_LENGTHS[value >> 8]


@compile_kernel()
def _pack_tokens(tokens: np.ndarray, codes: np.ndarray, data: np.ndarray) -> int:
    """Write the stuffed bytes and the restart markers to `data`, and return their count."""
    length = pending = pending_count = restart_count = 0
    for index in range(len(tokens) + 1):
        token = np.int64(tokens[index]) if index < len(tokens) else _RESTART << _SYMBOL_SHIFT
        is_restart = token >> _SYMBOL_SHIFT == _RESTART
        if is_restart:
            token = _build_token(_NO_SYMBOL, -pending_count & 7, 0xFF)
        code = codes[token >> _SYMBOL_SHIFT]
        bit_count = token >> 16 & 15
        pending = (pending << (code & 255) | code >> 8) << bit_count | token & 0xFFFF
        pending_count += (code & 255) + bit_count
        while pending_count >= 8:
            pending_count -= 8
            byte = pending >> pending_count & 0xFF
            data[length] = byte
            data[length + 1] = 0
            length += 1 + (byte == 0xFF)
        if is_restart and index < len(tokens):
            data[length] = 0xFF
            data[length + 1] = 0xD0 + restart_count % 8
            length += 2
            restart_count += 1
    return length
