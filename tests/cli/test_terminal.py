"""The command on a pseudoterminal."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

from helpers import PASSPHRASE, extract_secret

import underpaint
from underpaint import Secret


def run_on_terminal(*arguments, responses=()):
    """Return the exit code and the terminal's output. Each prompt gets a response; None sends SIGINT."""
    controller, terminal = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "underpaint", *arguments],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env={name: value for name, value in os.environ.items() if name != "UNDERPAINT_PASSPHRASE"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    )
    os.close(terminal)
    output = b""
    pending_responses = list(responses)
    with contextlib.suppress(OSError):  # Linux reports the end of the output as EIO
        while chunk := os.read(controller, 4096):
            output += chunk
            if pending_responses and output.endswith(b": "):
                if (response := pending_responses.pop(0)) is None:
                    process.send_signal(signal.SIGINT)
                else:
                    os.write(controller, response.encode() + b"\n")
    os.close(controller)
    return process.wait(), output


def test_hide_prompts_twice_without_echo_and_can_be_interrupted(assert_files_unchanged):
    arguments = "hide", "cover.png", "--text", "x", "-o", "out.png"
    with assert_files_unchanged():
        assert run_on_terminal(*arguments, responses=["one", "other"])[0] == 2
        assert run_on_terminal(*arguments, responses=[None])[0] == 130
    exit_code, output = run_on_terminal(*arguments, responses=[PASSPHRASE, PASSPHRASE])
    assert exit_code == 0
    assert PASSPHRASE.encode() not in output
    assert extract_secret("out.png") == b"x"


def test_terminal_gets_no_binary_data_or_control_characters(working_directory):
    secrets = [Secret(b"\x1b]0;binary\x07", "\x1b]0;name"), Secret.from_text("\x1b]0;text")]
    underpaint.hide("cover.png", secrets, key=PASSPHRASE, output="out.png")
    exit_code, output = run_on_terminal("reveal", "out.png", responses=[PASSPHRASE])
    assert exit_code == 0
    assert b"text" in output
    assert b"\x1b]" not in output
    assert b"binary" not in output
    assert Path("_]0;name").read_bytes() == secrets[0].data
