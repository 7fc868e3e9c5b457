"""The entry point of the `underpaint` command, a thin client of `underpaint.api`.

The commands are imported inside `main`, after the interrupt handler is installed.
"""

import contextlib
import gc
import os
import signal
import sys
from pathlib import Path

from underpaint.cli.deferred_imports import defer_imports
from underpaint.errors import UnderpaintError
from underpaint.system import process

_INTERRUPTED_EXIT_CODE = 130


def main() -> None:
    """Exit quietly after Ctrl-C, even where an extension module's import turns it into another exception."""
    received_signals = []

    def handle_interrupt(signal_number: int, frame: object) -> None:
        received_signals.append(signal_number)
        sys.exit(_INTERRUPTED_EXIT_CODE)  # click would turn KeyboardInterrupt into exit code 1

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle_interrupt)
    try:
        _configure_process()
        _run_app()
    except SystemExit as exit_request:
        if exit_request.code == 0 and process.is_exclusive:
            _exit_without_finalization()
        raise
    except Exception:
        if not received_signals:
            raise
        sys.exit(_INTERRUPTED_EXIT_CODE)


def _configure_process() -> None:
    if sys.stderr is None:  # closed by the caller; print() would fall back to standard output
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    gc.set_threshold(200_000)  # imports allocate many objects and no cyclic garbage
    # A decoder reacquires the GIL after each chunk, and would wait the default 5 ms for an importing thread each time.
    sys.setswitchinterval(0.0002)
    if sys.argv[1:2] not in (["train"], ["evaluate"]):
        process.is_exclusive = True
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would contend with our thread pool
    if sys.argv[1:2] == ["reveal"]:
        defer_imports()


def _exit_without_finalization() -> None:
    """Files are closed and threads joined by now. Freeing every module would take a twentieth of a short command."""
    with contextlib.suppress(OSError, ValueError):  # the ordinary exit then reports the stream's error
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(0)


def _run_app() -> None:
    from underpaint.cli.app import run_underpaint
    from underpaint.cli.terminal import exit_with_error

    try:
        # On Windows, click would otherwise expand $NAME and %NAME% in --text.
        run_underpaint(prog_name="underpaint", windows_expand_args=False)
    except UnderpaintError as error:
        exit_with_error(error)
    except MemoryError:
        exit_with_error(UnderpaintError("out of memory", "allow 600 MB plus 32 bytes per pixel"))
    except OSError as error:
        exit_with_error(UnderpaintError(str(error), "check the path, its permissions and the free space"))
