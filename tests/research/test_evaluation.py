import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import load_photo
from PIL import Image

from underpaint.errors import UsageError
from underpaint.research.evaluation import coded, colorize, detect, sdrnn
from underpaint.research.evaluation.detect_hide import replace_lsbs
from underpaint.research.evaluation.detectors import ImagePairs, score_linear_detector
from underpaint.research.evaluation.experiment import run_experiment
from underpaint.research.evaluation.kenet_detector import score_kenet


@pytest.fixture(scope="module")
def tiles():
    """64 tiles of 64×64, each of which counts as its own source image."""
    photos = np.array([load_photo(256, 256, name) for name in ("astronaut", "coffee", "chelsea", "rocket")])
    return photos.reshape(4, 4, 64, 4, 64, 3).transpose(0, 1, 3, 2, 4, 5).reshape(-1, 64, 64, 3)


def run_parts(module, part_names, data_directory, output_directory, image_limit=1):
    """Return the metrics of a run."""
    options = {"image_limit": image_limit, "part_names": part_names, "training_minutes": 0.002}
    report_path = run_experiment("test", module.PARTS, data_directory, output_directory, **options)
    assert "nan" not in report_path.read_text()
    metrics = json.loads(report_path.with_suffix(".json").read_text())
    return {name.removeprefix(f"{data_directory.name} "): value for name, value in metrics.items()}


def test_linear_detector_finds_lsb_replacement(tiles):
    accuracy = score_linear_detector(ImagePairs(tiles, replace_lsbs(tiles, 1), np.arange(len(tiles))))
    assert accuracy.lower_bound > 70
    assert accuracy.image_count == len(tiles)


def test_linear_detector_is_at_chance_when_both_classes_have_one_distribution(tiles):
    first, second = replace_lsbs(np.concatenate([tiles, tiles]), 1).reshape(2, *tiles.shape)
    accuracy = score_linear_detector(ImagePairs(first, second, np.arange(len(tiles))))
    assert accuracy.lower_bound <= 50 <= accuracy.upper_bound


def test_kenet_finds_lsb_replacement(tiles):
    pairs = ImagePairs(tiles, replace_lsbs(tiles, 3), np.arange(len(tiles)))
    assert score_kenet(pairs, training_minutes=0.02).lower_bound > 60


def test_color_detection_table_reports_positive_control(data_directory, tmp_path):
    metrics = run_parts(detect, ["hide"], data_directory, tmp_path, image_limit=4)
    assert metrics["LSB replacement 3: fast"][0] >= 75


def test_gray_detection_table_reports_positive_control(tmp_path):
    (data_directory := tmp_path / "photos").mkdir()
    for name in ("astronaut", "coffee", "chelsea", "rocket"):
        Image.fromarray(load_photo(384, 256, name)).save(data_directory / f"{name}.png")
    metrics = run_parts(detect, ["grey"], data_directory, tmp_path, image_limit=4)
    assert metrics["gray LSB replacement 1.00"][0] >= 75


def test_coded_psnr_is_within_1_db_of_bound(data_directory, tmp_path):
    metrics = run_parts(coded, None, data_directory, tmp_path)
    assert 0 < coded.compute_psnr_bound(3) - metrics["at 3 bpp"] < 1
    assert metrics["fit 2 RGB"][1][0] > 30


def test_sdrnn_wrong_key_gives_lower_ssim_than_constant_image(data_directory, tmp_path):
    constant_ssim, wrong_key_ssim, _ = run_parts(sdrnn, ["keys", "ablations"], data_directory, tmp_path)["wrong keys"]
    assert wrong_key_ssim < constant_ssim


def test_colorize_raw_bits_are_all_correct(data_directory, tmp_path):
    metrics = run_parts(colorize, ["bits", "brisque"], data_directory, tmp_path)
    assert metrics["raw ENTROPY 0"][1] == 100
    assert metrics["raw SIGN 0.1"] == [pytest.approx(2, abs=0.05), 100]


def test_experiment_resumes_from_cached_metrics(data_directory, tmp_path):
    values = iter([1.0, 2.0])
    parts = {
        "part": lambda experiment: experiment.add_table("T", ["x"], [[experiment.measure_once("x", next, values)]])
    }
    reports = [run_experiment("test", parts, data_directory, tmp_path).read_text() for _ in range(2)]
    assert reports == ["## T\n\n| x |\n| --- |\n| 1.00 |\n"] * 2
    with pytest.raises(UsageError, match="different settings"):
        run_experiment("test", parts, data_directory, tmp_path, image_limit=1)
    with pytest.raises(UsageError, match="no part named other"):
        run_experiment("test", parts, data_directory, tmp_path, part_names=["other"])


def test_evaluate_coded_runs_without_torch(data_directory, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from underpaint.cli import main; main()"
    arguments = ["evaluate", "coded", data_directory, "-o", tmp_path, "--limit", "1", "--only", "fit"]
    process = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    assert "through the file" in (tmp_path / "coded.md").read_text()
