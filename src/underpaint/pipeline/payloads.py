"""Serialize each key's secrets, and check the result against a capacity."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from underpaint.container.records import (
    SECRET_OVERHEAD_BYTES,
    Record,
    RecordKind,
    count_unused_name_bytes,
    serialize_records,
)
from underpaint.errors import DoesNotFitError, FileError, Remedy
from underpaint.imaging.raster import Raster
from underpaint.methods.base import BodyCapacity
from underpaint.pipeline.request import HideRequest
from underpaint.secret import DecodedImage, Secret

_THUMBNAIL_PIXELS_PER_BYTE = 12  # two thirds of a bit per pixel, at which photos clear the PSNR floor

# For each secret of each key: the exact secret, or the original that a lossy one is measured against.
type Expectations = Sequence[Sequence[Secret | Raster]]


@dataclass(frozen=True)
class Payloads:
    contents: Sequence[bytes]  # one per key
    expected: Expectations
    data_bytes: int  # of the secrets, before lossless compression
    charged_bytes: int  # what counts against a capacity, less the container's overhead
    notices: Sequence[str] = ()

    @classmethod
    def from_records(cls, groups: Sequence[Sequence[Record]]) -> Self:
        contents = [serialize_records(records) for records in groups]
        records = list(itertools.chain.from_iterable(groups))
        expected = [[Secret.from_record(record) for record in group] for group in groups]
        data_bytes = sum(len(record.data) for record in records)
        return cls(contents, expected, data_bytes, sum(map(len, contents)) + count_unused_name_bytes(records))

    @classmethod
    def from_secrets(cls, groups: Sequence[Sequence[Secret]]) -> Self:
        return cls.from_records([[secret.to_record() for secret in group] for group in groups])

    @classmethod
    def from_lossy_fit(cls, request: HideRequest, budget_bytes: int) -> Self:
        from underpaint.codec.budget import compress_to_budget

        secrets = list(itertools.chain.from_iterable(request.secret_groups))
        if request.is_robust:
            secrets = [_downscale_to_budget(secret, budget_bytes // len(secrets)) for secret in secrets]
        results = compress_to_budget(secrets, budget_bytes)
        notices = [notice for source in (*secrets, *(original for _, original in results)) for notice in source.notices]
        pairs = iter(results)
        pair_groups = [[next(pairs) for _ in group] for group in request.secret_groups]
        payloads = cls.from_secrets([[stored for stored, _ in group] for group in pair_groups])
        return replace(
            payloads, expected=[[original for _, original in group] for group in pair_groups], notices=notices
        )


def convert_to_secret_bytes(body_bytes: int) -> int:
    """Return the largest incompressible secret, with a name of up to 64 bytes, that a body of this size holds."""
    return max(0, body_bytes - SECRET_OVERHEAD_BYTES)


def create_capacity_error(
    body_bytes: int,
    capacity: BodyCapacity,
    cover_size: tuple[int, int],
    remedies: Sequence[Remedy],
    grows_with_area: bool,
) -> DoesNotFitError:
    payload_bytes = convert_to_secret_bytes(body_bytes)
    capacity_bytes = convert_to_secret_bytes(capacity.max_bytes)
    width, height = (math.ceil(side * 1.02 * math.sqrt(body_bytes / max(1, capacity.max_bytes))) for side in cover_size)
    advice = f"use a cover of about {width}×{height}" if capacity_bytes and grows_with_area else "hide less"
    return DoesNotFitError(
        f"payload size {payload_bytes} bytes exceeds capacity {capacity_bytes} bytes by "
        f"{body_bytes - capacity.max_bytes} (cover {cover_size[0]}×{cover_size[1]})",
        advice,
        *remedies,
        payload_bytes=payload_bytes,
        capacity_bytes=capacity_bytes,
    )


def describe_detectability(capacity: BodyCapacity) -> str:
    """Return the notice for a body that exceeds the discreet capacity."""
    discreet_bytes = convert_to_secret_bytes(capacity.discreet_bytes)
    excess_notice = f"the secret is detectable: it exceeds the {discreet_bytes} bytes that fit discreetly"
    return capacity.detection_reason or excess_notice


def _downscale_to_budget(secret: Secret, budget_bytes: int) -> Secret:
    """A robust image holds too little for any full-size copy, so an image that exceeds its share is scaled first."""
    if secret.kind is not RecordKind.FILE or len(secret.data) <= budget_bytes:
        return secret
    try:
        original = secret.decode_for_lossy_copy()
    except FileError:
        return secret
    scaled = original.limit_area(_THUMBNAIL_PIXELS_PER_BYTE * budget_bytes)
    if scaled.size == original.size:
        return secret
    notice = "{} was scaled down from {}×{} to {}×{}".format(secret.name, *original.size, *scaled.size)
    return replace(DecodedImage(secret.name, scaled).to_secret(), notices=(notice,))
