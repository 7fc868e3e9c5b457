"""Encrypt the body and the header region of one output image."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from underpaint.container.body import ENTRY_OVERHEAD_BYTES, WRAPPED_KEY_BYTES, Entry, encrypt_entries, wrap_content_key
from underpaint.container.header import HEADER_SLOT_BYTES, Header, HeaderFlag, encrypt_header, list_slot_offsets
from underpaint.crypto.key_schedule import KEY_BYTES, SALT_BYTES, KeySchedule
from underpaint.crypto.keys import KeyMaterial, Recipient

# The recipients of each payload. No recipient may appear twice, or its subkeys would encrypt two messages.
type RecipientGroups = Sequence[Sequence[Recipient]]


class Grant(NamedTuple):
    """One recipient's access: the key schedule of its header, and the entry that the header points to."""

    key_schedule: KeySchedule
    entry_index: int
    flags: HeaderFlag


def count_header_slots(groups: RecipientGroups) -> int:
    """An ephemeral key's representative is longer than a salt, and covers the first slot."""
    return sum(map(len, groups)) + (_get_key_material_bytes(groups) > SALT_BYTES)


def compute_overhead_bytes(groups: RecipientGroups) -> int:
    """Return how much longer a body is than its payloads."""
    wrapped_key_count = sum(len(group) for group in groups if len(group) > 1)
    return ENTRY_OVERHEAD_BYTES * len(groups) + (ENTRY_OVERHEAD_BYTES + WRAPPED_KEY_BYTES) * wrapped_key_count


@dataclass(frozen=True)
class ContainerWriter:
    """Fresh key material and the key schedules derived with it. Each `encrypt_` method may be called once."""

    key_material: bytes
    key_schedules: Sequence[KeySchedule]  # one per payload: its only recipient's, or a content key
    grants: Sequence[Grant]
    wrapped_keys: Sequence[Entry]

    @classmethod
    def from_recipients(cls, groups: RecipientGroups, has_format_2_records: bool = False) -> Self:
        material = KeyMaterial.generate_random(_get_key_material_bytes(groups))
        flags = HeaderFlag.FORMAT_2_RECORDS if has_format_2_records else HeaderFlag(0)
        key_schedules: list[KeySchedule] = []
        grants: list[Grant] = []
        wrapped_keys: list[Entry] = []
        for payload_index, group in enumerate(groups):
            recipient_schedules = [recipient.create_key_schedule(material) for recipient in group]
            if len(group) == 1:
                key_schedules += recipient_schedules
                grants.append(Grant(recipient_schedules[0], payload_index, flags))
                continue
            key_schedules.append(KeySchedule(secrets.token_bytes(KEY_BYTES)))
            for schedule in recipient_schedules:
                grants.append(Grant(schedule, len(groups) + len(wrapped_keys), flags | HeaderFlag.WRAPPED_KEY))
                wrapped_keys.append(Entry(wrap_content_key(key_schedules[-1], payload_index), schedule))
        if len({grant.key_schedule.master_key for grant in grants}) < len(grants):
            raise RuntimeError("a recipient appears twice; the nonce would repeat")
        return cls(material.public_bytes, key_schedules, grants, wrapped_keys)

    @property
    def has_format_2_records(self) -> bool:
        return HeaderFlag.FORMAT_2_RECORDS in self.grants[0].flags

    @property
    def entry_count(self) -> int:
        """The entries that the keys need, which is also the index of a shared entry."""
        return len(self.key_schedules) + len(self.wrapped_keys)

    def compute_body_bytes(self, payloads: Sequence[bytes], shared_payload: bytes | None = None) -> int:
        """Return the length that `encrypt_body` will give."""
        plaintexts = [*payloads, *(entry.payload for entry in self.wrapped_keys), shared_payload]
        return sum(ENTRY_OVERHEAD_BYTES + len(plaintext) for plaintext in plaintexts if plaintext is not None)

    def encrypt_body(self, payloads: Sequence[bytes], shared_entry: Entry | None = None) -> bytes:
        """Encrypt one payload per key schedule, then the wrapped keys, then `shared_entry` under its own key."""
        entries = [*map(Entry, payloads, self.key_schedules, strict=True), *self.wrapped_keys]
        return encrypt_entries(entries if shared_entry is None else [*entries, shared_entry])

    def encrypt_header_region(self, header: Header, current_region: bytes, associated_data: bytes) -> bytes:
        """Return `current_region` with the key material and each header in a random slot. Other slots are unchanged."""
        region = bytearray(self.key_material + current_region[len(self.key_material) :])
        free_offsets = [offset for offset in list_slot_offsets(current_region) if offset >= len(self.key_material)]
        offsets = secrets.SystemRandom().sample(free_offsets, len(self.grants))
        for offset, grant in zip(offsets, self.grants, strict=True):
            region[offset : offset + HEADER_SLOT_BYTES] = encrypt_header(header, *grant, associated_data)
        return bytes(region)


def _get_key_material_bytes(groups: RecipientGroups) -> int:
    return max(recipient.key_material_bytes for group in groups for recipient in group)
