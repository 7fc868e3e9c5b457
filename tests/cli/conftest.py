import contextlib
from pathlib import Path

import pytest


def snapshot_directory():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def assert_files_unchanged(working_directory):
    """A context manager that fails if its block creates, removes or modifies a file."""

    @contextlib.contextmanager
    def compare_snapshots():
        expected = snapshot_directory()
        yield
        assert snapshot_directory() == expected

    return compare_snapshots
