"""Operate the web UI by the labels that a user sees."""

from helpers import PASSPHRASE, encode_image, load_photo
from playwright.sync_api import expect

COVER = encode_image(load_photo(256, 192, "chelsea"))
GRAY = encode_image(load_photo(160, 128)[..., 1])
NOTE = "Meet at noon"
MARKUP = "<img src=x onerror=alert(1)>"
DESKTOP_VIEWPORT = {"width": 1180, "height": 640}
PHONE_VIEWPORT = {"width": 360, "height": 640}


class Driver:
    def __init__(self, page, directory):
        self.page = page
        self.directory = directory
        self.error = page.locator("#error")
        self.status = page.locator("#status")
        self.result = page.locator("#result")

    def get_button(self, name, scope=None):
        return (scope or self.page).get_by_role("button", name=name, exact=True)

    def press_button(self, name, scope=None):
        self.get_button(name, scope).click()

    def select_tab(self, name):
        self.press_button(name, self.page.get_by_role("navigation"))

    def check_option(self, name):
        self.page.get_by_label(name).check()

    def write_files(self, content_by_name):
        paths = [self.directory / name for name in content_by_name]
        for path, content in zip(paths, content_by_name.values(), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return paths

    def choose_paths(self, button, paths):
        with self.page.expect_file_chooser() as chooser:
            button.click()
        chooser.value.set_files(paths)

    def choose_files(self, button_name, content_by_name):
        self.choose_paths(self.get_button(button_name), self.write_files(content_by_name))

    def choose_images(self, content_by_name):
        """Choose the images, and wait until the form holds them."""
        self.choose_paths(self.page.locator("#choose-images"), self.write_files(content_by_name))
        expect(self.page.locator(".stage .toolbar")).to_be_visible()

    def drop_paths(self, target, paths):
        """Drag from outside the browser, which Playwright has no call for."""
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        session = self.page.context.new_cdp_session(self.page)
        for event_type in ("dragEnter", "dragOver", "drop"):
            position = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
            session.send("Input.dispatchDragEvent", {"type": event_type, "data": data, **position})

    def type_passphrase(self, passphrase=PASSPHRASE):
        self.page.get_by_label("Passphrase", exact=True).fill(passphrase)
        self.page.get_by_label("Repeat it").fill(passphrase)

    def fill_hide_form(self, cover=COVER, channel="PNG file"):
        self.choose_images({"cover": cover})
        self.page.get_by_label("Secret text").fill(NOTE)
        self.check_option(channel)
        self.type_passphrase()

    def submit_form(self):
        self.page.locator("#submit").click()

    def wait_for_result(self):
        self.page.locator("#result, #error > *").first.wait_for()
        assert self.error.inner_text() == ""

    def download_file(self, button=None):
        """Return the content of the download that `button`, by default the action bar's, starts."""
        with self.page.expect_download() as download:
            (button or self.page.locator("#download")).click()
        return download.value.path().read_bytes()

    def submit_and_download(self):
        self.submit_form()
        self.wait_for_result()
        return self.download_file()

    def reveal_images(self, content_by_name, passphrase=PASSPHRASE):
        self.select_tab("Reveal")
        self.choose_images(content_by_name)
        self.page.get_by_label("Passphrase", exact=True).fill(passphrase)
        self.page.keyboard.press("Enter")

    def read_clipboard(self):
        expect(self.page.locator(".toast")).to_have_text("Copied.")
        return self.page.evaluate("navigator.clipboard.readText()")

    def read_object_url(self, url):
        """Return the bytes that "Save image as" would write."""
        with self.page.expect_download() as download:
            self.page.evaluate("href => Object.assign(document.createElement('a'), {href, download: ''}).click()", url)
        return download.value.path().read_bytes()
