"""What a kernel is compiled from: its functions, the constants that they read, and its argument types."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ArrayType:
    dtype: str
    dimension_count: int
    is_contiguous: bool
    is_writable: bool


type ArgumentType = ArrayType | str | tuple[ArgumentType, ...]  # a string is the dtype of a scalar


def get_argument_type(argument: Any) -> ArgumentType:
    if isinstance(argument, tuple):
        return tuple(map(get_argument_type, argument))
    if isinstance(argument, np.ndarray):
        return ArrayType(argument.dtype.str, argument.ndim, argument.flags.c_contiguous, argument.flags.writeable)
    return np.asarray(argument).dtype.str


@dataclass(frozen=True, eq=False)
class KernelSource:
    function: Callable
    options: dict[str, Any]  # of `numba.njit`
    is_intrinsic: bool = False

    def list_globals(self) -> dict[str, Any]:
        """Return the global variables that numba compiles into the function. An intrinsic stays Python code."""
        namespace = self.function.__globals__
        names = () if self.is_intrinsic else self.function.__code__.co_names
        return {name: namespace[name] for name in names if name in namespace}

    def compute_digest(self) -> bytes:
        """Hash the function's module, and the subroutines and constants that it uses, which may be imported."""
        digest = hashlib.sha256(Path(self.function.__globals__["__file__"]).read_bytes())
        digest.update(repr((self.function.__qualname__, self.options)).encode())
        for value in self.list_globals().values():
            if isinstance(value, KernelSource):
                digest.update(value.compute_digest())
            elif not isinstance(value, ModuleType):
                constant = np.asarray(value)
                digest.update(repr((constant.dtype.str, constant.shape)).encode() + constant.tobytes())
        return digest.digest()
