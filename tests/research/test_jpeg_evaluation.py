import json
import shutil
from statistics import NormalDist

import numpy as np
import pytest
from helpers import load_photo
from PIL import Image
from scipy.signal import correlate2d

from underpaint.errors import UsageError
from underpaint.imaging.jpeg_dct import DCT_BASIS
from underpaint.research.evaluation import jpeg
from underpaint.research.evaluation.dctr import decompress_unrounded, extract_dctr_features
from underpaint.research.evaluation.experiment import run_experiment
from underpaint.research.evaluation.jpeg_embedders import Cover
from underpaint.research.evaluation.jpeg_statistics import cross_validate_detector, fit_growth_law
from underpaint.research.evaluation.nsf5 import simulate_nsf5


@pytest.fixture(scope="module")
def photo_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("photos")
    for index, name in enumerate(["astronaut", "coffee", "chelsea", "rocket"] * 2):
        Image.fromarray(np.rot90(load_photo(320, 320, name), index // 4)).save(directory / f"{index}.bmp")
    return directory


def test_dctr_matches_its_definition():
    image = Cover(np.random.default_rng(0).integers(100, 130, (40, 48), np.uint8), 75).jpeg
    row_phases, column_phases = (np.minimum(np.arange(count) % 8, -np.arange(count) % 8) for count in (33, 41))
    expected = []
    for vertical, horizontal in np.ndindex(8, 8):
        kernel = np.outer(DCT_BASIS[vertical], DCT_BASIS[horizontal])
        magnitudes = np.rint(abs(correlate2d(decompress_unrounded(image), kernel, "valid")) / 4).clip(max=4)
        for row_phase, column_phase in np.ndindex(5, 5):
            selected = magnitudes[np.ix_(row_phases == row_phase, column_phases == column_phase)]
            expected += [(selected == magnitude).mean() for magnitude in range(5)]
    # Residuals on the block grid are multiples of the quantization step, so some are ties that rounding decides.
    assert np.isclose(extract_dctr_features(image, 75), expected, atol=1e-5).mean() > 0.98


def test_nsf5_shrinks_the_expected_number_of_coefficients():
    image = Cover(load_photo(128, 128), 75).jpeg
    shrinkage = abs(image.blocks) - abs(simulate_nsf5(image, 0.5, np.random.default_rng(0)).blocks)
    assert set(np.unique(shrinkage)) == {0, 1}
    assert shrinkage.sum() / image.count_nonzero_ac() == pytest.approx(0.11, abs=0.001)  # H(0.11) = 0.5


@pytest.mark.parametrize(("shift", "expected_percent"), [(0, 50), (2, 84)])
def test_detector_approaches_the_optimal_accuracy(shift, expected_percent):
    covers, stegos = np.random.default_rng(0).normal(size=(2, 600, 50))
    stegos[:, 0] += shift
    assert cross_validate_detector(covers, stegos).percent == pytest.approx(expected_percent, abs=3.5)


def test_growth_law_fit_recovers_the_square_root_law():
    points = [
        (size, payload, 100 * NormalDist().cdf(payload / size**0.5 / 100))
        for size in (1e2, 1e4)
        for payload in (500, 2000)
    ]
    law = fit_growth_law(points, 100 * NormalDist().cdf(0.1))
    assert law.exponent == pytest.approx(0.5, abs=0.01)
    assert law.reference_payload == pytest.approx(1000, rel=0.01)


@pytest.mark.skipif(shutil.which("steghide") is None, reason="steghide is not installed")
def test_detection_reports_the_positive_control(photo_directory, tmp_path):
    report_path = run_experiment("jpeg", jpeg.PARTS, photo_directory, tmp_path, part_names=["detection"])
    metrics = json.loads(report_path.with_suffix(".json").read_text())
    assert metrics["steghide 256 at 0.4"]["accuracy"][0] >= 75
    assert "side-informed" in report_path.read_text()


@pytest.mark.parametrize("part_name", ["growth", "pixel-growth"])
def test_growth_needs_enough_photos_for_the_largest_mosaics(photo_directory, tmp_path, part_name):
    with pytest.raises(UsageError, match="2 covers of 512×512"):
        run_experiment("jpeg", jpeg.PARTS, photo_directory, tmp_path, part_names=[part_name])
    assert len(json.loads((tmp_path / "jpeg.json").read_text())) > 3
