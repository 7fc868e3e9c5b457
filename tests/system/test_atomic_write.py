import errno
import os
import stat
import subprocess
import sys

import pytest

from underpaint.errors import FileError
from underpaint.system import atomic_write


@pytest.fixture(params=["anonymous", "named"])
def directory(request, tmp_path, monkeypatch):
    """An empty directory, once for each kind of temporary file."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    return tmp_path


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_existing_file_is_replaced_only_with_force(directory):
    atomic_write.write_file(directory / "file", b"old")
    with pytest.raises(FileError, match="exists already"):
        atomic_write.write_file(directory / "file", b"new")
    assert read_directory(directory) == {"file": b"old"}
    atomic_write.write_file(directory / "file", b"new", force=True)
    assert read_directory(directory) == {"file": b"new"}


@pytest.mark.parametrize(
    ("previous_mode", "requested_mode", "expected_mode"),
    [
        (0o600, 0o666, 0o600),
        (0o664, 0o666, 0o664),
        (0o4750, 0o666, 0o750),
        (0o644, 0o600, 0o600),
        (0o400, 0o600, 0o400),
    ],
    ids=oct,
)
def test_force_keeps_mode_and_never_exposes_private_file(directory, previous_mode, requested_mode, expected_mode):
    path = directory / "file"
    path.touch()
    path.chmod(previous_mode)
    atomic_write.write_file(path, b"new", force=True, mode=requested_mode)
    assert stat.S_IMODE(path.stat().st_mode) == expected_mode


@pytest.mark.parametrize("function_name", ["fsync", "link_or_replace"])
def test_failure_at_last_file_leaves_no_file(directory, monkeypatch, function_name):
    call_count = 0

    def fail_third_call(function):
        def call_or_fail(*arguments, **options):
            nonlocal call_count
            call_count += 1
            if call_count == 3:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return call_or_fail

    for name in function_name.split("_or_"):
        monkeypatch.setattr(os, name, fail_third_call(getattr(os, name)))
    with pytest.raises(FileError, match="No space left"):
        atomic_write.write_files({directory / name: b"content" for name in "abc"})
    assert read_directory(directory) == {}


def test_1100_files_are_written_under_limit_of_1024_descriptors(tmp_path):
    script = """
import os, pathlib, resource
from underpaint.system import atomic_write
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
os.fsync = lambda descriptor: None  # 1,100 flushes would take seconds
atomic_write.write_files({pathlib.Path(str(index)): b"%d" % index for index in range(1100)})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert read_directory(tmp_path) == {str(index): b"%d" % index for index in range(1100)}
