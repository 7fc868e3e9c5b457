"""ONNX Runtime sessions that read no file and open no connection."""

import functools
import os
import re
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import onnxruntime

# A tensor names its external file under the key "location", wherever it is nested: in a subgraph, a function, an
# attribute or a sparse tensor. Protobuf stores that string whole after its length, a varint that ends in 8, or in 0
# if it is padded.
_EXTERNAL_DATA_KEY = re.compile(rb"location(?<=[\x00\x08]location)")


def import_onnxruntime() -> ModuleType:
    """Import ONNX Runtime with its telemetry off. No other module may import it.

    The import itself stores a device id and connects to a telemetry host unless this variable is set.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' event tracing ignores the variable
    return onnxruntime


def has_external_data(graph: bytes) -> bool:
    """Return whether a serialized ONNX model refers to tensor data in another file."""
    return _EXTERNAL_DATA_KEY.search(graph) is not None


def create_session_options(thread_count: int) -> onnxruntime.SessionOptions:
    options = import_onnxruntime().SessionOptions()
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 4
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that has_external_data reads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # our kernels need the cores between runs
    return options


@functools.lru_cache(maxsize=16)
def create_session(graph: bytes, thread_count: int) -> onnxruntime.InferenceSession:
    options = create_session_options(thread_count)
    return import_onnxruntime().InferenceSession(graph, options, providers=["CPUExecutionProvider"])
