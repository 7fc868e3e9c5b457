"""The commands that take no secret: `capacity`, `keygen` and `ui`."""

from dataclasses import asdict

from click import IntRange, argument, command, option

import underpaint
from underpaint.cli import options, streams
from underpaint.cli.terminal import print_status, require_extra


@command("capacity")
@argument("image")
@options.psnr
@options.max_size
@options.as_json
@options.quiet
def run_capacity(image: str, psnr: float | None, max_size: int | None, as_json: bool, quiet: bool) -> None:
    """Print how many bytes an image can carry.

    \b
    Example:
      underpaint capacity photo.jpg
    """
    capacity = underpaint.capacity(streams.read_image_argument(image), psnr=psnr, max_size=max_size)
    if as_json:
        streams.write_json(asdict(capacity))
        return
    psnr_note = "" if capacity.psnr is None else f" at {capacity.psnr:g} dB"
    rows = [
        ("hide to .png", capacity.hide, f"{psnr_note}, {capacity.discreet_png:,} discreetly"),
        ("hide to .jpg", capacity.jpeg, f"{psnr_note}, {capacity.discreet_jpeg:,} discreetly"),
        ("hide --robust", capacity.robust, ""),
        ("colorize", capacity.colorize, ""),
        ("colorize --robust", capacity.robust_colorize, ""),
    ]
    table = "".join(f"{mode:<18}{byte_count:>12,} bytes{note}\n" for mode, byte_count, note in rows)
    streams.write_stdout(f"{capacity.width}×{capacity.height}\n{table}".encode())


@command("keygen")
@option("--output", "-o", required=True, metavar="FILE", help="The key file, or - for stdout.")
@option("--pair", is_flag=True, help="Write an age identity, and print its public key.")
@options.force
@options.as_json
@options.quiet
def run_keygen(output: str, pair: bool, force: bool, as_json: bool, quiet: bool) -> None:
    """Write a random key to a file that only you can read.

    \b
    Example:
      underpaint keygen -o my.key
      underpaint keygen --pair -o identity.txt > recipient.txt
    """
    streams.check_stream_conflicts([], output, as_json)
    if pair:
        _generate_key_pair(output, force, as_json, quiet)
        return
    if streams.is_stream(output):
        streams.write_stdout(f"{underpaint.keygen()}\n".encode())
        return
    underpaint.keygen(output, force=force)
    if as_json:
        streams.write_json({"output": output})
    else:
        print_status(f"{output}: a new key; secrets hidden under it cannot be revealed without it", quiet)


def _generate_key_pair(output: str, force: bool, as_json: bool, quiet: bool) -> None:
    if streams.is_stream(output):  # the identity file names its recipient in a comment
        streams.write_stdout(underpaint.keygen(pair=True).identity.encode())
        return
    recipient = underpaint.keygen(output, pair=True, force=force).recipient
    if as_json:
        streams.write_json({"output": output, "recipient": recipient})
    else:
        print_status(f"{output}: your private key. Give senders this public key:", quiet)
        streams.write_stdout(f"{recipient}\n".encode())


@command("ui")
@option("--port", type=IntRange(0, 65535), default=0, help="0 selects any free port.")
@option("--browser/--no-browser", default=True, help="Open the web UI in a browser.")
def run_ui(port: int, browser: bool) -> None:
    """Serve a web UI that only this machine can reach.

    \b
    Example:
      underpaint ui
    """
    with require_extra("ui"):
        from underpaint.ui.server import run_server

    def print_url(url: str) -> None:
        streams.write_stdout(f"{url}\n".encode())
        print_status("Press Ctrl+C to stop.")

    run_server(port, print_url, open_browser=browser)
