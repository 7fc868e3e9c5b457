"""The exported network at run time: its table of levels and its couplings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from underpaint.methods.sdrnn.spectrum import COMPONENT_COUNT
from underpaint.models.store import Model

# Stored data: the names of a model's ONNX files and of their inputs.
FORWARD_GRAPH = "fold"
INVERSE_GRAPH = "unfold"
TABLES_GRAPH = "tables"
COMPONENTS_INPUT = "components"
SENT_MASK_INPUT = "sent"
ERROR_STD_INPUT = "doubt"
FUSED_DIRECTORY = "fused"  # optional: faster graphs of the same two functions, which the model's id does not cover


@dataclass(frozen=True)
class Network:
    """Its inputs and outputs are components × rows × columns of one tile."""

    levels: np.ndarray  # classes × components
    model: Model | None  # None makes the couplings the identity, as they are when training starts

    @classmethod
    def from_model(cls, model: Model) -> Self:
        impulses = np.eye(COMPONENT_COUNT, dtype=np.float32)[..., None, None]
        _, levels = model.run_graph(TABLES_GRAPH, {COMPONENTS_INPUT: impulses}, thread_count=1)
        if FORWARD_GRAPH not in model.graphs:
            return cls(levels.astype(np.int16), None)
        fused_model = Model(model.directory / FUSED_DIRECTORY)
        return cls(levels.astype(np.int16), fused_model if fused_model.graphs else model)

    def run_forward(self, components: np.ndarray, is_sent: np.ndarray, error_std: np.ndarray) -> np.ndarray:
        """Return the components to send."""
        return self._run_couplings(FORWARD_GRAPH, components, is_sent, error_std)

    def run_inverse(self, components: np.ndarray, is_sent: np.ndarray, error_std: np.ndarray) -> np.ndarray:
        """Invert `run_forward` with z = 0, the mode of the Gaussian, in place of what was not sent."""
        return self._run_couplings(INVERSE_GRAPH, components, is_sent, error_std)

    def _run_couplings(
        self, graph_name: str, components: np.ndarray, is_sent: np.ndarray, error_std: np.ndarray
    ) -> np.ndarray:
        if self.model is None:
            return components * is_sent
        arrays = {COMPONENTS_INPUT: components, SENT_MASK_INPUT: is_sent, ERROR_STD_INPUT: error_std}
        inputs = {name: np.ascontiguousarray(array[None], np.float32) for name, array in arrays.items()}
        return self.model.run_graph(graph_name, inputs, thread_count=1)[0][0]
