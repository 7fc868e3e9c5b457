"""The header region: a salt, then slots. Each key's encrypted header tells a reader how to extract the body."""

import contextlib
import enum
import struct
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from underpaint.crypto.key_schedule import SALT_BYTES, TAG_BYTES, KeySchedule
from underpaint.errors import FileError

MAX_HEADER_SLOTS = 16
SDRNN_PAPER_VARIANT = 255  # of Method.SDRNN, whose other variants are entry indices
_FIELDS = struct.Struct(">BB4sBIB")
HEADER_SLOT_BYTES = _FIELDS.size + TAG_BYTES
_HEADER_PURPOSE = "header"
_ENTRY_INDEX_MASK = 0x3F


class Method(enum.IntEnum):
    """The values are stored in headers, and the lowercase names are option and JSON values."""

    COLORIZE = 1
    CODED = 2
    SDRNN = 3
    JPEG = 4

    @property
    def label(self) -> str:
        return self.name.lower()


class HeaderFlag(enum.IntFlag):
    """The high bits of a header's last byte. Each marks a body that a format 1 reader could not read."""

    FORMAT_2_RECORDS = 0x40
    WRAPPED_KEY = 0x80  # the entry holds a content key, not the payload


class Header(NamedTuple):
    method: Method
    body_bytes: int  # of all keys together
    variant: int = 0  # defined by the method
    model_id: bytes = bytes(4)


class DecryptedHeader(NamedTuple):
    header: Header
    key_schedule: KeySchedule
    entry_index: int  # of this key in the body's offset table
    flags: HeaderFlag


def compute_region_bytes(slot_count: int) -> int:
    return SALT_BYTES + slot_count * HEADER_SLOT_BYTES if slot_count else 0


def compute_slot_count(max_region_bytes: int) -> int:
    return max(0, min(MAX_HEADER_SLOTS, (max_region_bytes - SALT_BYTES) // HEADER_SLOT_BYTES))


def list_slot_offsets(region: bytes) -> range:
    return range(SALT_BYTES, len(region), HEADER_SLOT_BYTES)


def encrypt_header(
    header: Header, key_schedule: KeySchedule, entry_index: int, flags: HeaderFlag, associated_data: bytes
) -> bytes:
    version = _select_format_version(header.method, header.variant, flags)
    fields = version, header.method, header.model_id, header.variant, header.body_bytes, flags | entry_index
    return key_schedule.encrypt_message(_HEADER_PURPOSE, _FIELDS.pack(*fields), associated_data)


def decrypt_header(region: bytes, key_schedule: KeySchedule, associated_data: bytes) -> DecryptedHeader | None:
    """Return the header in the slot of `region` that authenticates under `key_schedule`, if there is one."""
    for offset in list_slot_offsets(region):
        with contextlib.suppress(InvalidTag):
            slot = region[offset : offset + HEADER_SLOT_BYTES]
            return _parse_header(key_schedule.decrypt_message(_HEADER_PURPOSE, slot, associated_data), key_schedule)
    return None


def _parse_header(fields: bytes, key_schedule: KeySchedule) -> DecryptedHeader:
    version, method, model_id, variant, body_bytes, last_byte = _FIELDS.unpack(fields)
    flags = HeaderFlag(last_byte & ~_ENTRY_INDEX_MASK)
    if method not in Method or version != _select_format_version(method, variant, flags):
        raise FileError("this image was made by a later version of underpaint", "upgrade underpaint")
    header = Header(Method(method), body_bytes, variant, model_id)
    return DecryptedHeader(header, key_schedule, last_byte & _ENTRY_INDEX_MASK, flags)


def _select_format_version(method: Method, variant: int, flags: HeaderFlag) -> int:
    """Return the lowest version whose reader can read the body."""
    return 2 if flags or method > Method.SDRNN or (method, variant) == (Method.SDRNN, SDRNN_PAPER_VARIANT) else 1
