"""Whole commands beside another version, first run included.

Usage: released.py PHOTOS VENV WHEEL OTHER_VENV OTHER_WHEEL SIZE...

Each virtual environment must have pip and its wheel's dependencies. The wheel is installed anew before each job.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import Timing, print_headings, print_row
from jobs import Job, create_jobs, parse_size

SHARED_JOBS = (
    "note to PNG",
    "4 bpp to PNG",
    "colorize, 4 bpp",
    "fit, two images",
    "SDRNN, two images",
)


def format_speedup(ours: Timing | None, other: Timing | None) -> str | None:
    return f"{ours.seconds:.2f} / {other.seconds:.2f} = {other.seconds / ours.seconds:.2f}×" if ours and other else None


class Installation(NamedTuple):
    environment: Path
    wheel: Path

    def install_wheel(self) -> None:
        """Delete the package first, with the compile cache that pip would leave in it."""
        for package in self.environment.glob("lib/*/site-packages/underpaint"):
            shutil.rmtree(package)
        options = "--quiet", "--no-deps", "--no-index", "--force-reinstall"
        subprocess.run([self.environment / "bin/pip", "install", *options, self.wheel], check=True)

    def time_job(self, job: Job, run_count: int) -> list[Timing | None]:
        """Return the timings of the first command after installation, and then of hiding and revealing."""
        self.install_wheel()
        program = [str(self.environment / "bin/underpaint")]
        return [job.time_hide(program, 1), *job.time_commands(program, run_count)]


def main(photo_directory: Path, installations: list[Installation], sizes: list[str], directory: Path) -> None:
    print_headings("size", "job", "first run", "hide", "reveal")
    for size in sizes:
        jobs = create_jobs(photo_directory, parse_size(size), directory)
        run_count = 3 if size == sizes[0] else 1
        for name in SHARED_JOBS:
            timings = [installation.time_job(jobs[name], run_count) for installation in installations]
            print_row(size, name, *map(format_speedup, *timings, strict=True))


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:6]))
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(paths[0], [Installation(*paths[1:3]), Installation(*paths[3:])], sys.argv[6:], Path(temporary_directory))
