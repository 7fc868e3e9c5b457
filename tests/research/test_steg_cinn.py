import json
from unittest import mock

import pytest
import torch
from helpers import PASSPHRASE, generate_random_bytes, load_photo

import underpaint
from underpaint.cli.research import run_train
from underpaint.imaging.decoding import load_raster
from underpaint.research.evaluation import colorize
from underpaint.research.evaluation.experiment import run_experiment
from underpaint.research.networks.steg_cinn import StegCinn, Vgg16Features
from underpaint.research.steg_cinn import StegCinnCodec


@pytest.fixture(scope="module")
def model_directory(data_directory, tmp_path_factory):
    """A barely trained model. A random convolution replaces VGG16, whose weights are a download of 553 MB."""
    directory = tmp_path_factory.mktemp("models")
    backbone = torch.nn.Conv2d(1, 1024, 8, stride=8).requires_grad_(False)
    backbone.weight /= 50
    with mock.patch.object(Vgg16Features, "load_pretrained", return_value=backbone):
        options = "--preset paper --blocks 2 --crop 32 --batch-size 2 --steps 3 --quiet"
        run_train(["palette", str(data_directory), "-o", str(directory), *options.split()], standalone_mode=False)
        yield directory


@pytest.fixture(scope="module")
def codec(model_directory):
    return StegCinnCodec.from_directory(model_directory)


def test_secret_is_exact_through_png(codec):
    secret = generate_random_bytes(200)
    png = codec.embed_secret(load_photo(100, 60)[..., 1], secret, key=PASSPHRASE)
    assert load_raster(png).size == (96, 64)
    assert codec.extract_secret(png, key=PASSPHRASE) == secret
    with pytest.raises(underpaint.NothingFoundError, match="no secret"):
        codec.extract_secret(png, key="another key")


@pytest.mark.parametrize("size", [(64, 64), (50, 64)])
def test_image_without_secret_gives_nothing(codec, size):
    with pytest.raises(underpaint.NothingFoundError, match="no secret"):
        codec.extract_secret(load_photo(*size), key=PASSPHRASE)


@pytest.mark.parametrize("length", [900, 70_000])
def test_secret_beyond_channel_capacity_is_refused(codec, length):
    with pytest.raises(underpaint.DoesNotFitError, match=f"{length} bytes"):
        codec.embed_secret(load_photo(64, 64), bytes(length), key=PASSPHRASE)


def test_directory_without_model_is_refused(tmp_path):
    with pytest.raises(underpaint.FileError, match="no steg-Cinn model"):
        StegCinnCodec.from_directory(tmp_path)


def test_evaluation_reports_raw_errors_and_net_rate(model_directory, data_directory, tmp_path):
    options = {"model_directory": model_directory, "image_limit": 1, "part_names": ["steg-cinn"]}
    report_path = run_experiment("colorize", colorize.PARTS, data_directory, tmp_path, **options)
    _, (on_floats, through_png, net_bpp, _) = json.loads(report_path.with_suffix(".json").read_text()).values()
    assert on_floats == 100
    assert 70 < through_png < 100
    assert 0.2 < net_bpp < 2


def test_flow_is_invertible_and_log_determinant_matches_autograd():
    torch.manual_seed(0)
    flow = StegCinn(block_count=2).flow.next_level.next_level  # the last three levels, which need only 8×8
    for parameter in flow.parameters():  # untrained couplings are the identity, which is trivially invertible
        parameter.data += 0.03 * torch.randn_like(parameter)
    ab, condition = torch.randn(1, 34, 8, 8).split([2, 32], 1)
    z, log_det = flow(ab, condition)
    jacobian = torch.autograd.functional.jacobian(lambda x: flow(x, condition)[0], ab, vectorize=True)
    assert torch.allclose(flow.inverse(z, condition), ab, atol=1e-4)
    assert torch.allclose(jacobian.reshape(128, 128).slogdet()[1], log_det, atol=1e-2)


def test_vgg16_features_have_one_cell_per_8_pixels():
    features = Vgg16Features()(torch.rand(1, 1, 32, 64) * 100)
    assert features.shape == (1, 1024, 4, 8)
