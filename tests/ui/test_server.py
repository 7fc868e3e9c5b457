import contextlib
import http.client
import json
import mimetypes
import queue
import re
import subprocess
import sys
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import underpaint
from underpaint.ui import keys, server
from underpaint.ui.messages import Attachment, encode_message
from underpaint.ui.responses import REMEDY_WORDING
from underpaint.ui.schema import File


def send_request(url, path, body=None, headers=()):
    """Return the response, with its body as `content`."""
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, {"X-Token": parts.fragment, **dict(headers)})
        response = connection.getresponse()
        response.content = response.read()
        return response


def test_command_serves_on_loopback_with_token():
    command = [sys.executable, "-m", "underpaint", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#[\w-]{32}", url)
            assert send_request(url, "/api/progress").status == 200
        finally:
            process.terminate()


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"X-Token": ""}, 403),
        ({"X-Token": "wrong"}, 403),
        ({"Host": "example.org"}, 403),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_server_requires_own_origin_and_token(server_url, headers, expected_status):
    response = send_request(server_url, "/api/generateKey", encode_message({}), headers)
    assert response.status == expected_status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("body", "expected_reason"),
    [
        (b"", "truncated"),
        (encode_message({"name": "a"}), "missing required field `content`"),
        (encode_message({"name": 1}), "Expected `str`"),
        (encode_message({"path": "a"}), "unknown field `path`"),
        (encode_message({"name": "a", "content": "a.png"}), "Expected `object`"),
        (encode_message({"name": "a", "content": {"attachmentOffset": 0, "length": 1}}), "outside the body"),
        (encode_message({"name": "a", "content": {"attachmentOffset": -2, "length": 1}}), "outside the body"),
    ],
)
def test_invalid_request_is_rejected_with_reason(server_url, body, expected_reason):
    response = send_request(server_url, "/api/readKey", body)
    assert response.status == 400
    assert expected_reason in json.loads(response.content)["message"]


def test_progress_is_visible_only_to_its_job(server_url, block_api):
    def get_progress(job_id):
        return json.loads(send_request(server_url, "/api/progress", headers={"X-Job": job_id}).content)

    gate = block_api("keygen")
    with ThreadPoolExecutor() as pool:
        pool.submit(send_request, server_url, "/api/generateKey", encode_message({}), {"X-Job": "first"})
        gate.entered.wait(60)
        progress = [get_progress("first"), get_progress("second")]
        gate.release.set()
    assert progress == [{"task": "waiting", "fraction": 0.25}, {"task": "", "fraction": None}]
    assert get_progress("first")["task"] == ""


@pytest.mark.parametrize("remedy", REMEDY_WORDING, ids=lambda remedy: remedy.name)
def test_remedy_names_labels_of_client(remedy):
    source = "".join(path.read_text() for path in (server.CLIENT_DIRECTORY / "view").glob("*.js"))
    labels = re.findall("“(.+?)”", REMEDY_WORDING[remedy])
    assert labels
    assert [label for label in labels if not re.search(rf'"{label}( \(.*?\))?"', source)] == []


def test_script_type_ignores_system_table(start_server):
    mimetypes.add_type("text/plain", ".js")
    with start_server("token") as url:
        assert send_request(url, "/main.js").headers.get_content_type() == "text/javascript"


def test_browser_command_line_has_no_token(monkeypatch):
    arguments = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", arguments.put)
    with server.launch_browser("http://127.0.0.1:1/#private-token"):
        argument = arguments.get(timeout=10)
        path = Path.from_uri(argument)
        assert "private-token" not in argument
        assert "private-token" in path.read_text()
        assert path.parent.stat().st_mode & 0o777 == 0o700
    assert not path.exists()


def test_recipient_text_is_never_read_as_path(server_url, tmp_path):
    path = tmp_path / "recipient.txt"
    path.write_text(underpaint.keygen(pair=True).recipient)
    request = {"secrets": [{"kind": "text", "text": "a"}], "keyCount": 0, "recipients": str(path), "coverCount": 1}
    response = send_request(server_url, "/api/payload", encode_message(request))
    assert "not a public key" in json.loads(response.content)["message"]


def test_private_key_loaded_as_recipient_is_reduced_to_public_key():
    pair = underpaint.keygen(pair=True)
    assert keys.read_recipients(File("my.key", Attachment(pair.identity.encode()))).text == pair.recipient


def test_key_pair_requires_private_key():
    with pytest.raises(underpaint.UsageError, match="is a public key"):
        keys.read_key_pair(File("my.key", Attachment(underpaint.keygen(pair=True).recipient.encode())))
    with pytest.raises(underpaint.UsageError, match="holds no age or ssh-ed25519 key"):
        keys.read_key_pair(File("my.key", Attachment(b"a passphrase")))
