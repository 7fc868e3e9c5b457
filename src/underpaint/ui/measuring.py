"""The endpoints behind the capacity meter."""

import io
import itertools

import underpaint
from underpaint.api.recipients import group_secrets
from underpaint.container.records import SECRET_OVERHEAD_BYTES
from underpaint.container.sharing import PART_OVERHEAD_BYTES
from underpaint.container.writer import compute_overhead_bytes
from underpaint.errors import FileError
from underpaint.imaging.decoding import translate_decoder_errors
from underpaint.imaging.formats import open_image as read_image_header
from underpaint.pipeline.payloads import Payloads
from underpaint.secret import Secret
from underpaint.ui import schema
from underpaint.ui.inputs import convert_recipients, convert_secret, open_image
from underpaint.ui.schema import Limit


def compute_capacity(request: schema.CapacityRequest) -> schema.CapacityResponse:
    capacity = underpaint.capacity(open_image(request.image), psnr=request.psnr, max_size=request.max_size)
    return schema.CapacityResponse(
        hide={
            "chat": Limit(capacity.robust, 0),
            "jpeg": Limit(capacity.jpeg, capacity.discreet_jpeg),
            "png": Limit(capacity.hide, capacity.discreet_png),
        },
        colorize={"chat": Limit(capacity.robust_colorize, 0), "png": Limit(capacity.colorize, capacity.colorize)},
    )


def measure_payload(request: schema.PayloadRequest) -> schema.PayloadResponse:
    secrets = [convert_secret(secret) for secret in request.secrets]
    recipients = convert_recipients(request.recipients)
    # The overhead depends only on how many passphrases differ, so placeholders stand for them.
    keys = [f"key {index % max(1, request.key_count)}" for index in range(len(secrets))]
    secret_groups, recipient_groups = group_secrets(secrets, None if recipients else keys, recipients, is_robust=False)
    payloads = Payloads.from_secrets(secret_groups)
    overhead_bytes = compute_overhead_bytes(recipient_groups)
    total_bytes = payloads.charged_bytes + overhead_bytes - SECRET_OVERHEAD_BYTES
    extra_capacity_bytes = 0
    if request.cover_count > 1:
        total_bytes = sum(map(len, payloads.contents))
        overhead_bytes += (PART_OVERHEAD_BYTES + 1) * len(secret_groups)
        extra_capacity_bytes = request.cover_count * (SECRET_OVERHEAD_BYTES - overhead_bytes)
    other_secrets = list(itertools.filterfalse(_is_image, secrets))
    image_count = len(secrets) - len(other_secrets)
    non_image_bytes = Payloads.from_secrets([other_secrets]).charged_bytes if image_count else total_bytes
    return schema.PayloadResponse(total_bytes, non_image_bytes, image_count, extra_capacity_bytes)


def _is_image(secret: Secret) -> bool:
    try:
        with translate_decoder_errors(secret.name):
            read_image_header(io.BytesIO(secret.data))
    except FileError:
        return False
    return True
