"""How long work reports its progress, without knowing who shows it."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextlib.contextmanager
def listen_to_progress(listener: Listener) -> Iterator[None]:
    """Call `listener(task, completed, total)` for the work done inside this block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(task: str, completed: float, total: float) -> None:
    if listener := _listener.get():
        listener(task, completed, total)


def track_progress(items: Collection[T], task: str) -> Iterator[T]:
    for completed, item in enumerate(items):
        report_progress(task, completed, len(items))
        yield item
    report_progress(task, len(items), len(items))
