import subprocess

from helpers import PASSPHRASE, extract_secret
from playwright.sync_api import expect
from ui.driver import COVER, NOTE

import underpaint


def test_generated_key_is_copied_saved_and_serves_many_secrets(ui):
    ui.fill_hide_form()
    ui.choose_files("Add files", {"letter.txt": b"letter"})
    ui.press_button("Generate")
    expect(ui.page.get_by_label("Passphrase", exact=True)).not_to_have_value(PASSPHRASE)
    stego = ui.submit_and_download()
    key = ui.download_file(ui.get_button("Save the passphrase")).decode()
    expect(ui.result).not_to_contain_text("not saved")
    assert [secret.data for secret in underpaint.reveal(stego, key=key).secrets] == [NOTE.encode(), b"letter"]
    assert ui.download_file(ui.get_button("Save")).decode() == key
    ui.press_button("Copy")
    assert ui.read_clipboard() == key.strip()


def test_key_file_dropped_on_key_field_is_key_and_not_secret(ui):
    ui.fill_hide_form()
    ui.drop_paths(ui.page.get_by_label("Passphrase", exact=True), ui.write_files({"my.key": b"key from a file\r\n"}))
    expect(ui.page.locator("#protection")).to_contain_text("my.key")
    assert extract_secret(ui.submit_and_download(), "key from a file") == NOTE.encode()
    ui.choose_files("Load", {"photo.png": COVER})
    expect(ui.page.locator(".toast")).to_contain_text("photo.png")


def test_mistyped_confirmation_blocks_job_and_takes_focus(ui):
    ui.fill_hide_form()
    ui.page.get_by_label("Repeat it").fill("typo")
    ui.submit_form()
    expect(ui.error).to_contain_text("differ")
    expect(ui.page.get_by_label("Repeat it")).to_be_focused()


def test_key_pair_is_generated_saved_loaded_and_used(ui):
    ui.select_tab("Key pair")
    ui.press_button("Generate a key pair")
    public_card = ui.page.get_by_role("region", name="Public key")
    identity = ui.download_file(ui.get_button("Save", ui.page.get_by_role("region", name="Private key")))
    recipient_file = ui.download_file(ui.get_button("Save", public_card))
    ui.press_button("Copy", public_card)
    assert ui.read_clipboard() == recipient_file.decode().strip()
    ui.page.reload()
    ui.choose_files("Load a private key", {"identity.key": identity})
    expect(ui.page.locator("#public-key")).to_have_text(recipient_file.decode().strip())

    ui.select_tab("Hide")
    ui.fill_hide_form()
    ui.check_option("Public keys")
    other_pair = underpaint.keygen(pair=True)
    ui.page.get_by_label("Recipients").fill(other_pair.recipient)
    ui.choose_files("Load", {"recipient.txt": recipient_file})
    expect(ui.page.get_by_label("Recipients")).not_to_have_value(other_pair.recipient)
    assert ui.download_file(ui.get_button("Save")) == f"{other_pair.recipient}\n".encode() + recipient_file
    stego = ui.submit_and_download()
    assert extract_secret(stego, identity.decode()) == NOTE.encode()
    assert extract_secret(stego, other_pair.identity) == NOTE.encode()
    ui.press_button("Check in Reveal")
    expect(ui.result.locator("pre")).to_have_text(NOTE)


def test_encrypted_ssh_key_prompts_for_its_password(ui):
    path = ui.directory / "id_ed25519"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "password", "-f", path], check=True)
    stego = underpaint.hide(COVER, underpaint.Secret.from_text(NOTE), recipients=[path.with_suffix(".pub")]).data
    ui.select_tab("Reveal")
    ui.choose_images({"stego.png": stego})
    ui.choose_paths(ui.get_button("Load"), path)
    expect(ui.page.locator("#protection")).to_contain_text("id_ed25519")
    ui.submit_form()
    expect(ui.page.get_by_label("Password of the private key")).to_be_focused()
    ui.page.keyboard.type("password\n")
    expect(ui.result.locator("pre")).to_have_text(NOTE)


def test_pasted_private_key_keeps_its_lines(ui):
    pair = underpaint.keygen(pair=True)
    stego = underpaint.hide(COVER, underpaint.Secret.from_text(NOTE), recipients=pair.recipient).data
    ui.select_tab("Reveal")
    ui.choose_images({"stego.png": stego})
    ui.page.evaluate("text => navigator.clipboard.writeText(text)", pair.identity)
    ui.page.get_by_label("Passphrase").press("Control+V")
    expect(ui.page.locator("#protection")).to_contain_text("Pasted key")
    assert ui.submit_and_download() == NOTE.encode()
