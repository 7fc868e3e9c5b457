"""The endpoints that generate and read keys."""

import io
from typing import cast

import underpaint
from underpaint.crypto.age import format_age_recipient
from underpaint.crypto.key_files import diagnose_identity, is_asymmetric_key, parse_recipients, read_key_stream
from underpaint.crypto.x25519 import X25519Recipient
from underpaint.errors import Remedy, UsageError
from underpaint.ui import schema


def generate_key(_: schema.EmptyRequest) -> schema.KeyResponse:
    return schema.KeyResponse(underpaint.keygen())


def generate_key_pair(_: schema.EmptyRequest) -> schema.KeyPairResponse:
    return schema.KeyPairResponse(*underpaint.keygen(pair=True))


def read_key(file: schema.File) -> schema.KeyResponse:
    return schema.KeyResponse(read_key_stream(io.BytesIO(file.content.content), file.name))


def read_key_pair(file: schema.File) -> schema.KeyPairResponse:
    text = read_key(file).text
    public_keys = _format_public_keys(text, file.name)
    if problem := diagnose_identity(text):
        raise UsageError(f"{file.name}: {problem}", "load its private key")
    return schema.KeyPairResponse(text, public_keys)


def read_recipients(file: schema.File) -> schema.KeyResponse:
    """A private key is reduced to its public key, since the list of recipients is displayed and shared."""
    text = read_key(file).text
    public_keys = _format_public_keys(text, file.name)
    is_private = diagnose_identity(text) is None
    return schema.KeyResponse(public_keys if is_private else text)


def _format_public_keys(text: str, name: str) -> str:
    """Return the age recipient of each public or private key in `text`, one per line."""
    if not is_asymmetric_key(text):
        raise UsageError(f"{name} holds no age or ssh-ed25519 key", "", Remedy.GENERATE_KEY_PAIR)
    return "\n".join(map(format_age_recipient, cast(list[X25519Recipient], parse_recipients(text))))
