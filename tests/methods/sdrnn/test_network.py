from dataclasses import replace

import numpy as np
import pytest
from helpers import load_photo

from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.transform import analyze_pixels
from underpaint.models.store import Model, ModelKind, ModelStore
from underpaint.research.training.sdrnn_fusion import build_fused_graphs

MODEL = ModelStore().get_default(ModelKind.SDRNN)


@pytest.fixture(scope="module", params=["shipped", "rebuilt"])
def network(request, tmp_path_factory):
    shipped = Network.from_model(MODEL)
    if request.param == "shipped":
        return shipped
    directory = tmp_path_factory.mktemp("fused")
    for name, content in build_fused_graphs(MODEL).items():
        (directory / f"{name}.onnx").write_bytes(content)
    return replace(shipped, model=Model(directory))


@pytest.mark.parametrize("size", [(256, 256), (8, 8), (72, 16)], ids=str)
@pytest.mark.parametrize("run_couplings", [Network.run_forward, Network.run_inverse])
def test_fused_graphs_equal_exported_graphs(network, size, run_couplings):
    components = analyze_pixels(load_photo(*size))
    is_sent = np.abs(components) > 3
    is_sent[:3] = True
    error_std = np.random.default_rng(0).uniform(0, 3, components.shape)
    inputs = components * is_sent if run_couplings is Network.run_inverse else components, is_sent, error_std
    assert network.model != MODEL
    assert np.allclose(
        run_couplings(network, *inputs), run_couplings(replace(network, model=MODEL), *inputs), atol=1e-3
    )
