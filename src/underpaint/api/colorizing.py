"""`colorize` and `preview`."""

import math
import mimetypes
import operator
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from PIL import ImageColor

from underpaint.api import arguments
from underpaint.api.arguments import Image, Images
from underpaint.api.hiding import save_result
from underpaint.api.keys import Keys, list_key_files, list_keys
from underpaint.api.recipients import group_secrets, list_key_notices
from underpaint.colorizers.base import Colorizer, Hint
from underpaint.colorizers.neural import NeuralColorizer
from underpaint.colorizers.reference import ReferenceColorizer
from underpaint.errors import Remedy, UnderpaintError, UsageError
from underpaint.imaging.png import encode_png
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.preview import build_contact_sheet, render_previews
from underpaint.models.store import ModelKind, ModelStore
from underpaint.outputs import ImageFormat, ImageOutput, PathLike
from underpaint.pipeline.colorizing import ColorizeMode, convert_to_gray, encode_plain_image
from underpaint.pipeline.hiding import hide_in_image
from underpaint.pipeline.image_file import ImageFile, open_image_file
from underpaint.pipeline.request import HideRequest
from underpaint.results import HiddenSet, HideResult, Preview
from underpaint.secret import SecretSource, load_secret
from underpaint.system.blas import limit_blas_threads
from underpaint.system.concurrency import run_in_background
from underpaint.system.filenames import deduplicate_filenames
from underpaint.system.progress import listen_to_progress, track_progress

# "X,Y,COLOR", or x, y and a color: a string that Pillow's ImageColor reads, or an sRGB tuple.
type HintSource = str | tuple[int, int, str | tuple[int, int, int]]


@limit_blas_threads()
def colorize(
    gray: Images,
    secret: SecretSource | None = None,
    *,
    key: Keys | None = None,
    recipients: Keys | None = None,
    output: PathLike | None = None,
    format: Literal["png", "jpeg"] | None = None,
    robust: bool = False,
    mapping: Literal["entropy", "sign"] = "entropy",
    gap: float = 0.0,
    seed: int | None = None,
    saturation: float = 1.0,
    hints: Iterable[HintSource] = (),
    colors_from: Image | None = None,
    max_size: int | None = None,
    keep_metadata: bool = False,
    model: PathLike | None = None,
    force: bool = False,
) -> HideResult:
    """Colorize a gray photo so that its colors carry `secret`. Without one, `gray` may be a directory.

    `seed` and `hints` select the colors and nothing else. `gap` is the α of the sign mapping.
    """
    is_set = arguments.is_image_set(gray)
    files = arguments.list_image_files(gray)
    inputs = [secret, colors_from, *list_key_files(key), *list_keys(recipients)]
    destination = ImageOutput.from_arguments(
        output, force, format, [file.source for file in files], inputs, is_set=is_set
    )
    models = arguments.open_models(model)
    parsed_hints = _parse_hints(hints)
    arguments.check_choice("mapping", mapping, ("entropy", "sign"))
    arguments.check_range("gap", gap, 0, 2)
    arguments.check_range("saturation", saturation, 0, 3)
    arguments.check_max_size(max_size)
    if is_set and (secret is not None or parsed_hints or colors_from is not None):
        raise UsageError("a secret, hints and reference colors each belong to one image, not several", "name one image")
    if secret is not None and not robust and destination.image_format is ImageFormat.JPEG:
        raise UsageError("JPEG compression would destroy the secret", "", Remedy.USE_PNG, Remedy.USE_ROBUST)
    mode = ColorizeMode(
        destination.image_format,
        max_size,
        robust,
        keep_metadata,
        _create_colorizer(colors_from, parsed_hints, models),
        _select_seed(seed),
        saturation,
        parsed_hints,
        models.get_default(ModelKind.DETAIL),
        Mapping[mapping.upper()],
        gap,
    )
    if is_set:
        return _colorize_set(files, mode, destination)
    if secret is None:
        with run_in_background(mode.warm_up):
            _ = files[0].raster
        result = save_result(mode.colorize_without_secret(files[0]), files[0].stem, destination)
    else:
        secret = load_secret(secret)
        request = HideRequest(
            *group_secrets([secret], key, recipients, robust), models, robust, force, False, keep_metadata
        )
        with run_in_background(lambda: list_key_notices(request.recipient_groups)) as key_notices:
            file = hide_in_image(files[0], mode, request)
        result = save_result(
            replace(file, psnr=None), files[0].stem, destination, [*secret.notices, *key_notices.result()]
        )
    return replace(result, seed=mode.seed if colors_from is None else None)


@limit_blas_threads()
def preview(
    gray: Image,
    count: int = 6,
    *,
    output: PathLike | None = None,
    format: Literal["png", "jpeg"] | None = None,
    seed: int = 0,
    saturation: float = 1.0,
    hints: Iterable[HintSource] = (),
    model: PathLike | None = None,
    force: bool = False,
) -> Preview:
    """Return a contact sheet of `count` colorizations from `seed` on, each labeled with its seed."""
    file = open_image_file(gray)
    destination = ImageOutput.from_arguments(output, force, format, [file.source])
    arguments.check_range("preview count", count, 1, 64)
    arguments.check_range("saturation", saturation, 0, 3)
    seeds = range(_select_seed(seed), seed + count)
    models = arguments.open_models(model)
    parsed_hints = _parse_hints(hints)
    colorizer = _create_colorizer(None, parsed_hints, models)
    raster = convert_to_gray(file.raster, parsed_hints)
    previews = render_previews(raster, seeds, saturation, colorizer, models.get_default(ModelKind.DETAIL), parsed_hints)
    image_format = destination.image_format or ImageFormat.PNG
    content = encode_plain_image(build_contact_sheet(previews, seeds), image_format)
    path = destination.write_image(file.stem, content)
    return Preview(content, file.stem + image_format.suffix, path, tuple(seeds), tuple(map(encode_png, previews)))


def _colorize_set(files: Sequence[ImageFile], mode: ColorizeMode, destination: ImageOutput) -> HiddenSet:
    """Save each image as soon as it is done. A file that fails does not stop the others."""
    images = []
    notices = []
    failures = {}
    stems = [name.removesuffix(".") for name in deduplicate_filenames(f"{file.stem}." for file in files)]
    for file, stem in zip(track_progress(files, "colorizing"), stems, strict=True):
        try:
            with listen_to_progress(lambda *_: None):  # one bar for the whole set
                result = save_result(mode.colorize_without_secret(ImageFile(file)), stem, destination)
        except UnderpaintError as error:
            if _has_image_suffix(file.name):
                failures[file.name] = error
            else:
                notices.append(f"{file.name} was skipped: {error}")
            continue
        images.append(
            replace(result, seed=mode.seed, content=result.output.absolute() if result.output else result.data)
        )
        notices += result.notices
    return HiddenSet(tuple(images), notices=tuple(notices), failures=failures)


def _has_image_suffix(name: str) -> bool:
    return (mimetypes.guess_file_type(name)[0] or "").startswith("image/")


def _create_colorizer(reference: Image | None, hints: Sequence[Hint], models: ModelStore) -> Colorizer:
    if reference is None:
        return NeuralColorizer(models.get_default(ModelKind.PALETTE))
    if hints:
        raise UsageError("hints have no effect on colors that are copied from an image", "use one or the other")
    return ReferenceColorizer(open_image_file(reference).raster)


def _parse_hints(hints: Iterable[HintSource]) -> list[Hint]:
    return [_parse_hint(hint) for hint in ([hints] if isinstance(hints, str) else hints)]


def _parse_hint(hint: HintSource) -> Hint:
    try:
        x, y, color = hint.split(",", 2) if isinstance(hint, str) else hint
        red, green, blue = (
            ImageColor.getrgb(color.strip())[:3] if isinstance(color, str) else map(operator.index, color)
        )
        if not 0 <= min(red, green, blue) <= max(red, green, blue) <= 255:
            raise ValueError
        return Hint(int(x), int(y), (red, green, blue))
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(
            f"the hint {hint!r} is not a position and a color", "give x, y and a color such as #2040c0 or navy"
        ) from error


def _select_seed(seed: int | None) -> int:
    arguments.check_range("seed", seed or 0, 0, math.inf)
    return random.SystemRandom().randrange(1_000_000) if seed is None else seed
