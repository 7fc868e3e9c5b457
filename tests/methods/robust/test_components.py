import numpy as np
import pytest
import scipy.fft
from helpers import generate_random_bytes, load_photo
from PIL import Image

from underpaint.methods.robust.layout import PILOT_COUNT, BodyParameters, Layout
from underpaint.methods.robust.modulation import replace_chroma
from underpaint.methods.robust.spectrum import Domain, Transform

LAYOUT = Layout(generate_random_bytes(32), 16, Domain.LUMA, 24)
PARAMETERS = BodyParameters(body_bytes=245, codeword_bytes=817, half_radius=92, step_index=134)


def list_positions(lattice):
    return list(zip(*(array.tolist() for array in lattice.positions.indices), strict=True))


@pytest.mark.parametrize("size", [(300, 200), (200, 300)])
def test_spectrum_equals_scipy_dct_at_the_reference_scale(size):
    pixels = load_photo(*size, "camera")[..., None]
    expected = scipy.fft.dctn(pixels[..., 0] - 128.0, norm="ortho") * 1080 / 300
    expected = expected if size[0] > size[1] else expected.T
    actual = Transform.for_band(pixels, 90, 24).analyze_pixels(pixels, Domain.LUMA)
    np.testing.assert_allclose(actual[0], expected[:60, :90], atol=0.05)


def test_replace_chroma_keeps_every_luma_for_any_chroma():
    luma = np.tile(np.arange(256, dtype=np.uint8), (2000, 1))
    chroma = np.random.default_rng(0).normal(0, np.geomspace(0.1, 200, 2000)[:, None], (2, 2000, 256))
    rgb = replace_chroma(luma, chroma.astype(np.float32))
    assert np.array_equal(Image.fromarray(rgb).convert("L"), luma)


def test_pilots_header_and_body_use_distinct_positions():
    header = LAYOUT.build_header_lattice(7, 57)
    positions = list_positions(header) + list_positions(LAYOUT.build_body_lattice(bytes(32), PARAMETERS, header))
    assert len(set(positions)) == PILOT_COUNT + 704 + 8 * 817


def test_pilot_phases_do_not_cluster_across_images_of_one_key():
    resultants = np.abs(np.exp(2j * np.pi * LAYOUT.pilot_dithers / 256).mean(axis=0))
    assert resultants.max() < 0.2  # a fixed dither would give 1


def test_header_positions_differ_between_variants():
    first, second = (set(list_positions(LAYOUT.build_header_lattice(variant, 57))[PILOT_COUNT:]) for variant in (0, 1))
    assert len(first & second) < 0.1 * len(first)


def test_parameters_are_readable_only_with_the_body_key():
    ciphertext = PARAMETERS.encrypt_fields(bytes(32))
    assert BodyParameters.decrypt_fields(ciphertext, bytes(32)) == PARAMETERS
    assert BodyParameters.decrypt_fields(ciphertext, generate_random_bytes(32)) != PARAMETERS
