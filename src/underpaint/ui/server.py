"""Serve the web UI on loopback. Each request brings all its inputs, and nothing of them is written to disk."""

import contextlib
import mimetypes
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from underpaint.errors import UnderpaintError
from underpaint.system.atomic_write import translate_os_errors
from underpaint.ui import handlers, keys, measuring, schema
from underpaint.ui.guard import Guard
from underpaint.ui.jobs import JobRunner
from underpaint.ui.messages import decode_message, encode_message
from underpaint.ui.responses import create_error_response, describe_error

CLIENT_DIRECTORY = Path(__file__).with_name("client")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def create_application(host: str, token: str) -> Guard:
    # The Windows registry can map these to text/plain, which a browser refuses under nosniff.
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    runner = JobRunner()

    async def get_progress(request: Request) -> Response:
        job = runner.get_job(request.headers.get("x-job", ""))
        return JSONResponse({"task": job.task, "fraction": job.fraction})

    routes = [
        Route("/api/progress", get_progress),
        _create_route(runner, "image", schema.ImageRequest, handlers.describe_image),
        _create_route(runner, "capacity", schema.CapacityRequest, measuring.compute_capacity),
        _create_route(runner, "payload", schema.PayloadRequest, measuring.measure_payload),
        _create_route(runner, "candidates", schema.CandidatesRequest, handlers.render_candidates),
        _create_route(runner, "hide", schema.HideRequest, handlers.hide_secrets),
        _create_route(runner, "colorize", schema.ColorizeRequest, handlers.colorize_image),
        _create_route(runner, "difference", schema.DifferenceRequest, handlers.render_difference),
        _create_route(runner, "reveal", schema.RevealRequest, handlers.reveal_secrets),
        _create_route(runner, "archive", schema.ArchiveRequest, handlers.create_archive),
        _create_route(runner, "generateKey", schema.EmptyRequest, keys.generate_key),
        _create_route(runner, "readKey", schema.File, keys.read_key),
        _create_route(runner, "readRecipients", schema.File, keys.read_recipients),
        _create_route(runner, "generateKeyPair", schema.EmptyRequest, keys.generate_key_pair),
        _create_route(runner, "readKeyPair", schema.File, keys.read_key_pair),
        Mount("/", StaticFiles(directory=CLIENT_DIRECTORY, html=True)),
    ]
    return Guard(Starlette(routes=routes), host, token)


def run_server(port: int, report_url: Callable[[str], None], open_browser: bool) -> None:
    """Run until interrupted. The token is the URL's fragment, so the browser sends it only where the client puts it."""
    with translate_os_errors("listen on", f"port {port}"):
        listener = socket.create_server(("127.0.0.1", port))
    host = "{}:{}".format(*listener.getsockname())
    token = secrets.token_urlsafe(24)
    url = f"http://{host}/#{token}"
    config = uvicorn.Config(create_application(host, token), log_level="error", lifespan="off", ws="none")
    report_url(url)
    with launch_browser(url) if open_browser else contextlib.nullcontext():
        uvicorn.Server(config).run([listener])


@contextlib.contextmanager
def launch_browser(url: str) -> Iterator[None]:
    """Open `url` through a private redirect file, since other users can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="underpaint-") as directory:
        redirect_path = Path(directory, "open.html")
        redirect_path.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={url}">')
        # A text browser blocks until it exits, and the server has not started yet.
        threading.Thread(target=webbrowser.open, args=[redirect_path.as_uri()], daemon=True).start()
        yield


def _create_route[T](runner: JobRunner, name: str, request_type: type[T], handler: Callable[[T], object]) -> Route:
    async def handle_request(request: Request) -> Response:
        try:
            message = decode_message(await request.body(), request_type)
            content = await runner.run_job(request, lambda: encode_message(handler(message)))
        except msgspec.DecodeError as error:
            invalid = schema.ErrorResponse("InvalidRequest", f"the request is invalid: {error}", "reload the page")
            return create_error_response(invalid, 400)
        except UnderpaintError as error:
            return create_error_response(describe_error(error), 422)
        except ClientDisconnect:
            return Response(status_code=204)
        return Response(content, media_type="application/octet-stream")

    return Route(f"/api/{name}", handle_request, methods=["POST"])
