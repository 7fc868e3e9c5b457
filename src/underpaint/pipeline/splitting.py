"""Split the payloads over several covers. Each cover is decoded once to measure it, and once to embed its part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from underpaint.container.sharing import MAX_PART_COUNT, PART_OVERHEAD_BYTES, Part, split_payload
from underpaint.container.writer import compute_overhead_bytes
from underpaint.errors import DoesNotFitError, FileError, Remedy
from underpaint.methods.base import BodyCapacity
from underpaint.outputs import ImageFormat
from underpaint.pipeline.extraction import parse_payloads
from underpaint.pipeline.hiding import create_writer, protect_existing_secret, write_payloads
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.modes import Mode
from underpaint.pipeline.payloads import Payloads, describe_detectability
from underpaint.pipeline.request import HideRequest, ReconstructionQuality, StegoFile
from underpaint.pipeline.verification import compare_secrets
from underpaint.system.concurrency import iterate_parallel
from underpaint.system.progress import report_progress

_TASK = "splitting"  # one bar: measuring the covers, then embedding
_MEASURING_FRACTION = 0.2


class MeasuredCover(NamedTuple):
    file: ImageFile
    image_format: ImageFormat
    capacity: BodyCapacity
    has_fallback_format: bool


@dataclass(frozen=True)
class SplitPlan:
    covers: Sequence[MeasuredCover]  # those that get a part
    parts: Sequence[Sequence[Part]]  # for each cover, one of each payload
    data_bytes: int
    qualities: Sequence[ReconstructionQuality]
    notices: Sequence[str]


def plan_split(files: Sequence[ImageFile], mode: Mode, request: HideRequest) -> SplitPlan:
    """Divide the payloads by the covers' discreet capacities or, where those do not suffice, by their full ones."""
    if len(files) > MAX_PART_COUNT:
        raise DoesNotFitError(f"{len(files)} covers exceed the limit of {MAX_PART_COUNT}", "use fewer covers")
    payloads = Payloads.from_secrets(request.secret_groups)
    payload_bytes = sum(map(len, payloads.contents))
    covers, notices = _measure_covers(files, mode, request, format_index=0)
    if sum(_list_weights(covers, request)) < payload_bytes and any(cover.has_fallback_format for cover in covers):
        covers, notices = _measure_covers(files, mode, request, format_index=-1)
        notices.append("the secret does not fit in JPEG files, so the outputs are PNG files")
    weights = _list_weights(covers, request, is_discreet=True)
    if sum(weights) < payload_bytes:
        notices += dict.fromkeys(filter(None, (cover.capacity.detection_reason for cover in covers)))
        if not request.is_robust:
            notices.append(
                f"the secret is detectable: it exceeds the {sum(weights)} bytes that the covers hold discreetly"
            )
        weights = _list_weights(covers, request)
    if sum(weights) < payload_bytes:
        payloads = _fit_payloads(request, payload_bytes, sum(weights), len(covers))
    used_covers = [cover for cover, weight in zip(covers, weights, strict=True) if weight]
    notices += [f"{cover.file.name} holds too little, and was skipped" for cover in covers if cover not in used_covers]
    parts = list(
        zip(*(split_payload(content, list(filter(None, weights))) for content in payloads.contents), strict=True)
    )
    qualities = compare_secrets(payloads.expected, parse_payloads(payloads.contents))
    return SplitPlan(used_covers, parts, payloads.data_bytes, qualities, [*notices, *payloads.notices])


def iterate_stego_files(plan: SplitPlan, mode: Mode, request: HideRequest) -> Iterator[StegoFile]:
    """Yield each cover's file in order. Only a few covers are in memory at a time."""

    def embed_part(index: int) -> StegoFile:
        cover = plan.covers[index]
        file = ImageFile(cover.file)
        payloads = Payloads.from_records([[part.to_record()] for part in plan.parts[index]])
        target = mode.load_target(file, cover.image_format)
        with protect_existing_secret(file, request):
            result = write_payloads(target, cover.capacity, payloads, request, create_writer(request, True))
        notices = [notice for notice in result.notices if notice != describe_detectability(cover.capacity)]
        return replace(result, notices=notices, data_bytes=sum(len(part.data) for part in plan.parts[index]))

    for count, result in enumerate(iterate_parallel(embed_part, range(len(plan.covers))), 1):
        report_progress(_TASK, _MEASURING_FRACTION + (1 - _MEASURING_FRACTION) * count / len(plan.covers), 1)
        yield result


def _measure_covers(
    files: Sequence[ImageFile], mode: Mode, request: HideRequest, format_index: int
) -> tuple[list[MeasuredCover], list[str]]:
    """Return the usable covers, and a notice for each other file."""

    def measure_cover(original: ImageFile) -> MeasuredCover | str:
        file = ImageFile(original)  # its pixels are freed on return
        try:
            formats = mode.list_formats(file)
            capacity = mode.load_target(file, formats[format_index]).compute_capacity(request)
        except (FileError, DoesNotFitError) as error:
            return f"{file.name} was skipped: {error}"
        return MeasuredCover(original, formats[format_index], capacity, len(formats) > 1)

    results = []
    for result in iterate_parallel(measure_cover, files):
        results.append(result)
        report_progress(_TASK, _MEASURING_FRACTION * len(results) / len(files), 1)
    covers = [result for result in results if isinstance(result, MeasuredCover)]
    notices = [result for result in results if isinstance(result, str)]
    if not covers:
        raise FileError(
            f"none of the {len(files)} files is a usable cover" + "".join(f"; {text}" for text in notices[:1])
        )
    return covers, notices


def _list_weights(covers: Sequence[MeasuredCover], request: HideRequest, is_discreet: bool = False) -> list[int]:
    """Return the payload bytes that each cover holds. A byte per payload is kept back for rounding the shares."""
    overhead_bytes = compute_overhead_bytes(request.recipient_groups) + (PART_OVERHEAD_BYTES + 1) * len(
        request.secret_groups
    )
    body_sizes = (cover.capacity.discreet_bytes if is_discreet else cover.capacity.max_bytes for cover in covers)
    return [max(0, body_bytes - overhead_bytes) for body_bytes in body_sizes]


def _fit_payloads(request: HideRequest, payload_bytes: int, capacity_bytes: int, cover_count: int) -> Payloads:
    if request.allows_lossy_fit and capacity_bytes:
        return Payloads.from_lossy_fit(request, capacity_bytes)
    raise DoesNotFitError(
        f"payload size {payload_bytes} bytes exceeds the capacity of {cover_count} covers, {capacity_bytes} bytes",
        "add covers",
        Remedy.FIT_IMAGES,
        payload_bytes=payload_bytes,
        capacity_bytes=capacity_bytes,
    )
