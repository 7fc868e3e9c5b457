"""The interfaces that a key type implements."""

import secrets
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Protocol, Self

from underpaint.crypto.key_schedule import SALT_BYTES, KeySchedule

REPRESENTATIVE_BYTES = 32


class KeyPair(NamedTuple):
    identity: str  # the text of an age identity file, which stays private
    recipient: str  # `age1…`, which senders get


@dataclass(frozen=True)
class KeyMaterial:
    """The randomness of one image: a salt, or an ephemeral X25519 key whose representative begins with the salt."""

    public_bytes: bytes  # stored in the image
    ephemeral_key: bytes = field(default=b"", repr=False)

    @classmethod
    def generate_random(cls, length: int) -> Self:
        if length == SALT_BYTES:
            return cls(secrets.token_bytes(length))
        import monocypher

        return cls(*monocypher.elligator_key_pair())


class RobustKey[Key]:
    """A robust image's header must be found before its key material can be read, so a fixed key locates it."""

    def __init__(self, layout_key: bytes, key: Key) -> None:
        self.layout_key: Final = layout_key  # never encrypts anything
        self.key: Final = key  # gives the image's key schedule; Final makes the class covariant


class Recipient(Protocol):
    """A key that a secret can be encrypted to."""

    @property
    def key_material_bytes(self) -> int: ...

    def create_key_schedule(self, material: KeyMaterial) -> KeySchedule: ...

    def derive_robust_key(self) -> RobustKey[Recipient]: ...


class Identity(Protocol):
    """A key that decrypts."""

    @property
    def key_material_bytes(self) -> int: ...

    def derive_key_schedule(self, key_material: bytes) -> KeySchedule | None:
        """Return the schedule for an image's public `key_material`, or None if no sender could have written it."""

    def derive_robust_key(self) -> RobustKey[Identity]: ...
