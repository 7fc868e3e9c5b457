"""Defer modules that our libraries import and seldom use, which would take an eighth of revealing a note.

Python 3.15's lazy imports can replace this.
"""

import importlib
import sys
import threading
from types import ModuleType
from typing import Any

_MODULE_NAMES = (
    *("decimal", "json", "pickle", "platform", "secrets", "subprocess", "tokenize", "traceback"),
    *("numpy._core._add_newdocs", "numpy._core._add_newdocs_scalars"),  # they only add docstrings
    *("PIL.ExifTags", "PIL.ImageOps"),
)
_lock = threading.Lock()


class _DeferredModule(ModuleType):
    """Stands in `sys.modules` until an attribute is read, and from then on forwards to the real module."""

    def __getattr__(self, name: str) -> Any:
        with _lock:
            if sys.modules.get(self.__name__) is self:
                del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


def defer_imports() -> None:
    for name in _MODULE_NAMES:
        sys.modules.setdefault(name, _DeferredModule(name))
