"""A dense layer on 16-bit integers, as vector instructions, which numba's loop vectorizer does not find by itself.

Two 16-bit features share one 32-bit word, and so do their two weights. LLVM compiles the pairwise multiply-add to
one instruction where the CPU has it (PMADDWD on x86), and to equivalent ones elsewhere. No sum overflows or rounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from underpaint.system.jit import compile_intrinsic

BATCH_SIZE = 16  # pixels per call
_ROWS_PER_BLOCK = 4  # with `BATCH_SIZE`, the accumulators fill half of the sixteen 256-bit registers
_WEIGHT_SHIFT = 6
_WORD = ir.IntType(32)
_WORDS = ir.VectorType(_WORD, BATCH_SIZE)
_HALF_WORDS = ir.VectorType(ir.IntType(16), 2 * BATCH_SIZE)
_PRODUCTS = ir.VectorType(_WORD, 2 * BATCH_SIZE)


def pack_layer(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Return one row of int32 per output: its bias, then its weights in pairs."""
    padded = np.pad(weights, [(0, 0), (0, weights.shape[1] % 2)]).astype(np.int16)
    return np.hstack([biases.astype(np.int32)[:, None], padded.view(np.int32)])


@compile_intrinsic
def apply_layer(
    typing_context: Any, layer: Any, inputs: Any, outputs: Any, low: Any, high: Any
) -> tuple[Any, Callable]:
    """In a kernel, set `outputs` to clamp((W · `inputs` + b) >> 6, `low`, `high`) for a packed `layer`.

    `inputs` and `outputs` are contiguous int16 arrays of feature pairs × `BATCH_SIZE` × 2.
    """
    from numba import types

    return types.void(layer, inputs, outputs, types.int32, types.int32), _generate_layer


def _generate_layer(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
    from numba.core import cgutils

    layer, inputs, outputs = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3))
    low, high = (_broadcast_word(builder, bound) for bound in arguments[3:])
    row_count, row_length = cgutils.unpack_tuple(builder, layer.shape)
    size_type = row_count.type
    interleaved = _PRODUCTS([index // 2 + index % 2 * BATCH_SIZE for index in range(2 * BATCH_SIZE)])
    with cgutils.for_range_slice(builder, size_type(0), row_count, size_type(_ROWS_PER_BLOCK)) as (first_row, _):
        row_indices = [builder.add(first_row, size_type(index)) for index in range(_ROWS_PER_BLOCK)]
        rows = [builder.gep(layer.data, [builder.mul(row_index, row_length)]) for row_index in row_indices]
        sums = _accumulate_rows(builder, rows, builder.sub(row_length, size_type(1)), inputs.data)
        results = [_rescale_sum(builder, total, low, high) for total in sums]
        for row_index, even, odd in zip(row_indices[::2], results[::2], results[1::2], strict=True):
            pair = builder.trunc(builder.shuffle_vector(even, odd, interleaved), _HALF_WORDS)
            builder.store(pair, _locate_pair(builder, outputs.data, builder.lshr(row_index, size_type(1))), align=2)


def _accumulate_rows(
    builder: ir.IRBuilder, rows: list[ir.Value], pair_count: ir.Value, inputs: ir.Value
) -> list[ir.Value]:
    """Return W · `inputs` + b for each of a packed layer's `rows`."""
    from numba.core import cgutils

    sums = [cgutils.alloca_once_value(builder, _broadcast_word(builder, builder.load(row))) for row in rows]
    with cgutils.for_range(builder, pair_count) as loop:
        features = builder.load(_locate_pair(builder, inputs, loop.index), align=2)
        column = builder.add(loop.index, pair_count.type(1))
        for row, total in zip(rows, sums, strict=True):
            weights = builder.bitcast(_broadcast_word(builder, builder.load(builder.gep(row, [column]))), _HALF_WORDS)
            builder.store(builder.add(builder.load(total), _multiply_pairs(builder, features, weights)), total)
    return [builder.load(total) for total in sums]


def _locate_pair(builder: ir.IRBuilder, data: ir.Value, pair_index: ir.Value) -> ir.Value:
    return builder.gep(builder.bitcast(data, _HALF_WORDS.as_pointer()), [pair_index])


def _broadcast_word(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    vector = builder.insert_element(_WORDS(None), word, _WORD(0))
    return builder.shuffle_vector(vector, vector, _WORDS(None))


def _multiply_pairs(builder: ir.IRBuilder, features: ir.Value, weights: ir.Value) -> ir.Value:
    """Return the 32-bit sum of each two adjacent products."""
    products = builder.mul(builder.sext(features, _PRODUCTS), builder.sext(weights, _PRODUCTS))
    even, odd = (_WORDS(list(range(start, 2 * BATCH_SIZE, 2))) for start in (0, 1))
    return builder.add(
        builder.shuffle_vector(products, products, even), builder.shuffle_vector(products, products, odd)
    )


def _rescale_sum(builder: ir.IRBuilder, total: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
    value = builder.ashr(total, _WORDS([_WEIGHT_SHIFT] * BATCH_SIZE))
    value = builder.select(builder.icmp_signed("<", value, low), low, value)
    return builder.select(builder.icmp_signed(">", value, high), high, value)
