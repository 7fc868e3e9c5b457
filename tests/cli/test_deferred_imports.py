import shutil
import subprocess
import sys
from pathlib import Path

from helpers import PASSPHRASE, load_photo

import underpaint


def test_deferred_module_loads_on_first_use():
    script = """
import sys
from underpaint.cli.deferred_imports import defer_imports
defer_imports()
import json
print("json.decoder" in sys.modules, json.dumps([1]), json.loads("2"), sys.modules["json"].JSONDecoder.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"False", b"[1]", b"2", b"JSONDecoder"]


def test_reveal_of_png_note_imports_nothing_of_hiding(run_command):
    underpaint.hide(load_photo(128, 128), b"x", key=PASSPHRASE, output="note.png")
    imports = run_command("reveal", "note.png", "-o", "-", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    names = "llvmlite", "_underpaint_pillow", "zipfile", "underpaint.results", "traceback", "ExifTags"
    assert [name for name in names if name in imports] == []


def test_reveal_compiles_missing_kernel_with_deferred_imports(run_command):
    underpaint.hide(load_photo(256, 256), b"x", key=PASSPHRASE, output="note.jpg")
    shutil.copytree(Path(underpaint.__file__).parent, "underpaint", ignore=shutil.ignore_patterns("kernels", "weights"))
    assert run_command("reveal", "note.jpg", "-o", "-", env={"XDG_CACHE_HOME": str(Path.cwd())}).stdout == b"x"
    assert list(Path("underpaint/kernels").iterdir())
