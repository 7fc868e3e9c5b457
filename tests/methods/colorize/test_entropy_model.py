import shutil

import numpy as np
import pytest
from helpers import generate_random_bytes, load_photo

from underpaint.errors import FileError
from underpaint.imaging.color import split_yuv
from underpaint.methods.colorize.couplings import COUPLING_GRAPHS, COUPLINGS, MARGIN, PLANES_INPUT
from underpaint.methods.colorize.entropy_model import CouplingPredictor
from underpaint.methods.colorize.grid import YuvPlanes
from underpaint.models.store import Model, ModelKind, ModelStore

MODEL = ModelStore().get_default(ModelKind.DETAIL)
RANDOM_RGB = np.frombuffer(generate_random_bytes(3 * 30 * 75), np.uint8).reshape(30, 75, 3)
IMAGES = {
    "photo_noise_and_extremes": np.vstack([load_photo(75, 31), RANDOM_RGB, RANDOM_RGB // 128 * 255]),
    "smaller_than_margin": RANDOM_RGB[:3, :5],
}


@pytest.mark.parametrize("rgb", IMAGES.values(), ids=IMAGES)
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("index", range(3))
def test_kernel_equals_onnx_graph(rgb, stride, index):
    planes = YuvPlanes(*split_yuv(rgb))
    level = np.stack(planes)[:, ::stride, ::stride]
    padded = np.pad(level, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "reflect")
    expected = MODEL.run_graph(COUPLING_GRAPHS[index], {PLANES_INPUT: padded[None].astype(np.float32)})[0]
    row_count, column_count = level[0, COUPLINGS[index].row :: 2, COUPLINGS[index].column :: 2].shape
    actual = CouplingPredictor.from_model(MODEL, index).predict_rows(planes, stride, slice(0, row_count), column_count)
    assert np.array_equal(actual[:, :column_count].reshape(-1, 5), expected.T)


@pytest.mark.parametrize("content", [b"", b"not a graph", MODEL.graphs["coupling0"][:9000], b"\x38\x01"], ids=range(4))
def test_malformed_graph_is_rejected(content, tmp_path):
    directory = shutil.copytree(MODEL.directory, tmp_path / "detail-00000000")
    (directory / "coupling0.onnx").write_bytes(content)
    with pytest.raises(FileError, match="not a runnable model"):
        CouplingPredictor.from_model(Model(directory), 0)
