"""Read a key's text and tell its type: a passphrase, age keys, or OpenSSH Ed25519 keys.

The key libraries are imported only for the types that need them.
"""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from underpaint.crypto.key_checks import create_key_type_error, is_public_key
from underpaint.crypto.keys import Identity, Recipient
from underpaint.crypto.passphrase import Passphrase, normalize_passphrase
from underpaint.errors import UsageError
from underpaint.system.atomic_write import translate_os_errors

if TYPE_CHECKING:
    from underpaint.crypto.x25519 import X25519Identity, X25519Recipient

_MAX_KEY_FILE_BYTES = 1 << 16
_KEY_PREFIX = re.compile(
    r"""^\s*(age1[a-z0-9]{40}|AGE-(SECRET-KEY|PLUGIN)-|(ssh-(ed25519|rsa|dss)|ecdsa-sha2-\S+|sk-\S+)\s+AAAA
    |-{4,5}\ ?BEGIN\ |PuTTY-User-Key-File|age-encryption\.org/)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SSH_PUBLIC_KEY = re.compile(r"(?:^|\s)(AAAA[A-Za-z0-9+/]+=*)(?:\s|$)")
_SSH_PRIVATE_KEY = re.compile(r"-----BEGIN OPENSSH PRIVATE KEY-----(.*?)-----END OPENSSH PRIVATE KEY-----", re.DOTALL)
_UNSUPPORTED_TYPES = {
    r"(?i)^age1pq1|^AGE-SECRET-KEY-PQ-": "post-quantum age",
    r"(?i)^AGE-PLUGIN-|^age1[a-z0-9.+_-]{2,}1[a-z0-9]{40}": "age plugin",
    r"^age-encryption\.org/|BEGIN AGE ENCRYPTED": "passphrase-encrypted age",
    r"BEGIN PGP": "OpenPGP",
    r"BEGIN SSH2": "RFC 4716",
    r"^PuTTY-User-Key-File": "PuTTY",
    r"BEGIN RSA": "PEM RSA",
    r"BEGIN (?!OPENSSH)": "PEM",
}


def read_key_file(path: Path) -> str:
    with translate_os_errors("read", path), path.open("rb") as file:
        return read_key_stream(file, str(path))


def read_key_stream(stream: BinaryIO, name: str) -> str:
    """Return the normalized key text in `stream`. Errors call it `name`."""
    content = stream.read(_MAX_KEY_FILE_BYTES + 1)
    if len(content) > _MAX_KEY_FILE_BYTES:
        raise UsageError(f"{name} is too long to be a key", "a key file holds a passphrase, or age or OpenSSH keys")
    try:
        return normalize_key_text(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"the key in {name} is not UTF-8 text", "save it as UTF-8") from error
    except UsageError as error:
        raise UsageError(f"{name}: {error}", error.advice, *error.remedies) from error


def normalize_key_text(text: str) -> str:
    text = text.removeprefix("\ufeff")
    return text if is_asymmetric_key(text) else normalize_passphrase(text)


def is_asymmetric_key(text: str) -> bool:
    """Whether `text` holds public or private keys of any type, and so must never encrypt as a passphrase."""
    return is_public_key(text) or bool(_KEY_PREFIX.search(text))


def parse_recipients(text: str) -> list[Recipient]:
    """Return the passphrase, or the recipient of each public or private key in `text`."""
    text = normalize_key_text(text)
    if not is_asymmetric_key(text):
        return [Passphrase(text)]
    _check_key_type(text)
    if private_key := _SSH_PRIVATE_KEY.search(text):
        from underpaint.crypto.ssh import parse_ssh_recipient

        return [parse_ssh_recipient(private_key[1])]
    return [_parse_recipient_line(line) for line in _list_key_lines(text)]


def parse_identities(text: str, get_password: Callable[[], str] | None = None) -> list[Identity]:
    """Return the identities to try. Format 1 took any one line as a passphrase, so such a text is also tried as one."""
    text = normalize_key_text(text)
    try:
        passphrase = Passphrase(normalize_passphrase(text))
    except UsageError:
        return _parse_private_keys(text, get_password)
    with contextlib.suppress(UsageError):
        if is_asymmetric_key(text):
            return [*_parse_private_keys(text, get_password), passphrase]
    return [passphrase]


def diagnose_identity(text: str) -> str | None:
    """Return why the one-line asymmetric key `text` is not an identity, if it is not."""
    try:
        if is_asymmetric_key(text) and not _SSH_PRIVATE_KEY.search(text):
            _parse_private_keys(normalize_key_text(text), None)
    except UsageError as error:
        return str(error)
    return None


def _parse_private_keys(text: str, get_password: Callable[[], str] | None) -> list[Identity]:
    parse_recipients(text)  # names an unsupported type before any prompt
    if private_key := _SSH_PRIVATE_KEY.search(text):
        from underpaint.crypto.ssh import parse_ssh_identity

        return [parse_ssh_identity(private_key[0], get_password)]
    identities: list[Identity] = [identity for line in _list_key_lines(text) if (identity := _parse_identity(line))]
    if not identities:
        raise UsageError("the key is a public key, which cannot reveal", "use its private key")
    return identities


def _parse_identity(line: str) -> X25519Identity | None:
    from underpaint.crypto.age import parse_age_identity

    return parse_age_identity(line) if line.upper().startswith("AGE-SECRET-KEY-") else None


def _parse_recipient_line(line: str) -> X25519Recipient:
    from underpaint.crypto.age import parse_age_recipient

    if identity := _parse_identity(line):
        return identity.recipient
    if line.lower().startswith("age1"):
        return parse_age_recipient(line)
    if public_key := _SSH_PUBLIC_KEY.search(line):
        from underpaint.crypto.ssh import parse_ssh_recipient

        return parse_ssh_recipient(public_key[1])
    raise UsageError(
        "the key holds a public or private key among other text, or an incomplete one",
        "keep one whole key per line, and start comments with #",
    )


def _list_key_lines(text: str) -> list[str]:
    """Return the lines that are not comments. `age-keygen` prints a recipient after the label that is dropped here."""
    lines = [line.strip().removeprefix("Public key: ") for line in text.splitlines()]
    if key_lines := [line for line in lines if line and not line.startswith("#")]:
        return key_lines
    raise UsageError("the key holds only comments", "remove the # before the public key")


def _check_key_type(text: str) -> None:
    for line in _list_key_lines(text):
        for pattern, key_type in _UNSUPPORTED_TYPES.items():
            if re.search(pattern, line):
                raise create_key_type_error(key_type)
