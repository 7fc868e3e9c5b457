"""Convert the fields of a request to the arguments of the API."""

import functools
from typing import Any

from underpaint.crypto.key_files import is_asymmetric_key
from underpaint.errors import Remedy, UsageError
from underpaint.pipeline.image_file import ImageFile
from underpaint.secret import Secret
from underpaint.system.directory_tree import EntryKind, TreeEntry
from underpaint.ui import schema


def open_image(file: schema.File) -> ImageFile:
    return _open_cached_image(file.content.content, file.name)


def convert_secret(secret: schema.SecretInput) -> Secret:
    match secret:
        case schema.TextSecret():
            return Secret.from_text(secret.text)
        case schema.FileSecret():
            return Secret(secret.content.content, secret.name)
        case schema.DirectorySecret():
            return Secret.from_entries(secret.name, [_convert_entry(entry) for entry in secret.entries])


def convert_recipients(text: str) -> list[str]:
    """The API would read any other string as a path, and no request may name a file on this machine."""
    if text and not is_asymmetric_key(text):
        raise UsageError("a recipient is not a public key", "use age1… or ssh-ed25519 keys", Remedy.GENERATE_KEY_PAIR)
    return [text] if text else []


def convert_hints(hints: list[schema.Hint]) -> list[tuple[int, int, str]]:
    return [(hint.x, hint.y, hint.color) for hint in hints]


def convert_embed_options(request: schema.EmbedRequest) -> dict[str, Any]:
    """Return the keyword arguments that `hide` and `colorize` share."""
    return {
        "key": request.keys,
        "recipients": convert_recipients(request.recipients),
        "robust": request.channel == "chat",
        "format": None if request.channel == "chat" else request.channel,
        "max_size": request.max_size,
        "keep_metadata": request.keeps_metadata,
        "force": request.allows_replacement,
    }


@functools.lru_cache(maxsize=1)
def _open_cached_image(content: bytes, name: str) -> ImageFile:
    """Consecutive requests are about one image, which is thus decoded once."""
    return ImageFile(content, name)


def _convert_entry(entry: schema.DirectoryEntry) -> TreeEntry:
    if entry.content is None:
        return TreeEntry(entry.path, b"", EntryKind.DIRECTORY)
    return TreeEntry(entry.path, entry.content.content, EntryKind.FILE)
