"""Every feature through the command and Python. Usage: sizes.py PHOTOS 768x512 4000x3000 ..."""

import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import PASSPHRASE, UNDERPAINT, print_headings, print_row, time_command
from jobs import Job, create_jobs, parse_size

import underpaint


def time_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[str, Any]:
    """Return the formatted seconds and the result."""
    start_time = time.perf_counter()
    result = function(*arguments, **options)
    return f"{time.perf_counter() - start_time:.2f}", result


def time_python_calls(job: Job) -> list[str]:
    function, secrets = (underpaint.hide, job.secrets) if job.command == "hide" else (underpaint.colorize, *job.secrets)
    image_format = "png" if job.suffix == ".png" else "jpeg"
    seconds, result = time_call(function, job.cover, secrets, key=PASSPHRASE, format=image_format, **job.options)
    return [seconds, time_call(underpaint.reveal, result.data, key=PASSPHRASE)[0]]


def main(photo_directory: Path, sizes: list[str], directory: Path) -> None:
    print_headings("size", "job", "command", "its reveal", "Python", "its reveal")
    for size in sizes:
        jobs = create_jobs(photo_directory, parse_size(size), directory)
        is_small = math.prod(parse_size(size)) < 10**6
        run_count = 3 if is_small else 1
        for name, job in jobs.items():
            if is_small:
                time_python_calls(job)  # a program's first call includes the imports
            print_row(size, name, *job.time_commands(UNDERPAINT, run_count), *time_python_calls(job))
        command_timing = time_command(*UNDERPAINT, "capacity", job.cover, run_count=run_count)
        print_row(size, "capacity", command_timing, "", time_call(underpaint.capacity, job.cover)[0], "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), sys.argv[2:], Path(temporary_directory))
