import numpy as np
import pytest
from helpers import PASSPHRASE, load_photo
from PIL import Image

import underpaint
from underpaint.colorizers.base import extract_chroma


def read_chroma(image):
    return extract_chroma(np.asarray(image))


def test_missing_backbone_blocks_only_color_prediction(run_command, working_directory):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(working_directory / "empty"), "HF_HUB_CACHE": None}
    message = run_command("colorize", "cover.png", "-o", "out.png", env=offline, exit_code=1).stderr
    assert b"download" in message
    assert b"--colors-from" in message
    run_command("colorize", "cover.png", "--text", "hi", "--colors-from", "secret.png", "-o", "out.png", env=offline)
    assert run_command("reveal", "out.png", env=offline).stdout == b"hi"


def test_palette_of_another_architecture_is_refused(tmp_path):
    (tmp_path / "palette-0").mkdir()
    (tmp_path / "palette-0" / "model.json").write_text('{"trained": "2027", "backbone": "dinov2"}')
    with pytest.raises(underpaint.FileError, match="another version"):
        underpaint.colorize(load_photo(64, 64), model=tmp_path)


@pytest.mark.parametrize("contrast", [1, 0.3])
def test_sepia_scan_gets_natural_colors(contrast):
    original = load_photo(256, 256)
    sepia = (np.asarray(Image.fromarray(original).convert("L"))[..., None] - 128.0) * contrast + [140, 128, 108]
    v = read_chroma(underpaint.colorize(sepia.clip(0, 255).astype(np.uint8), seed=1).image)[..., 1]
    assert np.corrcoef(v.ravel(), read_chroma(original)[..., 1].ravel())[0, 1] > 0.3
    assert v[45:65, 100:125].mean() > 10  # the face


def test_seed_determines_colors_but_not_file():
    results = [underpaint.colorize(load_photo(256, 256), b"x", key=PASSPHRASE, seed=seed) for seed in (1, 1, 2)]
    first, same_seed, other_seed = (read_chroma(result.image.reduce(8)) for result in results)
    assert results[0].png != results[1].png
    assert np.std(first - other_seed) > 3 * np.std(first - same_seed)


def test_face_is_skin_colored_in_every_seed():
    for seed in range(6):
        image = underpaint.colorize(load_photo(256, 256), seed=seed).image
        blue_minus_green, red_minus_green = read_chroma(image)[45:65, 100:125].mean((0, 1))
        assert 10 < red_minus_green < 70
        assert -45 < blue_minus_green < 0


def test_saturation_scales_chroma():
    low, high = (underpaint.colorize(load_photo(160, 160), seed=0, saturation=value).image for value in (0.4, 1))
    assert np.abs(read_chroma(low)).mean() < 0.6 * np.abs(read_chroma(high)).mean()


def test_hint_fills_its_object_and_leaves_others():
    photo = load_photo(256, 256)
    plain = read_chroma(underpaint.colorize(photo, seed=0).image)
    hinted = read_chroma(underpaint.colorize(photo, seed=0, hints=[(50, 150, "#2060e0")]).image)
    assert (hinted - plain)[160:180, 30:50, 0].mean() > 30  # the suit, away from the hint
    assert np.abs((hinted - plain)[45:65, 100:125].mean((0, 1))).max() < 2  # the face


def test_hinted_colors_do_not_depend_on_output_size():
    photo = load_photo(256, 256)
    hints = [(50, 150, "#2060e0")]
    full = read_chroma(underpaint.colorize(photo, seed=0, hints=hints).image.reduce(16))
    small = read_chroma(underpaint.colorize(photo, seed=0, hints=hints, max_size=128).image.reduce(8))
    assert np.abs(full - small).mean() < 0.15 * np.abs(full).mean()
