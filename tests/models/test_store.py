import json

import pytest

from underpaint.errors import FileError
from underpaint.models.store import DEFAULT_MODEL_IDS, SHIPPED_DIRECTORY, Model, ModelKind, ModelStore


def write_model(directory, timestamp, graph):
    directory.mkdir()
    (directory / "model.json").write_text(json.dumps({"trained": timestamp}))
    (directory / "graph.onnx").write_bytes(graph)
    return Model(directory)


@pytest.mark.parametrize("directory", sorted(SHIPPED_DIRECTORY.glob("*-*")), ids=lambda directory: directory.name)
def test_shipped_model_matches_id_in_its_name(directory):
    assert directory.name.endswith(f"-{Model(directory).id.hex()}")


@pytest.mark.parametrize("kind", DEFAULT_MODEL_IDS)
def test_default_model_is_shipped(kind):
    assert ModelStore().get_default(kind).id.hex() == DEFAULT_MODEL_IDS[kind]


def test_latest_user_model_is_default_and_others_are_found_by_id(tmp_path):
    newer = write_model(tmp_path / "detail-a", "2021", b"newer")
    older = write_model(tmp_path / "detail-b", "2020", b"older")
    shipped = ModelStore().get_default(ModelKind.DETAIL)
    store = ModelStore(tmp_path)
    assert store.get_default(ModelKind.DETAIL) == newer
    assert store.get_default(ModelKind.SDRNN) == ModelStore().get_default(ModelKind.SDRNN)
    assert store.get_by_id(ModelKind.DETAIL, older.id) == older
    assert store.get_by_id(ModelKind.DETAIL, shipped.id) == shipped


def test_unknown_id_is_named_in_error():
    with pytest.raises(FileError, match="needs the weights detail-01020304"):
        ModelStore().get_by_id(ModelKind.DETAIL, b"\1\2\3\4")


def test_directory_without_model_is_refused(tmp_path):
    with pytest.raises(FileError, match="there is no model in"):
        ModelStore(tmp_path)


def test_invalid_graph_is_refused(tmp_path):
    with pytest.raises(FileError, match="not a runnable model"):
        write_model(tmp_path / "detail-a", "2021", b"not protobuf").run_graph("graph", {})
