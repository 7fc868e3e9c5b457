"""Decode a JPEG that lacks only its end-of-image marker, and reject one that lacks image data."""

import io
import re

from underpaint.imaging.isolated_pillow import Image

END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_FIRST_RESTART_MARKER = 0xD0
_SEGMENT_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
_FILLERS = (bytes(256), bytes(range(254, 126, -1)) * 2)


def restore_end_marker(content: bytes) -> bytes | None:
    """Return the JPEG `content` with its end marker appended, or None if it has one or lacks image data.

    libjpeg silently substitutes gray for missing data once it sees the marker. So the file is decoded twice, with
    different filler bytes before the marker: the pixels are equal only if the decoder needed none of the filler.
    """
    content = _strip_padding(content)
    scan_headers, last_scan_offset = _list_scan_headers(content)
    if not scan_headers or not _are_scans_complete(scan_headers, Image.open(io.BytesIO(content), formats=["JPEG"])):
        return None
    # After a cut between two restart intervals, the decoder reads filler only behind the next restart marker.
    restart_count = len(_RESTART_MARKER.findall(content, last_scan_offset))
    next_restart = bytes([0xFF, _FIRST_RESTART_MARKER + restart_count % 8])
    first, second = (
        Image.open(io.BytesIO(content + filler + next_restart + filler + END_OF_IMAGE), formats=["JPEG"]).tobytes()
        for filler in _FILLERS
    )
    return content + END_OF_IMAGE if first == second else None


def _strip_padding(content: bytes) -> bytes:
    """Remove half a marker, or the zeros of a preallocated download, which would be decoded as image data."""
    if not content.endswith(bytes(16)):
        return content.removesuffix(b"\xff")
    stripped = content.rstrip(b"\0")
    return stripped + b"\0" if stripped.endswith(b"\xff") else stripped  # a data byte 0xFF is stuffed with one zero


def _list_scan_headers(content: bytes) -> tuple[list[bytes], int]:
    """Return each scan's header and the last scan's data offset. No headers if `content` has an end marker."""
    headers = []
    offset = 0
    while marker := _SEGMENT_MARKER.search(content, offset):
        if marker[0] == END_OF_IMAGE:
            return [], 0
        offset = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        if offset > len(content):
            return [], 0
        if marker[0][1] == _START_OF_SCAN:
            headers.append(content[marker.end() + 2 : offset])
    return headers, offset


def _are_scans_complete(scan_headers: list[bytes], image: Image.Image) -> bool:
    """Return whether the scans code the last bit of all 64 coefficients of every component."""
    coded: set[tuple[int, int]] = set()
    for header in scan_headers:
        first_index, last_index, bit_positions = header[-3:]
        if bit_positions & 0x0F == 0:
            coded.update(
                (component, index) for component in header[1:-3:2] for index in range(first_index, last_index + 1)
            )
    return len(coded) == 64 * len(image.getbands())
