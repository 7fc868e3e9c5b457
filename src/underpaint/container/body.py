"""The bytes that a method carries: a masked offset table, then one ciphertext per entry."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from underpaint.container.header import DecryptedHeader, HeaderFlag
from underpaint.crypto.key_schedule import KEY_BYTES, TAG_BYTES, KeySchedule
from underpaint.errors import DamagedError

_TABLE_ENTRY = struct.Struct(">II")  # offset and length
ENTRY_OVERHEAD_BYTES = _TABLE_ENTRY.size + TAG_BYTES
WRAPPED_KEY_BYTES = KEY_BYTES + 1  # a content key, and the index of the entry that it encrypts
_BODY_PURPOSE = "body"
_TABLE_PURPOSE = "table"


class Entry(NamedTuple):
    payload: bytes
    key_schedule: KeySchedule  # that encrypts the payload


def encrypt_entries(entries: Sequence[Entry]) -> bytes:
    table = []
    ciphertexts = []
    offset = _TABLE_ENTRY.size * len(entries)
    for payload, key_schedule in entries:
        ciphertext = key_schedule.encrypt_message(_BODY_PURPOSE, payload)
        table.append(_mask_table_entry(_TABLE_ENTRY.pack(offset, len(ciphertext)), key_schedule))
        ciphertexts.append(ciphertext)
        offset += len(ciphertext)
    return b"".join(table + ciphertexts)


def decrypt_payload(body: bytes, entry_index: int, key_schedule: KeySchedule) -> bytes:
    """Decrypt the range of `body` that entry `entry_index` of the offset table points to."""
    table_entry = body[_TABLE_ENTRY.size * entry_index : _TABLE_ENTRY.size * (entry_index + 1)]
    try:
        offset, length = _TABLE_ENTRY.unpack(_mask_table_entry(table_entry, key_schedule))
        return key_schedule.decrypt_message(_BODY_PURPOSE, body[offset : offset + length])
    except (InvalidTag, struct.error) as error:
        raise DamagedError from error


def decrypt_entry(body: bytes, header: DecryptedHeader) -> Entry:
    """Return the payload that `header` leads to, with the key schedule that encrypted it."""
    plaintext = decrypt_payload(body, header.entry_index, header.key_schedule)
    if HeaderFlag.WRAPPED_KEY not in header.flags:
        return Entry(plaintext, header.key_schedule)
    if len(plaintext) != WRAPPED_KEY_BYTES:
        raise DamagedError
    content_key = KeySchedule(plaintext[:KEY_BYTES])
    return Entry(decrypt_payload(body, plaintext[KEY_BYTES], content_key), content_key)


def wrap_content_key(content_key: KeySchedule, entry_index: int) -> bytes:
    return content_key.master_key + bytes([entry_index])


def _mask_table_entry(table_entry: bytes, key_schedule: KeySchedule) -> bytes:
    mask = key_schedule.generate_keystream(_TABLE_PURPOSE, len(table_entry))
    return (int.from_bytes(table_entry) ^ int.from_bytes(mask)).to_bytes(len(table_entry))
