"""OpenSSH Ed25519 keys, converted to X25519 by the usual birational map."""

import base64
import re
from collections.abc import Callable

from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from nacl import bindings
from nacl.exceptions import CryptoError

from underpaint.crypto.key_checks import create_key_type_error
from underpaint.crypto.x25519 import X25519Identity, X25519Recipient
from underpaint.errors import Remedy, UsageError

_PUBLIC_KEY_BLOB = re.compile(rb"\0\0\0\x0bssh-ed25519\0\0\0\x20(.{32})", re.DOTALL)
_KEY_TYPE = re.compile(rb"\0\0\0.((?:ssh|ecdsa|sk)-[a-z0-9@.-]+)", re.DOTALL)


def parse_ssh_recipient(encoded_key: str) -> X25519Recipient:
    """Parse the base64 of a public key, or of a private key, whose public half is never encrypted."""
    try:
        blob = base64.b64decode(encoded_key)
        key_type = _KEY_TYPE.search(blob)
        if key_type and key_type[1] != b"ssh-ed25519":
            raise create_key_type_error(key_type[1].decode())
        if public_key := _PUBLIC_KEY_BLOB.search(blob):
            return X25519Recipient(bindings.crypto_sign_ed25519_pk_to_curve25519(public_key[1]))
    except (ValueError, CryptoError) as error:
        raise _create_malformed_key_error() from error
    raise _create_malformed_key_error()


def parse_ssh_identity(pem: str, get_password: Callable[[], str] | None) -> X25519Identity:
    """Load an OpenSSH private key. `get_password` is called only if the key is encrypted."""
    private_key: object
    try:
        private_key = load_ssh_private_key(pem.encode(), None)
    except TypeError:  # the library's signal that a password is needed
        private_key = _decrypt_private_key(pem, get_password)
    except (ValueError, UnsupportedAlgorithm) as error:
        raise _create_malformed_key_error() from error
    if not isinstance(private_key, Ed25519PrivateKey):
        raise _create_malformed_key_error()
    key_pair = private_key.private_bytes_raw() + private_key.public_key().public_bytes_raw()
    return X25519Identity(bindings.crypto_sign_ed25519_sk_to_curve25519(key_pair))


def _decrypt_private_key(pem: str, get_password: Callable[[], str] | None) -> object:
    if get_password is None:
        raise UsageError("the OpenSSH private key is encrypted", "", Remedy.PROVIDE_KEY_PASSPHRASE)
    password = get_password()
    try:
        return load_ssh_private_key(pem.encode(), password.encode(errors="surrogateescape"))
    except (ValueError, TypeError, UnsupportedAlgorithm, InvalidTag) as error:
        raise UsageError(
            "the passphrase does not decrypt the OpenSSH private key", "", Remedy.PROVIDE_KEY_PASSPHRASE
        ) from error


def _create_malformed_key_error() -> UsageError:
    return UsageError("the OpenSSH key is malformed or incomplete", "copy it again")
