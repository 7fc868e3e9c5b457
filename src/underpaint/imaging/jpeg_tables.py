"""Quantization and Huffman tables (ITU-T T.81, annexes B.2.4, C and K)."""

import functools
import heapq
import io
from typing import NamedTuple, Self

import numpy as np

from underpaint.imaging.isolated_pillow import Image
from underpaint.imaging.jpeg_markers import Marker, iterate_segments

MAX_CODE_BITS = 16
AC_CLASS = 0x10  # a Huffman table's key is its index, plus this for an AC table
_RESERVED_SYMBOL = 256  # takes the all-ones code, which T.81 forbids


class HuffmanTable(NamedTuple):
    counts: bytes  # of the codes of each length, from 1 to 16
    symbols: bytes  # in order of their codes

    @classmethod
    def from_frequencies(cls, frequencies: np.ndarray) -> Self:
        """Return the table of annex K.2. Ties are broken as libjpeg does, so that the table identifies no encoder."""
        lengths = dict.fromkeys([*np.flatnonzero(frequencies).tolist(), _RESERVED_SYMBOL], 0)
        trees = [
            (1 if symbol == _RESERVED_SYMBOL else int(frequencies[symbol]), -symbol, [symbol]) for symbol in lengths
        ]
        heapq.heapify(trees)
        while len(trees) > 1:
            first_weight, tie_breaker, first_leaves = heapq.heappop(trees)
            second_weight, _, second_leaves = heapq.heappop(trees)
            for symbol in first_leaves + second_leaves:
                lengths[symbol] += 1
            heapq.heappush(trees, (first_weight + second_weight, tie_breaker, first_leaves + second_leaves))
        counts = _limit_code_lengths(np.bincount(list(lengths.values()), minlength=MAX_CODE_BITS + 1))
        counts[np.flatnonzero(counts)[-1]] -= 1
        del lengths[_RESERVED_SYMBOL]
        return cls(bytes(counts[1:].tolist()), bytes(sorted(lengths, key=lengths.__getitem__)))

    def build_decoding_table(self) -> np.ndarray:
        """Map each 16-bit prefix to 256 × code length + symbol, or to 0 if no code matches."""
        lengths = self._list_lengths()
        entries = np.repeat((lengths << 8 | list(self.symbols)).astype(np.int16), 1 << MAX_CODE_BITS - lengths)
        return np.pad(entries, (0, (1 << MAX_CODE_BITS) - len(entries)))

    def build_encoding_table(self) -> np.ndarray:
        """Map each symbol to 256 × code + code length."""
        lengths = self._list_lengths()
        spans = 1 << MAX_CODE_BITS - lengths
        entries = np.zeros(256, np.int64)
        entries[list(self.symbols)] = (spans.cumsum() - spans) // spans << 8 | lengths
        return entries

    def _list_lengths(self) -> np.ndarray:
        return np.repeat(np.arange(1, MAX_CODE_BITS + 1), list(self.counts))


def parse_huffman_tables(payload: bytes) -> dict[int, HuffmanTable]:
    """Parse a DHT segment. Raise ValueError if it is malformed."""
    tables = {}
    stream = io.BytesIO(payload)
    while key := stream.read(1):
        counts = stream.read(MAX_CODE_BITS)
        table = HuffmanTable(counts, stream.read(sum(counts)))
        code_space = sum(count / (2 << index) for index, count in enumerate(counts))
        if len(counts) < MAX_CODE_BITS or len(table.symbols) < sum(counts) or code_space > 1:
            raise ValueError("a Huffman table is malformed")
        tables[key[0]] = table
    return tables


def parse_quantization_tables(payload: bytes) -> dict[int, np.ndarray]:
    """Parse a DQT segment. Raise ValueError if it is malformed."""
    tables = {}
    stream = io.BytesIO(payload)
    while key := stream.read(1):
        step_bytes = 2 if key[0] >> 4 else 1
        steps = np.frombuffer(stream.read(64 * step_bytes), f">u{step_bytes}").astype(np.int64)
        if len(steps) < 64 or not steps.all():
            raise ValueError("a quantization table is malformed")
        tables[key[0] & 15] = steps
    return tables


@functools.cache
def load_standard_huffman_tables() -> dict[int, HuffmanTable]:
    """Return the tables of annex K.3, which cameras use and Motion JPEG frames imply."""
    return parse_huffman_tables(_read_libjpeg_segments(Marker.DHT, 75))


@functools.cache
def load_standard_quantization_tables(quality: int) -> dict[int, np.ndarray]:
    """Return libjpeg's luma (0) and chroma (1) tables at `quality`."""
    return parse_quantization_tables(_read_libjpeg_segments(Marker.DQT, quality))


def _read_libjpeg_segments(marker: Marker, quality: int) -> bytes:
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return b"".join(segment.payload for segment in iterate_segments(buffer.getvalue()) if segment.marker == marker)


def _limit_code_lengths(counts: np.ndarray) -> np.ndarray:
    """Move pairs of overlong codes up the tree (figure K.3). `counts` is indexed by code length."""
    for length in range(len(counts) - 1, MAX_CODE_BITS, -1):
        while counts[length]:
            shorter = np.flatnonzero(counts[: length - 1])[-1]
            counts[length] -= 2
            counts[length - 1] += 1
            counts[shorter + 1] += 2
            counts[shorter] -= 1
    return counts[: MAX_CODE_BITS + 1]
