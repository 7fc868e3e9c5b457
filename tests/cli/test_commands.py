"""The commands' results, JSON fields and errors."""

import json
import resource
from pathlib import Path

import pytest
from helpers import PASSPHRASE, embed_secret, generate_random_bytes, load_photo, measure_psnr

import underpaint
from underpaint import Secret
from underpaint.cli.options import COMMAND_WORDING
from underpaint.errors import Remedy

TEXT = "你好，世界 🎨\n"


def test_key_files_round_trip_secrets_with_equal_names(run_command, working_directory, assert_files_unchanged):
    for name in ("a", "b"):
        run_command("keygen", "-o", f"{name}.key")
        Path(name).mkdir()
        Path(name, "résumé 长.txt").write_bytes(name.encode() * 9)
    assert Path("a.key").stat().st_mode & 0o777 == 0o600
    assert len(Path("a.key").read_text()) >= 32
    arguments = "hide", "cover.png", working_directory / "a" / "résumé 长.txt", "b/résumé 长.txt", "-o", "out.png"
    assert b"3 keys" in run_command(*arguments, *["--key-file", "a.key"] * 3, exit_code=2).stderr
    fields = json.loads(run_command(*arguments, *["--key-file", "a.key"] * 2, "--json").stdout)
    assert set(fields) == {"output", "format", "method", "bytes", "bpp", "psnr", "discreet", "notices"}
    assert fields["bytes"] == 18
    with assert_files_unchanged():
        run_command("reveal", "out.png", "--key-file", "b.key", "-o", "revealed", exit_code=3)
    run_command("reveal", "out.png", "--key-file", "a.key", "-o", "revealed")
    contents = {path.name: path.read_bytes() for path in Path("revealed").iterdir()}
    assert contents == {"résumé 长.txt": b"a" * 9, "résumé 长-2.txt": b"b" * 9}
    with assert_files_unchanged():
        process = run_command("reveal", "out.png", "--key-file", "a.key", "-o", "revealed", exit_code=1)
    assert b"--force" in process.stderr


@pytest.mark.parametrize("command", [["hide"], ["colorize", "--colors-from", "cover.png"]], ids=["hide", "colorize"])
def test_text_round_trips_through_arguments_and_pipes(run_command, command):
    for secret_arguments in (["--text", TEXT], ["-"]):
        stego = run_command(*command, "cover.png", *secret_arguments, "-o", "-", stdin=TEXT.encode()).stdout
        assert run_command("reveal", "-", "-o", "-", stdin=stego).stdout == TEXT.encode()


def test_sdrnn_json_reports_psnr_and_notices_despite_quiet(run_command):
    arguments = "hide", "cover.png", "secret.png", "--method", "sdrnn", "-o", "out.png", "--json", "--quiet"
    fields = json.loads(run_command(*arguments, key="1").stdout)
    run_command("reveal", "out.png", "-o", "revealed.png", "--cover", "recovered.png", key="1")
    expected_psnr = pytest.approx(measure_psnr("revealed.png", "secret.png"))
    assert fields["secrets"] == [{"name": "secret.png", "psnr": expected_psnr}]
    assert measure_psnr("recovered.png", "cover.png") > fields["psnr"]
    assert fields["discreet"] is False
    for phrase in ("not encrypted", "detectable", "guessable"):
        assert phrase in " ".join(fields["notices"])


def test_json_reveal_writes_non_utf8_text_to_file(run_command):
    underpaint.hide("cover.png", Secret.from_text("caf\udce9"), key=PASSPHRASE, output="out.png")
    (row,) = json.loads(run_command("reveal", "out.png", "--json").stdout)["secrets"]
    assert Path(row["output"]).read_bytes() == b"caf\xe9"


def test_hide_accepts_exactly_the_reported_capacity(run_command, assert_files_unchanged):
    capacity = json.loads(run_command("capacity", "cover.png", "--json").stdout)
    assert (capacity["width"], capacity["height"]) == (160, 144)
    assert capacity["hide"] > capacity["colorize"] > capacity["discreet"] > 0
    arguments = "hide", "cover.png", "-", "-o", "out.png", "--force"
    run_command(*arguments, stdin=generate_random_bytes(capacity["hide"]))
    with assert_files_unchanged():
        process = run_command(*arguments, stdin=generate_random_bytes(capacity["hide"] + 1), exit_code=4)
    assert b"--fit" in process.stderr


@pytest.mark.parametrize(
    ("command_line", "exit_code", "reason"),
    [
        ("hide cover.png secret.png -o out.webp", 2, "not .webp"),
        ("colorize cover.png --text x -o out.JPEG", 2, "would destroy"),
        ("hide cover.png secret.png -o cover.png", 1, "exists"),
        ("colorize cover.png secret.png -o secret.png", 1, "is an input"),
        ("hide cover.png secret.png -o nowhere/out.png", 1, "nowhere"),
        ("hide cover.png secrte.png -o out.png", 1, "secrte.png"),
        ("hide cover.png -o out.png", 2, "no secret"),
        ("hide cover.png --text x --method sdrnn -o out.png", 2, "not an image"),
        ("hide cover.png secret.png --psnr nan -o out.png", 2, "psnr"),
        ("hide cover.png secret.png --model . -o out.png", 1, "no model"),
        ("hide - - -o out.png", 2, "standard input"),
        ("reveal cover.png", 3, "nothing"),
        ("keygen -o cover.png", 1, "exists"),
    ],
)
def test_error_prints_cause_and_hint_and_changes_no_file(
    run_command, assert_files_unchanged, command_line, exit_code, reason
):
    with assert_files_unchanged():
        cause, hint = run_command(*command_line.split(), exit_code=exit_code).stderr.decode().splitlines()
    assert reason in cause.lower()
    assert hint.startswith("hint: ")


def test_every_remedy_has_command_wording():
    assert set(COMMAND_WORDING) == set(Remedy)


@pytest.mark.parametrize("key", [None, ""])
def test_missing_key_error_names_all_key_sources(run_command, key):
    message = run_command("reveal", "cover.png", key=key, exit_code=2).stderr
    for source in (b"--key-file", b"UNDERPAINT_PASSPHRASE", b"prompt"):
        assert source in message


def test_public_key_from_stdin_or_environment_is_a_recipient(run_command):
    pair = underpaint.keygen(pair=True)
    run_command("hide", "cover.png", "--text", "x", "-o", "a.png", "--key-file", "-", stdin=pair.recipient.encode())
    run_command("hide", "cover.png", "--text", "x", "-o", "b.png", key=pair.recipient)
    assert [secret.text for secret in underpaint.reveal(["a.png", "b.png"], key=pair.identity).secrets] == ["x", "x"]
    assert b"public key" in run_command("reveal", "a.png", "b.png", key=pair.recipient, exit_code=3).stderr


def test_damaged_image_exits_with_code_5(run_command, assert_files_unchanged):
    image = embed_secret("coded", load_photo(160, 144), generate_random_bytes(20_000)).image
    image.putpixel((1, 1), tuple(value ^ 1 for value in image.getpixel((1, 1))))
    image.save("out.png")
    with assert_files_unchanged():
        assert b"modified" in run_command("reveal", "out.png", exit_code=5).stderr


def test_oversized_secret_is_refused_without_reading_it(run_command):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))

    with Path("oversized").open("wb") as file:
        file.truncate(2**30 + 1)
    process = run_command("hide", "cover.png", "oversized", "-o", "out.png", exit_code=4, preexec_fn=limit_memory)
    assert b"1 GiB" in process.stderr
