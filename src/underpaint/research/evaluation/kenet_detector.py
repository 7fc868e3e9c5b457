"""Train and score KeNet under the protocol of `detectors`."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from underpaint.research.evaluation.detectors import Accuracy, ImagePairs, compute_accuracy
from underpaint.research.networks.kenet import KeNetObjective
from underpaint.research.training.loop import Batch, TrainingBudget, TrainingConfig, run_training

_CROP_SIZE = 32  # KeNet accepts any size, so it is trained on many small crops
_STEPS_PER_MINUTE = 500


def score_kenet(pairs: ImagePairs, training_minutes: float) -> Accuracy:
    """`training_minutes` is converted to steps, so that all rows of a table get equal training under any load."""
    training_indices = np.flatnonzero(~pairs.is_test)
    torch.manual_seed(0)
    objective = KeNetObjective()
    config = TrainingConfig(
        "kenet",
        objective,
        lambda rng, _: _draw_batch(pairs, rng.choice(training_indices, 32), rng),
        [_draw_batch(pairs, (rng := np.random.default_rng(1)).choice(training_indices, 192), rng)],
        learning_rate=2e-3,
    )
    with tempfile.TemporaryDirectory() as directory:
        run_training(config, TrainingBudget(max(1, round(_STEPS_PER_MINUTE * training_minutes))), Path(directory))

    @torch.no_grad()
    def compute_logits(images: np.ndarray) -> np.ndarray:
        return torch.cat([objective.network(batch)[0] for batch in _convert_to_tensor(images).split(8)]).numpy()

    # Full images have different logits than crops, so the threshold is calibrated on full training images.
    indices = training_indices[:: max(1, len(training_indices) // 100)]
    cover_logits = compute_logits(pairs.covers[indices])
    stego_logits = compute_logits(pairs.stegos[indices])
    threshold = max(
        np.concatenate([cover_logits, stego_logits]),
        key=lambda candidate: (cover_logits <= candidate).sum() + (stego_logits > candidate).sum(),
    )
    return compute_accuracy(
        compute_logits(pairs.covers[pairs.is_test]) - threshold,
        compute_logits(pairs.stegos[pairs.is_test]) - threshold,
        pairs.source_indices[pairs.is_test],
    )


def _draw_batch(pairs: ImagePairs, indices: np.ndarray, rng: np.random.Generator) -> Batch:
    crops = []
    for index in indices:
        top, left = 4 * rng.integers((np.array(pairs.covers.shape[1:3]) - _CROP_SIZE) // 4)
        # The window has one extra row and column, so that a rotated crop still starts on the header grid.
        window = np.s_[index, top : top + _CROP_SIZE + 1, left : left + _CROP_SIZE + 1]
        turn_count = int(rng.integers(4))
        crops += [np.rot90(images[window], turn_count)[:-1, :-1] for images in (pairs.covers, pairs.stegos)]
    return _convert_to_tensor(np.stack(crops)), torch.arange(2.0 * len(indices)) % 2


def _convert_to_tensor(images: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2).float()
