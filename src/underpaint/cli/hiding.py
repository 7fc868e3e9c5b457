"""The commands that write an image: `colorize` and `hide`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import Choice, argument, command, option

import underpaint
from underpaint import outputs
from underpaint.cli import options, streams
from underpaint.cli.progress_bar import show_progress_bar
from underpaint.cli.reports import report_preview, report_result
from underpaint.cli.terminal import read_keys, read_recipients
from underpaint.errors import UsageError
from underpaint.system.atomic_write import translate_os_errors
from underpaint.system.filenames import DEFAULT_FILENAME

if TYPE_CHECKING:
    from underpaint import Secret

_PREVIEW_OPTIONS = ("output", "format", "saturation", "hints", "model", "force")


@command("colorize")
@argument("gray")
@argument("secret_path", metavar="[SECRET]", required=False)
@options.image_output
@option("--text", help="Hide this text instead of a file.")
@options.stdin_name
@options.key_files
@options.recipients
@options.robust
@option("--seed", type=int, help="Selects the colors. Random by default.")
@option("--hint", "hints", multiple=True, metavar="X,Y,COLOR", help="Color the object at this pixel. Repeatable.")
@option("--saturation", default=1.0, help="Scales the chroma: below 1 is paler, above 1 more vivid.")
@option("--colors-from", metavar="IMAGE", help="Copy colors by position from an image of the same scene.")
@option("--preview", "preview_count", type=int, metavar="N", help="Write a contact sheet of N seeds instead.")
@option("--mapping", type=Choice(["entropy", "sign"]), default="entropy", help="sign is the paper's, and holds less.")
@option("--gap", default=0.0, help="The sign mapping's α. Above 0 it is detectable.")
@options.image_format
@options.max_size
@options.keep_metadata
@options.model
@options.force
@options.as_json
@options.quiet
def run_colorize(
    gray: str,
    secret_path: str | None,
    output: str,
    text: str | None,
    stdin_name: str | None,
    key_files: Sequence[Path],
    recipients: Sequence[str],
    seed: int | None,
    colors_from: str | None,
    preview_count: int | None,
    as_json: bool,
    quiet: bool,
    **api_options: Any,
) -> None:
    """Colorize a gray image so that its colors carry a secret.

    GRAY is an image, whose color is discarded, or a directory of them. SECRET is a file, a directory, or - for stdin.
    Without a secret the command only colorizes, and needs no key.

    \b
    Example:
      underpaint colorize old.jpg letter.pdf --key-file my.key -o color.png
      underpaint colorize old.jpg --hint 120,340,navy -o color.jpg
    """
    other_inputs = [secret_path, colors_from, *key_files, *recipients]
    api_options["output"] = _check_output(output, api_options["force"], as_json, gray, other_inputs)
    secrets = _list_secrets([] if secret_path is None else [secret_path], [] if text is None else [text], stdin_name)
    if len(secrets) > 1:
        raise UsageError("colorize takes one secret", "give a file or --text, not both")
    if preview_count is not None:
        if secrets or colors_from is not None:
            raise UsageError("--preview takes no secret and no --colors-from", "run again with the chosen --seed")
        api_options = {name: api_options[name] for name in _PREVIEW_OPTIONS}
        with show_progress_bar(quiet):
            preview = underpaint.preview(
                streams.read_image_argument(gray), preview_count, seed=seed or 0, **api_options
            )
        report_preview(preview, output, as_json, quiet)
        return
    api_options |= _read_key_options(key_files, recipients) if secrets else {}
    with show_progress_bar(quiet):
        result = underpaint.colorize(
            streams.read_image_argument(gray),
            secrets[0] if secrets else None,
            seed=seed,
            colors_from=None if colors_from is None else streams.read_image_argument(colors_from),
            **api_options,
        )
    report_result(result, output, as_json, quiet)


@command("hide")
@argument("cover")
@argument("secret_paths", metavar="SECRET...", nargs=-1)
@options.image_output
@option("--text", "texts", multiple=True, help="Hide this text. Texts come after the files.")
@options.stdin_name
@options.key_files
@options.recipients
@options.robust
@option("--method", type=Choice(["coded", "sdrnn"]), default="coded", help="sdrnn makes lossy copies of images.")
@option("--fit", is_flag=True, help="Compress secret images that exceed the capacity.")
@options.psnr
@options.image_format
@options.max_size
@options.keep_metadata
@options.model
@options.force
@options.as_json
@options.quiet
def run_hide(
    cover: str,
    secret_paths: Sequence[str],
    output: str,
    texts: Sequence[str],
    stdin_name: str | None,
    key_files: Sequence[Path],
    recipients: Sequence[str],
    as_json: bool,
    quiet: bool,
    **api_options: Any,
) -> None:
    """Hide files, directories or text in a cover image.

    COVER is an image, or a directory of images to split the secrets over. A SECRET of - is stdin.
    Give one key for all secrets, one for each in order, or recipients. Any secret that the cover held is lost.

    \b
    Example:
      underpaint hide photo.jpg a.pdf --key-file my.key -o out.jpg
      underpaint hide photo.jpg --text "Noon" --robust --recipient recipient.txt -o chat.jpg
    """
    other_inputs = [*secret_paths, *key_files, *recipients]
    api_options["output"] = _check_output(output, api_options["force"], as_json, cover, other_inputs)
    secrets = _list_secrets(secret_paths, texts, stdin_name)
    api_options |= _read_key_options(key_files, recipients) if secrets else {}
    with show_progress_bar(quiet):
        result = underpaint.hide(streams.read_image_argument(cover), secrets, **api_options)
    report_result(result, output, as_json, quiet)


def _check_output(output: str, force: bool, as_json: bool, image: str, other_inputs: Sequence[object]) -> str | None:
    """Fail before the key prompt, and return the API's `output`. Only the command knows the file behind stdin."""
    streams.check_stream_conflicts([image, *other_inputs], output, as_json)
    is_set = not streams.is_stream(image) and Path(image).is_dir()
    if not streams.is_stream(output):
        inputs = streams.list_input_sources(other_inputs)
        outputs.ImageOutput.from_arguments(output, force, other_inputs=inputs, is_set=is_set)
        return output
    if is_set:
        raise UsageError("several images cannot be written to standard output", "give -o DIRECTORY")
    streams.check_stdout_accepts_binary()
    return None


def _list_secrets(paths: Sequence[str], texts: Sequence[str], stdin_name: str | None) -> list[str | Secret]:
    from underpaint.secret import Secret

    if stdin_name is not None and not any(map(streams.is_stream, paths)):
        raise UsageError("--name applies to a secret from standard input, and there is none", "give - as the secret")
    files: list[str | Secret] = []
    for path in paths:
        if streams.is_stream(path):
            files.append(Secret.from_stream(streams.get_stdin(), stdin_name or DEFAULT_FILENAME))
        else:
            with translate_os_errors("read", path):  # before the key prompt
                Path(path).stat()
            files.append(path)
    return [*files, *map(Secret.from_text, texts)]


def _read_key_options(key_files: Sequence[Path], recipients: Sequence[str]) -> dict[str, Any]:
    if recipients and key_files:
        raise UsageError("--recipient and --key-file cannot be combined", "--key-file takes a public key too")
    return {"recipients": read_recipients(recipients)} if recipients else {"key": read_keys(key_files, confirm=True)}
