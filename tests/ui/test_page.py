"""Navigation, layout and the connection to the server."""

import queue
import webbrowser
from urllib.parse import urlsplit

import pytest
from helpers import PASSPHRASE, encode_image, extract_secret, generate_random_bytes, load_photo
from playwright.sync_api import expect
from ui.driver import COVER, DESKTOP_VIEWPORT, NOTE, PHONE_VIEWPORT

import underpaint
from underpaint.ui.server import launch_browser


def test_first_visit_explains_product_and_each_mode(ui):
    expect(ui.page.get_by_role("banner")).to_contain_text("steganography")
    for tab, phrase in [("Hide", "encrypted"), ("Colorize", "colors"), ("Reveal", "key"), ("Key pair", "public key")]:
        ui.select_tab(tab)
        expect(ui.page.locator(".summary")).to_contain_text(phrase)


def test_tabs_keep_state_and_follow_history(ui):
    ui.fill_hide_form()
    stego = ui.submit_and_download()
    ui.select_tab("Reveal")
    expect(ui.page.get_by_text("Drop the image here")).to_be_visible()
    ui.page.go_back()
    expect(ui.page.locator("[aria-current=page]")).to_have_text("Hide")
    expect(ui.page.get_by_label("Secret text")).to_have_value(NOTE)
    assert ui.download_file() == stego
    ui.press_button("Check in Reveal")
    expect(ui.page.locator("[aria-current=page]")).to_have_text("Reveal")
    expect(ui.result.locator("pre")).to_have_text(NOTE)


def test_new_address_in_same_tab_reconnects_and_keeps_form(ui, start_server):
    with start_server("first") as url:
        ui.page.goto(url)
        ui.select_tab("Reveal")
        ui.select_tab("Hide")
        ui.fill_hide_form()
    ui.submit_form()
    expect(ui.page.locator("#disconnected")).to_be_visible()
    with start_server("second", urlsplit(url).port) as new_url:
        ui.page.goto(new_url)
        expect(ui.page.locator("#disconnected")).to_have_count(0)
        expect(ui.error).to_be_empty()
        ui.page.go_back()  # to an entry with the first token
        assert extract_secret(ui.submit_and_download()) == NOTE.encode()


@pytest.mark.parametrize("viewport", [PHONE_VIEWPORT, DESKTOP_VIEWPORT], ids=["phone", "desktop"])
def test_progress_error_and_download_are_in_view(ui, block_api, viewport):
    gate = block_api("hide")
    ui.page.set_viewport_size(viewport)
    ui.fill_hide_form(encode_image(load_photo(120, 360)))
    ui.choose_files("Add files", {"large.bin": generate_random_bytes(100_000)})
    ui.page.get_by_label("Repeat it").press("Enter")
    expect(ui.page.get_by_role("progressbar")).to_be_in_viewport(ratio=1)
    gate.release.set()
    expect(ui.error).to_contain_text("exceeds capacity")
    expect(ui.error).to_be_in_viewport(ratio=1)
    expect(ui.page.get_by_label("Repeat it")).to_be_focused()
    ui.press_button("Remove large.bin")
    expect(ui.page.locator("#secrets")).to_be_focused()
    ui.submit_form()
    expect(ui.result).to_be_focused()
    expect(ui.page.locator("#download")).to_be_in_viewport(ratio=1)
    expect(ui.page.locator("#stego")).to_be_in_viewport()


def test_recompressed_copy_is_described_beside_file(ui):
    stego = underpaint.hide(COVER, b"secret", key=PASSPHRASE)
    ui.page.set_viewport_size(PHONE_VIEWPORT)
    ui.reveal_images({"received.jpg": encode_image(stego.image, "JPEG")})
    diagnosis = ui.page.locator(".stage #diagnosis")
    expect(diagnosis).to_contain_text("received.jpg is a 256×192 JPEG")
    expect(diagnosis).to_contain_text("ask for the original")
    expect(diagnosis).to_be_in_viewport()
    expect(ui.error).not_to_contain_text("key")


def test_revealed_image_is_displayed_but_svg_is_not(ui):
    jpeg = encode_image(load_photo(40, 30, "coffee"), "JPEG")
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    secrets = [underpaint.Secret(jpeg, "cup.jpg"), underpaint.Secret(svg, "drawing.svg")]
    ui.reveal_images({"stego.png": underpaint.hide(COVER, secrets, key=PASSPHRASE).data})
    expect(ui.result.get_by_role("img")).to_have_attribute("alt", "cup.jpg")
    assert ui.download_file(ui.get_button("Download cup.jpg")) == jpeg
    assert ui.download_file(ui.get_button("Download drawing.svg")) == svg


def test_redirect_file_passes_token_to_page(ui, server_url, monkeypatch):
    arguments = queue.Queue()
    monkeypatch.setattr(webbrowser, "open", arguments.put)
    with launch_browser(server_url):
        ui.page.goto(arguments.get(timeout=10), wait_until="commit")
        expect(ui.page).to_have_url(server_url)
        expect(ui.page.get_by_role("heading", name="Hide a secret in a photo")).to_be_visible()
