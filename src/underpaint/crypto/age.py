"""The text forms of age's X25519 keys."""

import secrets

import bech32

from underpaint.crypto.key_schedule import KEY_BYTES
from underpaint.crypto.x25519 import X25519Identity, X25519Recipient
from underpaint.errors import UsageError

_RECIPIENT_PREFIX = "age"
_IDENTITY_PREFIX = "age-secret-key-"


def generate_identity_file() -> tuple[str, str]:
    """Return a new identity file, as `age-keygen` writes one, and its recipient."""
    identity = X25519Identity(secrets.token_bytes(KEY_BYTES))
    recipient = format_age_recipient(identity.recipient)
    return f"# public key: {recipient}\n{_encode_key(_IDENTITY_PREFIX, identity.private_key).upper()}\n", recipient


def format_age_recipient(recipient: X25519Recipient) -> str:
    return _encode_key(_RECIPIENT_PREFIX, recipient.public_key)


def parse_age_recipient(text: str) -> X25519Recipient:
    return X25519Recipient(_decode_key(_RECIPIENT_PREFIX, text, "recipient"))


def parse_age_identity(text: str) -> X25519Identity:
    return X25519Identity(_decode_key(_IDENTITY_PREFIX, text, "identity"))


def _encode_key(prefix: str, key: bytes) -> str:
    return bech32.bech32_encode(prefix, bech32.convertbits(key, 8, 5) or [])


def _decode_key(expected_prefix: str, text: str, role: str) -> bytes:
    prefix, groups = bech32.bech32_decode(text)
    key = bytes(bech32.convertbits(groups or [], 5, 8, pad=False) or [])
    if prefix != expected_prefix or len(key) != KEY_BYTES:
        raise UsageError(f"the age {role} is mistyped or incomplete: its checksum fails", "copy it again")
    return key
