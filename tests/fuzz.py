"""Fuzz the parsers with what a sender could forge. Needs atheris. Usage: fuzz.py PARSER|all -max_total_time=60"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["XDG_CACHE_HOME"] = os.devnull

import atheris
import numpy as np
from helpers import encode_image, load_photo

# numba cannot compile instrumented bytecode, so the modules with kernels are imported outside, without coverage.
with atheris.instrument_imports(include=["underpaint"]):
    from underpaint.container import header as container_header
    from underpaint.container.body import Entry, decrypt_entry, encrypt_entries, wrap_content_key
    from underpaint.container.records import Record, RecordKind, parse_records, serialize_records
    from underpaint.container.sharing import join_parts, parse_part, split_payload
    from underpaint.crypto import age, key_files, ssh  # noqa: F401  key_files imports the other two on demand
    from underpaint.crypto.key_schedule import KeySchedule
    from underpaint.imaging import jpeg_markers  # noqa: F401
    from underpaint.system.directory_tree import EntryKind, TreeEntry

from underpaint import Revealed, Secret, UnderpaintError
from underpaint.codec.image_codec import ImageEncoder, decode_image
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.jpeg import read_jpeg
from underpaint.methods.coded.layout import BodyLayout
from underpaint.methods.jpeg.carrier import JpegCarrier
from underpaint.methods.registry import extract_body
from underpaint.methods.sdrnn import manifest, signal_coding
from underpaint.methods.sdrnn.extraction import demodulate_secret
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.shuffle import ShuffleKey
from underpaint.models.store import ModelKind, ModelStore
from underpaint.system import jit

jit.PACKAGE_KERNEL_DIRECTORY = Path("build/fuzz")  # the usual object code has no bounds checks
RASTER = load_raster(np.random.default_rng(0).integers(256, size=(20, 24, 4), dtype=np.uint8))
MODELS = ModelStore()
NETWORK = Network.from_model(MODELS.get_default(ModelKind.SDRNN))
JPEG_CARRIER = JpegCarrier(read_jpeg(encode_image(load_photo(128, 128), "JPEG")))
KEY_TEXTS = {case["key"] for case in json.loads((Path(__file__).parent / "frozen/container.json").read_bytes())}
TREE = [TreeEntry("a/b/c", b"1"), TreeEntry("a/b", kind=EntryKind.DIRECTORY), TreeEntry(".../d", b"2")]


def parse_sdrnn_record(record):
    with manifest.translate_manifest_errors():
        key = ShuffleKey(KeySchedule(b""), 0)
        demodulate_secret(np.ones(2048, np.float32), *manifest.parse_image_record(record), NETWORK, key)


def read_coded_body(fields):
    layout = BodyLayout.from_variant(fields[0], RASTER.pixels.size, int.from_bytes(fields[1:3]))
    layout.read_body(RASTER.pixels.reshape(-1))


def read_wrapped_entry(content):
    """The first 12 bytes are a header's fields, and the rest is the plaintext of its entry."""
    keys = KeySchedule(bytes(32))
    header = container_header.decrypt_header(bytes(16) + keys.encrypt_message("header", content[:12]), keys, b"")
    decrypt_entry(encrypt_entries([Entry(content[12:], keys), Entry(b"payload", KeySchedule(b"k" * 32))]), header)


def read_jpeg_body(fields):
    header = container_header.Header(container_header.Method.JPEG, int.from_bytes(fields[1:5]), fields[0])
    extract_body(JPEG_CARRIER, header, MODELS)


def parse_key_text(content):
    text = content.decode(errors="replace")
    with contextlib.suppress(UnderpaintError):
        key_files.parse_recipients(text)
    key_files.parse_identities(text)
    key_files.diagnose_identity(text)


def write_directory(content):
    secret = Secret(content, "tree", RecordKind.DIRECTORY)
    secret.to_zip()
    with tempfile.TemporaryDirectory() as root:
        (parent := Path(root, "a/b/c")).mkdir(parents=True)
        Revealed("coded", (secret,)).save(parent / "out")
        assert all(path.is_relative_to(parent / "out") for path in Path(root).rglob("*") if path.is_file())


def join_part_records(payload):
    join_parts(map(parse_part, parse_records(payload)))


SIDE_INFO = signal_coding.compute_block_statistics(RASTER, NETWORK).side_info
JPEG_OPTIONS = [{}, {"progressive": True}, {"restart_marker_blocks": 1, "subsampling": 1}]
# Each parser with the valid inputs from which its search starts.
PARSERS = {
    "records": (parse_records, [serialize_records([Record(bytes(99), "a"), Record(b"b", "", RecordKind.TEXT)])]),
    "fitted": (decode_image, [ImageEncoder(RASTER).encode_at_step(20, 9999).content]),
    "sdrnn": (
        parse_sdrnn_record,
        [manifest.serialize_image_record(SIDE_INFO, signal_coding.Allocation(0, 2048, 99, 1))],
    ),
    "coded": (read_coded_body, [b"\x17\x00\x50"]),
    "header": (read_wrapped_entry, [b"\2\2" + bytes(9) + b"\x80" + wrap_content_key(KeySchedule(b"k" * 32), 1)]),
    "jpeg": (read_jpeg, [encode_image(load_photo(24, 20), "JPEG", optimize=True, **item) for item in JPEG_OPTIONS]),
    "jpeg-body": (read_jpeg_body, [b"\x07\0\0\0\x50"]),
    "keys": (parse_key_text, [text.encode() for text in sorted(KEY_TEXTS)]),
    "directory": (write_directory, [Secret.from_entries("tree", TREE).data]),
    "parts": (join_part_records, [serialize_records(part.to_record() for part in split_payload(b"abc", [1, 2]))]),
}
SEEDS = [(parse, seed) for name, (parse, seeds) in PARSERS.items() if sys.argv[1] in (name, "all") for seed in seeds]


@atheris.instrument_func
def run_one_input(data):
    """The input is XORed onto a valid one at an offset, so that the search starts deep inside each parser."""
    parse, seed = SEEDS[data[0] % len(SEEDS) if data else 0]
    mask = (bytes(int.from_bytes(data[1:3]) % len(seed)) + data[3:]).ljust(len(seed), b"\0")
    with contextlib.suppress(UnderpaintError):
        parse(bytes(valid ^ flipped for valid, flipped in zip(seed, mask, strict=False)))


atheris.Setup([sys.argv[0], *sys.argv[2:]], run_one_input)
atheris.Fuzz()
