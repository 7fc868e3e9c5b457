"""Muon for weight matrices and Adam for all other parameters, which converges fastest in runs of a few minutes."""

from collections.abc import Iterable
from typing import override

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum with an orthogonalized update (Jordan et al. 2024), scaled to Adam's so that both share one rate.

    PyTorch's implementation accepts only two-dimensional weights, which excludes convolutions.
    """

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": learning_rate, "decay": weight_decay})

    @override
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.05)
                update = _orthogonalize_matrix(weight.grad.lerp(momentum, 0.95).flatten(1))
                weight.mul_(1 - group["lr"] * group["decay"])
                weight.add_(update.reshape(weight.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)


def create_muon_and_adam(model: torch.nn.Module, weight_decay: float = 0.0) -> list[torch.optim.Optimizer]:
    """Return optimizers with a learning rate of 0. The training loop sets the rate at every step."""
    muon_parameters: list[Tensor] = []
    adam_parameters: list[Tensor] = []
    for parameter in model.parameters():
        is_matrix = parameter.ndim > 1 and min(parameter.flatten(1).shape) >= 16
        (muon_parameters if is_matrix else adam_parameters).append(parameter)
    adam = create_adam(adam_parameters)
    return [Muon(muon_parameters, 0.0, weight_decay), adam] if muon_parameters else [adam]


def create_adam(parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameters, 0.0, betas=(0.9, 0.99), fused=True)


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Run five Newton–Schulz iterations, which bring every singular value close to 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if is_tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x.T if is_tall else x
