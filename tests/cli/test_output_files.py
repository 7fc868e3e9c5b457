"""Outputs are complete or absent, are reported, and never replace an input."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

from helpers import PASSPHRASE, extract_secret, generate_random_bytes

import underpaint
from underpaint import Secret


def test_full_disk_keeps_old_file_and_leaves_no_partial_file(run_command, assert_files_unchanged):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    underpaint.hide("cover.png", [b"small", generate_random_bytes(9000)], key=PASSPHRASE, output="out.png")
    for command_line in ("hide cover.png --text x -o out.png --force", "reveal out.png"):
        with assert_files_unchanged():
            process = run_command(*command_line.split(), preexec_fn=limit_file_size, exit_code=1)
        assert b"cannot write" in process.stderr


def test_sigkill_during_write_leaves_no_file(assert_files_unchanged):
    underpaint.hide("cover.png", b"plaintext", key=PASSPHRASE, output="out.png")
    script = f"""
import os, signal, underpaint
os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
underpaint.reveal("out.png", key={PASSPHRASE!r}, output="secret.png", force=True)
"""
    with assert_files_unchanged():
        assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL


def test_quiet_reveal_prints_paths_and_creates_private_directory(run_command):
    underpaint.hide("cover.png", Secret(b"x", ".bash_profile"), key=PASSPHRASE, output="out.png")
    assert b"_bash_profile" in run_command("reveal", "out.png", "--quiet").stderr
    assert b"revealed/_bash_profile" in run_command("reveal", "out.png", "--quiet", "-o", "revealed/").stderr
    assert Path("revealed").stat().st_mode & 0o777 == 0o700
    assert run_command("reveal", "out.png", "--quiet", "-o", "named.txt").stderr == b""


def test_force_never_replaces_key_file(run_command):
    Path("my.key").write_text(PASSPHRASE)
    Path("link.key").symlink_to("my.key")
    Path("key.png").hardlink_to("my.key")
    underpaint.hide("cover.png", Secret(b"x", "my.key"), key=PASSPHRASE, output="out.png")
    for command_line in ("reveal out.png", "hide cover.png --text x -o key.png", "colorize cover.png -o key.png"):
        process = run_command(*command_line.split(), "--key-file", "link.key", "--force", exit_code=1)
        assert b"is an input" in process.stderr
    assert Path("my.key").read_text() == PASSPHRASE


def test_output_with_trailing_slash_is_directory(run_command):
    assert b"new/cover.png" in run_command("hide", "cover.png", "--text", "x", "-o", "new/", "--quiet").stderr
    assert extract_secret("new/cover.png") == b"x"


def test_broken_pipe_is_file_error(run_command):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = run_command("hide", "cover.png", "--text", "x", "-o", "-", stdout=write_descriptor, exit_code=1)
    os.close(write_descriptor)
    assert b"cannot write standard output" in process.stderr


def test_closed_standard_streams_give_errors(run_command):
    def reveal_with_closed_descriptor(image, descriptor):
        return run_command("reveal", image, preexec_fn=lambda: os.close(descriptor), exit_code=1)

    underpaint.hide("cover.png", Secret.from_text("x"), key=PASSPHRASE, output="out.png")
    assert b"input is closed" in reveal_with_closed_descriptor("-", 0).stderr
    assert b"output is closed" in reveal_with_closed_descriptor("out.png", 1).stderr
    assert reveal_with_closed_descriptor("missing.png", 2).stdout == b""
