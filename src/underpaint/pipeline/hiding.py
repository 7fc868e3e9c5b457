"""From secrets and one cover to a verified file."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from underpaint.container.header import Method
from underpaint.container.writer import ContainerWriter, compute_overhead_bytes, count_header_slots
from underpaint.crypto.passphrase import Passphrase
from underpaint.errors import ContentLossError, DoesNotFitError, Remedy, UsageError
from underpaint.methods.base import BodyCapacity, RetryEmbeddingError
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import ModelKind
from underpaint.outputs import ImageFormat
from underpaint.pipeline.extraction import ImageReader, find_header
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.modes import ExactMode, Mode
from underpaint.pipeline.payloads import Payloads, create_capacity_error, describe_detectability
from underpaint.pipeline.request import HideRequest, StegoFile
from underpaint.pipeline.targets import Target
from underpaint.pipeline.verification import compare_secrets, verify_round_trip
from underpaint.system.concurrency import run_in_background

_MAX_ATTEMPTS = 3


def hide_in_image(file: ImageFile, mode: Mode, request: HideRequest) -> StegoFile:
    """Decoding takes one core, so the method loads and the keys are derived concurrently."""
    has_format_2_records = any(secret.kind.needs_format_2 for group in request.secret_groups for secret in group)
    with (
        run_in_background(mode.warm_up),
        run_in_background(lambda: create_writer(request, has_format_2_records)) as first_writer,
    ):
        target, capacity, payloads, notices = _select_target(file, mode, request)
    with protect_existing_secret(file, request):
        result = write_payloads(target, capacity, payloads, request, first_writer.result())
    return replace(result, notices=[*result.notices, *notices])


def write_payloads(
    target: Target, capacity: BodyCapacity, payloads: Payloads, request: HideRequest, first_writer: ContainerWriter
) -> StegoFile:
    """Encrypt, embed, encode and verify payloads that are known to fit."""
    image = _retry_with_new_salts(
        lambda writer: target.encode_image(writer.encrypt_body(payloads.contents), writer, request),
        first_writer,
        request,
    )
    is_discreet = first_writer.compute_body_bytes(payloads.contents) <= capacity.discreet_bytes
    notices = [*target.cover.notices, *payloads.notices, *([] if is_discreet else [describe_detectability(capacity)])]
    return StegoFile(
        image.content,
        target.method,
        target.cover.size,
        payloads.data_bytes,
        is_discreet and image.is_discreet,
        image.psnr,
        compare_secrets(payloads.expected, image.revealed),
        list(dict.fromkeys([*notices, *image.notices])),
    )


def hide_with_sdrnn(file: ImageFile, request: HideRequest, max_size: int | None, psnr: float) -> StegoFile:
    from underpaint.methods.sdrnn.embedding import embed_images, warm_up

    def write_file(writer: ContainerWriter) -> StegoFile:
        result = embed_images(cover, request.secret_groups, writer, request.models.get_default(ModelKind.SDRNN), psnr)
        embedding = result.embedding
        content, revealed = verify_round_trip(embedding.carrier, writer, request)
        qualities = compare_secrets(result.originals, revealed)
        notices = [*cover.notices, *embedding.notices]
        method = Method.SDRNN.label
        return StegoFile(content, method, cover.size, result.sample_count, False, embedding.psnr, qualities, notices)

    with run_in_background(warm_up), run_in_background(lambda: create_writer(request)) as first_writer:
        cover = file.load_scaled_raster(max_size)
        PixelCarrier(cover).require_header_slots(count_header_slots(request.recipient_groups))
    try:
        with protect_existing_secret(file, request):
            return _retry_with_new_salts(write_file, first_writer.result(), request)
    except ContentLossError as error:  # SDRNN has no exact mode
        result = hide_in_image(
            file, ExactMode(ImageFormat.PNG, max_size, psnr), replace(request, allows_lossy_fit=True)
        )
        return replace(
            result, notices=[*result.notices, f"the coded method was used in place of SDRNN, because {error}"]
        )


def create_writer(request: HideRequest, has_format_2_records: bool = False) -> ContainerWriter:
    groups = request.recipient_groups
    if request.is_robust:
        groups = [[groups[0][0].derive_robust_key().key]]
    return ContainerWriter.from_recipients(groups, has_format_2_records)


@contextlib.contextmanager
def protect_existing_secret(file: ImageFile, request: HideRequest) -> Iterator[None]:
    """Search `file` under the request's passphrases while the block runs, and raise if it holds a secret."""
    identities = [key for group in request.recipient_groups for key in group if isinstance(key, Passphrase)]

    def check_identities() -> None:
        reader = ImageReader(file)
        for identity in () if request.allows_replacement else identities:
            if reader.find_access(identity) if request.is_robust else find_header(file.carrier, identity):
                raise UsageError(
                    f"{file.name} already holds a secret under this key, which would be lost",
                    "start from the original photo",
                    Remedy.REPLACE_SECRET,
                )

    with run_in_background(check_identities):
        yield


def _select_target(
    file: ImageFile, mode: Mode, request: HideRequest
) -> tuple[Target, BodyCapacity, Payloads, list[str]]:
    """Return the first of the mode's targets that holds the secrets exactly, or else the last, with a lossy fit."""
    payloads = Payloads.from_secrets(request.secret_groups)
    overhead_bytes = compute_overhead_bytes(request.recipient_groups)
    body_bytes = overhead_bytes + payloads.charged_bytes
    *preferred_formats, last_format = mode.list_formats(file)
    for image_format in preferred_formats:
        with contextlib.suppress(DoesNotFitError):
            target = mode.load_target(file, image_format)
            if body_bytes <= (capacity := target.compute_capacity(request)).max_bytes:
                return target, capacity, payloads, []
    target = mode.load_target(file, last_format)
    capacity = target.compute_capacity(request)
    if body_bytes > capacity.max_bytes:
        if not request.allows_lossy_fit:
            raise create_capacity_error(
                body_bytes, capacity, target.cover.size, target.capacity_remedies, not request.is_robust
            )
        payloads = Payloads.from_lossy_fit(request, capacity.max_bytes - overhead_bytes)
    notices = [
        f"the secret does not fit in a {name.name} file, so the output is a {last_format.name}"
        for name in preferred_formats
    ]
    return target, capacity, payloads, notices


def _retry_with_new_salts[R](write: Callable[[ContainerWriter], R], writer: ContainerWriter, request: HideRequest) -> R:
    for _ in range(_MAX_ATTEMPTS):
        with contextlib.suppress(RetryEmbeddingError):
            return write(writer)
        writer = create_writer(request, writer.has_format_2_records)
    raise DoesNotFitError(f"the secrets did not fit in {_MAX_ATTEMPTS} attempts", "use a larger cover")
