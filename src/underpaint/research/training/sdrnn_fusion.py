"""Rebuild the default SDRNN model's graphs with fewer passes over memory.

Half of the exported graphs' time goes to elementwise operators. These graphs compute `SmallSdrnn.forward` and
`SmallSdrnn.inverse` from the same weights, with constants folded into the convolutions, and without concatenating or
slicing a wide tensor. They are stored in a subdirectory, so the model's id does not change.

Usage: python -m underpaint.research.training.sdrnn_fusion MODEL_DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from underpaint.methods.sdrnn import network
from underpaint.methods.sdrnn.spectrum import COMPONENT_COUNT, MEAN_COUNT
from underpaint.models.store import Model

_INPUTS = network.COMPONENTS_INPUT, network.SENT_MASK_INPUT, network.ERROR_STD_INPUT
_IS_DETAIL = (np.arange(COMPONENT_COUNT) >= MEAN_COUNT).astype(np.float32)

type Operand = str | np.ndarray | np.float32  # the name of a tensor, or a constant


class _GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[TensorProto] = []

    def add_node(self, operator: str, *operands: Operand, **attributes: object) -> str:
        inputs = [operand if isinstance(operand, str) else self._add_constant(operand) for operand in operands]
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def serialize_graph(self, output: str) -> bytes:
        shape: list[int | str] = [1, COMPONENT_COUNT, "rows", "columns"]
        *inputs, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in (*_INPUTS, output))
        graph = helper.make_graph(self._nodes, "sdrnn", inputs, [result], self._initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9).SerializeToString()

    def _add_constant(self, value: np.ndarray | np.float32) -> str:
        name = f"c{len(self._initializers)}"
        self._initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return self.add_node("Cast", name, to=TensorProto.FLOAT) if value.dtype == np.float16 else name


class _FusedNetwork(_GraphBuilder):
    """ONNX Runtime folds the nodes whose inputs are all constants when it loads the graph."""

    def __init__(self, weights: dict[str, np.ndarray], layer_count: int) -> None:
        super().__init__()
        self._weights = weights
        self._layer_count = layer_count
        add = self.add_node
        components, sent_mask, error_std = _INPUTS
        mean_weights = np.zeros((2, COMPONENT_COUNT, 1, 1), np.float32)
        mean_weights[0, 3:24] = 1 / 21
        mean_weights[1] = 1 / COMPONENT_COUNT
        log_stds = add("Log", add("Add", add("Conv", error_std, mean_weights), np.float32(1)))
        self._condition = add("Concat", log_stds, add("Conv", sent_mask, mean_weights[1:]), axis=1)
        # The couplings leave the means unchanged, so their highpass is one more condition.
        means = add("Slice", components, np.array([0]), np.array([MEAN_COUNT]), np.array([1]))
        padded = add("Pad", means, np.array([0, 0, 1, 1] * 2), mode="edge")
        highpass = add("Sub", means, add("AveragePool", padded, kernel_shape=[3, 3]))
        self._x_condition = add("Concat", add("Div", highpass, weights["units"][:MEAN_COUNT]), self._condition, axis=1)
        self._r_unit = add("Add", error_std, np.float32(0.1))

    def build_forward(self, block_count: int) -> bytes:
        add = self.add_node
        components, sent_mask, error_std = _INPUTS
        sent_std = add("Mul", error_std, sent_mask)
        log_scale_unit = add("Mul", add("Clip", sent_std, "", np.float32(1)), np.float32(0.04))
        x = add("Mul", components, sent_mask)
        r = add("Sub", components, x)
        for index in range(block_count):
            tanh, shift = self._predict_x(index, r)
            x = add("Add", add("Mul", x, add("Exp", add("Mul", tanh, log_scale_unit))), add("Mul", shift, sent_std))
            if index < block_count - 1:  # the last residual is discarded
                tanh, shift = self._predict_r(index, x)
                scale = add("Exp", add("Mul", tanh, np.float32(0.5)))
                r = add("Add", add("Mul", r, scale), add("Mul", shift, error_std))
        return self.serialize_graph(x)

    def build_inverse(self, block_count: int) -> bytes:
        add = self.add_node
        x, sent_mask, error_std = _INPUTS
        sent_std = add("Mul", error_std, sent_mask)
        log_scale_unit = add("Mul", add("Clip", sent_std, "", np.float32(1)), np.float32(-0.04))
        z = ""  # zero
        for index in reversed(range(block_count)):
            tanh, negative_shift = self._predict_r(index, x, shift_sign=-1)
            offset = add("Mul", negative_shift, error_std)
            z = add("Mul", add("Add", z, offset) if z else offset, add("Exp", add("Mul", tanh, np.float32(-0.5))))
            tanh, shift = self._predict_x(index, z)
            x = add("Mul", add("Sub", x, add("Mul", shift, sent_std)), add("Exp", add("Mul", tanh, log_scale_unit)))
        return self.serialize_graph(add("Add", x, add("Sub", z, add("Mul", z, sent_mask))))

    def _predict_x(self, block_index: int, r: str) -> tuple[str, str]:
        prefix = f"from_r.{block_index}.subnets.0"
        weight, condition_weight = np.split(self._weights[f"{prefix}.neck.weight"], [COMPONENT_COUNT], 1)
        neck = self.add_node(
            "Conv", self.add_node("Div", r, self._r_unit), weight, self._weights[f"{prefix}.neck.bias"]
        )
        features = self._apply_dense_layers(prefix, neck, self.add_node("Conv", self._condition, condition_weight))
        return self._apply_output_layer(prefix, features, _IS_DETAIL / 2, _IS_DETAIL)

    def _predict_r(self, block_index: int, x: str, shift_sign: int = 1) -> tuple[str, str]:
        prefix = f"from_x.{block_index}.subnets.0"
        weight = self._weights[f"{prefix}.neck.weight"]
        scaled = self.add_node("Mul", weight[:, :COMPONENT_COUNT], _IS_DETAIL[:, None, None] / self._weights["units"])
        neck = self.add_node("Conv", x, scaled, self._weights[f"{prefix}.neck.bias"])
        condition_weight = np.delete(weight, np.s_[MEAN_COUNT:COMPONENT_COUNT], 1)
        features = self._apply_dense_layers(prefix, neck, self.add_node("Conv", self._x_condition, condition_weight))
        return self._apply_output_layer(prefix, features, np.full_like(_IS_DETAIL, 0.5), shift_sign * _IS_DETAIL)

    def _apply_dense_layers(self, prefix: str, neck: str, condition_term: str) -> str:
        features = self.add_node("Add", neck, condition_term)
        for index in range(self._layer_count):
            features = self.add_node(
                "Concat", features, self._apply_layer(f"{prefix}.layers.{index}", features), axis=1
            )
        return features

    def _apply_layer(self, prefix: str, features: str) -> str:
        add = self.add_node
        activations = add("Relu", add("Conv", features, *self._get_parameters(f"{prefix}.convolve.0"), pads=[1] * 4))
        groups = add("Reshape", activations, np.array([1, 4, -1]))
        normalized = add("InstanceNormalization", groups, np.ones(4, np.float32), np.zeros(4, np.float32))
        norm_weight, norm_bias = self._get_parameters(f"{prefix}.convolve.2")
        weight, bias = self._get_parameters(f"{prefix}.convolve.3")
        normalized = add("Reshape", normalized, add("Shape", activations))
        x = add("Conv", normalized, weight * norm_weight, bias + (weight * norm_bias).sum((1, 2, 3)))
        pooled = (add("ReduceMean", x, np.array([axis])) for axis in (2, 3))
        gates = [add("Sigmoid", add("Conv", vector, *self._get_parameters(f"{prefix}.attend"))) for vector in pooled]
        return add("Mul", x, add("Mul", *gates))

    def _apply_output_layer(self, prefix: str, features: str, *row_scales: np.ndarray) -> tuple[str, str]:
        """Return the tanh of the first half of the layer's scaled rows, and the second half."""
        weights, biases = (np.split(parameter, 2) for parameter in self._get_parameters(f"{prefix}.out"))
        log_scale, shift = (
            self.add_node("Conv", features, self.add_node("Mul", weight, scale[:, None, None, None]), bias * scale)
            for weight, bias, scale in zip(weights, biases, row_scales, strict=True)
        )
        return self.add_node("Tanh", log_scale), shift

    def _get_parameters(self, prefix: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{prefix}.weight"], self._weights[f"{prefix}.bias"]


def _read_weights(serialized_model: bytes) -> dict[str, np.ndarray]:
    """Return the parameters under their names in `CouplingStack`. Those of group norm are named by their nodes only."""
    graph = onnx.load_from_string(serialized_model).graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = {
        name.removeprefix("owner.").removeprefix("couplings.").removesuffix(".half"): tensor
        for name, tensor in tensors.items()
    }
    for node in graph.node:
        layer, separator, operator = node.name.partition("/convolve/convolve.2/")
        if separator and operator in ("Mul", "Add"):
            name = f"{layer.strip('/').replace('/', '.')}.convolve.2.{'weight' if operator == 'Mul' else 'bias'}"
            weights[name] = tensors[node.input[1]]
    return weights


def build_fused_graphs(model: Model) -> dict[str, bytes]:
    weights = _read_weights(model.graphs[network.INVERSE_GRAPH])
    layer_count = model.settings["layers"]
    block_count = model.settings["blocks"]
    return {
        network.FORWARD_GRAPH: _FusedNetwork(weights, layer_count).build_forward(block_count),
        network.INVERSE_GRAPH: _FusedNetwork(weights, layer_count).build_inverse(block_count),
    }


if __name__ == "__main__":
    output_directory = Path(sys.argv[1], network.FUSED_DIRECTORY)
    output_directory.mkdir(exist_ok=True)
    for graph_name, content in build_fused_graphs(Model(output_directory.parent)).items():
        (output_directory / f"{graph_name}.onnx").write_bytes(content)
