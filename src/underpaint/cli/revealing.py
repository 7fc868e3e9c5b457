"""The `reveal` command."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, command, option

import underpaint
from underpaint import outputs
from underpaint.cli import options, streams
from underpaint.cli.progress_bar import show_progress_bar
from underpaint.cli.terminal import print_status, prompt_for_key_passphrase, read_keys
from underpaint.errors import UsageError
from underpaint.system.atomic_write import check_writable
from underpaint.system.filenames import replace_control_characters

if TYPE_CHECKING:
    from underpaint import Secret
    from underpaint.api.arguments import Images

_COVER_NAME = "cover.png"  # where --cover is a directory


@command("reveal")
@argument("images", metavar="IMAGE|DIRECTORY...", nargs=-1, required=True)
@option("--output", "-o", metavar="FILE|DIRECTORY|-", help="Default: print text, write files here.")
@options.key_files
@option("--cover", metavar="OUT.png", help="Also write the cover that SDRNN recovers.")
@options.model
@options.force
@options.as_json
@options.quiet
def run_reveal(
    images: Sequence[str],
    output: str | None,
    key_files: Sequence[Path],
    cover: str | None,
    model: Path | None,
    force: bool,
    as_json: bool,
    quiet: bool,
) -> None:
    """Extract the secrets that a key decrypts.

    Give the image, all the images of a split secret, or - for stdin.

    \b
    Example:
      underpaint reveal out.png --key-file a.key -o secrets/
    """
    input_arguments = [*images, *key_files]
    streams.check_stream_conflicts(input_arguments, output, as_json)
    inputs = streams.list_input_sources(input_arguments)
    cover_output = outputs.ImageOutput.from_arguments(cover, force, "png", other_inputs=inputs)
    if output is not None and not streams.is_stream(output) and not Path(output).is_dir():
        check_writable(Path(output), force)
    with _open_images(images) as sources:
        keys = read_keys(key_files, confirm=False)
        reveal = underpaint.reveal  # imports it
    with show_progress_bar(quiet):
        result = reveal(
            sources,
            key=keys,
            key_passphrase=prompt_for_key_passphrase,
            cover=cover is not None,
            model=model,
        )
    for notice in result.notices:
        print_status(f"note: {notice}", quiet)
    stdout_secrets, file_secrets = _partition_secrets(result.secrets, output, as_json)
    result = replace(result, secrets=file_secrets, input_statuses=result.input_statuses + outputs.stat_inputs(inputs))
    cover_path = cover_output.locate_image(_COVER_NAME)
    if cover_path is not None and cover_path.resolve() in map(Path.resolve, result.list_output_paths(output or ".")):
        raise UsageError(f"{cover_path} would be both the cover and a secret", "give --cover another name")
    written_secrets = list(zip(file_secrets, result.save(output or ".", force=force), strict=True))
    if cover is not None and result.cover is not None:
        cover_output.write_images([_COVER_NAME], [result.cover])
        print_status(f"{cover_path}: the cover", (quiet or as_json) and cover_path == Path(cover))
    if as_json:
        rows = [_build_json_row(secret, output=str(path)) for secret, path in written_secrets]
        rows += [_build_json_row(secret, text=secret.text) for secret in stdout_secrets]
        margin = {} if result.margin is None else {"margin": result.margin}
        streams.write_json({"method": result.method, "secrets": rows, "notices": result.notices, **margin})
        return
    for secret, path in written_secrets:
        print_status(f"{path}: {len(secret.data)} bytes", quiet and output is not None and path == Path(output))
    if result.margin is not None:
        print_status(f"the secret survived with a margin of {result.margin:.1f} dB", quiet)
    if stdout_secrets:
        _print_secrets(stdout_secrets)


@contextlib.contextmanager
def _open_images(images: Sequence[str]) -> Iterator[Images]:
    """Decode a single image on another core during the block."""
    from underpaint.pipeline.image_file import ImageFile
    from underpaint.system.concurrency import run_in_background

    if len(images) > 1 or Path(images[0]).is_dir():
        yield list(map(streams.read_image_argument, images))
        return
    file = ImageFile(streams.read_image_argument(images[0]))
    with run_in_background(lambda: file.carrier):
        yield file


def _partition_secrets(
    secrets: tuple[Secret, ...], output: str | None, as_json: bool
) -> tuple[tuple[Secret, ...], tuple[Secret, ...]]:
    """Return the secrets for standard output, and those for files."""
    if streams.is_stream(output):
        if len(secrets) > 1:
            raise UsageError(f"there are {len(secrets)} secrets and one standard output", "give -o DIRECTORY")
        if secrets[0].text is None:
            streams.check_stdout_accepts_binary()
        return secrets, ()

    def is_printed(secret: Secret) -> bool:
        if output is not None or secret.text is None:
            return False
        return not as_json or secret.text.encode() == secret.data  # a JSON string cannot hold invalid UTF-8

    return tuple(filter(is_printed, secrets)), tuple(secret for secret in secrets if not is_printed(secret))


def _build_json_row(secret: Secret, **extra_fields: object) -> dict[str, object]:
    return {"name": secret.name, "bytes": len(secret.data), **extra_fields}


def _print_secrets(secrets: Sequence[Secret]) -> None:
    """A terminal gets text without control characters. A pipe or a file gets exact bytes, a directory's as ZIP."""
    if streams.is_stdout_terminal():
        text = "".join((secret.text or "").replace("\r\n", "\n") + "\n" for secret in secrets)
        streams.write_stdout(replace_control_characters(text, keep="\n\t").encode())
    else:
        streams.write_stdout(
            b"\n".join(secret.data if secret.entries is None else secret.to_zip() for secret in secrets)
        )
