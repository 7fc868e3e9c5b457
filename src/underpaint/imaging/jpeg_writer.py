"""Write quantized coefficients as a JPEG file, with the segments that libjpeg writes and in its order."""

import struct
from collections.abc import Iterator

from underpaint.imaging.jpeg_image import Frame, JpegImage, Scan
from underpaint.imaging.jpeg_markers import Marker, encode_segment
from underpaint.imaging.jpeg_scan_encoding import encode_scan
from underpaint.imaging.jpeg_tables import load_standard_huffman_tables
from underpaint.system.concurrency import iterate_parallel


def write_jpeg(image: JpegImage, keep_metadata: bool = False) -> bytes:
    return assemble_file(image, encode_image_segments(image), keep_metadata)


def assemble_file(image: JpegImage, image_segments: bytes, keep_metadata: bool = False) -> bytes:
    """Return the file, given the result of `encode_image_segments`."""
    application_segments = image.metadata.encode_segments(keep_metadata)
    return encode_segment(Marker.SOI) + application_segments + image_segments + encode_segment(Marker.EOI)


def encode_image_segments(image: JpegImage) -> bytes:
    """Return the tables, the frame header and the scans."""
    return b"".join([*_iterate_quantization_segments(image), _encode_frame_header(image), *_iterate_scans(image)])


def _iterate_quantization_segments(image: JpegImage) -> Iterator[bytes]:
    for index, table in image.quantization_tables.items():
        is_wide = bool(table.max() > 255)
        yield encode_segment(Marker.DQT, bytes([16 * is_wide + index]) + table.astype(f">u{1 + is_wide}").tobytes())


def _encode_frame_header(image: JpegImage) -> bytes:
    frame = image.frame
    has_wide_table = any(table.max() > 255 for table in image.quantization_tables.values())
    has_extra_huffman_table = any(max(indices) > 1 for scan in image.scans for _, *indices in scan.components)
    sequential_marker = Marker.SOF1 if has_wide_table or has_extra_huffman_table else Marker.SOF0
    payload = struct.pack(">BHHB", 8, frame.height, frame.width, len(frame.components))
    for identifier, horizontal, vertical, table_index in frame.components:
        payload += bytes([identifier, 16 * horizontal + vertical, table_index])
    return encode_segment(Marker.SOF2 if frame.is_progressive else sequential_marker, payload)


def _iterate_scans(image: JpegImage) -> Iterator[bytes]:
    fixed_tables = load_standard_huffman_tables() if image.has_standard_huffman_tables else None
    encoded_scans = iterate_parallel(
        lambda scan: encode_scan(image.frame, scan, image.blocks, fixed_tables), image.scans
    )
    written_keys = set()
    restart_interval = 0
    for scan, (tables, data) in zip(image.scans, encoded_scans, strict=True):
        for key, table in tables.items():
            if fixed_tables is None or key not in written_keys:
                yield encode_segment(Marker.DHT, bytes([key]) + table.counts + table.symbols)
                written_keys.add(key)
        if scan.restart_interval != restart_interval:
            restart_interval = scan.restart_interval
            yield encode_segment(Marker.DRI, restart_interval.to_bytes(2))
        yield _encode_scan_header(image.frame, scan)
        yield data


def _encode_scan_header(frame: Frame, scan: Scan) -> bytes:
    fields = [len(scan.components)]
    for index, dc_index, ac_index in scan.components:
        fields += [frame.components[index].identifier, 16 * dc_index + ac_index]
    fields += [scan.first_index, scan.last_index, 16 * scan.previous_shift + scan.shift]
    return encode_segment(Marker.SOS, bytes(fields))
