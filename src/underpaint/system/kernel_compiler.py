"""Compile a kernel to an object file that refers to neither numba nor Python."""

import functools
import os
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.extending import intrinsic

from underpaint.system.kernel_source import ArgumentType, ArrayType, KernelSource
from underpaint.system.object_code import ENTRY_SYMBOL, Target, list_host_targets

# No reference counting, which needs numba's runtime, and no entry points for Python or C.
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_RETURN_TYPES = (types.none, types.boolean, types.int64)


def compile_object_code(source: KernelSource, signature: ArgumentType) -> tuple[bytes, Target]:
    """Compile for the host target that NUMBA_CPU_NAME names, or else for the exact processor."""
    targets = list_host_targets()
    target = next((target for target in targets if target.cpu == os.environ.get("NUMBA_CPU_NAME")), targets[-1])
    argument_types = tuple(_convert_type(signature))
    dispatcher = _create_dispatcher(source)
    dispatcher.compile(argument_types)
    result = dispatcher.overloads[argument_types]
    module = llvm.parse_assembly(dispatcher.inspect_llvm(argument_types), llvm.create_context())
    entry = module.get_function(result.fndesc.mangled_name)
    entry.name = ENTRY_SYMBOL
    name = source.function.__name__
    if len(list(entry.arguments)) != 2 + _count_c_arguments(signature):
        raise TypeError(f"numba {numba.__version__} has another calling convention than `jit` implements")
    if result.signature.return_type not in _RETURN_TYPES:
        raise TypeError(f"kernel {name} returns {result.signature.return_type}, expected one of {_RETURN_TYPES}")
    if result.library.has_dynamic_globals:
        raise TypeError(f"kernel {name} reads a global array that is too large or not contiguous; pass it as argument")
    if symbols := _list_external_symbols(module):
        raise TypeError(f"kernel {name} needs the external symbols {symbols}")
    return target.create_machine().emit_object(module), target


@functools.cache
def _create_dispatcher(source: KernelSource) -> Any:
    """Hand numba a copy of the function, whose global subroutines are numba's own objects."""
    function = source.function
    if source.is_intrinsic:
        return intrinsic(function)
    subroutines = {
        name: _create_dispatcher(value)
        for name, value in source.list_globals().items()
        if isinstance(value, KernelSource)
    }
    return numba.njit(**_OPTIONS, **source.options)(FunctionType(function.__code__, function.__globals__ | subroutines))


def _convert_type(argument_type: ArgumentType) -> Any:
    match argument_type:
        case ArrayType(dtype, dimension_count, is_contiguous, is_writable):
            return types.Array(_convert_type(dtype), dimension_count, "C" if is_contiguous else "A", not is_writable)
        case tuple():
            return types.BaseTuple.from_types(list(map(_convert_type, argument_type)))
        case _:
            if not np.dtype(argument_type).isnative:
                raise TypeError(f"dtype {argument_type} is not in the native byte order")
            return numba.from_dtype(np.dtype(argument_type))


def _count_c_arguments(argument_type: ArgumentType) -> int:
    if isinstance(argument_type, ArrayType):
        return 5 + 2 * argument_type.dimension_count
    return sum(map(_count_c_arguments, argument_type)) if isinstance(argument_type, tuple) else 1


def _list_external_symbols(module: llvm.ModuleRef) -> list[str]:
    """LLVM aborts the process if it links code with a symbol that is missing, as numba's are without numba."""
    declarations = [value.name for value in (*module.functions, *module.global_variables) if value.is_declaration]
    return [name for name in declarations if not name.startswith("llvm.")]
