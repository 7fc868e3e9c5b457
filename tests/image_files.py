"""Builders of image files and ICC profiles that Pillow cannot write."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
from helpers import load_photo
from PIL import Image, ImageCms

from underpaint.imaging.png import encode_chunk

RGB = load_photo(144, 128)
GRAY = np.asarray(Image.fromarray(RGB).convert("L"))
ALPHA = np.tri(128, 144, 110, np.uint8) * 200
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Displays red samples as blue, and blue samples as red.
SWAPPED_PROFILE = SRGB_PROFILE.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
# Little-endian EXIF: orientation 6, and an XResolution stored as text instead of a rational.
MISTYPED_EXIF = b"Exif\0\0II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 3, b"72", 0)


def build_rgb_png(width, height, bit_depth, scanlines):
    header = encode_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bit_depth, 2))
    return b"\x89PNG\r\n\x1a\n" + header + encode_chunk(b"IDAT", zlib.compress(scanlines)) + encode_chunk(b"IEND", b"")


def insert_png_chunk(content, chunk_type, body):
    return content[:33] + encode_chunk(chunk_type, body) + content[33:]


def parse_png_chunks(content):
    """Return the concatenated bodies of the chunks of each type."""
    bodies = {}
    offset = 8
    while offset < len(content):
        length, chunk_type = struct.unpack_from(">I4s", content, offset)
        bodies[chunk_type] = bodies.get(chunk_type, b"") + content[offset + 8 : offset + 8 + length]
        offset += 12 + length
    return bodies


def build_gray_tiff(strip, bit_depth, extra_tags=None, sub_directory_tags=None):
    """Return a little-endian TIFF of the size of `GRAY`. Every tag has a single value."""

    def encode_directory(tags):
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
        return struct.pack("<H", len(tags)) + entries + bytes(4)

    tags = {256: 144, 257: 128, 258: bit_depth, 259: 1, 262: 1, 273: 8, 277: 1, 278: 128, 279: len(strip)}
    body = strip
    if sub_directory_tags:
        body += encode_directory(tags | sub_directory_tags)
        tags[330] = 8 + len(strip)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + encode_directory(tags | (extra_tags or {}))


def encode_heif(samples, **options):
    mode = "RGB;16" if samples.dtype == np.uint16 else "RGB"
    heif = pillow_heif.from_bytes(mode, samples.shape[1::-1], samples.tobytes())
    heif.save(buffer := io.BytesIO(), quality=90, chroma=444, enc_params={"preset": "ultrafast"}, **options)
    return buffer.getvalue()


def add_profile_tags(profile, tags):
    """Return `profile` with `tags` added. They replace any tags of the same signature."""
    entries = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * int.from_bytes(profile[128:132])])
    tags = {signature: profile[offset : offset + size] for signature, offset, size in entries} | tags
    table = body = b""
    for signature, data in tags.items():
        table += struct.pack(">4sII", signature, 132 + 12 * len(tags) + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    return (132 + len(table) + len(body)).to_bytes(4) + profile[4:128] + len(tags).to_bytes(4) + table + body
