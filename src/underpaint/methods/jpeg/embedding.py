"""Change a cover's coefficients so that they read as the header and the body."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from underpaint.coding import viterbi
from underpaint.coding.bits import unpack_bits
from underpaint.container.header import HEADER_SLOT_BYTES, Header, Method
from underpaint.crypto.key_schedule import SALT_BYTES
from underpaint.errors import Remedy
from underpaint.imaging.isolated_pillow import Image
from underpaint.imaging.jpeg_image import JpegImage
from underpaint.imaging.metrics import compute_psnr
from underpaint.imaging.raster import Raster
from underpaint.imaging.samples import copy_to_array
from underpaint.methods.base import DEFAULT_PSNR, BodyCapacity, Embedding, Message, RetryEmbeddingError
from underpaint.methods.jpeg.capacity import compute_body_capacity
from underpaint.methods.jpeg.carrier import JpegCarrier
from underpaint.methods.jpeg.costs import (
    WET_KEY,
    CostModel,
    convert_to_steps,
    tabulate_step_costs,
    tabulate_symbol_costs,
)
from underpaint.methods.jpeg.discreet import compute_discreet_bytes
from underpaint.methods.jpeg.header_cells import HeaderCells
from underpaint.methods.jpeg.header_search import search_cell_steps
from underpaint.methods.jpeg.planning import Plan, select_plan
from underpaint.system.concurrency import iterate_parallel, split_rows


@dataclass(frozen=True)
class JpegEmbedder:
    psnr: float = DEFAULT_PSNR

    @property
    def capacity_remedies(self) -> Sequence[Remedy]:
        return (Remedy.LOWER_PSNR, Remedy.FIT_IMAGES)

    def compute_capacity(self, cover: JpegImage) -> BodyCapacity:
        return compute_body_capacity(cover, self.psnr)

    def embed_message(self, cover: JpegImage, message: Message) -> Embedding:
        plan = select_plan(cover, len(message.body), self.psnr)
        region = encrypt_region(cover, plan, message)
        carrier, psnr = _embed_and_measure(cover, plan, region, message.body)
        if psnr < self.psnr:  # the header is encrypted, so the layout is final, but the costs are not
            plan = replace(plan, keys=CostModel(cover).compute_keys(plan.layout.uses_chroma, 1), is_pure_juniward=False)
            carrier, psnr = _embed_and_measure(cover, plan, region, message.body)
        if psnr < self.psnr:
            raise RetryEmbeddingError
        if plan.is_pure_juniward or len(message.body) > compute_discreet_bytes(cover):
            return Embedding(carrier, psnr, is_discreet=plan.is_pure_juniward)
        notice = f"keeping the cover at {self.psnr:g} dB made the changes easier to detect"
        return Embedding(carrier, psnr, [notice], is_discreet=False)


def encrypt_region(cover: JpegImage, plan: Plan, message: Message) -> bytes:
    carrier = JpegCarrier(cover)
    header = Header(Method.JPEG, len(message.body), plan.layout.variant)
    return message.encrypt_header_region(header, carrier.read_header_region(), carrier.associated_data)


def apply_plan(cover: JpegImage, plan: Plan, region: bytes, body: bytes) -> JpegImage:
    """Return the stego image. The header is written first, and the body's search then leaves its cells unchanged."""
    blocks = cover.blocks.copy()
    _write_region(blocks, HeaderCells(cover.frame), region, plan.keys)
    try:
        _write_body(blocks, plan, body)
    except viterbi.NoPathError as error:  # by chance, at a run of wet symbols
        raise RetryEmbeddingError from error
    return replace(cover, blocks=blocks, rounding_errors=None)


def _embed_and_measure(cover: JpegImage, plan: Plan, region: bytes, body: bytes) -> tuple[JpegCarrier, float]:
    carrier = JpegCarrier(apply_plan(cover, plan, region, body))
    return carrier, compute_psnr(*iterate_parallel(_decode_pixels, [JpegCarrier(cover), carrier]))


def _write_region(blocks: np.ndarray, cells: HeaderCells, region: bytes, keys: np.ndarray) -> None:
    """Make `blocks` read as `region`, and mark the cells of the salt and of the changed slots as wet in `keys`."""
    differences = np.frombuffer(region, np.uint8) - np.frombuffer(cells.read_region(blocks), np.uint8)
    is_slot_used = differences[SALT_BYTES:].reshape(-1, HEADER_SLOT_BYTES).any(1)
    is_used = np.concatenate([np.ones(SALT_BYTES, bool), is_slot_used.repeat(HEADER_SLOT_BYTES)])
    indices = cells.indices[is_used]
    costs = tabulate_step_costs(False)[keys.reshape(-1)[indices]]
    blocks.reshape(-1)[indices] += search_cell_steps(differences[is_used], costs[..., 1], costs[..., 3])
    keys.reshape(-1)[indices] = WET_KEY


def _write_body(blocks: np.ndarray, plan: Plan, body: bytes) -> None:
    """Change the cheapest member of some groups."""
    layout = plan.layout
    group_keys = layout.group_coefficients(plan.keys)
    cover_symbols = layout.compute_symbols(blocks)
    cost_indices = group_keys.min(0)
    cost_indices <<= 2
    cost_indices += cover_symbols
    costs = tabulate_symbol_costs(not plan.is_pure_juniward)
    symbols = viterbi.search_symbols(layout.code, unpack_bits(body), cost_indices, costs, plan.searched_share)
    for strip in split_rows((layout.symbol_count, 1), 1 << 20):
        groups = strip.start + np.flatnonzero(symbols[strip] != cover_symbols[strip])
        indices = layout.locate_coefficients(group_keys[:, groups].argmin(0), groups)
        blocks.reshape(-1)[indices] += convert_to_steps(
            symbols[groups] - cover_symbols[groups], cost_indices[groups] >> 2
        )


def _decode_pixels(carrier: JpegCarrier) -> Raster:
    """Decode the file with libjpeg, as a viewer would, in its stored orientation."""
    with Image.open(io.BytesIO(b"".join(carrier.encode_file())), formats=["JPEG"]) as image:
        return Raster(copy_to_array(image).reshape(image.height, image.width, -1))
