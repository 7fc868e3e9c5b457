"""Reveal a new image from the bytes of its file before it is saved."""

import contextlib
import io
import itertools
from collections.abc import Iterator, Sequence

from underpaint.container.header import decrypt_header
from underpaint.container.writer import ContainerWriter
from underpaint.errors import UnderpaintError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.raster import Raster
from underpaint.methods.base import Carrier
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.pipeline.extraction import ImageReader, RobustAccess, extract_secrets
from underpaint.pipeline.image_file import ImageFile
from underpaint.pipeline.payloads import Expectations
from underpaint.pipeline.request import HideRequest, ReconstructionQuality
from underpaint.secret import DecodedImage, ExtractedSecret, measure_lossy_copy


class VerificationError(UnderpaintError):
    def __init__(self) -> None:
        super().__init__("the new image did not return its secret, so it was not saved", "please report this as a bug")


class _StreamedFile(io.BytesIO):
    """A file that is encoded as it is read. Decoding takes one core, so the others encode the next strips."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        super().__init__()
        self._chunks = chunks

    def read(self, size: int | None = -1) -> bytes:
        size = -1 if size is None else size
        position = self.tell()
        self.seek(0, io.SEEK_END)
        while not 0 <= size <= self.tell() - position and (chunk := next(self._chunks, None)) is not None:
            self.write(chunk)
        self.seek(position)
        return super().read(size)


def verify_round_trip(
    stego: Carrier, writer: ContainerWriter, request: HideRequest
) -> tuple[bytes, list[Sequence[ExtractedSecret]]]:
    """Encode `stego`. Return the file, and the secrets of each payload as every one of its recipients reveals them."""
    file = _StreamedFile(stego.encode_file(request.keeps_metadata))
    with _translate_failures():
        carrier = PixelCarrier(load_raster(file)) if isinstance(stego, PixelCarrier) else ImageFile(file).carrier
        file.read()
        region = carrier.read_header_region()
        results = [decrypt_header(region, grant.key_schedule, carrier.associated_data) for grant in writer.grants]
        headers = [header for header in results if header is not None]
        if len(headers) != len(results) or not region.startswith(writer.key_material):
            raise VerificationError
        revealed = iter(extract_secrets(carrier, headers, request.models))
    copy_groups = [list(itertools.islice(revealed, len(recipients))) for recipients in request.recipient_groups]
    if any(copy is not copies[0] for copies in copy_groups for copy in copies[1:]):
        raise VerificationError
    return file.getvalue(), [copies[0] for copies in copy_groups]


def verify_robust_round_trip(content: bytes, writer: ContainerWriter, layout_key: bytes) -> Sequence[ExtractedSecret]:
    from underpaint.methods.robust.extraction import find_header

    with _translate_failures():
        reader = ImageReader(ImageFile(content))
        header = find_header(reader.robust_analysis, layout_key, len(writer.key_material))
        if header is None or header.key_material != writer.key_material:
            raise VerificationError
        return reader.extract_robust_secrets(RobustAccess(header, writer.key_schedules[0])).secrets


def compare_secrets(expected: Expectations, actual: Sequence[Sequence[ExtractedSecret]]) -> list[ReconstructionQuality]:
    """Return the measured quality of the lossy secrets. Exact secrets must match."""
    qualities = []
    for expected_group, actual_group in zip(expected, actual, strict=True):
        for original, secret in zip(expected_group, actual_group, strict=True):
            if isinstance(original, Raster) and isinstance(secret, DecodedImage):
                psnr = measure_lossy_copy(secret.name, original, secret.raster)
                qualities.append(ReconstructionQuality(secret.name, psnr))
            elif original != secret:
                raise VerificationError
    return qualities


@contextlib.contextmanager
def _translate_failures() -> Iterator[None]:
    try:
        yield
    except UnderpaintError as error:
        raise VerificationError from error
