import numpy as np
import onnx
import pytest
import torch
from helpers import PASSPHRASE, assert_default_secret_recovered, embed_secret, extract_secret, load_photo
from onnx import numpy_helper

import underpaint
from underpaint.cli.research import run_train
from underpaint.research.training.detail import DetailObjective


def train_model(kind, data_directory, output_directory, *options):
    """Run `underpaint train` in this process, where torch is already imported. Return the model's directory."""
    arguments = [kind, data_directory, "-o", output_directory, "--steps", 2, "--quiet", *options]
    run_train(list(map(str, arguments)), standalone_mode=False)
    (settings_path,) = output_directory.glob("*/model.json")
    return settings_path.parent


@pytest.fixture(scope="module")
def detail_model(data_directory, tmp_path_factory):
    return train_model("detail", data_directory, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def sdrnn_model(data_directory, tmp_path_factory):
    options = ["--blocks", 1, "--crop", 64, "--batch-size", 2]
    return train_model("sdrnn", data_directory, tmp_path_factory.mktemp("models"), *options)


@pytest.mark.parametrize(("method", "fixture_name"), [("colorize", "detail_model"), ("sdrnn", "sdrnn_model")])
def test_user_model_returns_secret_and_is_required_by_id(method, fixture_name, request):
    model = request.getfixturevalue(fixture_name)
    stego = embed_secret(method, load_photo(160, 160), model=model.parent).png
    assert_default_secret_recovered(method, stego, model=model)
    assert "underpaint train" in (model / "README.md").read_text()
    with pytest.raises(underpaint.FileError, match=model.name):
        extract_secret(stego)


def test_user_palette_colorizes_and_is_not_needed_to_reveal(data_directory, tmp_path):
    model = train_model("palette", data_directory, tmp_path, "--batch-size", 2)
    gray = load_photo(192, 128)
    result = underpaint.colorize(gray, b"note", key=PASSPHRASE, seed=0, hints=[(9, 9, "red")], model=model)
    shipped = underpaint.colorize(gray, seed=0, hints=[(9, 9, "red")])
    assert np.abs(np.subtract(result.image.reduce(8), shipped.image.reduce(8), dtype=int)).mean() > 3
    assert underpaint.reveal(result.png, key=PASSPHRASE).secrets[0].data == b"note"


def test_detail_graph_has_documented_initializers_and_no_paths(detail_model):
    objective = DetailObjective()
    objective.load_state_dict(torch.load(detail_model.parent / "detail.checkpoint")["best"])
    expected = [tensor.detach().numpy() for layer in objective.nets[0].layers for tensor in layer.quantize_parameters()]
    content = (detail_model / "coupling0.onnx").read_bytes()
    for initializer, integers in zip(onnx.load_from_string(content).graph.initializer, expected, strict=True):
        assert np.array_equal(numpy_helper.to_array(initializer).round(), integers)
    assert b".py" not in content


def test_pickle_in_model_directory_is_not_executed(tmp_path):
    model = tmp_path / "sdrnn-0"
    model.mkdir()
    (model / "model.json").write_text('{"trained": "2027"}')
    (model / "tables.onnx").write_bytes(f"cos\nmkdir\n(V{tmp_path / 'executed'}\ntR.".encode())
    with pytest.raises(underpaint.FileError, match="not a runnable model"):
        embed_secret("sdrnn", load_photo(128, 128), model=tmp_path)
    assert not (tmp_path / "executed").exists()


@pytest.mark.parametrize(
    ("kind", "options", "reason"),
    [
        ("sdrnn", "--secrets 3", "no adjustable secret count"),
        ("sdrnn", "--preset paper --crop 40", "crop size 40 is invalid"),
        ("sdrnn", "--no-wavelet", "absorbs the wavelet"),
        ("detail", "--crop 8", "crop size 8 is invalid"),
    ],
)
def test_invalid_training_options_are_refused(kind, options, reason, data_directory, tmp_path):
    with pytest.raises(underpaint.UsageError, match=reason):
        train_model(kind, data_directory, tmp_path, *options.split())


def test_model_card_repeats_training_options(sdrnn_model):
    assert "--blocks 1 --crop 64 --batch-size 2 --steps 2" in (sdrnn_model / "README.md").read_text()
