import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import PASSPHRASE, encode_image, extract_secret, generate_random_bytes, load_photo
from PIL import Image

import underpaint
from underpaint import DoesNotFitError, MissingPartsError

PAIR = underpaint.keygen(pair=True)  # a recipient spares Argon2 for each image
SECRET = generate_random_bytes(20_000)


@pytest.fixture
def covers(working_directory):
    Path("covers").mkdir()
    for index, side in enumerate((200, 300, 400)):
        Image.fromarray(load_photo(side, side, "chelsea")).save(f"covers/{index}.png")
    return Path("covers")


def hide_split(covers, secret=SECRET, **options):
    return underpaint.hide(covers, secret, **{"recipients": PAIR.recipient, **options})


def test_discreet_split_follows_the_discreet_capacities(covers):
    capacities = np.array([underpaint.capacity(path).discreet for path in sorted(covers.iterdir())])
    secret = SECRET[: capacities.sum() - 10]
    result = hide_split(covers, secret)
    assert result.is_discreet
    assert not result.notices
    assert [image.bytes for image in result.images] == pytest.approx(capacities, abs=70)
    assert extract_secret([image.data for image in result.images], PAIR.identity) == secret


def test_larger_split_follows_the_full_capacities_with_a_notice(covers):
    capacities = np.array([underpaint.capacity(path).hide for path in sorted(covers.iterdir())])
    secret = generate_random_bytes(capacities.sum() - 10)
    result = hide_split(covers, secret)
    assert not result.is_discreet
    assert "detectable" in result.notices[0]
    assert [image.bytes for image in result.images] == pytest.approx(capacities, abs=70)
    with pytest.raises(DoesNotFitError, match="capacity of 3 covers"):
        hide_split(covers, secret + SECRET[::-1])


def test_parts_are_found_in_any_order_under_any_names_among_other_files(covers):
    first, second, third = hide_split(covers, output="sent/").outputs
    first.rename("sent/z")
    second.rename("sent/.y.jpg")
    shutil.copy(third, "sent/duplicate.png")
    shutil.copy("cover.png", "sent/innocent.png")
    Path("sent/notes.txt").write_text("not an image")
    result = underpaint.reveal("sent", key=PAIR.identity)
    assert [secret.data for secret in result.secrets] == [SECRET]
    assert "notes.txt" in result.notices[0]


def test_missing_parts_are_counted_and_nothing_is_written(covers):
    outputs = hide_split(covers, output="sent/").outputs
    for count in (1, 2):
        with pytest.raises(MissingPartsError, match=f"{3 - count} of the 3 parts") as failure:
            underpaint.reveal(outputs[:count], key=PAIR.identity, output="revealed/")
        assert failure.value.exit_code == 5
    assert not Path("revealed").exists()


def test_parts_of_different_sets_do_not_mix(covers):
    first, second = (hide_split(covers).images for _ in range(2))
    with pytest.raises(MissingPartsError, match="3 of the 6 parts"):
        underpaint.reveal([first[0].data, first[1].data, second[2].data], key=PAIR.identity)


def test_each_key_joins_its_own_secret(covers):
    result = underpaint.hide(covers, [SECRET, b"note"], key=[PAIR.recipient, PASSPHRASE], output="sent")
    assert extract_secret(result.outputs, PAIR.identity) == SECRET
    assert extract_secret(result.outputs, PASSPHRASE) == b"note"


def test_outputs_appear_together_or_not_at_all(covers):
    underpaint.hide(covers / "2.png", b"old", key=PASSPHRASE, output=covers / "2.png", force=True)
    with pytest.raises(underpaint.UsageError, match="already holds"):
        underpaint.hide(covers, SECRET, key=PASSPHRASE, output="sent/")
    assert not Path("sent").exists()


def test_covers_are_never_replaced(covers):
    with pytest.raises(underpaint.FileError, match="never replaced"):
        hide_split(covers, output=covers, force=True)


def test_jpeg_covers_give_jpegs_if_the_secret_fits_and_pngs_otherwise():
    covers = [encode_image(load_photo(256, 256, name), "JPEG", quality=90) for name in ("coffee", "chelsea")]
    for secret, expected in ((SECRET[:900], "jpeg"), (generate_random_bytes(100_000), "png")):
        images = hide_split(covers, secret).images
        assert [image.format for image in images] == [expected] * 2
        assert extract_secret([image.data for image in images], PAIR.identity) == secret


def test_robust_split_survives_recompression():
    covers = [load_photo(800, 600, name) for name in ("coffee", "chelsea")]
    secret = SECRET[: underpaint.capacity(covers[0]).robust + 100]
    received = [
        encode_image(image.image, "JPEG", quality=75) for image in hide_split(covers, secret, robust=True).images
    ]
    assert extract_secret(received, PAIR.identity) == secret


def test_command_lists_outputs_and_exits_with_5_for_a_missing_part(covers, run_command):
    process = run_command("hide", covers, "secret.png", "--recipient", PAIR.recipient, "-o", "sent/", "--json")
    outputs = json.loads(process.stdout)["outputs"]
    assert outputs == [f"sent/{index}.png" for index in range(3)]
    assert (
        run_command("reveal", "sent", "-o", "-", key=PAIR.identity.splitlines()[1]).stdout
        == Path("secret.png").read_bytes()
    )
    assert b"1 of the 3 parts" in run_command("reveal", *outputs[1:], key=PAIR.identity, exit_code=5).stderr
