"""The only training loop: any device, multiple processes, checkpoints, a time limit and recovery from divergence."""

import copy
import io
import logging
import math
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import send_to_device
from torch import Tensor, nn

from underpaint.errors import FileError, UnderpaintError, UsageError
from underpaint.research.training.optimizer import create_muon_and_adam
from underpaint.system.atomic_write import translate_os_errors, write_file
from underpaint.system.progress import report_progress

type Batch = Sequence[Tensor]
type BatchSource = Callable[[np.random.Generator, float], Batch]  # the float is the progress fraction

_MIN_VALIDATION_COUNT = 20  # per run
_MAX_VALIDATION_INTERVAL_SECONDS = 120
_MAX_DIVERGENCE_COUNT = 8
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingBudget:
    """Training ends when either limit is reached. Both include the work done before a resume."""

    steps: int | None = None
    minutes: float | None = None
    learning_rate: float | None = None  # overrides `TrainingConfig.learning_rate`
    initial_checkpoint: Path | None = None  # of another run, whose best weights start this one

    def compute_progress(self, step_count: int, seconds: float) -> float:
        return max(step_count / (self.steps or math.inf), seconds / (60 * (self.minutes or math.inf)))

    def format_flags(self) -> str:
        """Return the command-line flags for the overrides, for the model card."""
        rate_flag = f"--rate {self.learning_rate:g}" if self.learning_rate else ""
        return f"{rate_flag} --from {self.initial_checkpoint.name}" if self.initial_checkpoint else rate_flag


def get_process_state() -> PartialState:
    """Return the device and the process group. Processes on CPUs share their gradients only with `cpu=True`."""
    return PartialState(cpu=not torch.accelerator.is_available())


def compute_trapezoid_factor(progress_fraction: float) -> float:
    """Return the learning rate's factor: a linear warmup, a plateau, and a linear decay over the last 70%."""
    return min(1, 0.05 + progress_fraction / 0.02, 0.02 + (1 - progress_fraction) / 0.7)


@dataclass(frozen=True)
class TrainingConfig:
    """What to train. `objective(*batch)` returns named metrics, of which `loss` is minimized.

    An optimizer's parameter group may have a `rate_scale`, which multiplies its learning rate.
    """

    name: str
    objective: nn.Module
    draw_batch: BatchSource
    validation_batches: Sequence[Batch]
    learning_rate: float
    create_optimizers: Callable[[nn.Module], list[torch.optim.Optimizer]] = create_muon_and_adam
    schedule: Callable[[float], float] = compute_trapezoid_factor


@dataclass
class TrainingState:
    """Checkpoints are read back by field order, not by field name."""

    step_count: int = 0
    seconds: float = 0.0
    divergence_count: int = 0  # each divergence divides the learning rate by 4
    initial_loss: float = math.inf
    best_metrics: dict[str, float] = field(default_factory=dict)  # on the validation set, of the retained weights


def run_training(config: TrainingConfig, budget: TrainingBudget, output_directory: Path) -> TrainingState:
    """Train, resuming from any checkpoint in `output_directory`, and load the best weights into `config.objective`."""
    return _Trainer(config, budget, output_directory / f"{config.name}.checkpoint").run()


class _Trainer:
    def __init__(self, config: TrainingConfig, budget: TrainingBudget, checkpoint_path: Path) -> None:
        self.config = config
        self.budget = budget
        self.checkpoint_path = checkpoint_path
        self.accelerator = Accelerator(cpu=get_process_state().device.type == "cpu")
        self.model = self.accelerator.prepare(config.objective)
        self.optimizers = config.create_optimizers(config.objective)
        if checkpoint_path.exists():
            self.checkpoint = _read_checkpoint(checkpoint_path)
            self.state = TrainingState(*self.checkpoint["run"].values())
            self._restore_weights("weights")
            logger.info("resuming at step %d", self.state.step_count)
        else:
            if budget.initial_checkpoint is not None:
                self._load_weights(_read_checkpoint(budget.initial_checkpoint)["best"], budget.initial_checkpoint)
            metrics = self._compute_validation_metrics()
            self.state = TrainingState(initial_loss=metrics["loss"], best_metrics=metrics)
            self.accelerator.wait_for_everyone()
            self._save_checkpoint(is_best=True)

    def run(self) -> TrainingState:
        state = self.state
        task = f"training {self.config.name}"
        rng = np.random.default_rng([state.step_count, self.accelerator.process_index])
        progress = self.budget.compute_progress(state.step_count, state.seconds)
        validated_progress = progress
        validated_seconds = state.seconds
        while progress < 1:
            report_progress(task, progress, 1)
            start_time = time.monotonic()
            is_finite = self._run_step(self.config.draw_batch(rng, progress), progress)
            state.step_count += 1
            state.seconds += self._average_over_processes(time.monotonic() - start_time)
            progress = self.budget.compute_progress(state.step_count, state.seconds)
            if not is_finite:
                self._recover_from_divergence()
            elif (
                progress >= min(1, validated_progress + 1 / _MIN_VALIDATION_COUNT)
                or state.seconds > validated_seconds + _MAX_VALIDATION_INTERVAL_SECONDS
            ):
                validated_progress = progress
                validated_seconds = state.seconds
                self._validate_and_save()
        report_progress(task, 1, 1)
        self._restore_weights("best")
        self.config.objective.cpu().eval()
        return state

    def _run_step(self, batch: Batch, progress: float) -> bool:
        """Update the weights. Return False, without an update, if the gradient is not finite."""
        self.model.train()
        self.model.zero_grad()
        self.accelerator.backward(self.model(*send_to_device(batch, self.accelerator.device))["loss"])
        # Gradients are synchronized, so all processes take the same branch.
        if not nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).isfinite():
            return False
        peak_rate = self.budget.learning_rate or self.config.learning_rate
        rate = peak_rate * self.config.schedule(progress) / 4**self.state.divergence_count
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.get("rate_scale", 1)
            optimizer.step()
        return True

    def _validate_and_save(self) -> None:
        metrics = self._compute_validation_metrics()
        summary = ", ".join(f"{name} {value:.4g}" for name, value in metrics.items())
        logger.info("step %d: %s", self.state.step_count, summary)
        max_loss = self.state.initial_loss + max(0.5, abs(self.state.initial_loss) / 2)
        if not metrics["loss"] < max_loss:  # also true for NaN
            self._recover_from_divergence()
            return
        is_best = metrics["loss"] < self.state.best_metrics["loss"]
        if is_best:
            self.state.best_metrics = metrics
        self._save_checkpoint(is_best)

    def _recover_from_divergence(self) -> None:
        self.state.divergence_count += 1
        if self.state.divergence_count > _MAX_DIVERGENCE_COUNT:
            raise UnderpaintError(
                f"training diverged {self.state.divergence_count} times",
                f"lower the learning rate; {self.checkpoint_path} holds the last valid state",
            )
        logger.warning("step %d diverged: restoring the best weights, at 1/4 of the rate", self.state.step_count)
        self._restore_weights("best")

    @torch.no_grad()
    def _compute_validation_metrics(self) -> dict[str, float]:
        self.model.eval()
        device = self.accelerator.device
        with torch.random.fork_rng():
            torch.manual_seed(0)
            rows = [self.model(*send_to_device(batch, device)) for batch in self.config.validation_batches]
        means = {name: sum(float(row[name]) for row in rows) / len(rows) for name in rows[0]}
        return {name: self._average_over_processes(mean) for name, mean in means.items()}

    def _average_over_processes(self, value: float) -> float:
        return float(self.accelerator.reduce(torch.tensor(value, device=self.accelerator.device), "mean"))

    def _save_checkpoint(self, is_best: bool) -> None:
        weights = copy.deepcopy(self.config.objective.state_dict())
        self.checkpoint = {
            "run": asdict(self.state),
            "weights": weights,
            "best": weights if is_best else self.checkpoint["best"],
            "optimizers": copy.deepcopy([optimizer.state_dict() for optimizer in self.optimizers]),
        }
        if self.accelerator.is_main_process:
            torch.save(self.checkpoint, buffer := io.BytesIO())
            self.checkpoint_path.parent.mkdir(parents=True, exist_ok=True)
            write_file(self.checkpoint_path, buffer.getvalue(), force=True)

    def _restore_weights(self, key: Literal["weights", "best"]) -> None:
        self._load_weights(self.checkpoint[key], self.checkpoint_path)
        for optimizer, state in zip(self.optimizers, self.checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(copy.deepcopy(state))

    def _load_weights(self, weights: dict[str, Tensor], checkpoint_path: Path) -> None:
        try:
            self.config.objective.load_state_dict(weights)
        except RuntimeError as error:
            raise UsageError(
                f"{checkpoint_path} belongs to a different network",
                "repeat the preset, block count and secret count of its run, or start a new run in another directory",
            ) from error


def _read_checkpoint(path: Path) -> dict[str, Any]:
    """`weights_only` keeps a checkpoint from running code."""
    with translate_os_errors("read", path):
        content = path.read_bytes()
    try:
        checkpoint = torch.load(io.BytesIO(content), "cpu", weights_only=True)
        return {key: checkpoint[key] for key in ("run", "weights", "best", "optimizers")}
    except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise FileError(
            f"{path} is not a checkpoint", "give a .checkpoint file of a training run", path=path
        ) from error
