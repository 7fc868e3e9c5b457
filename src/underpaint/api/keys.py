"""`keygen`, and the conversion of key arguments to text."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, overload

from underpaint.crypto.key_files import normalize_key_text, read_key_file
from underpaint.crypto.keys import KeyPair
from underpaint.crypto.passphrase import generate_passphrase
from underpaint.errors import Remedy, UsageError
from underpaint.outputs import PathLike
from underpaint.secret import list_sources
from underpaint.system.atomic_write import write_file

type Key = str | os.PathLike[str]  # a key's text, or a path object for its file
type Keys = Key | Sequence[Key]


@overload
def keygen(output: PathLike | None = None, *, pair: Literal[False] = False, force: bool = False) -> str: ...
@overload
def keygen(output: PathLike | None = None, *, pair: Literal[True], force: bool = False) -> KeyPair: ...
def keygen(output: PathLike | None = None, *, pair: bool = False, force: bool = False) -> str | KeyPair:
    """Return a random key, or with `pair` an age identity and its recipient. Only its owner can read `output`."""
    key: str | KeyPair = generate_passphrase()
    if pair:
        from underpaint.crypto.age import generate_identity_file

        key = KeyPair(*generate_identity_file())
    if output is not None:
        write_file(Path(output), (key.identity if isinstance(key, KeyPair) else f"{key}\n").encode(), force, 0o600)
    return key


def list_keys(keys: Keys | None) -> list[Key]:
    if isinstance(keys, KeyPair):  # a tuple, whose two strings are not two keys
        raise UsageError("a KeyPair is not a key", "pass its `recipient` to hide, and its `identity` to reveal")
    return [] if keys is None else list_sources(keys)


def list_key_files(*arguments: Keys | None) -> list[object]:
    return [key for keys in arguments for key in list_keys(keys) if isinstance(key, os.PathLike)]


def read_key_texts(key: Keys | None) -> list[str]:
    keys = list_keys(key)
    if not keys or not all(isinstance(item, str | os.PathLike) for item in keys):
        raise UsageError("a key is required", "", Remedy.PROVIDE_KEY)
    return [normalize_key_text(item) if isinstance(item, str) else read_key_file(Path(item)) for item in keys]
