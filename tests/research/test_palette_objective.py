import numpy as np
import pytest
import torch
from helpers import load_photo

from underpaint.colorizers.neural import LATENT_SHAPE
from underpaint.imaging.color import compute_luma, convert_rgb_to_lab
from underpaint.research.evaluation import color_metrics
from underpaint.research.networks.palette import PaletteNetwork
from underpaint.research.training import palette_objective as objective
from underpaint.research.training.palette_colors import compose_rgb, compute_colorfulness

PHOTO = load_photo(64, 64)
RED = torch.tensor([2.5, 1.5])
BLUE = torch.tensor([0.5, -2.5])


def convert_to_batch(image):
    return torch.from_numpy(image).float().movedim(2, 0)[None]


def create_planes(*colors):
    """One 8×8 image of each color."""
    return torch.stack(colors)[..., None, None].expand(-1, -1, 8, 8)


def test_luma_and_lab_chroma_compose_the_photo():
    rgb = compose_rgb(convert_to_batch(compute_luma(PHOTO) / 255), convert_to_batch(convert_rgb_to_lab(PHOTO)[..., 1:]))
    assert (255 * rgb - convert_to_batch(PHOTO)).abs().mean() < 1


def test_gradient_is_finite_at_gamut_boundary():
    ab = (90 * torch.tensor([-1.0, 0, 1])).expand(1, 2, 3, 3).clone().requires_grad_()
    compute_colorfulness(compose_rgb(torch.tensor([[0.0], [0.5], [1]]).expand(1, 1, 3, 3), ab)).backward()
    assert ab.grad.isfinite().all()


def test_colorfulness_equals_the_evaluation_metric():
    expected = color_metrics.compute_colorfulness(PHOTO)
    assert compute_colorfulness(convert_to_batch(PHOTO / 255)).item() == pytest.approx(expected, rel=1e-3)


def test_histogram_loss_prefers_swapped_colors_to_their_blend():
    target = create_planes(RED, BLUE)
    assert objective.compute_histogram_loss(create_planes(BLUE, RED)[None], target) < 1e-4
    assert objective.compute_histogram_loss(create_planes(*[(RED + BLUE) / 2] * 2)[None], target) > 1


def test_spread_loss_prefers_recolored_object_to_tint_of_equal_mean_size():
    target = create_planes(RED)
    recolored = target.clone()
    recolored[..., :2] += 2
    losses = [
        objective.compute_spread_loss(torch.stack([target, other]), target) for other in (recolored, target + 0.5)
    ]
    assert losses[0] < losses[1]


def test_cells_with_equal_encodings_get_equal_colors_that_depend_on_latent():
    torch.manual_seed(0)
    cells = torch.randn(2, 192)[np.arange(16).reshape(1, 4, 4) % 2]
    first, second = PaletteNetwork().sample_chroma(cells, torch.randn(2, 1, 1, *LATENT_SHAPE))
    assert torch.allclose(first[..., 0], first[..., 2], atol=1e-5)
    assert (first - second).abs().mean() > 0.01
