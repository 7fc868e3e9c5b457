import numpy as np
from helpers import load_photo

from underpaint.methods.sdrnn import transform
from underpaint.methods.sdrnn.network import COMPONENTS_INPUT, TABLES_GRAPH
from underpaint.models.store import ModelKind, ModelStore

PHOTO = load_photo(40, 24)


def test_synthesis_equals_transform_of_trained_network():
    impulses = np.eye(192, dtype=np.float32)[..., None, None]
    expected, _ = ModelStore().get_default(ModelKind.SDRNN).run_graph(TABLES_GRAPH, {COMPONENTS_INPUT: impulses})
    actual = [transform.synthesize_pixels(impulse).transpose(2, 0, 1) - 128 for impulse in impulses]
    assert np.allclose(actual, expected, atol=1e-4)


def test_synthesis_inverts_analysis_of_partial_blocks():
    pixels = PHOTO[:21, :35]
    assert np.allclose(transform.synthesize_pixels(transform.analyze_pixels(pixels))[:21, :35], pixels, atol=1e-3)


def test_mean_components_correspond_to_block_colors():
    components = transform.analyze_pixels(PHOTO)
    colors = PHOTO.reshape(3, 8, 5, 8, 3).mean((1, 3))
    assert np.allclose(transform.compute_block_colors(components), colors, atol=1e-3)
    assert np.allclose(transform.compute_mean_components(colors), components[:3], atol=1e-2)
