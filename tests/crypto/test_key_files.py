import pytest

from underpaint import UsageError
from underpaint.crypto.key_files import read_key_file


@pytest.mark.parametrize("text", ["clé", "clé\n", "clé\r\n", "\ufeffclé\r\n", "cle\u0301\n", "clé\n\n", "\nclé\n  \n"])
def test_key_file_is_normalized(text, tmp_path):
    (path := tmp_path / "key").write_bytes(text.encode())
    assert read_key_file(path) == "clé"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"  \n", "empty"),
        (b"two\nlines", "one line"),
        ("clé".encode("utf-16"), "not UTF-8"),
        ("clé".encode("cp1252"), "not UTF-8"),
        (b"x" * 70_000, "too long"),
    ],
    ids=range(6),
)
def test_invalid_key_file_is_refused(content, reason, tmp_path):
    (path := tmp_path / "key").write_bytes(content)
    with pytest.raises(UsageError, match=reason):
        read_key_file(path)
