"""Compile the kernels while the wheel is built, so that the first run after installation compiles nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelBuildHook(BuildHookInterface):
    """The wheel stays valid on every platform, because code for another instruction set is never loaded."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        search_path = [str(Path(self.root, "src")), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"PYTHONPATH": os.pathsep.join(search_path), "XDG_CACHE_HOME": os.devnull}
        subprocess.run([sys.executable, "-B", __file__], env=environment, check=True)


def compile_kernels() -> None:
    """Run each method that has kernels once, which compiles them for the types of their arguments."""
    import numpy as np

    import underpaint
    from underpaint.system.jit import PACKAGE_KERNEL_DIRECTORY
    from underpaint.system.object_code import list_host_targets

    shutil.rmtree(PACKAGE_KERNEL_DIRECTORY, ignore_errors=True)
    target = list_host_targets()[0]
    os.environ.update(NUMBA_CPU_NAME=target.cpu, NUMBA_CPU_FEATURES=target.features)
    gradient = (np.add.outer(np.arange(160), np.arange(160)) * 0.8).astype(np.uint8)
    cover = np.dstack([gradient, gradient[::-1], gradient.T])
    recipient = underpaint.keygen(pair=True).recipient
    underpaint.hide(cover, b"", recipients=recipient, format="jpeg")
    colorized = underpaint.colorize(cover, b"", recipients=recipient, colors_from=cover).data
    underpaint.hide(cover, cover, recipients=recipient, method="sdrnn")
    # The padding makes the image's file exceed the capacity, so that it is compressed.
    underpaint.hide(cover, colorized + np.random.default_rng(0).bytes(1 << 17), recipients=recipient, fit=True)


if __name__ == "__main__":
    compile_kernels()
