import json

from helpers import encode_image, load_photo
from PIL import Image


def test_preview_writes_contact_sheet(run_command):
    arguments = "colorize", "-", "--preview", 4, "--seed", 7, "-o", "sheet.png", "--json"
    process = run_command(*arguments, stdin=encode_image(load_photo(160, 144)))
    assert json.loads(process.stdout)["seeds"] == [7, 8, 9, 10]
    assert Image.open("sheet.png").size == (328, 296)
