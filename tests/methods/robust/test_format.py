"""Robust images that have been through a channel, which every later version must open. Never regenerate them.

They are made from scikit-image's public-domain photos. A second reader, written from the specification, opens one too.
"""

import hashlib
import itertools
import json
import math
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from PIL import Image

import underpaint
from underpaint.coding.ldpc import LdpcCode, convert_bits_to_llrs
from underpaint.container.body import decrypt_payload
from underpaint.crypto.key_schedule import KeySchedule, derive_key, generate_keystream
from underpaint.crypto.passphrase import stretch_passphrase

DIRECTORY = Path(__file__).parents[2] / "frozen"
CASES = json.loads((DIRECTORY / "robust.json").read_bytes())


@pytest.mark.parametrize("case", [case for case in CASES if "secrets" in case], ids=lambda case: case["picture"])
def test_vector_opens(case):
    secrets = underpaint.reveal(DIRECTORY / case["picture"], key=case["key"]).secrets
    assert [{"name": secret.name, "sha256": hashlib.sha256(secret.data).hexdigest()} for secret in secrets] == case[
        "secrets"
    ]


@pytest.mark.parametrize("case", [case for case in CASES if "exit" in case], ids=lambda case: case["picture"])
def test_vector_fails(case):
    with pytest.raises(
        underpaint.UnderpaintError, match={3: "nothing was found", 5: "modified"}[case["exit"]]
    ) as failure:
        underpaint.reveal(DIRECTORY / case["picture"], key=case["key"])
    assert failure.value.exit_code == case["exit"]


def list_band(aspect, radius, excluded=()):
    positions = itertools.product(range(1, radius), repeat=2)
    return [
        (v, u)
        for v, u in positions
        if 640**2 <= (aspect * v) ** 2 + (16 * u) ** 2 < (16 * radius) ** 2 and (v, u) not in excluded
    ]


def draw_dithers(key, positions, count):
    words = struct.unpack(f"<{len(positions)}Q", generate_keystream(key, 8 * len(positions)))
    return {position: word % 256 for word, position in sorted(zip(words, positions, strict=True))[:count]}


def read_bits(spectrum, dithers, step):
    return [round(2 * (spectrum[position] / step - dither / 256)) % 2 for position, dither in dithers.items()]


def correct_errors(bits, message_bytes):
    return LdpcCode(message_bytes, len(bits)).decode_message(convert_bits_to_llrs(np.array(bits), 0.02))


def compute_parity_bits(message_bits, check_count):
    bit_count = len(message_bits)
    copies = [
        index for index in range(bit_count) for _ in range(4 if bit_count < 1024 else 12 if index % 3 == 2 else 3)
    ]
    words = struct.unpack(f"<{len(copies)}I", generate_keystream(b"underpaint ldpc".ljust(32, b"\0"), 4 * len(copies)))
    copies = [index for _, index in sorted(zip(words, copies, strict=True))]
    bounds = [math.ceil(j * len(copies) / check_count) for j in range(check_count + 1)]
    sums = [sum(message_bits[index] for index in set(copies[start:end])) for start, end in itertools.pairwise(bounds)]
    return [total % 2 for total in itertools.accumulate(sums)]


def test_reader_from_the_specification_opens_a_vector():
    (case,) = [case for case in CASES if case["picture"] == "robust-note.jpg" and "secrets" in case]
    luma = np.asarray(Image.open(DIRECTORY / case["picture"])) @ [0.299, 0.587, 0.114]
    aspect = math.floor(16 * luma.shape[1] / luma.shape[0] + 0.5)
    spectrum = 1080 * math.sqrt(16 / aspect) * 2 / luma.size * scipy.fft.dctn(luma) / 4
    stretched = stretch_passphrase(case["key"], b"underpaint robust")

    def derive_layout_subkey(purpose):
        return derive_key(derive_key(stretched, "robust layout"), f"robust luma {aspect} 16 {purpose}")

    pilots = draw_dithers(derive_layout_subkey("pilot positions"), list_band(aspect, 180), 256)
    dither_rows = list(
        itertools.batched(generate_keystream(derive_layout_subkey("pilot dithers"), 65536), 256, strict=True)
    )
    _, step, variant = min(
        (sum(read_bits(spectrum, dict(zip(pilots, dither_rows[variant], strict=True)), step)), step, variant)
        for step, variant in itertools.product((44, 50, 57, 65, 74, 86, 100, 120, 150, 200), range(256))
    )
    header_dithers = draw_dithers(derive_layout_subkey(f"header {variant}"), list_band(aspect, 180, pilots), 704)
    header = correct_errors(read_bits(spectrum, header_dithers, step), 22)
    key_schedule = KeySchedule(derive_key(stretched, "robust master", header[:16]))
    body_key = key_schedule.derive_subkey("robust body layout")
    mask = generate_keystream(derive_key(body_key, "robust parameters"), 6)
    fields = bytes(field ^ mask_byte for field, mask_byte in zip(header[16:], mask, strict=True))
    body_bytes, codeword_bytes, half_radius, step_index = struct.unpack(">HHBB", fields)
    band = list_band(aspect, 2 * half_radius, pilots | header_dithers)
    body_dithers = draw_dithers(derive_key(body_key, "robust body"), band, 8 * codeword_bytes)
    body = correct_errors(read_bits(spectrum, body_dithers, 2 ** (step_index / 24)), body_bytes)
    assert hashlib.sha256(decrypt_payload(body, 0, key_schedule)[-20:]).hexdigest() == case["secrets"][0]["sha256"]


@pytest.mark.parametrize("message_bytes", [127, 128])
def test_codeword_follows_the_specification(message_bytes):
    codeword = LdpcCode(message_bytes, 2560).encode_message(bytes(range(message_bytes))).tolist()
    message_bits = np.unpackbits(np.arange(message_bytes, dtype=np.uint8)).tolist()
    assert codeword == message_bits + compute_parity_bits(message_bits, 2560 - 8 * message_bytes)
