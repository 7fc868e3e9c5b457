"""Locate trained models, shipped or the user's, and run them. A model is data: ONNX graphs and a JSON file."""

import enum
import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from underpaint.errors import FileError, Remedy
from underpaint.models.session import create_session, has_external_data
from underpaint.system.atomic_write import translate_os_errors
from underpaint.system.concurrency import get_thread_count

SETTINGS_FILE = "model.json"
TIMESTAMP_KEY = "trained"
SHIPPED_DIRECTORY = Path(__file__).with_name("weights")
_TRAINING_ADVICE = "use a directory that `underpaint train` wrote"


class ModelKind(enum.StrEnum):
    """The values are stored data: a model's directory is named KIND-ID."""

    DETAIL = "detail"
    PALETTE = "palette"
    SDRNN = "sdrnn"


DEFAULT_MODEL_IDS = {ModelKind.DETAIL: "ce5e87b8", ModelKind.PALETTE: "06959cd8", ModelKind.SDRNN: "106dca86"}


def compute_model_id(graphs: Mapping[str, bytes]) -> bytes:
    """Return the four bytes by which an image's header names the model that it needs."""
    return hashlib.sha256(b"".join(graphs[name] for name in sorted(graphs))).digest()[:4]


@dataclass(frozen=True)
class Model:
    directory: Path

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        try:
            settings = json.loads((self.directory / SETTINGS_FILE).read_bytes())
            return {**settings, TIMESTAMP_KEY: str(settings[TIMESTAMP_KEY])}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise self._create_invalid_model_error() from error

    @functools.cached_property
    def graphs(self) -> dict[str, bytes]:
        with translate_os_errors("read", self.directory):
            return {path.stem: path.read_bytes() for path in self.directory.glob("*.onnx")}

    @property
    def id(self) -> bytes:
        return compute_model_id(self.graphs)

    def run_graph(
        self, name: str, inputs: Mapping[str, np.ndarray], thread_count: int | None = None
    ) -> list[np.ndarray]:
        """Run a graph on those of `inputs` that it declares. Callers that run in parallel pass `thread_count=1`."""
        if self._external_data_graphs:
            path = self.directory / f"{self._external_data_graphs[0]}.onnx"
            raise FileError(f"{path} refers to external data, so it could read any file", _TRAINING_ADVICE, path=path)
        try:
            session = create_session(self.graphs[name], thread_count or get_thread_count())
            return session.run(None, {node.name: inputs[node.name] for node in session.get_inputs()})
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise self._create_invalid_model_error() from error

    @functools.cached_property
    def _external_data_graphs(self) -> list[str]:
        return [name for name, graph in self.graphs.items() if has_external_data(graph)]

    def _create_invalid_model_error(self) -> FileError:
        return FileError(f"{self.directory} is not a runnable model", _TRAINING_ADVICE, path=self.directory)


@dataclass(frozen=True)
class ModelStore:
    """The user's directory, if any, with precedence over the shipped models."""

    directory: Path | None = None

    def __post_init__(self) -> None:
        if self.directory is not None and not _list_models(self.directory, "*"):
            raise FileError(f"there is no model in {self.directory}", _TRAINING_ADVICE, path=self.directory)

    def get_default(self, kind: ModelKind) -> Model:
        """Return the user's most recently trained model of `kind`, or else the named default."""
        return max(
            _list_models(self.directory, kind),
            key=lambda model: model.settings[TIMESTAMP_KEY],
            default=Model(SHIPPED_DIRECTORY / f"{kind}-{DEFAULT_MODEL_IDS[kind]}"),
        )

    def get_by_id(self, kind: ModelKind, model_id: bytes) -> Model:
        for model in _list_models(self.directory, kind) + _list_models(SHIPPED_DIRECTORY, kind):
            if model.id == model_id:
                return model
        raise FileError(
            f"this image needs the weights {kind}-{model_id.hex()}, which are not installed",
            "upgrade underpaint",
            Remedy.PROVIDE_MODEL,
        )


def _list_models(directory: Path | None, kind: str) -> list[Model]:
    if directory is None:
        return []
    paths = [directory.resolve() / SETTINGS_FILE, *directory.glob(f"*/{SETTINGS_FILE}")]
    return [Model(path.parent) for path in paths if path.is_file() and path.parent.match(f"{kind}-*")]
