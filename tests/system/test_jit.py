import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding as llvm

from underpaint.system import jit, kernel_compiler, object_code

OFFSET = 0


@jit.compile_subroutine()
def add_offset(value):
    return value + OFFSET


def sum_squares(values):
    return add_offset(values[0] ** 2 + values[1] ** 2)


@pytest.fixture(autouse=True)
def kernel_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "PACKAGE_KERNEL_DIRECTORY", tmp_path / "kernels")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "kernels"


@pytest.fixture
def compiled_targets(monkeypatch):
    """The target of each compilation during the test."""
    targets = []
    compile_object_code = kernel_compiler.compile_object_code

    def record_compilation(source, signature):
        kernel_compiler._create_dispatcher.cache_clear()  # as in a new process
        code, target = compile_object_code(source, signature)
        targets.append(target)
        return code, target

    monkeypatch.setattr(kernel_compiler, "compile_object_code", record_compilation)
    return targets


def run_new_kernel():
    return jit.compile_kernel()(sum_squares)(np.array([3, 4]))


def flip_middle_byte(content):
    index = len(content) // 2
    return content[:index] + bytes([content[index] ^ 0xFF]) + content[index + 1 :]


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: content[:40], flip_middle_byte])
def test_damaged_file_is_recompiled_and_repaired(kernel_directory, compiled_targets, damage):
    run_new_kernel()
    (path,) = kernel_directory.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [run_new_kernel(), run_new_kernel()] == [25, 25]
    assert len(compiled_targets) == 2


def test_user_cache_serves_unwritable_installation(kernel_directory, compiled_targets):
    kernel_directory.touch()  # a file, since permissions do not bind root
    assert [run_new_kernel(), run_new_kernel()] == [25, 25]
    assert len(compiled_targets) == 1


@pytest.mark.usefixtures("compiled_targets")
def test_changed_constant_of_subroutine_is_recompiled(monkeypatch):
    run_new_kernel()
    monkeypatch.setitem(globals(), "OFFSET", 1)
    assert run_new_kernel() == 26


def test_changed_source_is_recompiled(tmp_path):
    results = []
    for expression in ("value + 1", "value * 100"):
        (tmp_path / "module.py").write_text(f"def compute_value(value):\n    return {expression}\n")
        spec = importlib.util.spec_from_file_location("module", tmp_path / "module.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        results.append(jit.compile_kernel()(module.compute_value)(2))
    assert results == [3, 200]


def test_code_is_not_loaded_on_processor_without_its_features(monkeypatch, compiled_targets):
    features = llvm.get_host_cpu_features()
    if len(object_code.list_host_targets()) < 2:
        pytest.skip("this processor has no portable target")
    monkeypatch.setenv("NUMBA_CPU_NAME", "x86-64-v3")
    monkeypatch.setattr(object_code, "list_host_targets", object_code.list_host_targets.__wrapped__)
    monkeypatch.setattr(kernel_compiler, "list_host_targets", object_code.list_host_targets)
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: features)
    run_new_kernel()
    monkeypatch.setattr(llvm, "get_host_cpu_name", lambda: "haswell")
    run_new_kernel()
    assert [target.cpu for target in compiled_targets] == ["x86-64-v3"]
    features["avx2"] = False
    run_new_kernel()
    assert "-avx2" in compiled_targets[1].features.split(",")


def test_every_argument_type_arrives_intact():
    @jit.compile_kernel()
    def copy_arguments(matrix, pair, is_set, scale, output):
        output[0] = matrix[1, 2]
        output[1] = pair[0]
        output[2] = pair[1][1]
        output[3] = is_set
        output[4] = scale
        return -matrix.shape[1]

    output = np.zeros(5)
    strided = np.arange(40, dtype=np.int16).reshape(4, 10)[::-1, ::3]
    assert copy_arguments(strided, (-(1 << 40), np.frombuffer(b"ab", np.uint8)), True, np.float32(0.5), output) == -4
    assert output.tolist() == [26, -(1 << 40), 98, 1, 0.5]


def test_exception_in_kernel_is_raised():
    with pytest.raises(RuntimeError, match="raised an exception"):
        jit.compile_kernel()(lambda divisor: 1 // divisor)(0)


def test_kernel_that_returns_float_is_refused():
    with pytest.raises(TypeError, match="returns float64"):
        jit.compile_kernel()(lambda value: value / 2)(1)


def test_kernel_that_needs_python_is_refused():
    with pytest.raises(TypeError, match="external symbols"):
        jit.compile_kernel()(lambda value: print(value))(1)


def test_compiled_kernel_runs_without_numba(tmp_path):
    (tmp_path / "script.py").write_text("""
import pathlib, sys
from underpaint.system import jit
jit.PACKAGE_KERNEL_DIRECTORY = pathlib.Path(__file__).parent
print(jit.compile_kernel()(lambda value: value + 1)(2), "numba" in sys.modules)
""")
    outputs = [subprocess.check_output([sys.executable, tmp_path / "script.py"]).split() for _ in range(2)]
    assert outputs == [[b"3", b"True"], [b"3", b"False"]]
