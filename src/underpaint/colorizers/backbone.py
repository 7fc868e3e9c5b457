"""The frozen pretrained network whose features condition the colorizer."""

import numpy as np
from PIL import Image

from underpaint.models.download import PublishedWeights

BACKBONE_WEIGHTS = PublishedWeights(
    "facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    megabytes=88,
    directory_variable="UNDERPAINT_BACKBONE",
)
BACKBONE_STRIDE = 14  # pixels per feature cell
FEATURE_CHANNELS = 1152


def preprocess_gray(gray: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """Return the networks' input: 1 × height × width in 0..1, with the contrast of a faded scan restored."""
    luma = np.asarray(gray.resize(size, Image.Resampling.BICUBIC), np.float32)
    black, white = np.percentile(luma, [0.2, 99.8])
    padding = max(0, 48 - (white - black)) / 2  # a nearly flat image has no contrast to restore
    black -= padding
    white += padding
    return ((luma - black) / (white - black)).clip(0, 1).astype(np.float32)[None]
