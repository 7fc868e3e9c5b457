"""A progress bar on standard error. Rich is imported only if the work outlasts a delay."""

import contextlib
import functools
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from underpaint.system.progress import listen_to_progress

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5


@contextlib.contextmanager
def show_progress_bar(quiet: bool) -> Iterator[None]:
    start_time = time.monotonic()

    @functools.cache
    def start_bar() -> Progress:
        from rich.console import Console
        from rich.progress import Progress

        bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
        bar.add_task("")
        return bar

    def update_bar(description: str, completed: float, total: float) -> None:
        if quiet or time.monotonic() < start_time + _DELAY_SECONDS or not sys.stderr.isatty():
            return
        bar = start_bar()
        (task,) = bar.tasks
        if task.description != description:
            bar.reset(task.id)
        bar.update(task.id, description=description, completed=completed, total=total)

    with contextlib.ExitStack() as stack, listen_to_progress(update_bar):
        yield
