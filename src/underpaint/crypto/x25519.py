"""X25519 recipients and identities.

A raw point can be recognized without a key, so an image holds the Elligator 2 representative of its ephemeral key.
"""

import hmac
from dataclasses import dataclass, field
from typing import Self

import monocypher

from underpaint.crypto.key_schedule import KeySchedule, derive_key
from underpaint.crypto.keys import REPRESENTATIVE_BYTES, KeyMaterial, RobustKey
from underpaint.errors import UsageError

_MASTER_PURPOSE = "x25519"
_LAYOUT_PURPOSE = "x25519 robust layout"


@dataclass(frozen=True)
class X25519Recipient:
    public_key: bytes
    key_material_bytes = REPRESENTATIVE_BYTES

    def create_key_schedule(self, material: KeyMaterial) -> KeySchedule:
        shared_secret = _exchange_keys(material.ephemeral_key, self.public_key)
        if shared_secret is None:
            raise UsageError("the public key is a point of low order, so anyone could reveal", "ask for another key")
        return _derive_master(shared_secret, material.public_bytes, self.public_key)

    def derive_robust_key(self) -> RobustKey[Self]:
        return RobustKey(derive_key(self.public_key, _LAYOUT_PURPOSE), self)


@dataclass(frozen=True)
class X25519Identity:
    private_key: bytes = field(repr=False)
    key_material_bytes = REPRESENTATIVE_BYTES

    @property
    def recipient(self) -> X25519Recipient:
        return X25519Recipient(monocypher.x25519_public_key(self.private_key))

    def derive_key_schedule(self, key_material: bytes) -> KeySchedule | None:
        shared_secret = _exchange_keys(self.private_key, monocypher.elligator_map(key_material))
        if shared_secret is None:
            return None
        return _derive_master(shared_secret, key_material, self.recipient.public_key)

    def derive_robust_key(self) -> RobustKey[Self]:
        return RobustKey(self.recipient.derive_robust_key().layout_key, self)


def _exchange_keys(private_key: bytes, public_key: bytes) -> bytes | None:
    """Return the shared secret, or None if it is all zeros, as it is for a public key of low order."""
    shared_secret = monocypher.x25519(private_key, public_key)
    return None if hmac.compare_digest(shared_secret, bytes(len(shared_secret))) else shared_secret


def _derive_master(shared_secret: bytes, representative: bytes, public_key: bytes) -> KeySchedule:
    return KeySchedule(derive_key(shared_secret, _MASTER_PURPOSE, salt=representative + public_key))
