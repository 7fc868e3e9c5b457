"""Embed a large body with the least squared error."""

import numpy as np

from underpaint.coding.bits import unpack_bits
from underpaint.coding.viterbi import search_symbols
from underpaint.methods.coded.distortion import tabulate_nearest_values, tabulate_squared_errors
from underpaint.methods.coded.layout import BodyLayout
from underpaint.system.concurrency import split_rows


def embed_in_layers(values: np.ndarray, body: bytes, layout: BodyLayout) -> None:
    """Give every sample its LSB-plane bits and, of the values that have them, the one that the search selects."""
    plane_count = layout.lsb_plane_count
    plane_bytes = layout.plane_bytes
    planes = np.frombuffer(body, np.uint8, plane_count * plane_bytes).reshape(plane_count, plane_bytes)
    cost_indices = np.left_shift(values, plane_count, dtype=np.uint16)
    for strip in split_rows((plane_bytes, 8)):
        for plane in range(plane_count):
            cost_indices[8 * strip.start : 8 * strip.stop] |= np.unpackbits(planes[plane, strip]) << plane
    cost_indices[8 * plane_bytes :] |= values[8 * plane_bytes :] & (1 << plane_count) - 1
    costs = tabulate_squared_errors(plane_count).reshape(-1, 4).astype(np.float32)
    symbols = search_symbols(layout.code, unpack_bits(body[plane_count * plane_bytes :]), cost_indices, costs)
    nearest_values = tabulate_nearest_values(plane_count).astype(np.uint8).reshape(-1)
    for strip in split_rows((len(values), 1)):
        values[strip] = nearest_values.take(4 * cost_indices[strip] + symbols[strip])
