"""With an empty home directory and a recording proxy, nothing connects, and nothing writes outside its output."""

import ast
import os
import re
import signal
import socketserver
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import pytest
from helpers import KEY, photo
from PIL import Image

import underpaint
from underpaint.methods.colorize.backbone import BACKBONES

API_SCRIPT = """
import underpaint
key = underpaint.keygen()
underpaint.capacity("cover.png")
underpaint.preview("cover.png", 1)
underpaint.reveal(underpaint.colorize("cover.png", b"note", key=key).png, key=key)
underpaint.reveal(underpaint.hide("cover.png", "secret.png", key=key, method="sdrnn").png, key=key)
"""


class RecordingHandler(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.requests.append(self.rfile.readline())


class Sandbox:
    """Runs Python in a minimal environment: libraries turn their telemetry off when they see variables such as CI."""

    def __init__(self, root, proxy):
        self.root = root
        self.proxy = proxy
        self.working_directory = root / "work"
        for name in ("home", "tmp", "work/images"):
            (root / name).mkdir(parents=True)
        Image.fromarray(photo(160, 144)).save(self.working_directory / "cover.png")
        Image.fromarray(photo(48, 40, "coffee")).save(self.working_directory / "secret.png")
        for name in ("astronaut", "coffee", "chelsea"):
            Image.fromarray(photo(128, 128, name)).save(self.working_directory / "images" / f"{name}.png")
        self.initial_paths = set(root.rglob("*"))
        proxy_variables = ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
        self.environment = {
            **dict.fromkeys(proxy_variables, f"http://127.0.0.1:{proxy.server_address[1]}"),
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH", "OMP_NUM_THREADS") if name in os.environ},
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "UNDERPAINT_PASSPHRASE": KEY,
            "UNDERPAINT_BACKBONE": str(BACKBONES["dinov2"].weights_file().parent),
        }

    def start_python(self, *arguments):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [sys.executable, *arguments], cwd=self.working_directory, env=self.environment, **options
        )

    def run_python(self, *arguments):
        process = self.start_python(*arguments)
        output, _ = process.communicate()
        assert process.returncode == 0, output

    def list_side_effects(self):
        """Return the proxy's requests, and the new files other than the outputs, which are named `out*`."""
        new_paths = set(self.root.rglob("*")) - self.initial_paths
        names = sorted(path.relative_to(self.root).as_posix() for path in new_paths if not path.is_dir())
        return self.proxy.requests + [name for name in names if not name.startswith("work/out")]


@pytest.fixture
def sandbox(tmp_path):
    with socketserver.TCPServer(("127.0.0.1", 0), RecordingHandler) as proxy:
        proxy.requests = []
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        yield Sandbox(tmp_path, proxy)
        proxy.shutdown()


def test_sandbox_detects_request_and_file(sandbox):
    script = """
import contextlib, os, pathlib, urllib.request
(pathlib.Path.home() / "id").touch()
with contextlib.suppress(OSError):
    urllib.request.urlopen(os.environ["http_proxy"] + "/event")
"""
    sandbox.run_python("-c", script)
    request, path = sandbox.list_side_effects()
    assert b"/event" in request
    assert path == "home/id"


@pytest.mark.parametrize(
    "commands",
    [
        ["keygen -o out.key", "capacity cover.png"],
        ["hide cover.png --text note -o out.png", "reveal out.png"],
        ["colorize cover.png --text note -o out.png", "reveal out.png"],
        ["hide cover.png secret.png --method sdrnn -o out.png", "reveal out.png -o out/"],
        ["train detail images -o out --steps 1"],
        pytest.param(
            ["evaluate coded images -o out --limit 1"],
            marks=pytest.mark.xfail(reason="Matplotlib caches its font list in the home directory", strict=True),
        ),
    ],
    ids=lambda commands: commands[0],
)
def test_command_has_no_side_effect(sandbox, commands):
    for command in commands:
        sandbox.run_python("-m", "underpaint", *command.split())
    assert sandbox.list_side_effects() == []


def test_api_has_no_side_effect(sandbox):
    sandbox.run_python("-c", API_SCRIPT)
    assert sandbox.list_side_effects() == []


def test_web_ui_has_no_side_effect(sandbox):
    with sandbox.start_python("-m", "underpaint", "ui", "--no-browser", "--port", "0") as process:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in process.stdout)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(next(filter(None, urls))[0], timeout=60) as response:
                assert response.status == 200
        finally:
            process.send_signal(signal.SIGINT)
    assert sandbox.list_side_effects() == []


def list_imported_packages(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules}


def test_only_one_module_imports_onnxruntime():
    root = Path(__file__).parents[1]
    directories = [Path(underpaint.__file__).parent, root / "tests", root / "benchmarks", root / "examples"]
    paths = [path for directory in directories for path in directory.rglob("*.py")]
    assert [path.name for path in paths if "onnxruntime" in list_imported_packages(path)] == ["models.py"]
