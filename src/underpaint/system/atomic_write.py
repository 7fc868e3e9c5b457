"""Write files completely or not at all, and replace an existing file only on request."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from underpaint.errors import FileError, Remedy

DEFAULT_MODE = 0o666
_ADVICE_BY_ACTION = {"read": "check the path", "write": "check the directory's permissions and free space"}
_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")
_MAX_ANONYMOUS_FILES = 128  # each holds a descriptor until it is published, and the usual limits are 256 and 1024


def check_writable(path: Path, force: bool) -> None:
    """Raise now the error that `write_file` would raise after the work is done."""
    with translate_os_errors("write", path):
        if path.is_dir():
            raise FileError(f"{path} is a directory", "give a file name", path=path)
        if not force and os.path.lexists(path) and not _is_stream(path):
            raise FileError(f"{path} exists already", "choose another name", Remedy.OVERWRITE_FILE, path=path)
        if not path.parent.is_dir():
            raise FileError(f"the directory {path.parent} does not exist", "create it first", path=path)
        if not os.access(path.parent, os.W_OK) and not _is_stream(path):
            raise FileError(f"the directory {path.parent} is read-only", "choose another directory", path=path)


def write_file(path: Path, content: bytes, force: bool = False, mode: int = DEFAULT_MODE) -> None:
    write_files({path: content}, force, mode)


def write_files(contents: Mapping[Path, bytes], force: bool = False, mode: int = DEFAULT_MODE) -> None:
    write_file_sequence(list(contents), contents.values(), force, mode)


def write_file_sequence(
    paths: Sequence[Path], contents: Iterable[bytes], force: bool = False, mode: int = DEFAULT_MODE
) -> None:
    """Publish the files, in order, once all of them are on disk. A failure removes those that are new.

    A replaced file keeps its permissions, less any that an explicit `mode` withholds.
    """
    for path in paths:
        check_writable(path, force)
    with contextlib.ExitStack() as stack:
        temporary_paths: dict[Path, Path] = {}
        for path, content in zip(paths, contents, strict=True):
            with translate_os_errors("write", path):
                if _is_stream(path):
                    path.write_bytes(content)
                else:
                    prefer_anonymous = len(temporary_paths) < _MAX_ANONYMOUS_FILES
                    temporary_file = _write_temporary_file(path, content, mode, prefer_anonymous)
                    temporary_paths[path] = stack.enter_context(temporary_file)
        _publish_files(temporary_paths, force)


@contextlib.contextmanager
def create_directory(path: Path, mode: int = 0o777) -> Iterator[None]:
    """Create `path` if it is missing, and then remove it again if the block fails and leaves it empty."""
    if path.is_dir():
        yield
        return
    with translate_os_errors("write", path):
        path.mkdir(mode)
    try:
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            path.rmdir()
        raise


@contextlib.contextmanager
def translate_os_errors(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn an OSError into a FileError that reads "cannot ACTION PATH: reason"."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE_BY_ACTION.get(action, "choose another")
        raise FileError(f"cannot {action} {path}: {error.strerror or error}", advice, path=path) from error


def _is_stream(path: Path) -> bool:
    """Pipes and devices such as /dev/null are written to, not replaced."""
    return path.is_fifo() or path.is_char_device()


@contextlib.contextmanager
def _write_temporary_file(destination: Path, content: bytes, mode: int, prefer_anonymous: bool) -> Iterator[Path]:
    """Yield a path to `content` on disk. An anonymous file leaves no part of a secret behind, even after SIGKILL."""
    previous = destination.stat() if destination.exists() else None
    initial_mode = mode if previous is None else 0o600
    with contextlib.ExitStack() as stack:
        descriptor = _open_anonymous_file(destination.parent, initial_mode) if prefer_anonymous else None
        is_anonymous = descriptor is not None
        if descriptor is None:
            path = _generate_temporary_path(destination.parent)
            descriptor = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0), initial_mode)
            stack.callback(path.unlink, missing_ok=True)
        else:
            path = _DESCRIPTOR_DIRECTORY / str(descriptor)
        file = stack.enter_context(os.fdopen(descriptor, "wb"))
        if previous is not None:
            _copy_permissions(previous, descriptor, mode)
        file.write(content)
        file.flush()
        os.fsync(descriptor)
        if not is_anonymous:
            file.close()
        yield path


def _open_anonymous_file(directory: Path, mode: int) -> int | None:
    """Return a descriptor, or None where the system or the file system has no O_TMPFILE."""
    if hasattr(os, "O_TMPFILE") and _DESCRIPTOR_DIRECTORY.is_dir():
        with contextlib.suppress(OSError):
            return os.open(directory, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _copy_permissions(previous: os.stat_result, descriptor: int, mode: int) -> None:
    permissions = previous.st_mode & (0o777 if mode == DEFAULT_MODE else mode)
    if os.fstat(descriptor).st_gid != previous.st_gid:
        try:
            os.fchown(descriptor, -1, previous.st_gid)
        except OSError:
            permissions &= ~stat.S_IRWXG  # they would apply to another group
    with contextlib.suppress(OSError):  # FAT has no permissions; elsewhere the file stays at 0o600
        os.fchmod(descriptor, permissions)


def _publish_files(temporary_paths: Mapping[Path, Path], force: bool) -> None:
    with contextlib.ExitStack() as rollback:
        for path, temporary_path in temporary_paths.items():
            with translate_os_errors("write", path):
                is_new = not os.path.lexists(path)
                _publish_file(temporary_path, path, force)
            if is_new:
                rollback.callback(path.unlink, missing_ok=True)
        rollback.pop_all()


def _publish_file(temporary_path: Path, path: Path, force: bool) -> None:
    if temporary_path.parent != _DESCRIPTOR_DIRECTORY:
        check_writable(path, force)
        temporary_path.replace(path)
    elif force and os.path.lexists(path):
        linked_path = _generate_temporary_path(path.parent)
        _link_anonymous_file(temporary_path, linked_path)
        try:
            linked_path.replace(path)
        finally:
            linked_path.unlink(missing_ok=True)
    else:
        _link_anonymous_file(temporary_path, path)


def _link_anonymous_file(descriptor_path: Path, path: Path) -> None:
    # Only with src_dir_fd does Python call linkat, which follows the link in /proc. An absolute path ignores its value.
    os.link(descriptor_path, path, src_dir_fd=int(descriptor_path.name), follow_symlinks=True)


def _generate_temporary_path(directory: Path) -> Path:
    return directory / f".{os.urandom(8).hex()}.part"
