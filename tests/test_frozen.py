"""Images made by released versions, which every later version must open. Add vectors; never regenerate them.

They are made from scikit-image's public-domain photos. Their keys, private ones included, protect nothing.
"""

import hashlib
import json
from pathlib import Path

import pytest
from helpers import measure_psnr
from PIL import Image
from skimage import data

import underpaint
from underpaint.crypto.passphrase import Passphrase, normalize_passphrase
from underpaint.imaging.decoding import load_raster
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.models.store import SHIPPED_DIRECTORY, Model, ModelKind
from underpaint.pipeline.extraction import find_header

DIRECTORY = Path(__file__).with_name("frozen")
FORMAT_1_CASES = json.loads((DIRECTORY / "cases.json").read_bytes())
CASES = FORMAT_1_CASES + json.loads((DIRECTORY / "container.json").read_bytes())


def parametrize_cases(field):
    cases = [case for case in CASES if field in case]
    return pytest.mark.parametrize("case", cases, ids=[f"{case['picture']} {case['key'][:16]}" for case in cases])


def reveal_case(case):
    names = case["picture"] if isinstance(case["picture"], list) else [case["picture"]]
    model = DIRECTORY / case["model"] if "model" in case else None
    return underpaint.reveal([DIRECTORY / name for name in names], key=case["key"], model=model)


def assert_lossy_copy_matches(secret, expected):
    top, bottom, left, right = expected["coffee"]
    original = Image.fromarray(data.coffee()[top:bottom, left:right]).convert("L" if "grey" in expected else "RGB")
    assert measure_psnr(secret.data, original) == pytest.approx(expected["psnr"], abs=0.02)
    alpha = secret.decode_image().alpha
    assert expected.get("alpha") == (None if alpha is None else hashlib.sha256(alpha).hexdigest())


@parametrize_cases("secrets")
def test_vector_reveals_its_secrets(case):
    secrets = reveal_case(case).secrets
    for secret, expected in zip(secrets, case["secrets"], strict=True):
        assert secret.name == expected["name"]
        assert expected.get("entries") == (
            secret.entries and [[entry.path, entry.data.decode(), entry.kind] for entry in secret.entries]
        )
        if "sha256" in expected:
            assert hashlib.sha256(secret.data).hexdigest() == expected["sha256"]
        else:
            assert_lossy_copy_matches(secret, expected)


@parametrize_cases("exit")
def test_vector_fails_with_its_exit_code(case):
    reason = {1: "later version|needs the weights", 3: "nothing was found", 5: "modified|missing"}[case["exit"]]
    with pytest.raises(underpaint.UnderpaintError, match=reason) as failure:
        reveal_case(case)
    assert failure.value.exit_code == case["exit"]


def test_shipped_models_are_named_by_content_and_have_a_vector_if_reveal_needs_them():
    headers = [
        find_header(
            PixelCarrier(load_raster(DIRECTORY / case["picture"])), Passphrase(normalize_passphrase(case["key"]))
        )
        for case in FORMAT_1_CASES
        if "secrets" in case
    ]
    for directory in SHIPPED_DIRECTORY.iterdir():
        kind, model_id = directory.name.split("-")
        assert Model(directory).id.hex() == model_id
        assert kind == ModelKind.PALETTE or model_id in {header.header.model_id.hex() for header in headers}
