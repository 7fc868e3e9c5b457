"""The application segments of an output JPEG. None of them holds a copy of the image."""

import struct
from dataclasses import dataclass, field
from typing import Self

from underpaint.imaging import metadata
from underpaint.imaging.isolated_pillow import Image
from underpaint.imaging.jpeg_markers import MAX_SEGMENT_BYTES, Marker, encode_segment
from underpaint.imaging.raster import Raster

_PROFILE_PREFIX = b"ICC_PROFILE\0"
_PROFILE_CHUNK_BYTES = MAX_SEGMENT_BYTES - len(_PROFILE_PREFIX) - 2
_MAX_PROFILE_CHUNKS = 255
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_MAX_DENSITY = 65535


@dataclass(frozen=True)
class JpegMetadata:
    profile: bytes | None = field(default=None, repr=False)  # ICC, sanitized
    orientation: int = 1
    resolution: metadata.Resolution | None = None  # along the stored axes
    exif: bytes | None = field(default=None, repr=False)  # as read; these two are written only on request
    xmp: bytes | None = field(default=None, repr=False)

    @classmethod
    def from_raster(cls, raster: Raster) -> Self:
        return cls(raster.profile, 1, raster.resolution, raster.exif, raster.xmp)

    @classmethod
    def from_opened_jpeg(cls, image: Image.Image) -> Self:
        """Read the metadata of a gray or YCbCr JPEG whose pixels keep their stored orientation."""
        tags = metadata.parse_exif(image.info)
        orientation = metadata.read_orientation(tags)
        resolution = metadata.read_resolution(image, tags)
        if resolution is not None and orientation >= 5:
            resolution = resolution._replace(x=resolution.y, y=resolution.x)
        profile, _ = metadata.read_color_tags(image.info, None, is_gray=image.mode == "L")
        return cls(profile, orientation, resolution, image.info.get("exif") or None, metadata.read_xmp(image.info))

    def encode_segments(self, keep_metadata: bool) -> bytes:
        """Return JFIF, the orientation and the profile, with the other EXIF and XMP if `keep_metadata` is true."""
        app1_payloads = [self._encode_exif(keep_metadata)]
        if keep_metadata and self.xmp:
            app1_payloads.append(_XMP_PREFIX + metadata.sanitize_xmp(self.xmp))
        return b"".join(
            [
                encode_segment(Marker.APP0, self._encode_jfif()),
                *(encode_segment(Marker.APP1, item) for item in app1_payloads if 0 < len(item) <= MAX_SEGMENT_BYTES),
                *(encode_segment(Marker.APP2, chunk) for chunk in self._split_profile()),
            ]
        )

    def _encode_jfif(self) -> bytes:
        x, y, is_absolute = self.resolution or (1, 1, False)
        densities = (min(_MAX_DENSITY, max(1, round(density))) for density in (x, y))
        return struct.pack(">5sBBBHHBB", b"JFIF", 1, 1, is_absolute, *densities, 0, 0)

    def _encode_exif(self, keep_metadata: bool) -> bytes:
        """Return the EXIF payload, or no bytes. Tags too large for a segment are dropped, but not the orientation."""
        kept = metadata.sanitize_exif(self.exif) if keep_metadata and self.exif else None
        tags = metadata.parse_exif({"exif": kept}) if kept and len(kept) < MAX_SEGMENT_BYTES - 64 else Image.Exif()
        if self.orientation != 1:
            tags[metadata.ORIENTATION_TAG] = self.orientation
        return tags.tobytes() if tags else b""

    def _split_profile(self) -> list[bytes]:
        profile = self.profile or b""
        offsets = range(0, len(profile), _PROFILE_CHUNK_BYTES)
        if len(offsets) > _MAX_PROFILE_CHUNKS:
            return []
        return [
            _PROFILE_PREFIX + bytes([number, len(offsets)]) + profile[offset : offset + _PROFILE_CHUNK_BYTES]
            for number, offset in enumerate(offsets, 1)
        ]
