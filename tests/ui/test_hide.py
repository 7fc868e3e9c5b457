import io
import re
import zipfile

import pytest
from helpers import PASSPHRASE, encode_image, extract_secret, generate_random_bytes, load_photo
from playwright.sync_api import expect
from ui.driver import COVER, MARKUP, NOTE

import underpaint


def test_form_is_locked_during_job_and_edit_withdraws_result(ui, block_api):
    gate = block_api("hide")
    ui.fill_hide_form()
    ui.submit_form()
    expect(ui.page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "25")
    expect(ui.page.locator(".columns :is(input, textarea, button):enabled")).to_have_count(0)
    gate.release.set()
    ui.wait_for_result()
    ui.page.get_by_label("Secret text").fill("Meet at one")
    expect(ui.page.locator("#download, #result")).to_have_count(0)
    assert extract_secret(ui.submit_and_download()) == b"Meet at one"
    ui.page.get_by_label("Passphrase", exact=True).fill("another passphrase")
    expect(ui.page.locator("#download, #result")).to_have_count(0)


def test_cancel_stops_job_on_server_and_unlocks_form(ui, block_api):
    gate = block_api("hide")
    ui.fill_hide_form()
    ui.submit_form()
    expect(ui.status).to_contain_text("waiting")
    ui.press_button("Cancel")
    expect(ui.page.get_by_label("Secret text")).to_be_enabled()
    assert gate.exited.wait(30)


def test_every_point_of_comparison_saves_stego_and_after_shows_it(ui):
    ui.fill_hide_form()
    stego = ui.submit_and_download()
    slider = ui.page.get_by_role("slider")
    for percentage in ("0", "50"):
        slider.fill(percentage)
        expect(ui.page.get_by_alt_text("The input")).to_be_visible()
        hit_ids = ui.page.locator("#stego").evaluate(
            """image => [0.1, 0.9].map(fraction => {
                const {left, top, width, height} = image.getBoundingClientRect();
                return document.elementFromPoint(left + fraction * width, top + height / 2).id;
            })"""
        )
        assert hit_ids == ["stego", "stego"]
    slider.press("End")
    expect(ui.page.get_by_alt_text("The input")).to_have_count(0)
    assert ui.read_object_url(ui.page.locator("#stego").get_attribute("src")) == stego
    ui.check_option("Show where the photo changed")
    expect(ui.page.get_by_alt_text("The amplified difference")).to_be_visible()


def test_channel_must_be_chosen_and_selects_carrier(ui):
    ui.choose_images({"cover.png": encode_image(load_photo(640, 400))})
    ui.page.get_by_label("Secret text").fill(NOTE)
    ui.type_passphrase()
    ui.submit_form()
    expect(ui.error).to_contain_text("Choose how you will send")
    ui.check_option("JPEG file")
    jpeg = ui.submit_and_download()
    assert jpeg.startswith(b"\xff\xd8")
    assert extract_secret(jpeg) == NOTE.encode()
    ui.check_option("Chat app")
    recompressed = encode_image(underpaint.Secret(ui.submit_and_download()).image, "JPEG", quality=75)
    ui.reveal_images({"received.jpg": recompressed})
    expect(ui.result.locator("pre")).to_have_text(NOTE)
    expect(ui.result).to_contain_text("margin")


def test_secrets_with_separate_keys_round_trip_as_text(ui):
    ui.fill_hide_form()
    ui.page.get_by_label("Secret text").fill(MARKUP)
    ui.choose_files("Add files", {MARKUP: b"file content"})
    ui.check_option("A different key for each secret")
    for field, passphrase in zip(ui.page.locator(".key-field").all(), ["first", "second"], strict=True):
        field.get_by_label("Passphrase").fill(passphrase)
        field.get_by_label("Repeat it").fill(passphrase)
    stego = ui.submit_and_download()
    expect(ui.result).to_contain_text("guessable")
    assert extract_secret(stego, "first") == MARKUP.encode()
    assert extract_secret(stego, "second") == b"file content"
    ui.press_button("Check in Reveal")
    expect(ui.result.locator("pre")).to_have_text(MARKUP)
    expect(ui.result.locator(".name").last).to_have_text(MARKUP)
    expect(ui.page.locator("img[src=x]")).to_have_count(0)


def test_capacity_error_names_visible_controls(ui):
    ui.fill_hide_form()
    ui.choose_files("Add files", {"large.bin": generate_random_bytes(100_000)})
    expect(ui.status).to_contain_text("Too large by")
    ui.submit_form()
    expect(ui.error).to_contain_text("Minimum quality")
    expect(ui.error).not_to_contain_text(re.compile(r"--|\w=True"))
    for label in re.findall("“(.+?)”", ui.error.inner_text()):
        expect(ui.page.locator(".columns").get_by_text(label).first).to_be_visible()


def test_meter_follows_method(ui):
    ui.fill_hide_form()
    expect(ui.status).to_contain_text("fits discreetly")
    ui.page.get_by_text("Options").click()
    ui.check_option("SDRNN network")
    expect(ui.status).to_contain_text("hides only images")
    ui.press_button("Remove text")
    ui.choose_files("Add files", {"cup.bmp": encode_image(load_photo(256, 192, "coffee"), "BMP")})
    expect(ui.status).to_contain_text("It is detectable")
    ui.page.get_by_role("radio", name=re.compile("^Exact")).check()
    expect(ui.status).to_contain_text("Too large")
    ui.check_option("Compress images to fit")
    expect(ui.status).to_contain_text("will be compressed to fit")
    ui.submit_form()
    expect(ui.result).to_contain_text("Copy of cup")


def test_meter_agrees_with_capacity_to_the_byte_and_counts_compression(ui):
    max_bytes = underpaint.capacity(COVER).hide
    ui.choose_images({"cover.png": COVER})
    ui.check_option("PNG file")
    for name, content, expected_verdict in [
        ("full.bin", generate_random_bytes(max_bytes), "a detector can find it"),
        ("excess.bin", generate_random_bytes(max_bytes + 1), "Too large by 1 byte."),
        ("zeros.bin", bytes(2 * max_bytes), "It fits"),
    ]:
        ui.choose_files("Add files", {name: content})
        expect(ui.status).to_contain_text(expected_verdict)
        ui.press_button(f"Remove {name}")


@pytest.mark.parametrize("is_from_this_page", [True, False])
def test_hiding_in_earlier_result_warns_first(ui, is_from_this_page):
    if is_from_this_page:
        ui.fill_hide_form()
        ui.choose_images({"renamed.png": ui.submit_and_download()})
        ui.type_passphrase("another passphrase")
    else:
        ui.fill_hide_form(underpaint.hide(COVER, b"earlier", key=PASSPHRASE).data)
    ui.submit_form()
    expect(ui.error).to_contain_text("Overwrite earlier secrets")
    expect(ui.page.get_by_text("The new image will not keep it")).to_be_visible()
    ui.check_option("Overwrite earlier secrets")
    ui.submit_form()
    ui.wait_for_result()


def test_unreadable_cover_is_reported_beside_file(ui):
    ui.choose_images({"notes.png": b"plain text"})
    expect(ui.page.locator(".card")).to_contain_text("notes.png is not an image")


def test_secret_changed_on_disk_is_reported(ui):
    ui.fill_hide_form()
    ui.choose_files("Add files", {"letter.txt": b"first draft"})
    expect(ui.page.locator(".item")).to_contain_text("11 bytes")
    (ui.directory / "letter.txt").unlink()
    ui.submit_form()
    expect(ui.error).to_contain_text("changed or removed")


@pytest.mark.parametrize("is_dropped", [True, False])
def test_directory_round_trip(ui, is_dropped):
    ui.write_files({"papers/a.txt": b"first", "papers/inner/.b": b"second"})
    (ui.directory / "papers" / "empty").mkdir()
    ui.fill_hide_form()
    ui.press_button("Remove text")
    if is_dropped:
        ui.drop_paths(ui.page.locator("#secrets"), [ui.directory / "papers"])
    else:
        ui.choose_paths(ui.get_button("Add directory"), ui.directory / "papers")
    expect(ui.page.locator(".item")).to_contain_text("2 files")
    ui.submit_form()
    ui.press_button("Check in Reveal")
    expect(ui.result).to_contain_text("inner/.b")
    archive = zipfile.ZipFile(io.BytesIO(ui.download_file()))
    assert archive.read("papers/a.txt") == b"first"
    assert archive.read("papers/inner/.b") == b"second"
    assert ("papers/empty/" in archive.namelist()) == is_dropped  # the file dialog omits empty directories


def test_split_secret_round_trip_and_missing_part(ui):
    secret = generate_random_bytes(underpaint.capacity(COVER).hide + 1000)
    other_cover = encode_image(load_photo(256, 192, "coffee"))
    ui.write_files({"covers/a.png": COVER, "covers/b.png": other_cover, "covers/.DS_Store": b"not an image"})
    ui.choose_paths(ui.get_button("Choose a directory"), ui.directory / "covers")
    expect(ui.page.get_by_role("heading", name="2 photos")).to_be_visible()
    ui.choose_files("Add files", {"large.bin": secret})
    ui.check_option("PNG file")
    ui.type_passphrase()
    expect(ui.status).to_contain_text("It fits")
    archive = zipfile.ZipFile(io.BytesIO(ui.submit_and_download()))
    first_part, second_part = map(archive.read, archive.namelist())
    ui.reveal_images({"second.png": second_part, "innocent.png": COVER})
    expect(ui.error).to_contain_text(re.compile("1 of .*2"))
    ui.choose_files("Add images", {"first.png": first_part})
    expect(ui.page.get_by_role("heading", name="3 images")).to_be_visible()
    assert ui.submit_and_download() == secret
