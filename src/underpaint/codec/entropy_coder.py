"""A binary range coder for the quantization indices of wavelet subbands. All of this is part of the format.

Its probabilities adapt per context, and the magnitudes of neighboring coefficients select the context. It uses only
integers, and one routine both encodes and decodes, so the two cannot disagree.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from underpaint.coding.carry import MAX_PENDING, add_with_carry
from underpaint.system.jit import compile_intrinsic, compile_kernel, compile_subroutine

# The quantizer's state machine, indexed by the state and the parity of the quantization index.
NEXT_STATE = np.array([[0, 2], [5, 7], [1, 3], [6, 4], [2, 0], [4, 6], [3, 1], [7, 5]])
_BIN_COUNT = 24
_LOCAL_CONTEXT_COUNT = 32
_REFERENCE_CONTEXT_COUNT = 6
_FIRST_DOUBLED_BIN = 10
MAX_FIRST_LEVEL = 1 << 16  # in steps: what the bins span in the context of a coefficient with no neighbors
_HALF_PROBABILITY = 32768  # probabilities are of a 0 bit, out of 65536
_MIN_PROBABILITY = 64
_MAX_PROBABILITY = 65536 - _MIN_PROBABILITY
_MAX_USE_COUNT = 250
_RECIPROCALS = (1 << 32) // np.arange(1, _MAX_USE_COUNT + 2)
# The coder's registers. A decoder's offset is into the range; an encoder's is what it has yet to add to the stream.
_POSITION, _RANGE, _OFFSET = range(3)
type _Registers = tuple[np.int64, np.int64, np.int64]
_PROBABILITY, _USE_COUNT = range(2)  # the fields of a context


class SubbandCoder:
    """Encodes subbands into `stream`, which must hold zeros, or decodes them from it."""

    def __init__(self, stream: np.ndarray, is_encoding: bool) -> None:
        self._stream = stream
        self._is_encoding = is_encoding
        self._registers = np.array([4, 1 << 32, int.from_bytes(stream[:4].tobytes())], np.int64)
        self._contexts = np.zeros((2, _LOCAL_CONTEXT_COUNT, _REFERENCE_CONTEXT_COUNT, 2, _BIN_COUNT, 2), np.int32)
        self._contexts[..., _PROBABILITY] = _HALF_PROBABILITY

    @property
    def byte_count(self) -> int:
        """The bytes produced or consumed so far. Those past the end of the stream are counted, but not stored."""
        return int(self._registers[_POSITION])

    def code_subband(self, indices: np.ndarray, reference_activity: np.ndarray, channel: int) -> None:
        """Encode `indices`, or decode into them. In both cases each is then replaced by its signed number of steps.

        `reference_activity` is the local activity at each position of a subband that was coded earlier.
        """
        contexts = self._contexts[min(channel, 1)]
        is_nonzero = self._is_encoding and bool(indices.any())
        levels = np.zeros((3, indices.shape[1] + 4), np.int32)
        _code_indices(
            indices, reference_activity, self._stream, self._registers, contexts, levels, is_nonzero, self._is_encoding
        )


@compile_kernel()
def _code_indices(
    indices: np.ndarray,
    reference_activity: np.ndarray,
    stream: np.ndarray,
    saved_registers: np.ndarray,
    contexts: np.ndarray,
    levels: np.ndarray,
    is_nonzero: bool,
    is_encoding: bool,
) -> None:
    """`levels` is a zeroed ring buffer of three rows, padded by two columns on each side."""
    # A tuple stays in the CPU's registers, whereas an array is reloaded after each store to `stream`.
    registers = saved_registers[_POSITION], saved_registers[_RANGE], saved_registers[_OFFSET]
    has_indices, registers = _code_bit(stream, registers, np.int64(_HALF_PROBABILITY), is_nonzero, is_encoding)
    for y in range(indices.shape[0] * has_indices):
        state = 0
        row = levels[y % 3]
        above = levels[(y + 2) % 3]
        two_above = levels[(y + 1) % 3]
        left = np.int64(0)
        two_left = np.int64(0)
        for x in range(indices.shape[1]):
            activity = 3 * (left + above[x + 2]) + two_left + two_above[x + 2]
            activity += 2 * (above[x + 1] + above[x + 3]) + above[x] + above[x + 4]
            local_context = min(_count_half_octaves(activity), _LOCAL_CONTEXT_COUNT - 1)
            reference_context = (_count_half_octaves(reference_activity[y, x]) - local_context + 7) >> 1
            reference_context = min(max(reference_context, 0), _REFERENCE_CONTEXT_COUNT - 1)

            # The magnitude is a unary bin number, then an offset within the bin in bypass bits.
            index = indices[y, x]
            magnitude = abs(index)
            bins = contexts[np.uint64(local_context), np.uint64(reference_context), state & 1]
            bypass_bit_count = max(0, (local_context >> 1) - 6)
            bin_start = 0
            for bin_index in range(_BIN_COUNT - 1):
                bin_end = bin_start + (1 << bypass_bit_count)
                probability = np.int64(bins[bin_index, _PROBABILITY])
                exceeds_bin, registers = _code_bit(stream, registers, probability, magnitude >= bin_end, is_encoding)
                use_count = min(bins[bin_index, _USE_COUNT] + 1, _MAX_USE_COUNT)
                bins[bin_index, _USE_COUNT] = use_count
                bins[bin_index, _PROBABILITY] = _adapt_probability(probability, use_count, exceeds_bin)
                if not exceeds_bin:
                    break
                bin_start = bin_end
                bypass_bit_count += bin_index + 1 >= _FIRST_DOUBLED_BIN
            bin_offset = np.int64(0)
            for shift in range(bypass_bit_count - 1, -1, -1):
                is_set = ((magnitude - bin_start) >> shift) & 1 == 1
                bit, registers = _code_bit(stream, registers, np.int64(_HALF_PROBABILITY), is_set, is_encoding)
                bin_offset |= bit << shift
            magnitude = bin_start + bin_offset

            two_left = left
            left = np.int64(0)
            if magnitude:
                sign, registers = _code_bit(stream, registers, np.int64(_HALF_PROBABILITY), index < 0, is_encoding)
                left = 2 * magnitude - (state & 1)
                indices[y, x] = (1 - 2 * sign) * left
            row[x + 2] = left
            state = NEXT_STATE[np.uint64(state), magnitude & 1]
    position, width, offset = registers
    if is_encoding:
        add_with_carry(stream, position, offset)
    saved_registers[_POSITION] = position
    saved_registers[_RANGE] = width
    saved_registers[_OFFSET] = 0 if is_encoding else offset


@compile_subroutine(forceinline=True)
def _adapt_probability(probability: np.int64, use_count: int, bit: np.int64) -> np.int64:
    """Move toward `bit` by floor(distance / (`use_count` + 1)). The 2²⁰ makes the multiplication exact."""
    distance = (_MIN_PROBABILITY if bit else _MAX_PROBABILITY) - probability
    return probability + ((distance * _RECIPROCALS[np.uint64(use_count)] + (1 << 20)) >> 32)


@compile_subroutine(forceinline=True)
def _count_half_octaves(value: int) -> int:
    """Map 0, 1, 2 and 3 to themselves, and add 2 for each further doubling."""
    shift = 62 - _count_leading_zeros(np.int64(value) | 2)
    return 2 * shift + (value >> shift)


@compile_intrinsic
def _count_leading_zeros(typing_context: Any, value: Any) -> tuple[Any, Callable]:
    from numba.core import cgutils

    def generate_code(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return value(value), generate_code


@compile_subroutine(forceinline=True)
def _code_bit(
    stream: np.ndarray, registers: _Registers, probability: np.int64, input_bit: bool, is_encoding: bool
) -> tuple[np.int64, _Registers]:
    """Encode `input_bit` and return it, or ignore it and return the decoded bit, with the new registers."""
    position, width, offset = registers
    split = width * probability >> 16
    bit = np.int64(input_bit if is_encoding else offset >= split)
    # Masks replace branches, which a sign or another bypass bit would mispredict half of the time.
    width = split + ((width - 2 * split) & -bit)
    offset += (split if is_encoding else -split) & -bit
    while width <= 1 << 24:
        if not is_encoding:
            offset = offset << 8 | (stream[position] if position < len(stream) else 0)
        elif offset > MAX_PENDING:
            add_with_carry(stream, position, offset)
            offset = np.int64(0)
        else:
            offset <<= 8
        width <<= 8
        position += 1
    return bit, (position, width, offset)
