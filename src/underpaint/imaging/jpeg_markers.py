"""The marker segments of a JPEG file (ITU-T T.81, annex B)."""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

SIGNATURE = b"\xff\xd8\xff"
MAX_SEGMENT_BYTES = 65533
_SEGMENT_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")


class Marker(enum.IntEnum):
    SOF0 = 0xC0  # baseline
    SOF1 = 0xC1  # extended sequential
    SOF2 = 0xC2  # progressive
    DHT = 0xC4
    SOI = 0xD8
    EOI = 0xD9
    SOS = 0xDA
    DQT = 0xDB
    DRI = 0xDD
    APP0 = 0xE0
    APP1 = 0xE1
    APP2 = 0xE2
    APP14 = 0xEE


class Segment(NamedTuple):
    marker: int
    payload: bytes
    trailer: bytes = b""  # the bytes up to the next segment: after SOS, the entropy-coded data


def iterate_segments(content: bytes) -> Iterator[Segment]:
    """Yield the complete segments of the file's first image, ending with EOI if it has one."""
    match = _SEGMENT_MARKER.search(content)
    while match:
        marker = match[0][1]
        if marker == Marker.EOI:
            yield Segment(marker, b"")
            return
        start = match.end()
        end = start + max(2, int.from_bytes(content[start : start + 2]))
        if end > len(content):
            return
        match = _SEGMENT_MARKER.search(content, end)
        yield Segment(marker, content[start + 2 : end], content[end : match.start() if match else None])


def encode_segment(marker: Marker, payload: bytes | None = None) -> bytes:
    """Return the marker, followed by the length and the payload unless `payload` is None."""
    return bytes([0xFF, marker]) + (b"" if payload is None else (len(payload) + 2).to_bytes(2) + payload)
