"""One key's payload: a record per secret, compressed where that helps."""

import enum
import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from underpaint.container.body import ENTRY_OVERHEAD_BYTES
from underpaint.errors import DamagedError, DoesNotFitError

MAX_DATA_BYTES = 1 << 30
NAME_ALLOWANCE_BYTES = 64
_RECORD_HEADER = struct.Struct(">BHII")  # kind, then the lengths of the name, the stored data and the data
RECORD_HEADER_BYTES = _RECORD_HEADER.size
# The difference between a body's capacity and that for a single secret.
SECRET_OVERHEAD_BYTES = ENTRY_OVERHEAD_BYTES + RECORD_HEADER_BYTES + NAME_ALLOWANCE_BYTES


class RecordKind(enum.IntEnum):
    FILE = 0
    TEXT = 1
    FITTED = 2  # an image compressed to the available capacity; it is revealed as a PNG file
    DIRECTORY = 3
    PART = 4  # of a payload that is split over several images

    @property
    def needs_format_2(self) -> bool:
        return self > RecordKind.FITTED


class Record(NamedTuple):
    data: bytes
    name: str = "secret.bin"
    kind: RecordKind = RecordKind.FILE


def serialize_records(records: Iterable[Record]) -> bytes:
    parts = []
    for record in records:
        name = _encode_name(record)
        stored_data = _compress_data(record.data)
        parts += [_RECORD_HEADER.pack(record.kind, len(name), len(stored_data), len(record.data)), name, stored_data]
    return b"".join(parts)


def parse_records(payload: bytes) -> list[Record]:
    """Parse an authenticated payload, whose sender is still untrusted. Names are returned as stored."""
    records = []
    offset = 0
    total_bytes = 0
    try:
        while offset < len(payload):
            kind, name_bytes, stored_bytes, data_bytes = _RECORD_HEADER.unpack_from(payload, offset)
            data_offset = offset + _RECORD_HEADER.size + name_bytes
            offset = data_offset + stored_bytes
            total_bytes += data_bytes
            check_data_size(total_bytes, "the secret in this image")
            data = payload[data_offset:offset]
            if stored_bytes < data_bytes:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, data_bytes + 1)
            if len(data) != data_bytes or offset > len(payload):
                raise DamagedError
            name = payload[data_offset - name_bytes : data_offset].decode(errors="replace")
            records.append(Record(data, name, RecordKind(kind)))
    except (struct.error, zlib.error, ValueError) as error:
        raise DamagedError from error
    return records


def check_data_size(data_bytes: int, name: str) -> None:
    if data_bytes > MAX_DATA_BYTES:
        raise DoesNotFitError(
            f"{name} exceeds the limit of 1 GiB",
            "hide it in several smaller parts",
            payload_bytes=data_bytes,
            capacity_bytes=MAX_DATA_BYTES,
        )


def count_unused_name_bytes(records: Iterable[Record]) -> int:
    """Capacity checks count a short name as 64 bytes, so that whether a secret fits does not depend on its name."""
    return sum(max(0, NAME_ALLOWANCE_BYTES - len(_encode_name(record))) for record in records)


def _encode_name(record: Record) -> bytes:
    return record.name.encode(errors="replace")


def _compress_data(data: bytes) -> bytes:
    """Return the shorter of `data` and its raw deflate stream. Samples of large data decide whether to try."""
    from zlib_ng import zlib_ng  # several times as fast as zlib

    if len(data) > 1 << 20:
        sample = b"".join(data[start : start + (1 << 16)] for start in range(0, len(data), len(data) // 8))
        if len(zlib_ng.compress(sample, 2)) >= len(sample):
            return data
    return min(data, zlib_ng.compress(data, wbits=-zlib.MAX_WBITS), key=len)
