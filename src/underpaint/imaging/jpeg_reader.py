"""Parse a JPEG file into quantized coefficients, in memory and without reconstructing pixels."""

import struct

import numpy as np

from underpaint.imaging.jpeg_image import MAX_COEFFICIENT, Component, Frame, JpegImage, Scan, ScanComponent
from underpaint.imaging.jpeg_markers import Marker, Segment, iterate_segments
from underpaint.imaging.jpeg_scan_decoding import decode_scan
from underpaint.imaging.jpeg_tables import (
    AC_CLASS,
    load_standard_huffman_tables,
    parse_huffman_tables,
    parse_quantization_tables,
)
from underpaint.imaging.raster import MAX_PIXELS

_OTHER_FRAME_MARKERS = {0xC3, 0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF}
_MAX_BLOCKS_PER_MCU = 10
_MAX_SHIFT = 13
_NOT_CODED = -1


def parse_jpeg(content: bytes) -> JpegImage:
    """Raise EOFError if image data is missing, and ValueError, with the reason, for any other unusable file."""
    if content.endswith(bytes(16)):  # the zeros of a preallocated download would be decoded as image data
        content = content.rstrip(b"\0")
    parser = _Parser()
    try:
        for segment in iterate_segments(content):
            parser.read_segment(segment)
    except struct.error as error:
        raise ValueError("a segment is malformed") from error
    return parser.build_image()


class _Parser:
    """The state that earlier segments define for later ones."""

    def __init__(self) -> None:
        self.frame: Frame | None = None
        self.blocks = np.zeros((0, 64), np.int16)
        self.coded_shifts = np.zeros((0, 64), int)  # per component and frequency: the low bits not yet coded
        self.scans: list[Scan] = []
        self.quantization_tables: dict[int, np.ndarray] = {}
        self.huffman_tables = dict(load_standard_huffman_tables())
        self.has_standard_tables = True
        self.restart_interval = 0
        self.has_jfif = False
        self.adobe_transform: int | None = None
        self.has_end_marker = False

    def read_segment(self, segment: Segment) -> None:
        marker, payload, trailer = segment
        match marker:
            case Marker.SOF0 | Marker.SOF1 | Marker.SOF2:
                self._read_frame(payload, is_progressive=marker == Marker.SOF2)
            case Marker.SOS:
                self._read_scan(payload, trailer)
            case Marker.DQT:
                self._read_quantization_tables(payload)
            case Marker.DHT:
                self.huffman_tables |= parse_huffman_tables(payload)
            case Marker.DRI:
                (self.restart_interval,) = struct.unpack(">H", payload)
            case Marker.APP0 if payload.startswith(b"JFIF\0"):
                self.has_jfif = True
            case Marker.APP14 if payload.startswith(b"Adobe") and len(payload) >= 12:
                self.adobe_transform = payload[11]
            case Marker.EOI:
                self.has_end_marker = True
            case _ if marker in _OTHER_FRAME_MARKERS:
                raise ValueError("its coding is arithmetic, lossless or hierarchical")

    def build_image(self) -> JpegImage:
        if self.frame is None or self.coded_shifts.any():
            raise ValueError("its scans omit coefficients") if self.has_end_marker else EOFError
        blocks = self.blocks[:-1]
        # A DC value may be −1024. An AC value may not, because its amplitude would have 11 bits.
        if blocks.max() > MAX_COEFFICIENT or blocks.min() < -MAX_COEFFICIENT - 1 or _has_overflowing_ac(blocks):
            raise ValueError("a coefficient is out of range")
        tables = {index: self.quantization_tables[index] for _, _, _, index in self.frame.components}
        return JpegImage(self.frame, blocks, tables, tuple(self.scans), self.has_standard_tables)

    def _read_frame(self, payload: bytes, is_progressive: bool) -> None:
        precision, height, width, component_count = struct.unpack_from(">BHHB", payload)
        if precision != 8:
            raise ValueError(f"its samples have {precision} bits")
        if component_count not in (1, 3):
            raise ValueError(f"it has {component_count} color components")
        components = tuple(
            Component(identifier, sampling >> 4, sampling & 15, table_index)
            for identifier, sampling, table_index in struct.iter_unpack("BBB", payload[6:])
        )
        has_valid_sampling = all(1 <= factor <= 4 for component in components for factor in component[1:3])
        has_valid_identifiers = len({component.identifier for component in components}) == len(components)
        is_valid = has_valid_sampling and has_valid_identifiers and len(components) == component_count
        if self.frame is not None or not is_valid or not 0 < width * height <= MAX_PIXELS:
            raise ValueError("its frame header is malformed")
        self.frame = Frame(width, height, components, is_progressive)
        self.blocks = np.zeros((self.frame.block_offsets[-1] + 1, 64), np.int16)
        self.coded_shifts = np.full((component_count, 64), _NOT_CODED)

    def _read_quantization_tables(self, payload: bytes) -> None:
        tables = parse_quantization_tables(payload)
        if self.frame is not None:
            is_coded = (self.coded_shifts != _NOT_CODED).any(1)
            for (_, _, _, index), is_in_use in zip(self.frame.components, is_coded, strict=True):
                if is_in_use and index in tables and (tables[index] != self.quantization_tables[index]).any():
                    raise ValueError("a quantization table changes between scans")
        self.quantization_tables |= tables

    def _read_scan(self, payload: bytes, data: bytes) -> None:
        if self.frame is None:
            raise ValueError("a scan precedes the frame header")
        if self._is_rgb(self.frame):
            raise ValueError("its components are RGB")
        scan = _parse_scan_header(payload, self.frame)._replace(restart_interval=self.restart_interval)
        for index, dc_index, ac_index in scan.components:
            shifts = self.coded_shifts[index, scan.first_index : scan.last_index + 1]
            if (shifts != (scan.previous_shift or _NOT_CODED)).any():
                raise ValueError("its scans are out of order")
            if self.frame.components[index].table_index not in self.quantization_tables:
                raise ValueError("a quantization table is missing")
            shifts[:] = scan.shift
            self.has_standard_tables &= not self.frame.is_progressive and all(
                self.huffman_tables.get(key) == load_standard_huffman_tables().get(key)
                for key in (dc_index, AC_CLASS | ac_index)
            )
        decode_scan(self.frame, scan, self.huffman_tables, data, self.blocks)
        self.scans.append(scan)

    def _is_rgb(self, frame: Frame) -> bool:
        """Infer the color space as libjpeg does."""
        if len(frame.components) == 1 or self.has_jfif:
            return False
        if self.adobe_transform is not None:
            return self.adobe_transform == 0
        return bytes(component.identifier for component in frame.components) == b"RGB"


def _parse_scan_header(payload: bytes, frame: Frame) -> Scan:
    indices = {component.identifier: index for index, component in enumerate(frame.components)}
    components = tuple(
        ScanComponent(indices.get(identifier, -1), *divmod(table_indices, 16))
        for identifier, table_indices in struct.iter_unpack("BB", payload[1:-3])
    )
    first_index, last_index, shifts = struct.unpack("BBB", payload[-3:])
    # Decoders ignore these fields in a sequential scan, and some cameras write zeros.
    scan = Scan(components, first_index, last_index, *divmod(shifts, 16)) if frame.is_progressive else Scan(components)
    if not _is_valid_scan(scan, frame):
        raise ValueError("a scan header is malformed")
    return scan


def _is_valid_scan(scan: Scan, frame: Frame) -> bool:
    if not scan.components or any(index < 0 or max(tables) > 3 for index, *tables in scan.components):
        return False
    members = [frame.components[component.component_index] for component in scan.components]
    blocks_per_mcu = sum(member.horizontal_sampling * member.vertical_sampling for member in members)
    is_dc_scan = scan.first_index == scan.last_index == 0
    is_ac_scan = 0 < scan.first_index <= scan.last_index < 64 and len(members) == 1
    return (
        len(set(members)) == len(members)
        and (len(members) == 1 or blocks_per_mcu <= _MAX_BLOCKS_PER_MCU)
        and (not frame.is_progressive or is_dc_scan or is_ac_scan)
        and scan.previous_shift in (0, scan.shift + 1)
        and scan.shift <= _MAX_SHIFT
    )


def _has_overflowing_ac(blocks: np.ndarray) -> bool:
    return bool(blocks.min() < -MAX_COEFFICIENT and blocks[:, 1:].min() < -MAX_COEFFICIENT)
