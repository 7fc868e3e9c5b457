"""A passphrase is one line of text. It is both a recipient and an identity."""

import base64
import functools
import re
import secrets
import unicodedata
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from underpaint.crypto.key_schedule import KEY_BYTES, SALT_BYTES, KeySchedule, derive_key
from underpaint.crypto.keys import KeyMaterial, RobustKey
from underpaint.errors import Remedy, UsageError

# Stored data.
_ROBUST_SALT = b"underpaint robust"
_ROBUST_LAYOUT_PURPOSE = "robust layout"
_ROBUST_MASTER_PURPOSE = "robust master"


def generate_passphrase() -> str:
    """Return 160 random bits as groups of letters and digits."""
    characters = base64.b32encode(secrets.token_bytes(20)).decode().lower()
    return "-".join(characters[start : start + 4] for start in range(0, len(characters), 4))


def normalize_passphrase(text: str) -> str:
    """Return the canonical form of `text`, whichever byte order mark, line ends and accents an editor wrote."""
    lines = [line for line in re.split("[\r\n]", text.removeprefix("\ufeff")) if line.strip()]
    if not lines:
        raise UsageError("the key is empty", "", Remedy.PROVIDE_KEY)
    if len(lines) > 1 or re.search("[\0\ud800-\udfff]", lines[0]):
        raise UsageError("a key must be one line of UTF-8 text", "", Remedy.PROVIDE_KEY)
    return unicodedata.normalize("NFC", lines[0])


def stretch_passphrase(text: str, salt: bytes) -> bytes:
    return Argon2id(salt=salt, length=KEY_BYTES, iterations=3, lanes=4, memory_cost=64 * 1024).derive(text.encode())


@dataclass(frozen=True)
class Passphrase:
    text: str = field(repr=False)  # normalized
    key_material_bytes = SALT_BYTES

    def create_key_schedule(self, material: KeyMaterial) -> KeySchedule:
        return self.derive_key_schedule(material.public_bytes[:SALT_BYTES])

    def derive_key_schedule(self, key_material: bytes) -> KeySchedule:
        return KeySchedule(stretch_passphrase(self.text, key_material))

    def derive_robust_key(self) -> RobustKey[StretchedPassphrase]:
        return self._stretched.derive_robust_key()

    @functools.cached_property
    def _stretched(self) -> StretchedPassphrase:
        return StretchedPassphrase(stretch_passphrase(self.text, _ROBUST_SALT))


@dataclass(frozen=True)
class StretchedPassphrase:
    """A passphrase after Argon2id under the robust carrier's fixed salt. An image's own salt enters through HKDF."""

    secret: bytes = field(repr=False)
    key_material_bytes = SALT_BYTES

    def create_key_schedule(self, material: KeyMaterial) -> KeySchedule:
        return self.derive_key_schedule(material.public_bytes)

    def derive_key_schedule(self, key_material: bytes) -> KeySchedule:
        return KeySchedule(derive_key(self.secret, _ROBUST_MASTER_PURPOSE, salt=key_material))

    def derive_robust_key(self) -> RobustKey[StretchedPassphrase]:
        return RobustKey(derive_key(self.secret, _ROBUST_LAYOUT_PURPOSE), self)
