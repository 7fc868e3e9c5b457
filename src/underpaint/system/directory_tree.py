"""Read a directory tree into memory, and write one completely or not at all."""

import contextlib
import enum
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from underpaint.errors import FileError
from underpaint.system.atomic_write import check_writable, translate_os_errors
from underpaint.system.filenames import sanitize_relative_path

_OWNER_ONLY = 0o700
_SYNC_THREAD_COUNT = 32  # concurrent calls of fsync share one flush of the device


class EntryKind(enum.IntEnum):
    """The values are stored data."""

    FILE = 0
    EXECUTABLE = 1
    DIRECTORY = 2


@dataclass(frozen=True)
class TreeEntry:
    """A file or directory. `path` is relative, uses forward slashes, and is sanitized on construction."""

    path: str
    data: bytes = field(default=b"", repr=False)
    kind: EntryKind = EntryKind.FILE

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", sanitize_relative_path(self.path))


def scan_tree(root: Path) -> tuple[dict[Path, os.stat_result], list[Path]]:
    """Return the regular files and directories under `root`, sorted, and the links and special files."""
    statuses = {}
    skipped = []
    pending = [root]
    while pending:
        directory = pending.pop()
        with translate_os_errors("read", directory):
            for path in directory.iterdir():
                status = path.lstat()
                if stat.S_ISDIR(status.st_mode) and not path.is_junction():
                    pending.append(path)
                elif not stat.S_ISREG(status.st_mode):
                    skipped.append(path)
                    continue
                statuses[path] = status
    return dict(sorted(statuses.items())), sorted(skipped)


def read_entry(root: Path, path: Path, status: os.stat_result) -> TreeEntry:
    relative_path = path.relative_to(root).as_posix()
    if stat.S_ISDIR(status.st_mode):
        return TreeEntry(relative_path, kind=EntryKind.DIRECTORY)
    kind = EntryKind.EXECUTABLE if status.st_mode & stat.S_IXUSR else EntryKind.FILE
    with translate_os_errors("read", path):
        return TreeEntry(relative_path, path.read_bytes(), kind)


@contextlib.contextmanager
def write_tree(destination: Path, entries: Iterable[TreeEntry]) -> Iterator[None]:
    """Create `destination` with `entries`, for its owner alone, and remove it again if the block fails.

    Nothing is ever replaced: the sender chooses the name, and an existing directory may hold anything.
    """
    import shutil  # with tempfile, it loads four compression libraries
    import tempfile

    _check_absent(destination)
    check_writable(destination, force=False)
    with translate_os_errors("write", destination):
        current_path = Path(tempfile.mkdtemp(".part", ".", destination.parent))
    try:
        with translate_os_errors("write", destination):
            paths = [_write_entry(current_path / entry.path, entry) for entry in entries]
            with ThreadPoolExecutor(_SYNC_THREAD_COUNT) as pool:
                list(pool.map(_sync_file, filter(None, paths), buffersize=4 * _SYNC_THREAD_COUNT))
            _check_absent(destination)
            current_path = current_path.rename(destination)
        yield
    except BaseException:
        shutil.rmtree(current_path, ignore_errors=True)
        raise


def _sync_file(path: Path) -> None:
    with path.open("r+b", buffering=0) as file:
        os.fsync(file.fileno())


def _check_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise FileError(f"{path} exists already, and a directory replaces nothing", "choose another output", path=path)


def _write_entry(path: Path, entry: TreeEntry) -> Path | None:
    """Return the path of the new file, or None for a directory."""
    directory = path if entry.kind is EntryKind.DIRECTORY else path.parent
    ancestors = itertools.chain([directory], directory.parents)
    for missing in reversed(list(itertools.takewhile(lambda path: not path.is_dir(), ancestors))):
        missing.mkdir(_OWNER_ONLY)
    if entry.kind is EntryKind.DIRECTORY:
        return None
    # Two names may be equal after sanitizing, or on a case-insensitive file system.
    numbered_paths = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))
    unused_path = next(itertools.filterfalse(os.path.lexists, itertools.chain([path], numbered_paths)))
    mode = _OWNER_ONLY if entry.kind is EntryKind.EXECUTABLE else 0o600
    with open(unused_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(entry.data)
    return unused_path
