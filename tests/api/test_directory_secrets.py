import io
import os
import struct
import zipfile
from pathlib import Path

import pytest
from helpers import PASSPHRASE, load_photo
from hypothesis import given, settings
from hypothesis import strategies as st

import underpaint
from underpaint import DamagedError, FileError, Revealed, Secret
from underpaint.container.records import RecordKind


def list_tree(root):
    return {
        path.relative_to(root).as_posix(): path.is_file() and (path.read_bytes(), os.access(path, os.X_OK))
        for path in Path(root).rglob("*")
    }


def list_names(directory):
    return [path.name for path in Path(directory).iterdir()]


def forge_directory(*paths, name="tree"):
    entries = [struct.pack(">BHI", 0, len(path.encode()), 1) + path.encode() + b"x" for path in paths]
    return Secret(b"".join(entries), name, RecordKind.DIRECTORY)


@pytest.fixture
def tree(working_directory):
    for directory in (".project/empty", ".project/sub/.config"):
        Path(directory).mkdir(parents=True)
    for name in ("run.sh", "Makefile", "makefile", "sub/.config/-é.txt", "n" * 255):
        Path(".project", name).write_text(name)
    Path(".project/run.sh").chmod(0o755)
    return Path(".project")


def test_tree_round_trips_and_only_its_top_name_loses_the_dot(tree):
    stego = underpaint.hide("cover.png", tree, key=PASSPHRASE)
    underpaint.reveal(stego.data, key=PASSPHRASE, output="out/")
    assert list_names("out") == ["_project"]
    assert list_tree("out/_project") == list_tree(tree)
    assert not any(path.stat().st_mode & 0o077 for path in Path("out").rglob("*"))


def test_links_and_special_files_are_skipped_with_a_notice(tree):
    expected = list_tree(tree)
    (tree / "link").symlink_to("../cover.png")
    (tree / "loop").symlink_to("..")
    os.mkfifo(tree / "pipe")
    stego = underpaint.hide("cover.png", tree, key=PASSPHRASE)
    assert sum("skipped" in notice for notice in stego.notices) == 3
    underpaint.reveal(stego.data, key=PASSPHRASE, output="copy")
    assert list_tree("copy") == expected


PATH_COMPONENTS = st.sampled_from(["..", ".", "", "a", "A", "..\\b", "\0", "C:", "~", "長" * 200])


@settings(max_examples=60)
@given(st.lists(st.lists(PATH_COMPONENTS, max_size=4).map("/".join), max_size=4))
def test_stored_paths_never_leave_the_output(tmp_path_factory, paths):
    root = tmp_path_factory.mktemp("root")
    (parent := root / "a/b/c/d/e").mkdir(parents=True)
    try:
        Revealed("coded", (forge_directory(*paths),)).save(parent / "out")
    except FileError:  # one path is a file and another's directory
        assert not list(parent.iterdir())
    files = [path for path in root.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(parent / "out") for path in files)
    assert len(files) == (len(paths) if (parent / "out").exists() else 0)


def test_absolute_path_stays_in_the_output(tmp_path):
    Revealed("coded", (forge_directory(str(tmp_path / "escaped")),)).save(tmp_path / "out")
    assert list_names(tmp_path) == ["out"]


def test_tree_is_removed_if_another_secret_cannot_be_written(tmp_path):
    (tmp_path / "existing").write_text("old")
    with pytest.raises(FileError, match="exists already"):
        Revealed("coded", (forge_directory("a"), Secret(b"", "existing"))).save(tmp_path)
    assert list_names(tmp_path) == ["existing"]


def test_existing_directory_is_never_replaced(tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/mine").write_text("old")
    with pytest.raises(FileError, match="replaces nothing"):
        Revealed("coded", (forge_directory("a"),)).save(tmp_path, force=True)
    assert list_tree(tmp_path) == {"tree": False, "tree/mine": (b"old", False)}


def test_truncated_directory_is_damage(tmp_path):
    secret = Secret(forge_directory("a").data[:-1], "tree", RecordKind.DIRECTORY)
    with pytest.raises(DamagedError, match="modified"):
        Revealed("coded", (secret,)).save(tmp_path / "out")


def test_directory_on_standard_output_is_a_zip_archive(tree, run_command):
    underpaint.hide(load_photo(160, 144), tree, key=PASSPHRASE, output="out.png")
    archive = zipfile.ZipFile(io.BytesIO(run_command("reveal", "out.png", "-o", "-").stdout))
    assert archive.read("_project/run.sh") == b"run.sh"
    assert archive.getinfo("_project/empty/").is_dir()
