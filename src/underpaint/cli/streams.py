"""Standard input and output, which the argument `-` stands for. The caller may have closed either."""

import sys
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from underpaint.errors import FileError, UsageError
from underpaint.system.atomic_write import translate_os_errors


def is_stream(argument: object) -> bool:
    return str(argument) == "-"


def check_stream_conflicts(inputs: Sequence[object], output: str | None, as_json: bool) -> None:
    if sum(map(is_stream, inputs)) > 1:
        raise UsageError("standard input can be only one of the inputs", "give the others as files")
    if is_stream(output) and as_json:
        raise UsageError("--json and -o - both need standard output", "write to a file")


def get_stdin() -> BinaryIO:
    if sys.stdin is None:
        raise FileError("standard input is closed", "give a file")
    return sys.stdin.buffer


def read_image_argument(argument: str) -> str | bytes:
    """Return the path unchanged, or the content of standard input."""
    return get_stdin().read() if is_stream(argument) else argument


def list_input_sources(arguments: Sequence[object]) -> list[object]:
    """Replace `-` by standard input, since the file that it is redirected from is an input too."""
    return [sys.stdin if is_stream(argument) else argument for argument in arguments]


def is_stdout_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def check_stdout_accepts_binary() -> None:
    if is_stdout_terminal():
        raise UsageError("standard output is a terminal, and the data is binary", "give -o FILE, or redirect it")


def write_stdout(content: bytes) -> None:
    """Write all of `content`, or raise FileError."""
    if sys.stdout is None:
        raise FileError("standard output is closed", "redirect it, or give -o FILE")
    with translate_os_errors("write", "standard output"), open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        stream.write(content)


def write_json(fields: Mapping[str, object]) -> None:
    import json

    write_stdout(json.dumps(fields).encode() + b"\n")
