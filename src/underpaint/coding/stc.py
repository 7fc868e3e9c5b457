"""A syndrome-trellis code (Filler, Judas and Fridrich 2011) over the integers modulo 2^h: its layout and decoder.

A symbol is 0 to 3. The decoder adds the symbol's weight to an h-bit register and shifts the message out of its low
end. The encoder, in `viterbi`, searches for the cheapest symbols that give the message. With four symbols the code is
ternary or better in one pass, and addition in place of the original's XOR makes each step of the search a contiguous
shift, which vectorizes.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from underpaint.coding.bits import compute_coprime_stride
from underpaint.crypto.key_schedule import generate_keystream
from underpaint.system.concurrency import split_rows

_MIN_BLOCK_SYMBOLS = 12288  # a block has up to twice as many
_MAX_SCALAR_BLOCKS = 6  # up to here, Python's integers are faster than NumPy's overhead per call
_MIN_VECTOR_BLOCKS = 128
# The columns of `TrellisCode.schedule`. The four weights follow FIRST_WEIGHT.
RUN_OFFSET, ROTATION, EMITTED_BITS, FIRST_WEIGHT = range(4)


@dataclass(frozen=True)
class TrellisCode:
    """Independent blocks of equal length and payload, each drawn from the whole symbol sequence."""

    symbol_count: int
    bit_count: int
    height: int

    @property
    def block_count(self) -> int:
        return max(1, self.symbol_count // _MIN_BLOCK_SYMBOLS)

    @property
    def step_count(self) -> int:
        return self.symbol_count // self.block_count

    @property
    def bits_per_block(self) -> int:
        return -(-self.bit_count // self.block_count)

    @functools.cached_property
    def schedule(self) -> np.ndarray:
        """Per step: the offset of its run of symbols, the run's rotation, the bits emitted, and four weights."""
        steps = np.arange(self.step_count)
        top_bit = 1 << self.height - 1
        keystream = generate_keystream(bytes(32), 20 * self.step_count)
        words = np.frombuffer(keystream, "<u4").reshape(-1, 5)
        schedule = np.empty((self.step_count, FIRST_WEIGHT + 4), np.int64)
        schedule[:, RUN_OFFSET] = steps * compute_coprime_stride(self.step_count) % self.step_count * self.block_count
        schedule[:, ROTATION] = words[:, 0] % self.block_count
        schedule[:, EMITTED_BITS] = np.diff(np.arange(self.step_count + 1) * self.bits_per_block // self.step_count)
        # The low bits make any two message bits reachable. The top bit lets a change of ±1 affect distant bits.
        for symbol in range(4):
            schedule[:, FIRST_WEIGHT + symbol] = words[:, 1 + symbol] & top_bit - 4 | (symbol | symbol % 2 * top_bit)
        return schedule

    def decode_symbols(self, symbols: np.ndarray) -> np.ndarray:
        """Return the message bits. Those that the blocks emit at the same step are adjacent."""
        bits = np.empty((self.bits_per_block, self.block_count), np.uint8)
        runs = self._iterate_runs(symbols)
        if self.block_count <= _MAX_SCALAR_BLOCKS:
            weights, counts = map(np.concatenate, zip(*runs, strict=True))
            for block, block_weights in enumerate(weights.T.tolist()):
                bits[:, block] = np.fromiter(self._run_register([(block_weights, counts)], unit=1), np.int64)
        else:
            ones = np.ones(self.block_count, np.uint16)  # NumPy would convert a scalar operand in every step
            for row, registers in zip(bits, self._run_register(runs, ones), strict=True):
                row[:] = registers
        bits &= 1
        return bits.reshape(-1)[: self.bit_count]

    def _run_register(self, runs: Iterable[tuple[Any, np.ndarray]], unit: Any) -> Iterator[Any]:
        """Yield the register, whose low bit is the next message bit. `unit` and the weights are integers or arrays."""
        mask = (unit << self.height) - unit
        register = unit - unit
        for weights, counts in runs:
            for weight, emitted_count in zip(weights, counts.tolist(), strict=True):
                register += weight
                for _ in range(emitted_count):
                    yield register
                    register &= mask
                    register >>= unit

    def _iterate_runs(self, symbols: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield strips of weights, as steps × blocks, with the number of bits that follows each step."""
        emitted_counts = self.schedule[:, EMITTED_BITS]
        for strip in split_rows((self.step_count, self.block_count)):
            weights = self._look_up_weights(symbols, strip)
            counts = emitted_counts[strip]
            if self.block_count < _MIN_VECTOR_BLOCKS:  # the loop's overhead dominates, so sum between emissions first
                run_ends = np.flatnonzero(np.append(counts[:-1], 1))
                weights = np.add.reduceat(weights, np.append(0, run_ends[:-1] + 1), dtype=np.uint16)
                counts = counts[run_ends]
            yield weights, counts

    def _look_up_weights(self, symbols: np.ndarray, steps: slice) -> np.ndarray:
        """Return the weight of each block's symbol, as steps × blocks."""
        runs = symbols[: self.step_count * self.block_count].reshape(self.step_count, self.block_count)
        schedule = self.schedule[steps]
        doubled_runs = np.tile(runs[schedule[:, RUN_OFFSET] // self.block_count], 2)
        step_indices = np.arange(len(schedule))
        rotated_runs = sliding_window_view(doubled_runs, self.block_count, 1)[step_indices, schedule[:, ROTATION]]
        weights = schedule[:, FIRST_WEIGHT:].astype(np.uint16).T[..., None]
        is_odd = rotated_runs & 1  # selecting by arithmetic is several times faster than indexing
        low = weights[0] + is_odd * (weights[1] - weights[0])
        high = weights[2] + is_odd * (weights[3] - weights[2])
        return low + (rotated_runs >> 1) * (high - low)
