"""Messages and the key prompt. Standard output is reserved for results, so messages go to standard error."""

import contextlib
import getpass
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from underpaint.cli import streams
from underpaint.cli.options import COMMAND_WORDING, PASSPHRASE_VARIABLE
from underpaint.errors import Remedy, UnderpaintError, UsageError
from underpaint.system.filenames import replace_control_characters


def print_status(line: str, quiet: bool = False) -> None:
    if not quiet:
        print(replace_control_characters(line), file=sys.stderr)


def exit_with_error(error: UnderpaintError) -> NoReturn:
    print_status(f"underpaint: {error}")
    if hint := error.format_hint(COMMAND_WORDING):
        print_status(f"hint: {hint}")
    sys.exit(error.exit_code)


@contextlib.contextmanager
def require_extra(extra_name: str) -> Iterator[None]:
    """Turn a failed import in the block into advice to install the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"this command requires the package {error.name}", f"install underpaint's [{extra_name}] extra"
        ) from error


def read_keys(key_files: Sequence[Path], confirm: bool) -> list[str | Path]:
    """Return the key files, else the key from the environment, else from a prompt, which `confirm` repeats."""
    from underpaint.crypto.key_files import normalize_key_text, read_key_stream

    if key_files:
        return [
            read_key_stream(streams.get_stdin(), "standard input") if streams.is_stream(path) else path
            for path in key_files
        ]
    if PASSPHRASE_VARIABLE in os.environ:
        return [os.environ[PASSPHRASE_VARIABLE]]
    key = normalize_key_text(_prompt_for_key("Key: "))
    if confirm and normalize_key_text(_prompt_for_key("Key again: ")) != key:
        raise UsageError("the two keys differ", "type the same key twice")
    return [key]


def read_recipients(recipients: Sequence[str]) -> list[str]:
    from underpaint.crypto.key_files import read_key_stream

    return [
        read_key_stream(streams.get_stdin(), "standard input") if streams.is_stream(item) else item
        for item in recipients
    ]


def prompt_for_key_passphrase() -> str:
    error = UsageError("the OpenSSH private key is encrypted", "", Remedy.PROVIDE_KEY_PASSPHRASE)
    return _prompt_without_echo("Passphrase of the private key: ", error)


def _prompt_for_key(prompt: str) -> str:
    return _prompt_without_echo(prompt, UsageError("no key was given", "", Remedy.PROVIDE_KEY))


def _prompt_without_echo(prompt: str, error: UsageError) -> str:
    if (sys.stdin and sys.stdin.isatty()) or sys.stderr.isatty():
        with contextlib.suppress(EOFError, UnicodeDecodeError):
            return getpass.getpass(prompt)
    raise error
