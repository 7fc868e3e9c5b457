"""A systematic low-density parity-check code of any length and rate, with a soft-input decoder.

The code is an irregular repeat-accumulate code (Jin, Khandekar and McEliece 2000): each message bit is repeated, the
copies are shuffled over the checks, and each parity bit is the running XOR of the checks so far. ChaCha20 under a fixed
key draws the shuffle, so the two lengths alone define the code.

>>> code = LdpcCode(message_bytes=64, codeword_bits=1536)
>>> bits = code.encode_message(bytes(range(64)))
>>> bits[::12] ^= 1
>>> code.decode_message(convert_bits_to_llrs(bits, error_rate=0.08)) == bytes(range(64))
True

"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from underpaint.coding.bits import pack_bits, unpack_bits
from underpaint.crypto.key_schedule import generate_keystream

# Stored data: the shuffle key and the repetition counts define the code.
_SHUFFLE_KEY = b"underpaint ldpc".ljust(32, b"\0")
_MIN_IRREGULAR_BYTES = 128  # shorter codes have too many short cycles to gain from high degrees
_REGULAR_DEGREES = (4,)
_IRREGULAR_DEGREES = (3, 3, 12)

_MAX_ITERATIONS = 200
_MAX_STALLED_ITERATIONS = 30  # without a new minimum of unsatisfied checks
_MAX_TANH = np.float32(1 - 1e-6)
_MIN_TANH = np.float32(1e-12)


@dataclass(frozen=True)
class LdpcCode:
    """At rates near 1/2, a message of 2 KiB decodes up to about 92% of the channel's capacity."""

    message_bytes: int
    codeword_bits: int

    def __post_init__(self) -> None:
        if not 0 < 8 * self.message_bytes < self.codeword_bits:
            raise ValueError(
                f"message_bytes={self.message_bytes} must be positive and leave parity bits "
                f"in codeword_bits={self.codeword_bits}"
            )

    @property
    def rate(self) -> float:
        return 8 * self.message_bytes / self.codeword_bits

    def encode_message(self, message: bytes) -> np.ndarray:
        """Return `codeword_bits` uint8 bits: those of `message`, most significant first, and then the parity bits."""
        if len(message) != self.message_bytes:
            raise ValueError(f"message has {len(message)} bytes, expected message_bytes={self.message_bytes}")
        message_bits = unpack_bits(message)
        padded_bits = np.pad(message_bits, (0, self.codeword_bits + 1 - len(message_bits)))
        check_sums = np.bitwise_xor.reduce(padded_bits[self._check_bit_indices])
        return np.concatenate([message_bits, np.bitwise_xor.accumulate(check_sums)])

    def decode_message(self, llrs: np.ndarray) -> bytes | None:
        """Return the message, or None if belief propagation reaches no codeword.

        `llrs` has log(P(0) / P(1)) for each codeword bit, and 0 for an erased one. A wrong codeword is rare but
        possible, so the caller authenticates the message.
        """
        if llrs.shape != (self.codeword_bits,):
            raise ValueError(f"llrs has shape {llrs.shape}, expected ({self.codeword_bits},)")
        indices = self._check_bit_indices
        priors = np.append(llrs / 2, np.inf).astype(np.float32)  # halved, as tanh takes them; the last is the padding
        beliefs = priors
        check_messages = np.zeros(indices.shape, np.float32)
        min_error_count = math.inf
        best_iteration = 0
        for iteration in range(_MAX_ITERATIONS):
            edge_beliefs = beliefs[indices]
            error_count = int(np.bitwise_xor.reduce(edge_beliefs < 0).sum())
            if error_count == 0 and beliefs.all():
                return pack_bits(beliefs[: 8 * self.message_bytes] < 0)
            if error_count < min_error_count:
                min_error_count = error_count
                best_iteration = iteration
            elif iteration - best_iteration > _MAX_STALLED_ITERATIONS:
                break
            check_messages = _compute_check_messages(edge_beliefs - check_messages)
            beliefs = priors + np.bincount(indices.ravel(), check_messages.ravel(), len(priors)).astype(np.float32)
        return None

    @functools.cached_property
    def _check_bit_indices(self) -> np.ndarray:
        """One column of codeword indices per check, padded with `codeword_bits`, which stands for a constant 0."""
        message_bits = 8 * self.message_bytes
        check_count = self.codeword_bits - message_bits
        degrees = _IRREGULAR_DEGREES if self.message_bytes >= _MIN_IRREGULAR_BYTES else _REGULAR_DEGREES
        copies = np.repeat(np.arange(message_bits), np.resize(degrees, message_bits))
        keystream = generate_keystream(_SHUFFLE_KEY, 4 * len(copies))
        copies = copies[np.argsort(np.frombuffer(keystream, "<u4"), kind="stable")]
        # Check j takes the copies from ⌈j · len(copies) / check_count⌉ on, so that all degrees are within 1.
        bounds = -(-np.arange(check_count + 1) * len(copies) // check_count)
        offsets = bounds[:-1] + np.arange(np.diff(bounds).max())[:, None]
        message_indices = np.where(offsets < bounds[1:], copies.take(offsets, mode="clip"), self.codeword_bits)
        message_indices.sort(axis=0)
        message_indices[1:][message_indices[1:] == message_indices[:-1]] = self.codeword_bits  # a repeat counts once
        parity_indices = np.arange(message_bits, self.codeword_bits)
        return np.vstack([message_indices, parity_indices, np.append(self.codeword_bits, parity_indices[:-1])])


def convert_bits_to_llrs(bits: np.ndarray, error_rate: float) -> np.ndarray:
    """Return the decoder's input for hard `bits`, each of which is wrong with probability `error_rate`."""
    return np.where(bits, -1, 1) * math.log((1 - error_rate) / error_rate)


def _compute_check_messages(bit_messages: np.ndarray) -> np.ndarray:
    """Apply the sum-product rule to half LLRs: each edge gets the product over the other edges of its column."""
    factors = np.tanh(bit_messages)
    factors[factors == 0] = _MIN_TANH
    return np.arctanh(np.clip(factors.prod(axis=0) / factors, -_MAX_TANH, _MAX_TANH))
