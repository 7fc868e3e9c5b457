import ntpath
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from underpaint.system import filenames


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (".bash_profile", "_bash_profile"),
        ("../.ssh", "_ssh"),
        ("..x", "_.x"),
        ("\u200c.git", "_git"),
        ("-rf", "_rf"),
        ("--checkpoint=1", "_-checkpoint=1"),
        ("..", "secret.bin"),
        ("a.tar-1.gz", "a.tar-1.gz"),
        ("C:\\a\\b.txt", "b.txt"),
        ("a\u202egnp.exe", "a_gnp.exe"),
    ],
)
def test_name_is_sanitized(name, expected):
    assert filenames.sanitize_filename(name) == expected


@given(st.text())
@example("CONOUT$")
@example("conin$.txt")
@example("NUL .txt")
@example("COM¹")
@example("a:stream")
@example("a. ")
@example("con." + "x" * 236)
def test_sanitized_name_is_valid_on_windows(name):
    with mock.patch.object(filenames, "_IS_WINDOWS", True):
        sanitized = filenames.sanitize_filename(name)
        assert filenames.sanitize_filename(sanitized) == sanitized
    assert not ntpath.isreserved(sanitized)
    assert not sanitized.startswith((".", "-"))
    assert len(sanitized.encode()) <= 240


def test_names_equal_under_case_folding_are_numbered():
    names = filenames.deduplicate_filenames(["a.txt", "A.txt", "a-2.txt", "é", "e\u0301"])
    assert names == ["a.txt", "A-2.txt", "a-2-2.txt", "é", "e\u0301-2"]
