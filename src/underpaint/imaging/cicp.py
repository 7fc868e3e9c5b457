"""Color spaces given as ITU-T H.273 code points (PNG's cICP, HEIF's and AVIF's nclx), and their ICC equivalents.

Decoding must not change sample values, because they may hold a secret. So the code points become an ICC profile,
which every output format can carry. For HDR, that profile tone-maps to SDR in viewers that ignore the code points.
"""

from typing import NamedTuple

import numpy as np

from underpaint.imaging import icc
from underpaint.imaging.color import linearize_srgb

_D65 = (0.3127, 0.3290)
_BT709_PRIMARIES = 1
_PRIMARIES = {  # the x, y chromaticities of red, green, blue and white
    _BT709_PRIMARIES: ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06), _D65),
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06), _D65),  # BT.601, 625 lines
    6: ((0.63, 0.34), (0.31, 0.595), (0.155, 0.07), _D65),  # BT.601, 525 lines
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),  # BT.2020
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.314, 0.351)),  # DCI-P3
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), _D65),  # Display P3
}
_PQ_TRANSFER = 16
_HLG_TRANSFER = 18
_GAMMA_TRANSFERS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # viewers display all other SDR transfer functions as sRGB
_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
_TONE_MAP_KNEE = 0.75  # relative to reference white; darker values are unchanged
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


class Cicp(NamedTuple):
    """The code points of an RGB color space."""

    primaries: int
    transfer: int
    is_full_range: bool = True

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ_TRANSFER, _HLG_TRANSFER)

    @property
    def is_srgb(self) -> bool:
        """Whether viewers display these samples as they do untagged ones."""
        has_srgb_primaries = self.primaries == _BT709_PRIMARIES or self.primaries not in _PRIMARIES
        return has_srgb_primaries and self.is_full_range and not self.is_hdr and self.transfer not in _GAMMA_TRANSFERS

    def to_bytes(self) -> bytes:
        """Serialize as the body of a PNG cICP chunk or an ICC cicp tag."""
        return bytes([self.primaries, self.transfer, 0, self.is_full_range])

    def build_profile(self) -> bytes:
        chromaticities = np.array(_PRIMARIES.get(self.primaries, _PRIMARIES[_BT709_PRIMARIES]))
        xyz = np.column_stack([chromaticities, 1 - chromaticities.sum(1)]) / chromaticities[:, 1:]
        colorants, white = xyz[:3].T, xyz[3]
        cone_gains = (_BRADFORD @ icc.D50_WHITE) / (_BRADFORD @ white)
        adaptation = np.linalg.solve(_BRADFORD, cone_gains[:, None] * _BRADFORD)
        rgb_to_xyz = adaptation @ (colorants * np.linalg.solve(colorants, white))
        curve = np.rint(65535 * self._compute_display_light(np.linspace(0, 1, 256))).astype(">u2")
        tags = {
            b"wtpt": b"XYZ \0\0\0\0" + icc.encode_fixed_point(icc.D50_WHITE),
            b"chad": b"sf32\0\0\0\0" + icc.encode_fixed_point(adaptation),
            b"cicp": b"cicp\0\0\0\0" + self.to_bytes(),
        }
        for channel, colorant in zip((b"r", b"g", b"b"), rgb_to_xyz.T, strict=True):
            tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + icc.encode_fixed_point(colorant)
            tags[channel + b"TRC"] = b"curv\0\0\0\0" + len(curve).to_bytes(4) + curve.tobytes()
        return icc.build_profile(tags)

    def _compute_display_light(self, signal: np.ndarray) -> np.ndarray:
        """Map `signal` in 0..1 to linear light in 0..1 on an SDR display."""
        if not self.is_full_range:
            signal = ((255 * signal - 16) / 219).clip(0, 1)
        if self.is_hdr:
            nits = _convert_pq_to_nits(signal) if self.transfer == _PQ_TRANSFER else _convert_hlg_to_nits(signal)
            return _compress_highlights(nits / _REFERENCE_WHITE_NITS)
        if self.transfer in _GAMMA_TRANSFERS:
            return signal ** _GAMMA_TRANSFERS[self.transfer]
        return linearize_srgb(signal)


def _convert_pq_to_nits(signal: np.ndarray) -> np.ndarray:
    """The SMPTE ST 2084 electro-optical transfer function."""
    root = signal ** (32 / 2523)
    return 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _convert_hlg_to_nits(signal: np.ndarray) -> np.ndarray:
    """The ITU-R BT.2100 transfer function on a 1000-nit display, with the system gamma applied per channel."""
    scene_light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene_light**1.2


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """Map `light` above the knee into the remaining range. The curve strictly increases, so it can be inverted."""
    excess = np.maximum(light - _TONE_MAP_KNEE, 0)
    return np.minimum(light, _TONE_MAP_KNEE) + excess / (1 + excess / (1 - _TONE_MAP_KNEE))
