"""JPEG files that every later version must open. Add vectors; never regenerate them.

They are made from scikit-image's public-domain photos.
"""

import hashlib
import itertools
import json
import math
from pathlib import Path

import pytest

import underpaint
from underpaint.container.header import decrypt_header
from underpaint.crypto.key_schedule import generate_keystream
from underpaint.crypto.passphrase import Passphrase, normalize_passphrase
from underpaint.imaging.jpeg import read_jpeg
from underpaint.methods.jpeg.carrier import JpegCarrier
from underpaint.methods.jpeg.extraction import extract_body

DIRECTORY = Path(__file__).parents[2] / "frozen"
CASES = json.loads((DIRECTORY / "jpeg.json").read_bytes())


def parametrize_cases(field):
    cases = [case for case in CASES if field in case]
    return pytest.mark.parametrize("case", cases, ids=[f"{case['picture']} {case['key']}" for case in cases])


def compute_spread(count):
    return next(stride for stride in itertools.count(count * 40503 // 65536) if math.gcd(stride, count) == 1)


def list_specified_cells(block_count):
    region_bytes = 16 + 28 * min(16, (block_count // 4 - 16) // 28)
    cell_count = min(256, 8 * block_count // region_bytes)
    stride = compute_spread(32 * block_count)
    candidates = (member * stride % (32 * block_count) for member in range(region_bytes * cell_count))
    indices = (64 * (candidate // 32) + candidate % 32 + 1 for candidate in candidates)
    return list(itertools.batched(indices, cell_count, strict=True))


def read_specified_body(values, variant, bit_count):
    symbols_per_bit = (2 + (variant >> 3 & 1)) << (variant >> 4 & 7)
    group_size = max(1, len(values) // max(128, symbols_per_bit * bit_count))
    symbol_count = len(values) // group_size
    if group_size > 1:
        symbol_count -= (symbol_count - 39) % 64
    symbols = [sum(values[index::symbol_count][:group_size]) % 4 for index in range(symbol_count)]
    height = 6 + variant % 8
    block_count = max(1, symbol_count // 12288)
    step_count = symbol_count // block_count
    block_bit_count = -(-bit_count // block_count)
    keystream = generate_keystream(bytes(32), 20 * step_count)
    words = [int.from_bytes(keystream[offset : offset + 4], "little") for offset in range(0, len(keystream), 4)]
    stride = compute_spread(step_count)
    bits = [0] * (block_count * block_bit_count)
    for block in range(block_count):
        register = 0
        for step in range(step_count):
            symbol = symbols[step * stride % step_count * block_count + (words[5 * step] + block) % block_count]
            weight = (words[5 * step + 1 + symbol] % 2 ** (height - 1) & ~3) + symbol + symbol % 2 * 2 ** (height - 1)
            register = (register + weight) % 2**height
            for row in range(step * block_bit_count // step_count, (step + 1) * block_bit_count // step_count):
                bits[row * block_count + block] = register % 2
                register >>= 1
    return int("".join(map(str, bits[:bit_count])), 2).to_bytes(bit_count // 8)


@parametrize_cases("secrets")
def test_vector_reveals_its_secrets(case):
    secrets = underpaint.reveal(DIRECTORY / case["picture"], key=case["key"]).secrets
    revealed = [{"name": secret.name, "sha256": hashlib.sha256(secret.data).hexdigest()} for secret in secrets]
    assert revealed == case["secrets"]


@parametrize_cases("exit")
def test_vector_fails_with_its_exit_code(case):
    with pytest.raises(
        underpaint.UnderpaintError, match={3: "nothing was found", 5: "modified"}[case["exit"]]
    ) as failure:
        underpaint.reveal(DIRECTORY / case["picture"], key=case["key"])
    assert failure.value.exit_code == case["exit"]


@parametrize_cases("secrets")
def test_reader_written_from_the_specification_agrees(case):
    carrier = JpegCarrier(read_jpeg((DIRECTORY / case["picture"]).read_bytes()))
    coefficients = carrier.image.blocks.ravel().tolist()
    luma_block_count = len(carrier.image.luma_blocks)
    cells = list_specified_cells(luma_block_count)
    region = bytes(sum(coefficients[index] * pow(3, j, 257) for j, index in enumerate(group)) % 256 for group in cells)
    key_schedule = Passphrase(normalize_passphrase(case["key"])).derive_key_schedule(region[:16])
    header = decrypt_header(region, key_schedule, b"JPEG" + b"".join(side.to_bytes(4) for side in carrier.size)).header
    if header.variant >> 7:
        excluded = set(itertools.chain(*cells))
        values = [value for index, value in enumerate(coefficients) if index not in excluded]
    else:
        values = coefficients[: 64 * luma_block_count]
    assert read_specified_body(values, header.variant, 8 * header.body_bytes) == extract_body(carrier, header)
