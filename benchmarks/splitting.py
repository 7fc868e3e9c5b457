"""Split a large file over many covers, and hide many small files. Usage: splitting.py PHOTOS"""

import filecmp
import sys
import tempfile
from pathlib import Path

from harness import UNDERPAINT, print_headings, print_row, time_command, write_mosaic, write_random_bytes

import underpaint


def time_round_trip(label: str, cover: Path, secret: Path, identity: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        key_options = "--key-file", identity
        hide = time_command(*UNDERPAINT, "hide", cover, secret, *key_options, "-o", f"{directory}/sent/", run_count=1)
        revealed = Path(directory, "revealed")
        reveal = time_command(*UNDERPAINT, "reveal", f"{directory}/sent", *key_options, "-o", revealed, run_count=1)
        paths = [path.relative_to(secret) for path in secret.rglob("*") if path.is_file()] or [Path()]
        if not all(filecmp.cmp(secret / path, revealed / path, shallow=False) for path in paths):
            sys.exit(f"{label}: the secret came back changed")
    print_row(label, hide, reveal)


def main(photo_directory: Path, directory: Path) -> None:
    underpaint.keygen(identity := directory / "identity", pair=True)
    (covers := directory / "covers").mkdir()
    print_headings("job", "hide", "reveal")
    tile_paths = [write_mosaic(photo_directory, (960, 640), directory / f"{index}.png", index) for index in range(10)]
    for cover_count, megabytes in ((25, 10), (100, 10), (100, 50)):
        for index in range(len(list(covers.iterdir())), cover_count):
            (covers / f"{index}.png").hardlink_to(tile_paths[index % len(tile_paths)])
        secret = write_random_bytes(megabytes * 10**6, directory / "secret")
        time_round_trip(f"{megabytes} MB over {cover_count} covers of 960×640", covers, secret, identity)
    for index in range(5000):
        (path := directory / f"tree/{index % 50}/{index}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"file {index}\n" * 10)
    time_round_trip("5,000 small files in one cover", tile_paths[0], directory / "tree", identity)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory))
