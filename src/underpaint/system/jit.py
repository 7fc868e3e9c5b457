"""Kernels: inner loops that numba compiles to self-contained object code, which then runs without numba.

The wheel carries the object code (see hatch_build.py). A file of it is named by a hash of all that the code depends
on: source, constants, argument types, operating system and instruction set. If no file matches, the first call
compiles one. A kernel takes arrays, numbers and tuples of them, returns an integer or nothing, and cannot allocate.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from underpaint.errors import FileError
from underpaint.system.atomic_write import write_file
from underpaint.system.kernel_source import ArgumentType, KernelSource, get_argument_type

PACKAGE_KERNEL_DIRECTORY = Path(__file__).parents[1] / "kernels"
_DIGEST_BYTES = 32


def compile_kernel(**options: Any) -> Callable[[Callable], Callable]:
    """Return a decorator for a function that Python calls. It releases the GIL. `options` go to `numba.njit`."""
    return lambda function: _Kernel(KernelSource(function, options))


def compile_subroutine(**options: Any) -> Callable[[Callable], Any]:
    """Return a decorator for a function that only kernels call."""
    return lambda function: KernelSource(function, options)


def compile_intrinsic(function: Callable) -> Any:
    """Like `numba.extending.intrinsic`, except that numba is imported only when a kernel is compiled."""
    return KernelSource(function, {}, is_intrinsic=True)


class _Kernel:
    def __init__(self, source: KernelSource) -> None:
        self._source = source
        self._functions: dict[ArgumentType, Callable[..., int]] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any) -> int:
        signature = get_argument_type(arguments)
        with self._lock:
            if signature not in self._functions:
                self._functions[signature] = _load_function(self._source, signature)
        # numba's calling convention: pointers to the result and to an exception come first, and a status is returned.
        result = ctypes.c_int64()
        exception = ctypes.c_void_p()
        if self._functions[signature](ctypes.byref(result), ctypes.byref(exception), *_flatten_argument(arguments)):
            raise RuntimeError(f"kernel {self._source.function.__name__} raised an exception")
        return result.value


def _flatten_argument(argument: Any) -> Iterator[Any]:
    """Yield the C arguments that numba expects. An array's first two, its owner and its Python object, are null."""
    if isinstance(argument, tuple):
        for item in argument:
            yield from _flatten_argument(item)
    elif isinstance(argument, np.ndarray):
        fields = 0, 0, argument.size, argument.itemsize, argument.ctypes.data, *argument.shape, *argument.strides
        yield from map(ctypes.c_ssize_t, fields)
    else:
        yield np.ctypeslib.as_ctypes_type(np.asarray(argument).dtype)(argument)


def _load_function(source: KernelSource, signature: ArgumentType) -> Callable[..., int]:
    from underpaint.system import object_code

    def get_filename(target: object_code.Target) -> str:
        key = repr((_hash_toolchain(), source.compute_digest(), signature, target))
        return f"{source.function.__name__.strip('_')}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"

    for target in object_code.list_host_targets():
        if code := _read_code(get_filename(target)):
            return object_code.link_function(code, target)
    from underpaint.system.kernel_compiler import compile_object_code

    code, target = compile_object_code(source, signature)
    _write_code(get_filename(target), code)
    return object_code.link_function(code, target)


@functools.cache
def _hash_toolchain() -> str:
    """Hash the modules that define how object code is generated and called."""
    names = "jit.py", "kernel_source.py", "kernel_compiler.py", "object_code.py"
    return hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in names)).hexdigest()


def _list_directories() -> list[Path]:
    """The user's cache serves an installation that is not writable."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return [PACKAGE_KERNEL_DIRECTORY, *([user_cache / "underpaint"] if user_cache.is_absolute() else [])]


def _read_code(filename: str) -> bytes | None:
    for directory in _list_directories():
        with contextlib.suppress(OSError):
            content = (directory / filename).read_bytes()
            code = content[_DIGEST_BYTES:]
            if content[:_DIGEST_BYTES] == hashlib.sha256(code).digest():  # damaged code could compute wrong bits
                return code
    return None


def _write_code(filename: str, code: bytes) -> None:
    for directory in _list_directories():
        with contextlib.suppress(OSError, FileError):  # a failure only costs the next run a compilation
            directory.mkdir(parents=True, exist_ok=True)
            write_file(directory / filename, hashlib.sha256(code).digest() + code, force=True)
            return
