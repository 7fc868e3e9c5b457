import hashlib
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

CONTENT = b"published weights"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
REVISION = "0123456789" * 4
SCRIPT = f"""
from underpaint.models.download import PublishedWeights
print(PublishedWeights("owner/name", "{REVISION}", "{SHA256}", 1).fetch_file())
"""


class HubHandler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self)
        self.send_response(200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", SHA256)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture
def hub():
    with http.server.HTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requests = []
        server.content = CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch_weights(hub, tmp_path):
    """Fetch in a new process, as a user who is logged in to the Hub."""
    environment = {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": "hf_test"}
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    return lambda: subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)


def test_download_is_pinned_and_anonymous(hub, fetch_weights):
    assert Path(fetch_weights().stdout.strip()).read_bytes() == CONTENT
    assert {request.path for request in hub.requests} == {f"/owner/name/resolve/{REVISION}/model.safetensors"}
    assert {request.headers["Authorization"] for request in hub.requests} == {None}
    assert {request.headers["User-Agent"] for request in hub.requests} == {"underpaint"}


def test_cached_file_is_fetched_again_only_if_damaged(hub, fetch_weights):
    path = Path(fetch_weights().stdout.strip())
    hub.requests.clear()
    assert fetch_weights().returncode == 0
    assert hub.requests == []
    path.write_bytes(CONTENT.upper())
    assert Path(fetch_weights().stdout.strip()).read_bytes() == CONTENT


def test_download_with_wrong_hash_is_refused(hub, fetch_weights):
    hub.content = CONTENT.upper()
    assert f"does not have the SHA-256 {SHA256}" in fetch_weights().stderr
