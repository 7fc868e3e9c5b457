"""Keys made by the real `age-keygen` and `ssh-keygen`, and ours in `age`."""

import subprocess
from pathlib import Path

import pytest
from helpers import (
    METHODS,
    PASSPHRASE,
    assert_default_secret_recovered,
    embed_secret,
    extract_secret,
    generate_random_bytes,
    load_photo,
)

import underpaint
from underpaint import NothingFoundError, UsageError

COVER = load_photo(256, 256)


def generate_ssh_key(path, key_type="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", key_type, "-a", "1", "-N", passphrase, "-f", path], check=True)
    return path, path.with_suffix(".pub")


def generate_age_key(path):
    subprocess.run(["age-keygen", "-o", path], check=True, capture_output=True)
    return path, subprocess.check_output(["age-keygen", "-y", path], text=True).strip()


@pytest.mark.parametrize("generate_key", [generate_age_key, generate_ssh_key])
@pytest.mark.parametrize("method", METHODS)
def test_real_key_pair_round_trips(method, generate_key, tmp_path):
    identity, recipient = generate_key(tmp_path / "key")
    stego = embed_secret(method, COVER, key=None, recipients=[recipient])
    assert_default_secret_recovered(method, stego.data, identity)
    with pytest.raises(NothingFoundError, match="public key, which cannot reveal"):
        extract_secret(stego.data, recipient)


@pytest.mark.parametrize("options", [{"format": "jpeg"}, {"robust": True}], ids=str)
def test_recipient_works_on_the_other_carriers(options):
    pair = underpaint.keygen(pair=True)
    stego = underpaint.hide(load_photo(640, 480), b"noon", recipients=pair.recipient, **options)
    assert extract_secret(stego.data, pair.identity) == b"noon"
    with pytest.raises(NothingFoundError, match="nothing was found"):
        extract_secret(stego.data, underpaint.keygen(pair=True).identity)


def test_our_key_pair_works_in_age(tmp_path):
    pair = underpaint.keygen(tmp_path / "identity", pair=True)
    ciphertext = subprocess.check_output(["age", "-r", pair.recipient], input=b"noon")
    assert subprocess.check_output(["age", "-d", "-i", tmp_path / "identity"], input=ciphertext) == b"noon"
    assert (tmp_path / "identity").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("method", METHODS)
def test_every_recipient_gets_the_secret(method, tmp_path):
    age_identity, age_recipient = generate_age_key(tmp_path / "age")
    ssh_identity, ssh_recipient = generate_ssh_key(tmp_path / "ssh")
    (team := tmp_path / "team").write_text(f"\ufeff# team\r\n{age_recipient} \r\n\r\n{ssh_recipient.read_text()}")
    stego = embed_secret(method, COVER, key=None, recipients=[str(team), age_recipient])
    for key in (age_identity, ssh_identity, [age_identity, ssh_identity]):
        assert_default_secret_recovered(method, stego.data, key)


def test_secret_for_several_recipients_is_stored_once():
    pairs = [underpaint.keygen(pair=True) for _ in range(4)]
    secret = generate_random_bytes(underpaint.capacity(COVER).hide - 4 * 57)
    stego = underpaint.hide(COVER, secret, recipients=[pair.recipient for pair in pairs])
    assert extract_secret(stego.data, pairs[3].identity) == secret


def test_passphrases_and_overlapping_recipients_mix_in_one_image():
    first, second = (underpaint.keygen(pair=True) for _ in range(2))
    keys = [f"{first.recipient}\n{second.recipient}", PASSPHRASE, first.identity]
    stego = underpaint.hide(COVER, [b"both", b"passphrase", b"first"], key=keys)
    expected = {first.identity: [b"both", b"first"], second.identity: [b"both"], PASSPHRASE: [b"passphrase"]}
    for key, contents in expected.items():
        assert [secret.data for secret in underpaint.reveal(stego.data, key=key).secrets] == contents


def test_encrypted_ssh_key_needs_its_passphrase_only_to_reveal(tmp_path):
    identity, _ = generate_ssh_key(tmp_path / "key", passphrase="open sesame")
    stego = underpaint.hide(COVER, b"noon", key=identity)
    assert extract_secret(stego.data, identity, key_passphrase="open sesame") == b"noon"
    with pytest.raises(UsageError, match="is encrypted"):
        extract_secret(stego.data, identity)
    with pytest.raises(UsageError, match="does not decrypt"):
        extract_secret(stego.data, identity, key_passphrase=lambda: "wrong")


@pytest.mark.parametrize(("key_type", "name"), [("rsa", "ssh-rsa"), ("ecdsa", "ecdsa-sha2-nistp256")])
def test_other_ssh_key_types_are_refused_by_name(key_type, name, tmp_path):
    identity, recipient = generate_ssh_key(tmp_path / "key", key_type)
    for options in ({"key": identity}, {"key": recipient}, {"recipients": recipient}):
        with pytest.raises(UsageError, match=f"{name} keys are not supported"):
            underpaint.hide(COVER, b"noon", **options)
    with pytest.raises(UsageError, match=f"{name} keys are not supported"):
        underpaint.reveal(COVER, key=identity)


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("{}x", "checksum"),
        ("{:.55}", "checksum"),
        ("my key is {}", "among other text"),
        ("# {}", "only comments"),
        ("age1yubikey1{:q<60.0}", "age plugin keys"),
        ("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA{:.0}", "malformed"),
        ("-----BEGIN PGP PUBLIC KEY BLOCK-----\n{:.0}", "OpenPGP keys"),
        ("-----BEGIN PUBLIC KEY-----\nMCow{:.0}", "PEM keys"),
    ],
)
def test_unusable_public_key_never_becomes_a_passphrase(template, reason):
    with pytest.raises(UsageError, match=reason):
        underpaint.hide(COVER, b"noon", key=template.format(underpaint.keygen(pair=True).recipient))


def test_passphrase_is_no_recipient_and_is_not_echoed(tmp_path):
    (path := tmp_path / "key").write_text(PASSPHRASE)
    for recipient in (PASSPHRASE, path):
        with pytest.raises(UsageError, match="neither a public key") as failure:
            underpaint.hide(COVER, b"noon", recipients=[recipient])
        assert PASSPHRASE not in str(failure.value)


def test_key_counts_are_limited():
    recipients = [underpaint.keygen(pair=True).recipient for _ in range(16)]
    with pytest.raises(underpaint.DoesNotFitError, match="15 if any is a public key"):
        underpaint.hide(COVER, b"noon", recipients=recipients)
    with pytest.raises(UsageError, match="takes one key"):
        underpaint.hide(COVER, b"noon", recipients=recipients[:2], robust=True)
    with pytest.raises(UsageError, match="both keys and recipients"):
        underpaint.hide(COVER, b"noon", recipients=recipients[:1], key=PASSPHRASE)


def test_robust_refuses_a_guessable_passphrase():
    with pytest.raises(UsageError, match="too guessable") as failure:
        underpaint.hide(load_photo(640, 480), b"noon", key="correct horse battery", robust=True)
    assert "keygen" in failure.value.hint


def test_command_encrypts_to_a_recipient_and_ignores_the_environment(run_command):
    Path("recipient").write_bytes(run_command("keygen", "--pair", "-o", "identity").stdout)
    run_command("hide", "cover.png", "-", "--name", "a.txt", "--recipient", "recipient", "-o", "out.png", stdin=b"noon")
    run_command("reveal", "out.png", exit_code=3)
    run_command("reveal", "out.png", "--key-file", "identity")
    assert Path("a.txt").read_bytes() == b"noon"
    arguments = "--recipient", "recipient", "--key-file", "identity", "-o", "other.png"
    assert b"cannot be combined" in run_command("hide", "cover.png", "a.txt", *arguments, exit_code=2).stderr
