"""Time `hide --robust` and its `reveal` against two watermarking libraries, on a 12-megapixel cover.

    python benchmarks/robust_peers.py PHOTO_DIRECTORY PEER_PYTHON

PEER_PYTHON is an interpreter that has blind-watermark and invisible-watermark. Every tool reads one JPEG, embeds 2,048
bytes, writes a PNG, and reads the bytes back from it.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import UNDERPAINT, Timing, print_headings, print_row, time_command, write_mosaic, write_random_bytes

from underpaint.research.evaluation.robust_methods import PEER_NAMES, PEER_SCRIPT

COVER_SIZE = (4000, 3000)
PAYLOAD_BYTES = 2048


def format_ratio(own: Timing | None, peer: Timing | None) -> str | None:
    return own and peer and f"{own.seconds / peer.seconds:.2f}"


def describe_recovery(output_path: Path, payload_path: Path) -> str:
    return "yes" if output_path.exists() and output_path.read_bytes() == payload_path.read_bytes() else "no"


def run_benchmark(photo_directory: Path, peer_python: str, directory: Path) -> None:
    cover_path = write_mosaic(photo_directory, COVER_SIZE, directory / "cover.jpg")
    payload_path = write_random_bytes(PAYLOAD_BYTES, directory / "payload.bin")
    stego_path = directory / "stego.png"
    output_path = directory / "output.bin"
    key_option = "--key-file", directory / "key"
    subprocess.run([*UNDERPAINT, "keygen", "-o", directory / "key"], check=True, capture_output=True)

    print_headings("tool", "embed", "extract", "exact", "our embed time / its", "our extract time / its")
    hide_arguments = "hide", cover_path, payload_path, "--robust", "-o", stego_path, *key_option
    hide = time_command(*UNDERPAINT, *hide_arguments, output_path=stego_path)
    reveal = time_command(*UNDERPAINT, "reveal", stego_path, "-o", output_path, *key_option, output_path=output_path)
    print_row("underpaint --robust", hide, reveal, describe_recovery(output_path, payload_path), "", "")
    for name in PEER_NAMES:
        peer = peer_python, "-P", PEER_SCRIPT, name
        embed = time_command(*peer, "embed", cover_path, payload_path, stego_path, run_count=1, output_path=stego_path)
        extract = time_command(
            *peer, "extract", stego_path, payload_path, output_path, run_count=1, output_path=output_path
        )
        ratios = format_ratio(hide, embed), format_ratio(reveal, extract)
        print_row(name, embed, extract, describe_recovery(output_path, payload_path), *ratios)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(sys.argv[1]), sys.argv[2], Path(temporary_directory))
