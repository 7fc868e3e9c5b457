"""Read a body of the JPEG method, with integer arithmetic only."""

from underpaint.container.header import Header
from underpaint.methods.jpeg.carrier import JpegCarrier
from underpaint.methods.jpeg.layout import BodyLayout


def extract_body(carrier: JpegCarrier, header: Header) -> bytes:
    image = carrier.image
    return BodyLayout.from_variant(header.variant, image.frame, header.body_bytes).read_body(image.blocks)
