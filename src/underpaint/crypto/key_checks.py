"""Checks on a key that is about to encrypt. `reveal` accepts any passphrase, so that older images open."""

import re
from collections.abc import Sequence

from underpaint.errors import Remedy, UsageError

_PUBLIC_KEY_PATTERN = re.compile(
    r"""(?<![\w+/])AAAA[B-P][A-Za-z0-9+/]{40}      # OpenSSH, any type: base64 of a 32-bit length and the type name
    | (?i:\bage1(?:[a-z0-9.+_-]+1)?[ac-hj-np-z02-9]{58})  # age, plugins included: Bech32
    | BEGIN\ [A-Z0-9 ]*(?:PUBLIC\ KEY|CERTIFICATE)  # PEM, RFC 4716 and OpenPGP armor
    """,
    re.VERBOSE,
)
_GENERATED_KEY_PATTERN = re.compile(r"[a-z2-7]{4}(-[a-z2-7]{4}){7}")
_MIN_GUESSES = 10**10  # zxcvbn's threshold for an offline attack on a slow hash
_MIN_ROBUST_GUESSES = 10**18
_MAX_ESTIMATED_LENGTH = 72  # zxcvbn's limit; its time is superlinear in the length


def is_public_key(text: str) -> bool:
    return bool(_PUBLIC_KEY_PATTERN.search(text))


def create_key_type_error(key_type: str) -> UsageError:
    return UsageError(
        f"{key_type} keys are not supported", "use an age X25519 or ssh-ed25519 key", Remedy.GENERATE_KEY_PAIR
    )


def check_robust_passphrase(passphrase: str) -> None:
    """The robust layout key has a fixed salt, so one precomputed dictionary would serve against every image."""
    if _is_guessable(passphrase, _MIN_ROBUST_GUESSES):
        raise UsageError(
            "the key is too guessable for a robust image, which needs a passphrase worth 10^18 guesses",
            "use six or more random words",
            Remedy.GENERATE_KEY,
        )


def list_passphrase_notices(passphrases: Sequence[str]) -> list[str]:
    notices = []
    for number, passphrase in enumerate(passphrases, 1):
        label = "the key" if len(passphrases) == 1 else f"key {number}"
        if whitespace := describe_outer_whitespace(passphrase):
            notices.append(f"{label} {whitespace}")
        if _is_guessable(passphrase, _MIN_GUESSES):
            notices.append(f"{label} is guessable, and anyone with the image can try keys offline")
    return notices


def describe_outer_whitespace(passphrase: str) -> str | None:
    """Return a predicate such as "ends with a space, ...", or None if there is no leading or trailing whitespace."""
    for verb, character in (("ends", passphrase[-1]), ("starts", passphrase[0])):
        if character.isspace():
            return f"{verb} with a {'tab' if character == '\t' else 'space'}, which is part of the key"
    return None


def _is_guessable(passphrase: str, min_guesses: int) -> bool:
    if _GENERATED_KEY_PATTERN.fullmatch(passphrase):
        return False  # skips loading zxcvbn's dictionaries
    from zxcvbn import zxcvbn

    return zxcvbn(passphrase[:_MAX_ESTIMATED_LENGTH])["guesses"] < min_guesses
