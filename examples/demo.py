"""Hide a file in the colors of a gray photo, and send a note through a simulated chat app."""

import subprocess
import sys
from pathlib import Path

from PIL import Image

from underpaint.methods.robust.channels import simulate_forwarding

OUTPUT_DIRECTORY = Path("demo")
PHOTO_PATH = Path(__file__).with_name("astronaut.jpg")
SECRET_PATH = Path(__file__).parents[1] / "LICENSE"
NOTE = "Meet at noon, by the north gate."


def run_command(*arguments: str | Path) -> bytes:
    print("$ underpaint", *arguments, flush=True)
    command = [sys.executable, "-m", "underpaint", *arguments, "--force"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def hide_file_in_colors() -> None:
    key, stego, revealed = (OUTPUT_DIRECTORY / name for name in ("demo.key", "colorized.png", "revealed.txt"))
    run_command("keygen", "-o", key)
    run_command("colorize", PHOTO_PATH, SECRET_PATH, "--key-file", key, "-o", stego)
    run_command("reveal", stego, "--key-file", key, "-o", revealed)
    if revealed.read_bytes() != SECRET_PATH.read_bytes():
        sys.exit(f"{revealed} differs from {SECRET_PATH.name}.")
    print(f"{revealed} is identical to {SECRET_PATH.name}. The image is {stego}.\n")


def send_note_through_chat_app() -> None:
    identity, cover, sent, received = (
        OUTPUT_DIRECTORY / name for name in ("identity.txt", "cover.png", "sent.jpg", "received.png")
    )
    Image.open(PHOTO_PATH).resize((1400, 1400), Image.Resampling.LANCZOS).save(cover)
    recipient = run_command("keygen", "--pair", "-o", identity).decode().strip()
    run_command("hide", cover, "--text", NOTE, "--robust", "--recipient", recipient, "-o", sent)
    received_image = simulate_forwarding(Image.open(sent))
    received_image.save(received)
    print(f"Two simulated chat apps recompressed {sent} and scaled it to {received_image.width} pixels.")
    note = run_command("reveal", received, "--key-file", identity).decode()
    if note != NOTE:
        sys.exit(f"The note came back as {note!r}.")
    print(f"The note survived: {note}")


OUTPUT_DIRECTORY.mkdir(exist_ok=True)
hide_file_in_colors()
send_note_through_chat_app()
