"""Peak memory of hiding in a PNG, beside the documented limit. Usage: memory.py PHOTOS 12648x9488"""

import math
import sys
import tempfile
from pathlib import Path

from harness import UNDERPAINT, print_headings, print_row, write_mosaic, write_random_bytes
from jobs import Job, parse_size

import underpaint


def main(photo_directory: Path, size: tuple[int, int], directory: Path) -> None:
    pixel_count = math.prod(size)
    cover = write_mosaic(photo_directory, size, directory / "cover.jpg")
    print_headings("secret", "hide", "reveal", "limit")
    lengths = {"note": 200, "0.3 bpp": pixel_count * 3 // 80, "full capacity": underpaint.capacity(cover).hide}
    for name, length in lengths.items():
        timings = Job("hide", cover, [write_random_bytes(length, directory / "secret")]).time_commands(UNDERPAINT, 1)
        cells = [timing and f"{timing.megabytes:.0f} MB" for timing in timings]
        print_row(name, *cells, f"{600 + 32 * pixel_count / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), parse_size(sys.argv[2]), Path(temporary_directory))
