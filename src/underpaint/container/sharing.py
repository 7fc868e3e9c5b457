"""Split a payload into parts for several images, and join them again."""

import itertools
import secrets
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from underpaint.container.records import RECORD_HEADER_BYTES, Record, RecordKind
from underpaint.errors import DamagedError, MissingPartsError

MAX_PART_COUNT = 0xFFFF
_SET_ID_BYTES = 16
_PART_HEADER = struct.Struct(f">{_SET_ID_BYTES}sHH")  # set id, index, count
PART_OVERHEAD_BYTES = RECORD_HEADER_BYTES + _PART_HEADER.size


class Part(NamedTuple):
    set_id: bytes  # random, and authenticated with the data, so parts of different sets never mix
    position: int
    part_count: int
    data: bytes | memoryview

    def to_record(self) -> Record:
        return Record(_PART_HEADER.pack(self.set_id, self.position, self.part_count) + self.data, "", RecordKind.PART)


def split_payload(payload: bytes, weights: Sequence[int]) -> list[Part]:
    """Return a part per weight. Each length is within one byte of proportional."""
    set_id = secrets.token_bytes(_SET_ID_BYTES)
    total_weight = sum(weights)
    boundaries = [len(payload) * weight // total_weight for weight in itertools.accumulate(weights, initial=0)]
    return [
        Part(set_id, position, len(weights), memoryview(payload)[start:end])
        for position, (start, end) in enumerate(itertools.pairwise(boundaries))
    ]


def parse_part(record: Record) -> Part:
    try:
        part = Part._make((*_PART_HEADER.unpack_from(record.data), memoryview(record.data)[_PART_HEADER.size :]))
    except struct.error as error:
        raise DamagedError from error
    if part.position >= part.part_count:
        raise DamagedError
    return part


def join_parts(parts: Iterable[Part]) -> list[bytes]:
    """Return the payload of each set. Parts may come in any order and more than once."""
    sets: dict[tuple[bytes, int], dict[int, bytes | memoryview]] = {}
    for part in parts:
        if sets.setdefault((part.set_id, part.part_count), {}).setdefault(part.position, part.data) != part.data:
            raise DamagedError("two images hold different data for the same part", "ask for the images again")
    incomplete = [(count, len(pieces)) for (_, count), pieces in sets.items() if len(pieces) < count]
    if incomplete:
        part_count, present_count = map(sum, zip(*incomplete, strict=True))
        raise MissingPartsError(part_count - present_count, part_count)
    return [b"".join(data for _, data in sorted(pieces.items())) for pieces in sets.values()]
