import numpy as np
import pytest
from helpers import load_photo
from PIL import Image

from underpaint.errors import UsageError
from underpaint.methods.robust.channels import simulate_harsh_jpeg
from underpaint.research.evaluation import robust, robust_detection
from underpaint.research.evaluation.experiment import run_experiment
from underpaint.research.evaluation.robust_methods import PEER_PYTHON_VARIABLE, OwnMethod, PeerMethod, Trial, run_trial


def test_trial_counts_only_the_channels_that_recover_the_payload():
    channels = {"harsh": simulate_harsh_jpeg, "crop": lambda image: image.crop((40, 0, 640, 300))}
    assert list(run_trial(OwnMethod(), Image.fromarray(load_photo(640, 300)), 50, channels).margins) == ["harsh"]


def test_refused_cover_counts_as_a_failure():
    assert run_trial(OwnMethod(), Image.fromarray(load_photo(64, 64)), 50, {"harsh": simulate_harsh_jpeg}) == Trial()


def test_failing_peer_is_an_error_and_not_a_score():
    with pytest.raises(UsageError, match="blind-watermark failed in false"):
        PeerMethod("blind-watermark", "false").embed_payload(Image.new("RGB", (8, 8)), b"a")


def test_payloads_part_writes_a_table_and_a_plot_without_the_peers(tmp_path, monkeypatch):
    monkeypatch.delenv(PEER_PYTHON_VARIABLE, raising=False)
    monkeypatch.setattr(robust, "COVER_SIDE", 640)
    (tmp_path / "photos").mkdir()
    Image.fromarray(load_photo(320, 100)).save(tmp_path / "photos/a.png")
    report_path = run_experiment("robust", robust.PARTS, tmp_path / "photos", tmp_path / "out", part_names=["payloads"])
    note_row, full_row = report_path.read_text().splitlines()[-2:]
    assert note_row.count("1/1") == 8
    assert full_row.count("0/1") == 8  # 2,048 bytes exceed this cover's capacity
    assert (tmp_path / "out/robust.png").exists()


@pytest.mark.parametrize(("embed", "expected_percent"), [(robust_detection._add_white_noise, 100), (np.copy, 50)])
def test_detector_finds_the_positive_control_only(embed, expected_percent):
    covers = [load_photo(256, 256, name) for name in ("astronaut", "coffee", "chelsea", "rocket")]
    covers += [cover[::-1].copy() for cover in covers]
    pairs = [(cover, embed(cover)) for cover in covers]
    accuracy = robust_detection._score_detector(pairs, robust_detection.extract_cooccurrences)
    assert accuracy.percent == pytest.approx(expected_percent, abs=13)
