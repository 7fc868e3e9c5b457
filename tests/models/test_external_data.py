import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from underpaint.errors import FileError
from underpaint.models.store import Model

OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("local", 1)]
OUTPUT = helper.make_tensor_value_info("allocation", TensorProto.FLOAT, [1])  # a name that contains "location"


def build_onnx_model(container, tensor):
    """Return a model whose output is `tensor`, which it stores in `container`."""
    constant = helper.make_node("Constant", [], [OUTPUT.name], value=tensor)
    identity = helper.make_node("Identity", [tensor.name], [OUTPUT.name])
    functions = []
    match container:
        case "initializer":
            graph = helper.make_graph([identity], "main", [], [OUTPUT], [tensor])
        case "attribute":
            graph = helper.make_graph([constant], "main", [], [OUTPUT])
        case "sparse":
            sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.int64([0])), [1])
            graph = helper.make_graph([identity], "main", [], [OUTPUT], sparse_initializer=[sparse])
        case "function":
            functions = [helper.make_function("local", "Get", [], [OUTPUT.name], [constant], OPSETS)]
            graph = helper.make_graph(
                [helper.make_node("Get", [], [OUTPUT.name], domain="local")], "main", [], [OUTPUT]
            )
        case "subgraph":
            branch = helper.make_graph([identity], "branch", [], [OUTPUT], [tensor])
            node = helper.make_node("If", ["condition"], ["result"], then_branch=branch, else_branch=branch)
            result = helper.make_tensor_value_info("result", TensorProto.FLOAT, [1])
            graph = helper.make_graph([node], "main", [], [result], [numpy_helper.from_array(np.True_, "condition")])
    return helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=10).SerializeToString()


@pytest.mark.parametrize("container", ["initializer", "attribute", "sparse", "function", "subgraph"])
def test_graph_runs_only_with_embedded_data(container, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensor = numpy_helper.from_array(np.float32([7]), "weight")
    (tmp_path / "graph.onnx").write_bytes(build_onnx_model(container, tensor))
    assert Model(tmp_path).run_graph("graph", {})[0] == [7]

    (tmp_path / "private.bin").write_bytes(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="private.bin")
    (tmp_path / "graph.onnx").write_bytes(build_onnx_model(container, tensor))
    with pytest.raises(FileError, match="refers to external data"):
        Model(tmp_path).run_graph("graph", {})
