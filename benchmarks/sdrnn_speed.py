"""Two 1024×1024 secrets: all of `hide` against the paper's forward pass alone. Usage: sdrnn_speed.py PHOTOS"""

import sys
import tempfile
import time
from pathlib import Path

import torch
from harness import UNDERPAINT, print_headings, print_row, time_command, write_mosaic

from underpaint.research.networks.sdrnn import PRESETS, PaperSdrnn, PatchKey

SIDE = 1024


def time_forward_pass() -> float:
    network = PaperSdrnn(PRESETS["paper"]).eval()
    cover, *secrets = torch.rand(3, 1, 3, SIDE, SIDE)
    keys = [PatchKey.generate_random(secret) for secret in secrets]
    start_time = time.perf_counter()
    with torch.inference_mode():
        network(cover, secrets, keys)
    return time.perf_counter() - start_time


def main(photo_directory: Path, directory: Path) -> None:
    paths = [write_mosaic(photo_directory, (SIDE, SIDE), directory / f"{index}.png", 4 * index) for index in range(3)]
    timing = time_command(*UNDERPAINT, "hide", *paths, "--method", "sdrnn", "-o", directory / "out.png", "--force")
    paper_seconds = time_forward_pass()
    print_headings("`hide --method sdrnn`", "the paper's preset in eager PyTorch", "ratio")
    print_row(timing, f"{paper_seconds:.1f} s", timing and f"{paper_seconds / timing.seconds:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory))
