"""The JPEG carrier compared with steghide: time, memory and capacity. Usage: jpeg_peers.py CAMERA_JPEGS"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import PASSPHRASE, UNDERPAINT, print_headings, print_row, time_command, write_mosaic, write_random_bytes

import underpaint

UNIT_BYTES = {"Byte": 1, "KB": 1 << 10, "MB": 1 << 20}


def time_tools(directory: Path, has_steghide: bool) -> dict[str, list]:
    """Return each tool's timings of hiding and revealing, having checked the revealed secret."""
    cover, secret, stego, revealed = (directory / name for name in ("cover.jpg", "secret", "out.jpg", "revealed"))
    commands = {
        "underpaint": (
            [*UNDERPAINT, "hide", cover, secret, "-o", stego],
            [*UNDERPAINT, "reveal", stego, "-o", revealed],
        ),
        "steghide": (
            ["steghide", "embed", "-p", PASSPHRASE, "-cf", cover, "-ef", secret, "-sf", stego],
            ["steghide", "extract", "-p", PASSPHRASE, "-sf", stego, "-xf", revealed],
        ),
    }
    timings = {}
    run_count = 3 if has_steghide else 1
    for name, (hide_command, reveal_command) in commands.items():
        if has_steghide or name != "steghide":
            hide_timing = time_command(*hide_command, run_count=run_count, output_path=stego)
            reveal_timing = time_command(*reveal_command, run_count=run_count, output_path=revealed)
            if reveal_timing and revealed.read_bytes() != secret.read_bytes():
                sys.exit(f"{name} did not return the secret")
            timings[name] = [hide_timing, reveal_timing]
    return timings


def print_timings(photo_directory: Path, directory: Path) -> None:
    print_headings("cover", "secret", "tool", "hide", "reveal")
    # steghide is left out at 120 megapixels, where it needs minutes and several gigabytes.
    for size, length, has_steghide in (
        ((4000, 3000), 200, True),
        ((4000, 3000), 100_000, True),
        ((12648, 9488), 1_000_000, False),
    ):
        write_mosaic(photo_directory, size, directory / "cover.jpg")
        write_random_bytes(length, directory / "secret")
        timings = time_tools(directory, has_steghide)
        labels = "{}×{}".format(*size), f"{length:,} B"
        for name, cells in timings.items():
            print_row(*labels, name, *cells)
        if has_steghide and all(timings["underpaint"] + timings["steghide"]):
            pairs = zip(timings["underpaint"], timings["steghide"], strict=True)
            print_row(*labels, "ratio", *(f"{own.seconds / peer.seconds:.2f}" for own, peer in pairs))


def read_steghide_capacity(path: Path) -> float:
    process = subprocess.run(["steghide", "info", "-p", PASSPHRASE, path], capture_output=True, text=True, check=False)
    ((amount, unit),) = re.findall(r"capacity: ([\d.]+) (\w+)", process.stdout + process.stderr)
    return float(amount) * UNIT_BYTES[unit]


def print_capacities(photo_directory: Path) -> None:
    print_headings("cover", "underpaint at 40 dB, kB", "steghide, kB", "ratio")
    ratios = []
    for path in sorted(photo_directory.iterdir()):
        own_bytes = underpaint.capacity(path).jpeg
        peer_bytes = read_steghide_capacity(path)
        ratios.append(own_bytes / peer_bytes)
        print_row(path.name, round(own_bytes / 1000), round(peer_bytes / 1000), f"{ratios[-1]:.1f}")
    print_row("mean", "", "", f"{np.mean(ratios):.1f}")


if __name__ == "__main__":
    print_capacities(Path(sys.argv[1]))
    print()
    with tempfile.TemporaryDirectory() as temporary_directory:
        print_timings(Path(sys.argv[1]), Path(temporary_directory))
