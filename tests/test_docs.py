"""The `sh` and `python` blocks of the docs run unmodified, each page's in order."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import PASSPHRASE, load_photo
from PIL import Image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def extract_code(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name} {language}")
        for page in PAGES
        for language in INTERPRETERS
        if extract_code(page, language)
    ],
)
def test_examples_run(page, language, working_directory):
    Image.fromarray(load_photo(256, 256)).save("photo.png")
    Image.fromarray(load_photo(256, 170, "coffee")).save("other.png")
    Image.fromarray(load_photo(1280, 720, "chelsea")).save("large.jpg", quality=90)
    Path("letter.txt").write_text("A letter")
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": search_path, "UNDERPAINT_PASSPHRASE": PASSPHRASE}
    subprocess.run([*INTERPRETERS[language], extract_code(page, language)], env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
