"""The data of a directory record: an entry per file and per directory."""

import struct
from collections.abc import Iterable

from underpaint.errors import DamagedError, UsageError
from underpaint.system.directory_tree import EntryKind, TreeEntry

_ENTRY_HEADER = struct.Struct(">BHI")  # kind, then the lengths of the path and the data
_MAX_PATH_BYTES = 0xFFFF


def serialize_entries(entries: Iterable[TreeEntry]) -> bytes:
    parts = []
    for entry in entries:
        path = entry.path.encode(errors="replace")
        if len(path) > _MAX_PATH_BYTES:
            raise UsageError(f"a path of {len(path)} bytes exceeds the limit of {_MAX_PATH_BYTES}", "shorten it")
        parts += [_ENTRY_HEADER.pack(entry.kind, len(path), len(entry.data)), path, entry.data]
    return b"".join(parts)


def parse_entries(content: bytes) -> list[TreeEntry]:
    """Return the entries, with paths that cannot leave their directory."""
    entries = []
    offset = 0
    try:
        while offset < len(content):
            kind, path_bytes, data_bytes = _ENTRY_HEADER.unpack_from(content, offset)
            data_offset = offset + _ENTRY_HEADER.size + path_bytes
            offset = data_offset + data_bytes
            path = content[data_offset - path_bytes : data_offset].decode(errors="replace")
            entries.append(TreeEntry(path, content[data_offset:offset], EntryKind(kind)))
    except (struct.error, ValueError) as error:
        raise DamagedError from error
    if offset > len(content):
        raise DamagedError
    return entries
