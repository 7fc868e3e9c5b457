"""Map bits to chroma, and chroma back to bits, under the distributions that the detail model predicts.

The entropy mapping is an arithmetic decoder fed with the ciphertext, and the reader runs the encoder. Invariants:
2²⁴ < width ≤ 2³², 0 ≤ offset < width, and a sample's valid values partition the interval exactly. So every bit
string decodes, and to values that follow the model's distribution.

The sign mapping is steg-Cinn's Algorithms 3 and 4: a bit is the side of μ on which the value lies.
"""

import numpy as np

from underpaint.coding.carry import MAX_PENDING, add_with_carry
from underpaint.methods.colorize.couplings import CDF, FIXED_POINT_SCALE, SUPPORT_RADIUS, Mapping
from underpaint.system.jit import compile_kernel, compile_subroutine

_POSITION, _WIDTH, _OFFSET = range(3)
_WINDOW_BYTES = 4  # that the entropy mapping buffers between its stream and its samples


def create_coder_state(mapping: Mapping, stream: np.ndarray) -> np.ndarray:
    """Return the position (bytes for entropy, bits for sign), interval width and offset. A reader's `stream` is 0."""
    if mapping is Mapping.SIGN:
        return np.zeros(3, np.int64)
    return np.array([_WINDOW_BYTES, 1 << 32, int.from_bytes(stream[:_WINDOW_BYTES].tobytes())], np.int64)


def count_coded_bytes(mapping: Mapping, state: np.ndarray) -> int:
    """Return the whole bytes coded so far, less the entropy mapping's last ones, which a carry could still change."""
    return int(state[_POSITION] // 8 if mapping is Mapping.SIGN else max(0, state[_POSITION] - _WINDOW_BYTES - 8))


@compile_kernel(error_model="numpy")
def code_samples(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    prediction: np.ndarray,
    first_row: int,
    u_bounds: np.ndarray,
    v_bounds: np.ndarray,
    stream: np.ndarray,
    state: np.ndarray,
    is_writing: bool,
    is_sign_mapping: bool,
    gap_probability: int,
    random_words: np.ndarray,
) -> None:
    """Synthesize `u` and `v` from `stream`, or read `stream` from them, in raster order.

    `gap_probability` is 65536 · P(0 < z < α), and `random_words` selects the sign mapping's magnitudes.
    """
    position = state[_POSITION]
    width = state[_WIDTH]
    offset = state[_OFFSET]
    pending = np.int64(0)  # what a reader has yet to add to the bytes before `position`
    for row in range(y.shape[0]):
        for column in range(y.shape[1]):
            luma = y[row, column]
            if luma == 0 or luma == 255:
                continue
            index = row * y.shape[1] + column
            low, high = np.int64(u_bounds[luma, 0]), np.int64(u_bounds[luma, 1])
            mean_shift = 0
            for plane in range(2):
                mean = np.int64(prediction[row, column, plane]) + mean_shift
                cdf = CDF[prediction[row, column, 2 + plane]]
                # μ is quantized to floor + ½. A tie rounds down on every other pixel, so that colors do not drift.
                floor = min(max((mean - ((first_row + row + column) & 1)) // FIXED_POINT_SCALE, low), high - 1)
                base = floor + 1 - SUPPORT_RADIUS
                start, stop = max(0, low - base), min(2 * SUPPORT_RADIUS, high + 1 - base)
                # A value outside the support is read as the nearest one inside it.
                symbol = min(max((v[row, column] if plane else u[row, column]) - base, start), stop - 1)
                if is_sign_mapping:
                    mask = 128 >> (position & 7)
                    if is_writing:
                        bit = (stream[position >> 3] & mask) != 0
                        value_count = stop - SUPPORT_RADIUS if bit else SUPPORT_RADIUS - start
                        mass = cdf[SUPPORT_RADIUS + value_count] - 32768 - gap_probability
                        quantile = 32768 + gap_probability + (mass * np.int64(random_words[2 * index + plane]) >> 16)
                        magnitude = 0
                        while magnitude < value_count - 1 and cdf[SUPPORT_RADIUS + magnitude + 1] <= quantile:
                            magnitude += 1
                        symbol = SUPPORT_RADIUS + magnitude if bit else SUPPORT_RADIUS - 1 - magnitude
                    elif symbol >= SUPPORT_RADIUS:
                        stream[position >> 3] |= mask
                    position += 1
                else:
                    total = cdf[stop] - cdf[start]
                    if is_writing:
                        quantile = _divide_unsigned((offset + 1) * total - 1, width) + cdf[start]
                        symbol = 0
                        for edge in range(1, 2 * SUPPORT_RADIUS):
                            symbol += cdf[edge] <= quantile
                    lower = width * (cdf[symbol] - cdf[start])
                    upper = width * (cdf[symbol + 1] - cdf[start])
                    if total == 1 << 16:  # away from the gamut boundary
                        lower >>= 16
                        upper >>= 16
                    else:
                        lower = _divide_unsigned(lower, total)
                        upper = _divide_unsigned(upper, total)
                    width = upper - lower
                    # Renormalize by up to two bytes without a branch, which would be unpredictable.
                    byte_count = np.int64(width <= 1 << 24) + np.int64(width <= 1 << 16)
                    width <<= 8 * byte_count
                    if is_writing:
                        next_bytes = np.int64(stream[position]) << 8 | np.int64(stream[position + 1])
                        offset = ((offset - lower) << 16 | next_bytes) >> (16 - 8 * byte_count)
                    else:
                        pending = (pending + lower) << 8 * byte_count
                    position += byte_count
                    if pending > MAX_PENDING:
                        add_with_carry(stream, position, pending)
                        pending = np.int64(0)
                value = base + symbol
                if plane == 0:
                    slope = np.int64(prediction[row, column, 4])
                    mean_shift = slope * (FIXED_POINT_SCALE * value - mean) // FIXED_POINT_SCALE
                    low, high = np.int64(v_bounds[luma, value + 255, 0]), np.int64(v_bounds[luma, value + 255, 1])
                if is_writing:
                    (v if plane else u)[row, column] = value
    add_with_carry(stream, position, pending)
    state[_POSITION] = position
    state[_WIDTH] = width
    state[_OFFSET] = offset


@compile_subroutine(error_model="numpy")
def _divide_unsigned(dividend: int, divisor: int) -> np.int64:
    """Divide values that are not negative, without the sign correction of `//`."""
    return np.int64(np.uint64(dividend) // np.uint64(divisor))
