"""One server and one browser for all tests. Set UNDERPAINT_SCREENSHOTS to a directory to save screenshots."""

import contextlib
import os
import shutil
import socket
import threading
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from ui.driver import DESKTOP_VIEWPORT, Driver

import underpaint
from underpaint.system.progress import report_progress
from underpaint.ui.server import create_application

TIMEOUT_SECONDS = 90


@contextlib.contextmanager
def run_server_thread(token, port=0):
    """Yield the URL. The server is in this process, so a test can replace what it calls."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        host = "{}:{}".format(*listener.getsockname())
        server = uvicorn.Server(uvicorn.Config(create_application(host, token), log_config=None, lifespan="off"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://{host}/#{token}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start_server():
    return run_server_thread


@pytest.fixture(scope="session")
def server_url():
    with run_server_thread("token") as url:
        yield url


@pytest.fixture(scope="session")
def shared_page():
    """A new tab costs about a CPU second more than a navigation, so all tests use this one."""
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
        page.set_default_timeout(1000 * TIMEOUT_SECONDS)
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        browser.close()


@pytest.fixture
def ui(shared_page, server_url, tmp_path, request):
    """A new document. The test fails on a script error, a policy violation, a request to another host, or overflow."""
    errors = []
    urls = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda message: "Policy" in message.text and errors.append(message.text),
        "request": lambda page_request: urls.append(page_request.url.removeprefix("blob:")),
    }
    for event, listener in listeners.items():
        shared_page.on(event, listener)
    shared_page.set_viewport_size(DESKTOP_VIEWPORT)
    # Without a new query, this would be a fragment navigation, which keeps the state.
    shared_page.goto(server_url.replace("#", f"?{uuid.uuid4()}#"))
    yield Driver(shared_page, tmp_path)
    for event, listener in listeners.items():
        shared_page.remove_listener(event, listener)
    if screenshot_directory := os.environ.get("UNDERPAINT_SCREENSHOTS"):
        shared_page.screenshot(path=Path(screenshot_directory, f"{request.node.originalname}.png"))
    assert errors == []
    assert {urlsplit(url).hostname for url in urls} <= {"127.0.0.1", None}
    assert not shared_page.evaluate(
        "[...document.querySelectorAll('html, .columns, .stage, .panel')].some(e => e.scrollWidth > e.clientWidth)"
    )


class Gate:
    """Holds a call to the API, at a quarter of its progress, until `release` is set or its job is canceled."""

    def __init__(self, function):
        self.release = threading.Event()
        self.entered = threading.Event()
        self.exited = threading.Event()
        self._function = function

    def __call__(self, *arguments, **options):
        try:
            report_progress("waiting", 1, 4)
            self.entered.set()
            while not self.release.wait(0.05):
                report_progress("waiting", 1, 4)
        finally:
            self.exited.set()
        return self._function(*arguments, **options)


@pytest.fixture
def block_api(monkeypatch):
    """Return a function that puts a `Gate` before the API function of a given name."""
    with contextlib.ExitStack() as stack:

        def install_gate(name):
            gate = Gate(getattr(underpaint, name))
            monkeypatch.setattr(underpaint, name, gate)
            stack.callback(gate.release.set)
            return gate

        yield install_gate
