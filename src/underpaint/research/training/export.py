"""Export trained networks as a model directory: ONNX graphs, their settings and a model card."""

import datetime
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir
import torch
from onnx import numpy_helper
from onnx_ir.passes import common as passes
from torch import Tensor, nn

from underpaint.models.store import SETTINGS_FILE, TIMESTAMP_KEY, compute_model_id
from underpaint.research.training.loop import TrainingState, get_process_state
from underpaint.system.atomic_write import write_files

_DYNAMIC_AXES = (0, 2, 3)  # batch, height, width


class FunctionModule(nn.Module):
    """Wraps a function of tensors as a module. `network` owns the parameters that the function uses."""

    def __init__(self, function: Callable[..., Any], network: nn.Module | None = None) -> None:
        super().__init__()
        self.function = function
        self.network = network

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


def export_graph(
    network: nn.Module, inputs: Mapping[str, Tensor], use_float16: bool = False, dynamic_input: str | None = None
) -> bytes:
    """Export `network` for any batch size, height and width of `dynamic_input`, or else of all 4-D `inputs`.

    `use_float16` stores the weights in 16 bits.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns at each export that torchvision is absent
    examples = dict(inputs)
    dynamic_shapes = torch.export.ShapesCollection()
    for name, value in inputs.items():
        if value.ndim == 4 and dynamic_input in (None, name):
            # torch.export treats a dimension of size 1 as a constant.
            repeats = [2 if size == 1 and axis in _DYNAMIC_AXES else 1 for axis, size in enumerate(value.shape)]
            examples[name] = value.repeat(repeats)
            dynamic_shapes[examples[name]] = dict.fromkeys(_DYNAMIC_AXES, torch.export.Dim.AUTO)
    arguments = tuple(examples.values())
    with torch.no_grad():
        program = torch.export.export(network.eval(), arguments, dynamic_shapes=dynamic_shapes)
        # The optimizer would turn every constant into an initializer, and docs/format.md fixes the initializers.
        onnx_program = torch.onnx.export(
            program, input_names=list(inputs), opset_version=20, optimize=False, verbose=False
        )
    assert onnx_program is not None
    exported = onnx_program.model
    _replace_cast_like_nodes(exported.graph)
    _fold_parameter_scales(exported.graph)
    passes.RemoveUnusedNodesPass()(exported)
    passes.ClearMetadataAndDocStringPass()(exported)  # stack traces name paths on the training machine
    proto = onnx_ir.to_proto(exported)
    del proto.graph.value_info[:]
    if use_float16:
        _convert_weights_to_float16(proto.graph)
    return proto.SerializeToString()


def _replace_cast_like_nodes(graph: onnx_ir.Graph) -> None:
    """Replace CastLike by Cast, which ONNX Runtime can fold into a constant."""
    for node in graph:
        if node.op_type == "CastLike" and (target := node.inputs[1]) is not None and target.dtype is not None:
            node.op_type = "Cast"
            node.resize_inputs(1)
            node.attributes["to"] = onnx_ir.AttrInt64("to", target.dtype)


def _fold_parameter_scales(graph: onnx_ir.Graph) -> None:
    """Store parameter × scalar in place of the parameter: docs/format.md gives the detail weights in integer units."""
    for parameter in graph.initializers.values():
        if len(consumers := parameter.consumers()) != 1 or (node := consumers[0]).op_type != "Mul":
            continue
        if (scale := _get_scalar_constant(node.inputs[1])) is not None and parameter.const_value is not None:
            weights = parameter.const_value.numpy()
            parameter.const_value = onnx_ir.tensor(weights * scale.astype(weights.dtype), name=parameter.name)
            node.outputs[0].replace_all_uses_with(parameter)


def _get_scalar_constant(value: onnx_ir.Value | None) -> np.ndarray | None:
    """Return the value of a scalar Constant node, looking through a Cast."""
    if value is None or (node := value.producer()) is None:
        return None
    if node.op_type == "Cast":
        return _get_scalar_constant(node.inputs[0])
    tensor = onnx_ir.convenience.get_const_tensor(value)
    return tensor.numpy() if tensor is not None and tensor.size == 1 else None


def export_unbound_graph(
    forward: Callable[..., Tensor], input_name: str, example: Tensor, weights: Mapping[str, Tensor]
) -> bytes:
    """Export a graph whose `weights` are inputs, under their names in the published file."""
    module = FunctionModule(lambda x, *values: forward(x, dict(zip(weights, values, strict=True))))
    return export_graph(module, {input_name: example, **weights}, dynamic_input=input_name)


def _convert_weights_to_float16(graph: onnx.GraphProto) -> None:
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and np.prod(weight.dims) > 1024:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))


def write_model(
    output_directory: Path,
    kind: str,
    graphs: Mapping[str, bytes],
    settings: Mapping[str, Any],
    data_directory: Path,
    command_options: str,
    state: TrainingState,
    subcommand: str | None = None,
    suffix: str = ".onnx",
) -> Path:
    """Write the model into a subdirectory named by its kind and id, and return that subdirectory.

    `subcommand` of `underpaint train` defaults to `kind`. `suffix` is that of the files of `graphs`.
    """
    directory = output_directory / f"{kind}-{compute_model_id(graphs).hex()}"
    if not get_process_state().is_main_process:
        return directory
    command = (
        f"underpaint train {subcommand or kind} {data_directory.name} -o DIRECTORY {command_options} "
        f"--steps {state.step_count}"
    )
    rows = "".join(f"| {name} | {value:.4g} |\n" for name, value in state.best_metrics.items())
    card = (
        f"# {directory.name}\n\n"
        f"Trained for {state.seconds / 60:.0f} minutes on the photos in `{data_directory.name}`, whose terms apply.\n\n"
        f"```\n{' '.join(command.split())}\n```\n\n"
        f"| on the validation set | |\n|---|---|\n{rows}"
    )
    timestamp = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    contents = {directory / f"{name}{suffix}": content for name, content in graphs.items()}
    contents[directory / "README.md"] = card.encode()
    # The settings are written last, because their presence marks a complete model.
    contents[directory / SETTINGS_FILE] = json.dumps({TIMESTAMP_KEY: timestamp, **settings}, indent=1).encode() + b"\n"
    directory.mkdir(parents=True, exist_ok=True)
    write_files(contents, force=True)
    return directory
