"""Argument parsing, imports and interrupts before a command runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import PASSPHRASE, extract_secret

import underpaint


def run_script(script):
    environment = {**os.environ, "UNDERPAINT_PASSPHRASE": PASSPHRASE, "word": "expanded"}
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)


@pytest.mark.parametrize("command", ["colorize", "hide", "reveal", "capacity", "keygen", "ui", "train", "evaluate"])
def test_help_has_example_and_does_not_import_numpy(run_command, command):
    process = run_command(command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert f"  underpaint {command}".encode() in process.stdout
    assert b"numpy" not in process.stderr


def test_shell_completes_option_values(run_command):
    environment = {
        "_UNDERPAINT_COMPLETE": "bash_complete",
        "COMP_WORDS": "underpaint hide --method s",
        "COMP_CWORD": "3",
    }
    assert run_command(env=environment).stdout.split() == [b"plain,sdrnn"]


def test_installed_completion_is_a_valid_script_that_bash_loads(run_command, tmp_path):
    run_command("--install-completion", env={"HOME": str(tmp_path), "SHELL": "/bin/bash", "XDG_DATA_HOME": None})
    script = tmp_path / ".local/share/bash-completion/completions/underpaint"
    assert b"_underpaint_completion" in subprocess.check_output(["bash", "-c", f". {script}; complete -p underpaint"])


def test_text_is_not_expanded_on_windows(working_directory):
    process = run_script("""
import os, sys, types, click.core
from underpaint.cli import main
click.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
sys.argv[1:] = ["hide", "cover.png", "--text", "pa$$word $word %USERNAME%", "-o", "out.png"]
main()
""")
    assert process.returncode == 0
    assert extract_secret("out.png") == b"pa$$word $word %USERNAME%"


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_interrupt_during_import_exits_quietly(working_directory, module):
    process = run_script(f"""
import signal, sys
def interrupt_import(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise ImportError from error
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt_import)
sys.argv[1:] = ["capacity", "cover.png"]
from underpaint.cli import main
main()
""")
    assert process.returncode == 130
    assert process.stderr == b""


def test_hide_works_without_writable_compile_cache(run_command):
    source_directory = Path(underpaint.__file__).parent
    package = shutil.copytree(source_directory, "underpaint", ignore=shutil.ignore_patterns("kernels", "weights"))
    Path(package, "kernels").touch()  # a file, since permissions do not bind root
    environment = {"XDG_CACHE_HOME": os.devnull}
    run_command("hide", "cover.png", "--text", "x", "-o", "out.png", env=environment)
    assert extract_secret("out.png") == b"x"
