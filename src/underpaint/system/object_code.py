"""The instruction sets that this machine runs, and linking object code into the process."""

import ctypes
import functools
from collections.abc import Callable
from typing import NamedTuple

from llvmlite import binding as llvm

ENTRY_SYMBOL = "underpaint_kernel"
# The x86-64-v3 level, which most x86 processors since 2015 have, under LLVM's feature names.
_PORTABLE_CPU = "x86-64-v3"
_PORTABLE_FEATURES = (
    *("64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2"),
    *("crc32", "cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"),
    *("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"),
)
_engines: list[llvm.ExecutionEngine] = []  # each owns the memory of one linked function


class Target(NamedTuple):
    triple: str  # architecture and operating system
    cpu: str
    features: str  # in addition to those that `cpu` implies

    def create_machine(self) -> llvm.TargetMachine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(self.triple)
        relocation = "static" if target.name.startswith("x86") else "default"  # as numba's own JIT chooses
        return target.create_target_machine(self.cpu, self.features, opt=3, reloc=relocation, jit=True)


@functools.cache
def list_host_targets() -> list[Target]:
    """Return the targets whose code this machine runs: the most portable first, and its exact processor last."""
    triple = llvm.get_process_triple()
    try:
        features = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot detect them on this platform
        return [Target(triple, "generic", "")]
    host = Target(triple, llvm.get_host_cpu_name(), features.flatten())
    return [Target(triple, _PORTABLE_CPU, ""), host] if all(map(features.get, _PORTABLE_FEATURES)) else [host]


def link_function(code: bytes, target: Target) -> Callable[..., int]:
    """Return the entry point of the object file `code`. Calling it releases the GIL."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), target.create_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address(ENTRY_SYMBOL))
