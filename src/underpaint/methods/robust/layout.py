"""Which coefficients carry the pilots, the header and the body, and under which dither. All of it is stored data."""

import functools
import struct
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from underpaint.coding.ldpc import LdpcCode
from underpaint.crypto.key_schedule import derive_key, generate_keystream
from underpaint.methods.robust.spectrum import SQUARE_ASPECT, Domain, compute_band_shape

PILOT_COUNT = 256
VARIANT_COUNT = 256  # the first byte of the key material selects one, so that few images share a header layout
MIN_RADII = {Domain.LUMA: 40, Domain.CHROMA: 8}  # below, coefficients are so large that any nonlinearity is noise
HEADER_RADII = {Domain.LUMA: 180, Domain.CHROMA: 72}
HEADER_STEPS = (44.0, 50.0, 57.0, 65.0, 74.0, 86.0, 100.0, 120.0, 150.0, 200.0)
STEP_INDICES_PER_OCTAVE = 24
_HEADER_BITS_PER_BYTE = 32
_PARAMETER_FIELDS = struct.Struct(">HHBB")


@dataclass(frozen=True)
class Positions:
    """Spectrum indices. A frequency is the number of half cycles along its axis."""

    planes: np.ndarray
    short_frequencies: np.ndarray
    long_frequencies: np.ndarray

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, selection: slice | np.ndarray) -> Positions:
        return Positions(*(array[selection] for array in self.indices))

    def __add__(self, other: Positions) -> Positions:
        return Positions(*map(np.concatenate, zip(self.indices, other.indices, strict=True)))

    @property
    def indices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.planes, self.short_frequencies, self.long_frequencies

    def compute_radii(self, aspect: int) -> np.ndarray:
        """Return half cycles per longer side, in the direction of each wave."""
        return np.hypot(self.short_frequencies * (aspect / SQUARE_ASPECT), self.long_frequencies).astype(np.float32)


@dataclass(frozen=True)
class Lattice:
    """Bit b at a position is any coefficient step · (integer + b / 2 + dither / 256)."""

    positions: Positions
    dithers: np.ndarray  # uint8
    step: float


@dataclass(frozen=True)
class BodyParameters:
    """The writer's choices, which the header carries encrypted."""

    body_bytes: int
    codeword_bytes: int
    half_radius: int
    step_index: int

    @property
    def radius(self) -> int:
        return 2 * self.half_radius

    @property
    def step(self) -> float:
        return 2 ** (self.step_index / STEP_INDICES_PER_OCTAVE)

    @functools.cached_property
    def code(self) -> LdpcCode:
        return LdpcCode(self.body_bytes, 8 * self.codeword_bytes)

    def encrypt_fields(self, body_key: bytes) -> bytes:
        return _apply_parameter_mask(_PARAMETER_FIELDS.pack(*astuple(self)), body_key)

    @classmethod
    def decrypt_fields(cls, ciphertext: bytes, body_key: bytes) -> Self:
        return cls(*_PARAMETER_FIELDS.unpack(_apply_parameter_mask(ciphertext, body_key)))


@dataclass(frozen=True)
class Layout:
    """The keyed assignment of one domain's coefficients, for images of one aspect."""

    layout_key: bytes
    key_material_bytes: int
    domain: Domain
    aspect: int

    @functools.cached_property
    def header_code(self) -> LdpcCode:
        return create_header_code(self.key_material_bytes)

    @functools.cached_property
    def pilot_positions(self) -> Positions:
        band = list_band(self.domain, self.aspect, HEADER_RADII[self.domain])
        return _draw_lattice(self._derive_layout_subkey("pilot positions"), band, PILOT_COUNT, 0).positions

    @functools.cached_property
    def pilot_dithers(self) -> np.ndarray:
        """One row per variant."""
        keystream = generate_keystream(self._derive_layout_subkey("pilot dithers"), VARIANT_COUNT * PILOT_COUNT)
        return np.frombuffer(keystream, np.uint8).reshape(VARIANT_COUNT, PILOT_COUNT)

    def build_header_lattice(self, variant: int, step: float) -> Lattice:
        """Return the pilots, which carry zeros, followed by the positions of the header's codeword."""
        band = list_band(self.domain, self.aspect, HEADER_RADII[self.domain], self.pilot_positions)
        key = self._derive_layout_subkey(f"header {variant}")
        coded = _draw_lattice(key, band, self.header_code.codeword_bits, step)
        dithers = np.concatenate([self.pilot_dithers[variant], coded.dithers])
        return Lattice(self.pilot_positions + coded.positions, dithers, step)

    def encode_header(self, message: bytes) -> np.ndarray:
        """Return the bit of each position of the header's lattice."""
        return np.pad(self.header_code.encode_message(message), (PILOT_COUNT, 0))

    def build_body_lattice(self, body_key: bytes, parameters: BodyParameters, header: Lattice) -> Lattice:
        """The lattice is shorter than the codeword if `parameters` name too small a band."""
        band = list_band(self.domain, self.aspect, parameters.radius, header.positions)
        return _draw_lattice(derive_key(body_key, "robust body"), band, 8 * parameters.codeword_bytes, parameters.step)

    def _derive_layout_subkey(self, purpose: str) -> bytes:
        label = f"robust {self.domain.value} {self.aspect} {self.key_material_bytes} {purpose}"
        return derive_key(self.layout_key, label)


def create_header_code(key_material_bytes: int) -> LdpcCode:
    header_bytes = key_material_bytes + _PARAMETER_FIELDS.size
    return LdpcCode(header_bytes, _HEADER_BITS_PER_BYTE * header_bytes)


def list_band(domain: Domain, aspect: int, radius: int, excluded: Positions | None = None) -> Positions:
    """Return, in row-major order, the positions below `radius` that may carry a bit."""
    short_frequencies, long_frequencies = np.indices(compute_band_shape(radius, aspect), sparse=True)
    squared_radii = (aspect * short_frequencies) ** 2 + (SQUARE_ASPECT * long_frequencies) ** 2
    is_usable = ((SQUARE_ASPECT * MIN_RADII[domain]) ** 2 <= squared_radii) & (
        squared_radii < (SQUARE_ASPECT * radius) ** 2
    )
    # On the axes, horizons make coefficients large, and a change is a stripe across the whole image.
    is_usable &= (short_frequencies > 0) & (long_frequencies > 0)
    is_usable = np.stack([is_usable] * domain.plane_count)
    if excluded is not None:
        is_inside = (excluded.short_frequencies < is_usable.shape[1]) & (excluded.long_frequencies < radius)
        is_usable[excluded[is_inside].indices] = False
    return Positions(*np.nonzero(is_usable))


def _draw_lattice(key: bytes, band: Positions, count: int, step: float) -> Lattice:
    """Give each position of `band` a keystream word. The `count` smallest are used, and their low bytes are dither."""
    words = np.frombuffer(generate_keystream(key, 8 * len(band)), "<u8")
    order = np.argsort(words, kind="stable")[:count]
    return Lattice(band[order], words[order].astype(np.uint8), step)


def _apply_parameter_mask(fields: bytes, body_key: bytes) -> bytes:
    mask = generate_keystream(derive_key(body_key, "robust parameters"), len(fields))
    return bytes(field ^ mask_byte for field, mask_byte in zip(fields, mask, strict=True))
