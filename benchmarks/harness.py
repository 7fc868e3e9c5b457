"""Time commands as whole processes, generate their inputs, and print Markdown tables."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

UNDERPAINT = [str(Path(sys.executable).with_name("underpaint"))]
PASSPHRASE = "xq4m-7tzk-b2vd-nw6h-c3rf-ja5y-plge-suo2"  # of the form that `keygen` writes


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def time_command(*command: object, run_count: int = 3, output_path: Path | None = None) -> Timing | None:
    """Return the median time and the peak memory of `command`, or None if it fails.

    GNU time measures the memory, which excludes this process's own. `output_path` is deleted before each run,
    because --force would also skip the check for an existing secret.
    """
    timings = []
    for _ in range(run_count):
        if output_path:
            output_path.unlink(missing_ok=True)
        start_time = time.perf_counter()
        process = subprocess.run(
            ["time", "-f", "%M", *map(str, command)],
            capture_output=True,
            env={**os.environ, "UNDERPAINT_PASSPHRASE": PASSPHRASE},
        )
        if process.returncode:
            return None
        timings.append(Timing(time.perf_counter() - start_time, int(process.stderr.split()[-1]) * 1024 / 1e6))
    return Timing(statistics.median(timing.seconds for timing in timings), max(timing.megabytes for timing in timings))


def write_mosaic(photo_directory: Path, size: tuple[int, int], path: Path, first_index: int = 0) -> Path:
    """Tile real photos at their native scale, so that a large cover has a camera's detail in every pixel.

    A cover that is smaller than the photos is one of them, scaled down.
    """
    tiles = [Image.open(photo_path).convert("RGB") for photo_path in sorted(photo_directory.iterdir())]
    tiles = [tile.rotate(90, expand=True) if tile.height > tile.width else tile for tile in tiles]
    mosaic = Image.new("RGB", size)
    width, height = np.min([tile.size for tile in tiles], 0)
    if size[0] < width and size[1] < height:
        tiles = [ImageOps.fit(tile, size) for tile in tiles]
    corners = [(left, top) for top in range(0, size[1], height) for left in range(0, size[0], width)]
    for index, corner in enumerate(corners, first_index):
        mosaic.paste(tiles[index % len(tiles)], corner)
    mosaic.save(path, quality=92, compress_level=3)
    return path


def write_random_bytes(length: int, path: Path) -> Path:
    path.write_bytes(np.random.default_rng(0).bytes(length))
    return path


def print_row(*cells: object) -> None:
    print("|", " | ".join("failed" if cell is None else str(cell) for cell in cells), "|", flush=True)


def print_headings(*headings: str) -> None:
    print_row(*headings)
    print_row(*["---"] * len(headings))
