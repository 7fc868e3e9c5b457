"""`hide` and `reveal` compared with stegano and steghide. Usage: peers.py PHOTOS PYTHON_WITH_STEGANO"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import PASSPHRASE, UNDERPAINT, print_headings, print_row, time_command, write_mosaic, write_random_bytes
from PIL import Image

import underpaint
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.metrics import compute_psnr

# stegano's command encodes a file as base64. Through its library each byte costs eight bits, as in the other tools.
STEGANO_HIDE = "import sys; from stegano import lsb; lsb.hide(sys.argv[1], open(sys.argv[2]).read()).save(sys.argv[3])"
STEGANO_REVEAL = "import sys; from stegano import lsb; open(sys.argv[2], 'w').write(lsb.reveal(sys.argv[1]))"


@dataclass(frozen=True)
class Tool:
    name: str
    hide_command: list[object]
    reveal_command: list[object]
    secret_path: Path
    stego_path: Path


def list_tools(directory: Path, stegano_python: str) -> list[Tool]:
    png, bmp, binary, text, stego_png, stego_bmp, revealed = (
        directory / name for name in ("cover.png", "cover.bmp", "secret", "text", "out.png", "out.bmp", "revealed")
    )
    underpaint.keygen(identity := directory / "identity", pair=True, force=True)
    return [
        Tool(
            "underpaint",
            [*UNDERPAINT, "hide", png, binary, "-o", stego_png],
            [*UNDERPAINT, "reveal", stego_png, "-o", revealed, "--force"],
            binary,
            stego_png,
        ),
        Tool(
            "underpaint, public key",
            [*UNDERPAINT, "hide", png, binary, "--key-file", identity, "-o", stego_png],
            [*UNDERPAINT, "reveal", stego_png, "--key-file", identity, "-o", revealed, "--force"],
            binary,
            stego_png,
        ),
        Tool(
            "stegano",
            [stegano_python, "-c", STEGANO_HIDE, png, text, stego_png],
            [stegano_python, "-c", STEGANO_REVEAL, stego_png, revealed],
            text,
            stego_png,
        ),
        Tool(
            "steghide",
            ["timeout", "20", "steghide", "embed", "-f", "-p", PASSPHRASE, "-cf", bmp, "-ef", binary, "-sf", stego_bmp],
            ["steghide", "extract", "-f", "-p", PASSPHRASE, "-sf", stego_bmp, "-xf", revealed],
            binary,
            stego_bmp,
        ),
    ]


def measure_tool(tool: Tool, directory: Path, run_count: int) -> list[object]:
    """Return the table cells for `tool`: both timings, the PSNR and, for underpaint, the relative file size."""
    hide_timing = time_command(*tool.hide_command, run_count=run_count, output_path=tool.stego_path)
    if hide_timing is None:
        return [None, "", "", ""]
    (directory / "revealed").unlink(missing_ok=True)
    reveal_timing = time_command(*tool.reveal_command, run_count=run_count)
    if reveal_timing is None or (directory / "revealed").read_bytes() != tool.secret_path.read_bytes():
        sys.exit(f"{tool.name} did not return the secret")
    psnr = compute_psnr(load_raster(directory / "cover.png"), load_raster(tool.stego_path))
    size_ratio = ""
    if tool.name == "underpaint":
        Image.open(tool.stego_path).save(pillow_path := directory / "pillow.png")
        size_ratio = f"{tool.stego_path.stat().st_size / pillow_path.stat().st_size:.2f}"
    return [hide_timing, reveal_timing, f"{psnr:.1f}", size_ratio]


def main(photo_directory: Path, stegano_python: str, directory: Path) -> None:
    print_headings("cover", "secret", "tool", "hide", "reveal", "PSNR, dB", "PNG over Pillow's")
    for width, height in ((768, 512), (4000, 3000)):
        for name in ("cover.png", "cover.bmp"):
            write_mosaic(photo_directory, (width, height), directory / name)
        for length in (200, 100_000, 1_000_000):
            secret = write_random_bytes(length, directory / "secret").read_bytes()
            (directory / "text").write_bytes(bytes(33 + byte % 94 for byte in secret))
            for tool in list_tools(directory, stegano_python):
                run_count = 1 if tool.name == "steghide" or width > 1000 else 15 if length == 200 else 3
                print_row(f"{width}×{height}", f"{length:,} B", tool.name, *measure_tool(tool, directory, run_count))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), sys.argv[2], Path(temporary_directory))
