import doctest
import hashlib

import numpy as np
import pytest
from helpers import generate_random_bytes

from underpaint.coding import ldpc
from underpaint.coding.ldpc import LdpcCode, convert_bits_to_llrs


def flip_bits(bits, error_rate, seed=0):
    return bits ^ (np.random.default_rng(seed).random(len(bits)) < error_rate)


def test_docstring_example_runs():
    assert doctest.testmod(ldpc) == (0, 4)


@pytest.mark.parametrize(("message_bytes", "codeword_bits"), [(1, 9), (1, 200), (22, 704), (127, 1100), (128, 2561)])
def test_noiseless_codeword_decodes(message_bytes, codeword_bits):
    code = LdpcCode(message_bytes, codeword_bits)
    message = generate_random_bytes(message_bytes)
    assert code.decode_message(convert_bits_to_llrs(code.encode_message(message), 0.01)) == message


@pytest.mark.parametrize(("message_bytes", "rate"), [(22, 0.2), (250, 0.42), (2048, 0.48)])
def test_nine_percent_of_bit_errors_are_corrected(message_bytes, rate):
    code = LdpcCode(message_bytes, round(8 * message_bytes / rate))  # the channel's capacity is 0.56
    for seed in range(5):
        message = generate_random_bytes(message_bytes, seed)
        received = flip_bits(code.encode_message(message), 0.09, seed)
        assert code.decode_message(convert_bits_to_llrs(received, 0.09)) == message


def test_soft_values_decode_where_hard_decisions_fail():
    code = LdpcCode(1024, 16384)
    message = generate_random_bytes(1024)
    noise_std = 0.88
    received = 1 - 2.0 * code.encode_message(message) + np.random.default_rng(0).normal(0, noise_std, 16384)
    assert code.decode_message(2 * received / noise_std**2) == message
    assert code.decode_message(convert_bits_to_llrs(received < 0, 0.128)) is None


def test_erased_bits_are_restored():
    code = LdpcCode(256, 4096)
    message = generate_random_bytes(256)
    llrs = convert_bits_to_llrs(code.encode_message(message), 1e-4)
    llrs[np.random.default_rng(0).random(4096) < 0.35] = 0
    assert code.decode_message(llrs) == message


@pytest.mark.parametrize("scale", [0, 2])
def test_input_without_a_codeword_gives_none(scale):
    assert LdpcCode(22, 704).decode_message(scale * np.random.default_rng(0).normal(size=704)) is None


@pytest.mark.parametrize(("message_bytes", "digest"), [(127, "63d82a1594dba63b"), (128, "1adabbfd53a0c8d4")])
def test_codewords_are_stored_data(message_bytes, digest):
    codeword = LdpcCode(message_bytes, 2560).encode_message(bytes(range(message_bytes)))
    assert hashlib.sha256(codeword).hexdigest()[:16] == digest


@pytest.mark.parametrize(("message_bytes", "codeword_bits"), [(0, 8), (2, 16)])
def test_code_needs_message_and_parity_bits(message_bytes, codeword_bits):
    with pytest.raises(ValueError, match="must be positive and leave parity bits"):
        LdpcCode(message_bytes, codeword_bits)


def test_wrong_lengths_are_rejected():
    with pytest.raises(ValueError, match="message has 3 bytes"):
        LdpcCode(2, 40).encode_message(b"abc")
    with pytest.raises(ValueError, match=r"llrs has shape \(39,\)"):
        LdpcCode(2, 40).decode_message(np.zeros(39))
