import numpy as np

from underpaint.crypto.key_schedule import KeySchedule
from underpaint.methods.sdrnn.paper_network import PatchLayout
from underpaint.methods.sdrnn.shuffle import ShuffleKey


def test_patch_permutation_is_frozen():
    secret = np.kron(np.array([[130, 140, 150]], np.uint8)[..., None], np.ones((16, 16, 3), np.uint8))
    plane = PatchLayout(np.ones((2, 3), bool)).scatter_patches(secret, ShuffleKey(KeySchedule(bytes(32)), 1))
    assert np.allclose(255 * plane[::16, ::16, 0], [[0, -12.5, 0], [0, -22.5, -2.5]], atol=1e-3)
