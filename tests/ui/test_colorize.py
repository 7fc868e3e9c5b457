from unittest import mock

import pytest
from helpers import extract_secret
from playwright.sync_api import expect
from ui.driver import GRAY, NOTE

import underpaint
from underpaint.imaging.decoding import load_raster

PREVIEWS = {}


@pytest.fixture(autouse=True)
def preview_spy(monkeypatch):
    """Runs the network once with hints and once without, since no test here compares the colors of candidates."""
    render_preview = underpaint.preview

    def get_preview(*arguments, **options):
        has_hints = bool(options["hints"])
        if has_hints not in PREVIEWS:
            PREVIEWS[has_hints] = render_preview(*arguments, **options)
        return PREVIEWS[has_hints]

    spy = mock.Mock(wraps=get_preview)
    monkeypatch.setattr(underpaint, "preview", spy)
    return spy


def open_gray_photo(ui):
    ui.select_tab("Colorize")
    ui.choose_images({"gray.png": GRAY})
    wait_for_candidates(ui)


def wait_for_candidates(ui):
    expect(ui.page.locator(".candidate").first).to_be_visible()
    expect(ui.page.locator("[aria-busy=true]")).to_have_count(0)


def test_selection_survives_refresh_and_earlier_candidates_stay(ui, block_api):
    open_gray_photo(ui)
    gate = block_api("preview")
    ui.page.get_by_label("Saturation").fill("1.2")
    selected = ui.page.get_by_role("radio", name="Candidate 4")
    selected.check()
    ui.press_button("More candidates")
    gate.release.set()
    wait_for_candidates(ui)
    expect(ui.page.locator(".candidate")).to_have_count(12)
    expect(selected).to_be_checked()
    thumbnail = ui.page.get_by_alt_text("Candidate 4")
    enlarged = ui.page.locator("#photo img").first
    expect(enlarged).to_have_attribute("src", thumbnail.get_attribute("src"))
    assert enlarged.bounding_box()["width"] > 1.5 * thumbnail.bounding_box()["width"]

    ui.press_button("Add text")
    ui.page.keyboard.type(NOTE)
    ui.check_option("PNG file")
    ui.type_passphrase()
    stego = ui.submit_and_download()
    assert extract_secret(stego) == NOTE.encode()
    expect(ui.result.locator("dl div", has_text="Seed")).to_have_text("Seed3")
    expect(ui.page.get_by_text("Show where the photo changed")).to_have_count(0)
    ui.page.get_by_role("slider").fill("0")
    ui.page.get_by_role("slider").press("End")
    displayed = load_raster(ui.result.locator(".canvas").screenshot())
    assert not displayed.is_gray
    expect(ui.page.get_by_alt_text("The input")).to_have_count(0)


def test_click_and_keyboard_set_hints_of_preview_and_result(ui, monkeypatch, preview_spy):
    colorize_spy = mock.Mock(wraps=underpaint.colorize)
    monkeypatch.setattr(underpaint, "colorize", colorize_spy)
    open_gray_photo(ui)
    photo = ui.page.locator("#photo")
    box = photo.bounding_box()
    ui.page.get_by_role("radio", name="Blue").check()
    photo.click(position={"x": box["width"] * 40.5 / 160, "y": box["height"] * 88.5 / 128})
    expect(ui.get_button("Remove the color at 40, 88")).to_be_visible()
    for key in ["ArrowUp"] * 4 + ["Enter"]:
        photo.press(key)
    ui.press_button("Remove the color at 40, 75")
    wait_for_candidates(ui)
    ui.submit_form()
    ui.wait_for_result()
    for spy in (preview_spy, colorize_spy):
        assert spy.call_args.kwargs["hints"] == [(40, 88, "#3468b8")]
    ui.press_button("Edit colors")
    expect(ui.page.locator(".hint")).to_have_count(1)


def test_meter_refuses_two_secrets(ui):
    ui.select_tab("Colorize")
    ui.drop_paths(ui.page.locator("#secrets"), ui.write_files({"a.txt": b"a", "b.txt": b"b"}))
    expect(ui.status).to_contain_text("holds one secret")
