"""Bit arrays and index permutations that several codes share."""

import math

import numpy as np


def unpack_bits(content: bytes) -> np.ndarray:
    """Return one uint8 per bit, most significant first."""
    return np.unpackbits(np.frombuffer(content, np.uint8))


def pack_bits(bits: np.ndarray) -> bytes:
    return np.packbits(bits).tobytes()


def compute_coprime_stride(count: int) -> int:
    """Return a stride near count / φ that visits each of `count` indices once and keeps neighbors far apart."""
    stride = count * 40503 // 65536
    while count and math.gcd(stride, count) != 1:
        stride += 1
    return stride
