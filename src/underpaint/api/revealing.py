"""`reveal`."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image

from underpaint.api import arguments
from underpaint.api.arguments import Images
from underpaint.api.keys import Keys, list_key_files, read_key_texts
from underpaint.container.header import Method
from underpaint.crypto.key_checks import describe_outer_whitespace
from underpaint.crypto.key_files import diagnose_identity, is_asymmetric_key, parse_identities
from underpaint.errors import NothingFoundError, Remedy, UsageError
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import ModelStore
from underpaint.outputs import PathLike, stat_inputs
from underpaint.pipeline.extraction import Extraction
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.revealing import search_image, search_images
from underpaint.revealed import Revealed
from underpaint.system.blas import limit_blas_threads

_NO_SECRET_ADVICE = (
    "check the key; if it is right, the image was changed: compression and scaling destroy all but a robust secret, "
    "and cropping destroys any"
)


@limit_blas_threads()
def reveal(
    picture: Images,
    *,
    key: Keys,
    key_passphrase: str | Callable[[], str] | None = None,
    output: PathLike | None = None,
    cover: bool = False,
    model: PathLike | None = None,
    force: bool = False,
) -> Revealed:
    """Return the secrets of the keys in one image or several, and write them to `output` if given.

    `key_passphrase` decrypts an OpenSSH private key; a function is called only if it is needed.
    `cover` also recovers SDRNN's cover.
    """
    texts = list(dict.fromkeys(read_key_texts(key)))
    get_password = (lambda: key_passphrase) if isinstance(key_passphrase, str) else key_passphrase
    keys = [parse_identities(text, get_password) for text in texts]
    models = arguments.open_models(model)
    files = [_restore_jpeg_file(file) for file in arguments.list_image_files(picture, include_hidden=True)]
    result = search_image(files[0], keys, models) if len(files) == 1 else search_images(files, keys, models)
    secrets = result.assemble_secrets()
    for number, (text, extractions) in enumerate(zip(texts, result.extractions, strict=True), 1):
        if not extractions:
            raise _create_not_found_error("this key" if len(texts) == 1 else f"key {number}", text)
    first = result.extractions[0][0]
    margins = [item.margin for extractions in result.extractions for item in extractions if item.margin is not None]
    inputs = [*(file.source for file in files), *list_key_files(key), *(Path(model).rglob("*") if model else ())]
    revealed = Revealed(
        first.method,
        tuple(secrets),
        _recover_cover(files, first, models) if cover else None,
        min(margins, default=None),
        tuple(result.notices),
        stat_inputs([picture, *inputs]),
    )
    if output is not None:
        revealed.save(output, force=force)
    return revealed


def _restore_jpeg_file(file: ImageFile) -> ImageFile:
    """A JPEG's secret is in its coefficients, so a Pillow image is read from the file that it was opened from."""
    image = file.source
    if not isinstance(image, Image.Image) or image.format != "JPEG":
        return file
    if (stream := getattr(image, "fp", None)) is not None and not stream.closed:
        return ImageFile(stream)
    filename = getattr(image, "filename", "")
    return ImageFile(filename) if filename and Path(filename).is_file() else file


def _create_not_found_error(label: str, text: str) -> NothingFoundError:
    message = f"nothing was found for {label}"
    if is_asymmetric_key(text):
        message += f"; {problem}" if (problem := diagnose_identity(text)) else ""
    elif whitespace := describe_outer_whitespace(text):
        message += f"; it {whitespace}"
    return NothingFoundError(message, _NO_SECRET_ADVICE)


def _recover_cover(files: list[ImageFile], extraction: Extraction, models: ModelStore) -> bytes:
    if len(files) > 1 or extraction.header is None or extraction.method != Method.SDRNN.label:
        raise UsageError("only a single image made with SDRNN returns its cover", "", Remedy.OMIT_COVER_RECOVERY)
    from underpaint.methods.sdrnn.extraction import recover_cover

    return recover_cover(PixelCarrier(files[0].raster), extraction.header, models)
