"""Time each feature of the web UI in Chromium: python benchmarks/browser.py PHOTO_DIRECTORY 768x512 4000x3000

A time runs from the user's action until its outcome is on the screen, with result images decoded. Each size starts
a new server, so its first rows include the imports.
"""

import argparse
import contextlib
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import UNDERPAINT, print_headings, print_row, write_mosaic, write_random_bytes
from jobs import parse_size
from playwright.sync_api import Page, sync_playwright

_NOTE = "Meet at the north gate at noon."
_TIMEOUT_MS = 600_000
_POLL_INTERVAL_MS = 20


class Session:
    """A page, and the seconds that each feature took in it. A failed feature has None."""

    def __init__(self, page: Page, directory: Path) -> None:
        self.page = page
        self.directory = directory
        self.seconds: dict[str, float | None] = {}

    @contextlib.contextmanager
    def measure_time(self, feature: str) -> Iterator[None]:
        start_time = time.perf_counter()
        yield
        seconds = time.perf_counter() - start_time
        self.seconds[feature] = None if self.page.locator("#error > *").count() else seconds

    def wait_for_condition(self, expression: str) -> None:
        while not self.page.evaluate(f"Boolean({expression})"):
            self.page.wait_for_timeout(_POLL_INTERVAL_MS)

    def wait_for_selector(self, selector: str) -> None:
        self.wait_for_condition(f"document.querySelector({selector!r})")

    def wait_until_idle(self) -> None:
        self.wait_for_condition("!document.querySelector('[aria-busy=true]')")

    def press_button(self, name: str) -> None:
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose_files(self, button_name: str, *paths: Path) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.press_button(button_name)
        chooser.value.set_files(paths)

    def run_job(self, feature: str, button_name: str) -> None:
        with self.measure_time(feature):
            self.press_button(button_name)
            self.wait_for_selector("#result, #error > *")
            self.page.evaluate("Promise.allSettled([...document.querySelectorAll('#stego')].map(i => i.decode()))")

    def run_round_trip(self, feature: str, tab: str = "Hide") -> None:
        self.wait_for_condition("!document.querySelector('#status').textContent.includes('Measuring')")
        self.run_job(feature, "Hide the secret" if tab == "Hide" else "Colorize the photo")
        if self.seconds[feature] is not None:
            self.run_job(f"{feature}: reveal", "Check in Reveal")
            self.wait_until_idle()
            self.press_button(tab)


def time_hide(session: Session, cover: Path, other_photo: Path) -> None:
    page = session.page
    with session.measure_time("show a photo"):
        session.choose_files("Choose photos", cover)
        session.wait_for_selector(".frame img")
    with session.measure_time("then its capacities"):
        session.wait_for_selector(".amount:not(:empty)")
    page.get_by_label("Secret text").fill(_NOTE)
    session.press_button("Generate")
    for channel in ("JPEG file", "Chat app", "PNG file"):
        page.get_by_label(channel).check()
        session.run_round_trip(f"note, {channel}")
    with session.measure_time("show the difference"):
        page.get_by_label("Show where the photo changed").check()
        session.wait_for_selector("[alt='The amplified difference']")
    page.get_by_label("Show where the photo changed").uncheck()

    session.press_button("Remove text")
    session.choose_files("Add files", other_photo)
    page.get_by_text("Options").click()
    page.get_by_label("SDRNN network").check()
    session.run_round_trip("photo, SDRNN")
    page.get_by_label("Compress images to fit").check()
    page.get_by_label("JPEG file").check()
    session.run_round_trip("photo compressed to fit, JPEG file")

    session.press_button(f"Remove {other_photo.name}")
    session.choose_files("Add files", write_random_bytes(cover.stat().st_size // 20, session.directory / "secret.bin"))
    session.choose_files("Add photos", other_photo)
    session.wait_for_selector(".gallery")
    session.run_round_trip("5% of a cover's size split over 2 JPEG files")


def time_colorize(session: Session, photo: Path) -> None:
    page = session.page
    session.press_button("Colorize")
    with session.measure_time("6 color candidates"):
        session.choose_files("Choose a photo", photo)
        session.wait_for_selector("#photo")
        session.wait_until_idle()
    with session.measure_time("a color hint"):
        page.locator("#photo").click()
        session.wait_until_idle()
    session.run_job("colorize", "Colorize the photo")
    session.press_button("Add text")
    page.keyboard.type(_NOTE)
    session.press_button("Generate")
    for channel in ("PNG file", "Chat app"):
        page.get_by_label(channel).check()
        session.run_round_trip(f"colorize with a note, {channel}", "Colorize")


def time_features(page: Page, photo_directory: Path, size: tuple[int, int]) -> dict[str, float | None]:
    command = [*UNDERPAINT, "ui", "--no-browser"]
    with tempfile.TemporaryDirectory() as name, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            session = Session(page, Path(name))
            cover = write_mosaic(photo_directory, size, Path(name, "cover.jpg"))
            other_photo = write_mosaic(photo_directory, size, Path(name, "other.jpg"), first_index=5)
            page.set_default_timeout(_TIMEOUT_MS)
            page.goto(server.stdout.readline().strip())
            time_hide(session, cover, other_photo)
            time_colorize(session, cover)
        finally:
            server.terminate()
    return session.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_directory", type=Path)
    parser.add_argument("sizes", type=parse_size, nargs="+", metavar="WIDTHxHEIGHT")
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        columns = []
        for size in arguments.sizes:
            with browser.new_page() as page:
                columns.append(time_features(page, arguments.photo_directory, size))
    print_headings("feature", *(f"{width}×{height}" for width, height in arguments.sizes))
    for feature in dict.fromkeys(feature for column in columns for feature in column):
        timings = [column.get(feature) for column in columns]
        print_row(feature, *(seconds and f"{seconds:.2f} s" for seconds in timings))


if __name__ == "__main__":
    main()
