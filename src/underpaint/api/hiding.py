"""`hide`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from underpaint.api import arguments
from underpaint.api.arguments import Images
from underpaint.api.keys import Keys, list_key_files, list_keys
from underpaint.api.recipients import group_secrets, list_key_notices
from underpaint.errors import Remedy, UsageError
from underpaint.outputs import ImageFormat, ImageOutput, PathLike
from underpaint.pipeline.hiding import hide_in_image, hide_with_sdrnn
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.modes import ExactMode, Mode, RobustMode
from underpaint.pipeline.request import HideRequest, StegoFile
from underpaint.pipeline.splitting import iterate_stego_files, plan_split
from underpaint.results import Hidden, HiddenSet, HideResult
from underpaint.secret import SecretSource, list_sources, load_secret
from underpaint.system.blas import limit_blas_threads
from underpaint.system.concurrency import run_in_background
from underpaint.system.filenames import deduplicate_filenames


@limit_blas_threads()
def hide(
    cover: Images,
    secrets: SecretSource | Iterable[SecretSource],
    *,
    key: Keys | None = None,
    recipients: Keys | None = None,
    output: PathLike | None = None,
    format: Literal["png", "jpeg"] | None = None,
    method: Literal["coded", "sdrnn"] = "coded",
    robust: bool = False,
    fit: bool = False,
    psnr: float | None = None,
    max_size: int | None = None,
    keep_metadata: bool = False,
    model: PathLike | None = None,
    force: bool = False,
) -> HideResult:
    """Hide `secrets` under one key, one key each, or for all `recipients`. Several covers each get a part.

    The cover stays at `psnr` dB or better, 40 by default. `robust` makes a small secret survive scaling and
    recompression. `fit` compresses secret images that are too large, and `method="sdrnn"` makes lossy copies of them.
    """
    is_set = arguments.is_image_set(cover)
    covers = arguments.list_image_files(cover)
    sources: list[SecretSource] = list_sources(secrets)
    inputs = [*sources, *list_key_files(key), *list_keys(recipients)]
    destination = ImageOutput.from_arguments(
        output, force, format, [file.source for file in covers], inputs, is_set=is_set
    )
    _check_options(method, robust, psnr, destination.image_format, is_set)
    arguments.check_max_size(max_size)
    psnr = arguments.resolve_psnr(psnr)
    models = arguments.open_models(model)
    if not sources:
        raise UsageError("there is no secret to hide", "", Remedy.PROVIDE_SECRET)
    loaded_secrets = list(map(load_secret, sources))
    request = HideRequest(
        *group_secrets(loaded_secrets, key, recipients, robust), models, robust, force, fit, keep_metadata
    )
    mode: Mode = ExactMode(destination.image_format, max_size, psnr)
    if robust:
        mode = RobustMode(destination.image_format, max_size, keep_metadata)
    notices = [notice for secret in loaded_secrets for notice in secret.notices]
    if is_set:
        return _hide_in_set(covers, mode, request, destination, notices + list_key_notices(request.recipient_groups))
    with run_in_background(lambda: list_key_notices(request.recipient_groups)) as key_notices:
        if method == "sdrnn":
            file = hide_with_sdrnn(covers[0], request, max_size, psnr)
        else:
            file = hide_in_image(covers[0], mode, request)
    return save_result(file, covers[0].stem, destination, notices + key_notices.result())


def save_result(file: StegoFile, stem: str, destination: ImageOutput, notices: Sequence[str] = ()) -> Hidden:
    name = stem + ImageFormat.from_content(file.content).suffix
    result = _convert_result(replace(file, notices=[*file.notices, *notices]), name)
    return replace(result, output=destination.write_image(stem, file.content))


def _convert_result(file: StegoFile, name: str) -> Hidden:
    return Hidden(
        file.content,
        name,
        output=None,
        method=file.method,
        bytes=file.data_bytes,
        bpp=8 * file.data_bytes / (file.size[0] * file.size[1]),
        is_discreet=file.is_discreet,
        psnr=file.psnr,
        secrets=tuple(file.qualities),
        notices=tuple(dict.fromkeys(file.notices)),
    )


def _hide_in_set(
    covers: Sequence[ImageFile], mode: Mode, request: HideRequest, destination: ImageOutput, notices: Sequence[str]
) -> HiddenSet:
    plan = plan_split(covers, mode, request)
    names = deduplicate_filenames(cover.file.stem + cover.image_format.suffix for cover in plan.covers)
    results = map(_convert_result, iterate_stego_files(plan, mode, request), names, strict=True)
    images: list[Hidden] = []

    def iterate_contents(directory: Path) -> Iterator[bytes]:
        for result in results:
            images.append(replace(result, content=(directory / result.name).absolute(), output=directory / result.name))
            yield result.data

    if destination.path is None:
        images += results
    else:
        destination.write_images(names, iterate_contents(destination.path))
    image_notices = [notice for image in images for notice in image.notices]
    all_notices = tuple(dict.fromkeys([*plan.notices, *image_notices, *notices]))
    return HiddenSet(tuple(images), plan.data_bytes, tuple(plan.qualities), all_notices)


def _check_options(
    method: str, is_robust: bool, psnr: float | None, image_format: ImageFormat | None, is_set: bool
) -> None:
    arguments.check_choice("method", method, ("coded", "sdrnn"))
    if is_robust and psnr is not None:
        raise UsageError("a robust image takes no PSNR: its strength follows the payload", "omit the PSNR")
    if method == "sdrnn" and (is_robust or is_set):
        problem = "does not survive recompression" if is_robust else "cannot split a secret over several covers"
        raise UsageError(f"SDRNN {problem}", "", Remedy.USE_CODED_METHOD)
    if method == "sdrnn" and image_format is ImageFormat.JPEG:
        raise UsageError("JPEG compression would destroy SDRNN's images", "", Remedy.USE_PNG, Remedy.USE_CODED_METHOD)
