"""Read a body of the coded method. This needs no compiled kernel."""

from underpaint.container.header import Header
from underpaint.methods.coded.layout import BodyLayout, Mode, select_samples
from underpaint.methods.pixel_carrier import PixelCarrier


def extract_body(carrier: PixelCarrier, header: Header) -> bytes:
    samples, is_free = select_samples(carrier.raster, carrier.grid, Mode.from_variant(header.variant))
    values = samples[is_free]
    return BodyLayout.from_variant(header.variant, len(values), header.body_bytes).read_body(values)
