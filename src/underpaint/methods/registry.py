"""Map a header's method to its reader. Each is imported on demand: a wrong key must not wait for LLVM or ONNX."""

from underpaint.container.header import Header, Method
from underpaint.errors import DamagedError
from underpaint.methods.base import Carrier
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import ModelStore


def extract_body(carrier: Carrier, header: Header, models: ModelStore) -> bytes:
    """Return the body of an exact method. SDRNN's signal is analog, so it has `extract_images` instead."""
    match header.method, carrier:
        case Method.CODED, PixelCarrier():
            from underpaint.methods.coded import extraction as coded

            return coded.extract_body(carrier, header)
        case Method.COLORIZE, PixelCarrier():
            from underpaint.methods.colorize import extraction as colorize

            return colorize.extract_body(carrier, header, models)
        case Method.JPEG, _:
            from underpaint.methods.jpeg import extraction as jpeg
            from underpaint.methods.jpeg.carrier import JpegCarrier

            if isinstance(carrier, JpegCarrier):
                return jpeg.extract_body(carrier, header)
    raise DamagedError
