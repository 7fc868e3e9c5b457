"""The key module (§3.5): a signed permutation derived from the key, then a fixed Hadamard transform.

The transform spreads each component over many, so the cover receives stationary noise with no high-energy block.
This hides an image from a wrong key, but it is not encryption.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from underpaint.crypto.key_schedule import KeySchedule
from underpaint.system.concurrency import map_parallel, split_rows
from underpaint.system.jit import compile_kernel

GROUP_SIZE = 256  # a signal's length is a multiple of this
_MAX_PARTITION_SIZE = 1 << 16  # values that are permuted together
_PARTITIONS_PER_TASK = 8
_POSITION_MASK = np.uint64(_MAX_PARTITION_SIZE - 1)
_BUCKET_COUNT = 1 << 16
_BUCKET_SHIFT = np.uint64(48)
_SIGN_SHIFT = np.uint64(31)
_SHUFFLE_PURPOSE = "shuffle {secret_index} {partition_index}"  # stored data
_HADAMARD = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4  # its own inverse


class ShuffleKey(NamedTuple):
    key_schedule: KeySchedule
    secret_index: int  # among the images under the same key


def scramble_signal(signal: np.ndarray, key: ShuffleKey) -> None:
    """Scramble a float32 `signal` in place."""
    _permute_signal(signal, key, is_inverse=False)
    _apply_hadamard(signal)


def unscramble_signal(signal: np.ndarray, key: ShuffleKey) -> None:
    """Invert `scramble_signal` in place."""
    _apply_hadamard(signal)
    _permute_signal(signal, key, is_inverse=True)


def _permute_signal(signal: np.ndarray, key: ShuffleKey, is_inverse: bool) -> None:
    """Permute each partition. Partitions are interleaved, so that each spans the whole image."""
    partition_count = -(-len(signal) // _MAX_PARTITION_SIZE)

    def permute_batch(partition_indices: Sequence[int]) -> None:
        offsets = np.empty(_BUCKET_COUNT + 1, np.uint32)
        sort_keys = np.empty(_MAX_PARTITION_SIZE, np.uint64)
        buffer = np.empty(_MAX_PARTITION_SIZE, np.uint32)
        for index in partition_indices:
            purpose = _SHUFFLE_PURPOSE.format(secret_index=key.secret_index, partition_index=index)
            length = len(range(index, len(signal), partition_count))
            words = np.frombuffer(key.key_schedule.generate_keystream(purpose, 8 * length), "<u8")
            _sort_positions(words, offsets, sort_keys)
            _permute_partition(signal.view(np.uint32), index, partition_count, words, sort_keys, buffer, is_inverse)

    # Adjacent partitions share cache lines, so they go to the same thread.
    batches = list(itertools.batched(range(partition_count), _PARTITIONS_PER_TASK, strict=False))
    map_parallel(permute_batch, batches, "shuffling")


@compile_kernel()
def _sort_positions(words: np.ndarray, offsets: np.ndarray, sort_keys: np.ndarray) -> None:
    """Sort the words' high 48 bits, each followed by its 16-bit position. They are uniform, so buckets stay small."""
    for bucket in range(len(offsets)):
        offsets[bucket] = 0
    for position in range(len(words)):
        offsets[(words[position] >> _BUCKET_SHIFT) + np.uint64(1)] += 1
    total = np.uint32(0)
    for bucket in range(len(offsets)):
        total += offsets[bucket]
        offsets[bucket] = total
    for position in range(len(words)):
        word = words[position]
        sort_keys[offsets[word >> _BUCKET_SHIFT]] = word & ~_POSITION_MASK | np.uint64(position)
        offsets[word >> _BUCKET_SHIFT] += 1
    # Two passes of a bubble sort have no branch to mispredict, and leave the insertion sort little to move.
    for _ in range(2):
        largest = sort_keys[0]
        for index in range(len(words) - 1):
            following = sort_keys[np.uintp(index + 1)]
            sort_keys[np.uintp(index)] = min(largest, following)
            largest = max(largest, following)
        sort_keys[len(words) - 1] = largest
    for end in range(1, len(words)):
        sort_key = sort_keys[np.uintp(end)]
        index = end
        while index and sort_keys[np.uintp(index - 1)] > sort_key:
            sort_keys[np.uintp(index)] = sort_keys[np.uintp(index - 1)]
            index -= 1
        sort_keys[np.uintp(index)] = sort_key


@compile_kernel()
def _permute_partition(
    signal: np.ndarray,
    start: int,
    stride: int,
    words: np.ndarray,
    sort_keys: np.ndarray,
    buffer: np.ndarray,
    is_inverse: bool,
) -> None:
    """A word's low bit negates its value. Random access goes to `buffer`, which fits in the CPU cache."""
    for index in range(len(words)):
        value = signal[np.uintp(start + index * stride)]
        if is_inverse:
            buffer[sort_keys[index] & _POSITION_MASK] = value ^ words[index] << _SIGN_SHIFT
        else:
            buffer[index] = value
    for index in range(len(words)):
        if is_inverse:
            value = buffer[index]
        else:
            value = np.uint32(buffer[sort_keys[index] & _POSITION_MASK] ^ words[index] << _SIGN_SHIFT)
        signal[np.uintp(start + index * stride)] = value


def _apply_hadamard(signal: np.ndarray) -> None:
    """The matrix of order 256 is the Kronecker square of that of order 16, so it transforms both axes of 16 × 16."""
    groups = signal.reshape(-1, GROUP_SIZE)

    def transform_groups(rows: slice) -> None:
        squares = groups[rows].reshape(-1, 16, 16)
        np.matmul(_HADAMARD, (squares.reshape(-1, 16) @ _HADAMARD).reshape(squares.shape), out=squares)

    map_parallel(transform_groups, split_rows(groups.shape), "shuffling")
