"""Sanitize untrusted file names and text for a file system and a terminal."""

import ntpath
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

DEFAULT_FILENAME = "secret.bin"
_IS_WINDOWS = os.name == "nt"
_MAX_COMPONENT_BYTES = 255
_MAX_NAME_BYTES = 240  # leaves space for a numeric suffix within the 255 bytes that file systems allow
_MAX_SUFFIX_LENGTH = 16
_BIDI_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_REPLACEMENT_CHARACTER = "\ufffd"


def sanitize_filename(name: str) -> str:
    """Return a base name that cannot leave its directory and that the file system accepts. Idempotent.

    A leading dot would make a hidden file that a shell or an editor may execute (.bash_profile), and a leading dash
    would become an option when a glob expands. Both are replaced by an underscore.
    """
    base_name = replace_control_characters(re.split(r"[/\\]", name)[-1]).replace(_REPLACEMENT_CHARACTER, "_")
    if not base_name.strip(". "):
        return DEFAULT_FILENAME
    # HFS+ ignores format characters such as U+200C, so a dot after them is still a leading dot there.
    base_name = re.sub(r"^[\u200c-\u200f\u206a-\u206f\ufeff]*[.-]", "_", base_name)
    base_name = _truncate_filename(base_name)
    return _escape_windows_filename(base_name) if _IS_WINDOWS else base_name


def sanitize_relative_path(path: str) -> str:
    """Return a path below its root, with forward slashes. Its components keep a leading dot or dash. Idempotent."""
    components = [component for component in path.split("/") if component not in ("", ".")]
    return "/".join(map(_sanitize_component, components)) or DEFAULT_FILENAME


def deduplicate_filenames(names: Iterable[str]) -> list[str]:
    """Number the names that a case-insensitive or normalizing file system would treat as equal."""
    unique_names: dict[str, str] = {}
    counts: dict[str, int] = {}
    for name in names:
        path = Path(name)
        candidate = name
        while _normalize_filename(candidate) in unique_names:
            counts[name] = counts.get(name, 1) + 1
            candidate = f"{path.stem}-{counts[name]}{path.suffix}"
        unique_names[_normalize_filename(candidate)] = candidate
    return list(unique_names.values())


def replace_control_characters(text: str, keep: str = "") -> str:
    """Replace each character that a terminal would interpret, except those in `keep`, by U+FFFD."""
    return "".join(
        _REPLACEMENT_CHARACTER if character not in keep and _is_control_character(character) else character
        for character in text
    )


def _sanitize_component(name: str) -> str:
    name = name if name.isprintable() else replace_control_characters(name)
    name = "__" if name == ".." else re.sub(rf"[\\{_REPLACEMENT_CHARACTER}]", "_", name)
    name = _truncate_filename(name) if len(name.encode()) > _MAX_COMPONENT_BYTES else name
    return _escape_windows_filename(name) if _IS_WINDOWS else name


def _is_control_character(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs") or character in _BIDI_CONTROLS


def _normalize_filename(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _truncate_filename(name: str) -> str:
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    suffix = Path(name).suffix[:_MAX_SUFFIX_LENGTH]
    return name.encode()[: _MAX_NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix


def _escape_windows_filename(name: str) -> str:
    """Replace reserved characters and a trailing dot or space, and prefix a device name such as CONOUT$."""
    name = re.sub(r'[<>:"|?*]|[. ]$', "_", name)
    return _escape_windows_filename(_truncate_filename(f"_{name}")) if ntpath.isreserved(name) else name
