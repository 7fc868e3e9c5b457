"""Read a body from the grid's parities and then from the detail. This needs the detail model, but no colorizer."""

from underpaint.coding.bits import pack_bits
from underpaint.container.header import Header
from underpaint.errors import DamagedError
from underpaint.imaging.color import split_yuv
from underpaint.methods.colorize.couplings import Mapping
from underpaint.methods.colorize.detail import read_stream
from underpaint.methods.colorize.grid import YuvPlanes, mask_body_cells, read_grid_parities
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import ModelKind, ModelStore


def extract_body(carrier: PixelCarrier, header: Header, models: ModelStore) -> bytes:
    if carrier.raster.is_gray or header.variant not in Mapping:
        raise DamagedError
    model = models.get_by_id(ModelKind.DETAIL, header.model_id)
    planes = YuvPlanes(*split_yuv(carrier.raster.pixels))
    parities = read_grid_parities(planes)[mask_body_cells(planes.y, carrier.grid)]
    body = pack_bits(parities[: len(parities) // 8 * 8])[: header.body_bytes]
    if len(body) < header.body_bytes:
        body += read_stream(planes, header.body_bytes - len(body), model, Mapping(header.variant)).tobytes()
    return body
