import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import PASSPHRASE, embed_secret, encode_image, extract_secret, load_photo, measure_psnr
from PIL import Image

import underpaint
from underpaint.methods.sdrnn.paper_manifest import PaperSideInfo
from underpaint.research.evaluation import sdrnn
from underpaint.research.evaluation.experiment import run_experiment
from underpaint.research.networks.sdrnn import PaperSdrnn, SdrnnConfig
from underpaint.research.training.loop import TrainingBudget, run_training
from underpaint.research.training.options import TrainingOptions
from underpaint.research.training.sdrnn_paper import PaperObjective, configure_paper_training, train_paper_sdrnn

CONFIG = SdrnnConfig(block_count=2, layer_count=1, growth_rate=4)
OPTIONS = TrainingOptions(crop_size=64, batch_size=1)


def load_smooth_photo(width, height, name="astronaut"):
    """The test network replaces the cover's finest subbands and drops the secrets', so these must be nearly empty."""
    image = Image.fromarray(load_photo(width // 24, height // 24, name))
    return np.array(image.resize((width, height), Image.Resampling.BICUBIC)) // 4 * 3 + 32


def build_linear_network():
    """Set three shears that swap each secret's LL subband for a detail subband of the cover, since training is slow."""
    network = PaperSdrnn(CONFIG)
    amplitude = 0.12
    cover_leak = 0.002  # must be nonzero for the inverse to undo the average of eq. 15
    second_shear = -2 / amplitude
    third_shear = (cover_leak - 1) / second_shear
    first_shear = (amplitude - third_shear) / cover_leak
    couplings = network.couplings
    for cover_channel, secret_channel in zip([9, 10, 11, 6, 7, 8], [0, 1, 2, 12, 13, 14], strict=True):
        couplings.from_r[0].subnets[1].out.weight.data[cover_channel, secret_channel, 1, 1] = first_shear
        couplings.from_x[0].subnets[1].out.weight.data[secret_channel, cover_channel, 1, 1] = second_shear
        couplings.from_r[1].subnets[1].out.weight.data[cover_channel, secret_channel, 1, 1] = third_shear
    return network


@pytest.fixture(scope="module")
def model(data_directory, tmp_path_factory):
    """A model that continues from a checkpoint of the linear network, at a negligible learning rate."""
    directory = tmp_path_factory.mktemp("models")
    weights = PaperObjective(build_linear_network()).state_dict()
    torch.save({"run": {}, "weights": weights, "best": weights, "optimizers": []}, directory / "initial.checkpoint")
    budget = TrainingBudget(1, learning_rate=1e-12, initial_checkpoint=directory / "initial.checkpoint")
    return train_paper_sdrnn(data_directory, directory, budget, CONFIG, OPTIONS)


def hide_images(model, cover, secrets, **options):
    return embed_secret("sdrnn", cover, secrets, model=model, **{"psnr": 30, **options})


def test_each_key_reveals_its_own_image(model):
    cover = load_smooth_photo(203, 150)
    secrets = [load_smooth_photo(100, 75, "coffee"), load_smooth_photo(50, 130)]
    keys = [PASSPHRASE, PASSPHRASE + "2"]
    result = hide_images(model, cover, secrets, key=keys)
    assert measure_psnr(result.png, cover) >= 30
    assert any("does not encrypt" in notice for notice in result.notices)
    for key, secret in zip(keys, secrets, strict=True):
        assert measure_psnr(extract_secret(result.png, key, model=model), secret) > 28
    with pytest.raises(underpaint.UsageError, match="cannot recover its cover"):
        underpaint.reveal(result.png, key=keys[0], model=model, cover=True)


def test_command_hides_and_reveals_without_torch(model, working_directory):
    Image.fromarray(load_smooth_photo(160, 144)).save("cover.png")
    Image.fromarray(load_smooth_photo(96, 96, "coffee")).save("secret.png")
    (working_directory / "key").write_text(PASSPHRASE)
    program = "import sys; sys.modules['torch'] = None; from underpaint.cli import main; main()"
    for command in ("hide cover.png secret.png --method sdrnn --psnr 30 -o out.png", "reveal out.png -o revealed.png"):
        arguments = [*command.split(), "--key-file", "key", "--model", model]
        process = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
        assert process.returncode == 0, process.stderr.decode()
    assert measure_psnr("revealed.png", "secret.png") > 28


def test_signal_is_attenuated_to_keep_psnr(model):
    cover = np.full((144, 160, 3), [90, 120, 150], np.uint8)
    secret = load_smooth_photo(160, 144, "coffee")
    result = hide_images(model, cover, secret, psnr=42)
    assert measure_psnr(result.png, cover) >= 42
    assert any("scaled its signal" in notice for notice in result.notices)
    assert measure_psnr(extract_secret(result.png, model=model), secret) > 28


def test_gray_cover_with_transparency_carries_scaled_secret_with_transparency(model):
    alpha = np.full((160, 192), 255, np.uint8)
    alpha[:50, :70] = 0
    cover = encode_image(np.dstack([load_smooth_photo(192, 160)[..., 1], alpha]))
    secret = np.dstack([load_smooth_photo(384, 240, "coffee")[..., 1], np.full((240, 384), 200, np.uint8)])
    result = hide_images(model, cover, encode_image(secret))
    revealed = underpaint.Secret(extract_secret(result.png, model=model)).decode_image()
    assert any("scaled down" in notice for notice in result.notices)
    assert revealed.is_gray
    assert (revealed.alpha == 200).all()
    assert measure_psnr(revealed.resize_to((384, 240)), encode_image(secret)) > 28


def test_modified_pixel_and_missing_model_are_reported(model):
    result = hide_images(model, load_smooth_photo(160, 144), load_smooth_photo(96, 96, "coffee"))
    with pytest.raises(underpaint.FileError, match=model.name):
        extract_secret(result.png)
    pixels = np.array(result.image)
    pixels[77, 77, 0] ^= 2
    with pytest.raises(underpaint.DamagedError, match="modified"):
        extract_secret(pixels, model=model)


def test_more_secrets_than_trained_for_are_refused(model):
    with pytest.raises(underpaint.UsageError, match="up to 2 image"):
        hide_images(model, load_photo(160, 144), [load_photo(32, 32)] * 3)


def test_side_info_larger_than_cover_is_rejected():
    with pytest.raises(ValueError, match="invalid size"):
        PaperSideInfo.from_bytes(PaperSideInfo((1 << 16, 1 << 16), False, 0, 1, None).to_bytes(), slot_count=100)


def test_evaluation_scores_paper_model_after_jpeg_and_noise(model, data_directory, tmp_path):
    options = {"model_directory": model, "image_limit": 1, "part_names": ["file", "paper", "distortions", "keys"]}
    report_path = run_experiment("sdrnn", sdrnn.PARTS, data_directory, tmp_path, **options)
    metrics = json.loads(report_path.with_suffix(".json").read_text())
    clean, noisy, compressed = (
        metrics[f"{data_directory.name} {label}"][1][0] for label in ("none", "noise, σ = 3", "JPEG 75, 4:4:4")
    )
    assert clean > 22
    assert noisy < clean - 3
    assert compressed < clean - 3


def test_training_updates_nearly_all_parameters(data_directory, tmp_path):
    options = TrainingOptions(crop_size=16, batch_size=1, secret_count=3)
    config = configure_paper_training(data_directory, SdrnnConfig(block_count=2), options)
    initial = [parameter.detach().clone() for parameter in config.objective.parameters()]
    assert config.validation_batches[0][0].shape == (4, 3, 16, 16)
    run_training(config, TrainingBudget(steps=2), tmp_path)
    final = torch.load(tmp_path / "sdrnn-paper.checkpoint")["weights"].values()
    assert sum((a != b).any() for a, b in zip(initial, final, strict=True)) > 0.9 * len(initial)
