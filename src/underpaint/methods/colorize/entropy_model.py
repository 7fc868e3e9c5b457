"""Evaluate the detail model, as docs/format.md defines it, in integers. This is several times as fast as its graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from google.protobuf import empty_pb2, message, unknown_fields

from underpaint.errors import FileError
from underpaint.methods.colorize.couplings import COUPLING_GRAPHS, COUPLINGS, FIXED_POINT_SCALE, MARGIN, SIGMAS
from underpaint.methods.colorize.grid import YuvPlanes
from underpaint.methods.colorize.integer_layer import BATCH_SIZE, apply_layer, pack_layer
from underpaint.models.store import Model
from underpaint.system.jit import compile_kernel

_LAYER_SHAPES = ((64, 39), (48, 64), (16, 48))
_MAX_WEIGHT = 255
_MAX_BIAS = 1 << 20
_MAX_ACTIVATION = 511
_MAX_OUTPUT = 127
_MAX_SIGMA_INDEX = len(SIGMAS) - 1
_NEIGHBOR_COUNT = 12
_MAX_PAIR_COUNT = 32  # of the widest layer
# Field numbers in onnx.proto.
_GRAPH_FIELD = 7
_INITIALIZER_FIELD = 5
_RAW_DATA_FIELD = 9


@dataclass(frozen=True)
class CouplingPredictor:
    """One coupling's network."""

    layers: tuple[np.ndarray, ...]
    offsets: np.ndarray  # from a cell's corner in the padded planes: of the 12 neighbors, then of the pixel itself

    @classmethod
    def from_model(cls, model: Model, coupling_index: int) -> Self:
        try:
            layers = _parse_layers(model.graphs[COUPLING_GRAPHS[coupling_index]])
        except (KeyError, ValueError, TypeError, message.DecodeError) as error:
            advice = "use a directory that `underpaint train` wrote"
            raise FileError(f"{model.directory} is not a runnable model", advice, path=model.directory) from error
        row, column, neighbor_offsets = COUPLINGS[coupling_index]
        return cls(layers, np.array([*neighbor_offsets, (0, 0)]) + np.array([row, column]) + MARGIN)

    def predict_rows(self, planes: YuvPlanes, stride: int, rows: slice, column_count: int) -> np.ndarray:
        """Return rows × columns × 5 for the coupling's pixels among every `stride`th pixel of contiguous `planes`.

        The five values are μ of U and V, σ's index for U and V, and the slope of V's μ on U's residual.
        """
        height, width = planes.y[::stride, ::stride].shape
        padded_count = -(-column_count // BATCH_SIZE) * BATCH_SIZE
        row_indices = _reflect_indices(2 * rows.start - MARGIN, 2 * rows.stop + MARGIN, height)
        column_indices = _reflect_indices(-MARGIN, 2 * padded_count + MARGIN, width)
        # Unsigned indices spare the kernel a check for negative ones.
        row_starts = row_indices[2 * np.arange(rows.stop - rows.start)[:, None] + self.offsets[:, 0]]
        row_starts = (row_starts * stride * planes.y.shape[1]).astype(np.uint64)
        columns = (column_indices[2 * np.arange(padded_count)[:, None] + self.offsets[:, 1]] * stride).astype(np.uint32)
        prediction = np.empty((len(row_starts), padded_count, 5), np.int32)
        activations = np.zeros((4, _MAX_PAIR_COUNT, BATCH_SIZE, 2), np.int16)
        flat_planes = [plane.reshape(-1) for plane in planes]
        differences = np.empty((BATCH_SIZE, _NEIGHBOR_COUNT + 1, 2), np.int32)
        _predict_pixels(*flat_planes, row_starts, columns, self.layers, tuple(activations), differences, prediction)
        return prediction


def _reflect_indices(start: int, stop: int, length: int) -> np.ndarray:
    """Return the indices from `start` to `stop`, reflected about the first and the last element."""
    period = max(1, 2 * length - 2)
    indices = np.arange(start, stop) % period
    return np.minimum(indices, period - indices)


def _parse_layers(onnx_model: bytes) -> tuple[np.ndarray, ...]:
    (graph,) = _read_fields(onnx_model, _GRAPH_FIELD)
    initializers = _read_fields(graph, _INITIALIZER_FIELD)
    tensors = [
        np.rint(np.frombuffer(b"".join(_read_fields(tensor, _RAW_DATA_FIELD)), "<f4")) for tensor in initializers
    ]
    layers = []
    for shape, weights, biases in zip(_LAYER_SHAPES, tensors[::2], tensors[1::2], strict=True):
        weights = weights.reshape(shape).clip(-_MAX_WEIGHT, _MAX_WEIGHT)
        layers.append(pack_layer(weights, biases.clip(-_MAX_BIAS, _MAX_BIAS)))
    return tuple(layers)


def _read_fields(serialized_message: bytes, field_number: int) -> list[bytes]:
    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(serialized_message))
    return [field.data for field in fields if field.field_number == field_number]


@compile_kernel()
def _predict_pixels(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    row_starts: np.ndarray,
    columns: np.ndarray,
    layers: tuple[np.ndarray, ...],
    activations: tuple[np.ndarray, ...],
    differences: np.ndarray,
    prediction: np.ndarray,
) -> None:
    """A pixel's neighbor k is at `row_starts[row, k] + columns[column, k]`, and k = 12 is the pixel itself.

    `activations` and `differences` are scratch buffers. Feature i of pixel p is at [i // 2, p, i % 2].
    """
    features = activations[0]
    outputs = activations[3]
    for row in range(len(row_starts)):
        for batch_index in range(len(columns) // BATCH_SIZE):
            for pixel in range(BATCH_SIZE):
                column = np.uint64(batch_index * BATCH_SIZE + pixel)
                luma = np.int64(y[row_starts[row, _NEIGHBOR_COUNT] + columns[column, _NEIGHBOR_COUNT]])
                u_sum = 0
                v_sum = 0
                for k in range(4):
                    u_sum += u[row_starts[row, k] + columns[column, k]]
                    v_sum += v[row_starts[row, k] + columns[column, k]]
                for k in range(_NEIGHBOR_COUNT):
                    index = row_starts[row, k] + columns[column, k]
                    u_difference = 4 * u[index] - u_sum
                    v_difference = 4 * v[index] - v_sum
                    features[k >> 1, pixel, k & 1] = 2 * (np.int64(y[index]) - luma)
                    features[6 + (k >> 1), pixel, k & 1] = min(max(u_difference, -_MAX_ACTIVATION), _MAX_ACTIVATION)
                    features[12 + (k >> 1), pixel, k & 1] = min(max(v_difference, -_MAX_ACTIVATION), _MAX_ACTIVATION)
                    differences[pixel, k, 0] = u_difference
                    differences[pixel, k, 1] = v_difference
                features[18, pixel, 0] = (luma - 128) >> 2
                features[18, pixel, 1] = u_sum >> 2
                features[19, pixel, 0] = v_sum >> 2
                differences[pixel, _NEIGHBOR_COUNT, 0] = u_sum
                differences[pixel, _NEIGHBOR_COUNT, 1] = v_sum
            for depth in range(3):
                low = 0 if depth < 2 else -_MAX_OUTPUT
                high = _MAX_ACTIVATION if depth < 2 else _MAX_OUTPUT
                apply_layer(layers[depth], activations[depth], activations[depth + 1], low, high)
            for pixel in range(BATCH_SIZE):
                column = np.uint64(batch_index * BATCH_SIZE + pixel)
                for plane in range(2):
                    nearest_sum = differences[pixel, _NEIGHBOR_COUNT, plane]
                    mean = FIXED_POINT_SCALE // 4 * nearest_sum + (outputs[7, pixel, 1] * nearest_sum >> 4)
                    for k in range(_NEIGHBOR_COUNT):
                        mean += outputs[k >> 1, pixel, k & 1] * differences[pixel, k, plane]
                    prediction[row, column, plane] = mean
                    prediction[row, column, 2 + plane] = min(max(outputs[6, pixel, plane] >> 3, 0), _MAX_SIGMA_INDEX)
                prediction[row, column, 4] = 4 * outputs[7, pixel, 0]
