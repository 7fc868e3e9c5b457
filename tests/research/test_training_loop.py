import logging
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torch import nn

from underpaint.errors import FileError, UnderpaintError, UsageError
from underpaint.research.training.loop import TrainingBudget, TrainingConfig, run_training


class SlopeObjective(nn.Module):
    """Least squares with the solution `slope` = 1."""

    def __init__(self, parameter_count=1):
        super().__init__()
        self.slope = nn.Parameter(torch.zeros(parameter_count))

    def forward(self, x):
        return {"loss": (self.slope * x - x).square().mean()}


def create_config(**changes):
    config = TrainingConfig("slope", SlopeObjective(), lambda *_: [torch.ones(1)], [[torch.ones(1)]], 0.05)
    return replace(config, **changes)


def test_training_recovers_from_nan(tmp_path):
    inputs = iter([1.0] * 30 + [float("nan")] + [1.0] * 999)
    config = create_config(draw_batch=lambda *_: [torch.tensor([next(inputs)])])
    state = run_training(config, TrainingBudget(200), tmp_path)
    assert state.divergence_count == 1
    assert state.best_metrics["loss"] < 0.01


def test_training_fails_after_repeated_divergence(tmp_path):
    with pytest.raises(UnderpaintError, match="diverged 9 times"):
        run_training(create_config(draw_batch=lambda *_: [torch.tensor([torch.nan])]), TrainingBudget(200), tmp_path)


def test_excessive_learning_rate_keeps_best_weights(tmp_path):
    config = create_config()
    state = run_training(config, TrainingBudget(200, learning_rate=50), tmp_path)
    assert state.divergence_count > 0
    assert config.objective(torch.ones(1))["loss"].item() == pytest.approx(state.best_metrics["loss"])
    assert state.best_metrics["loss"] < 0.1


def test_training_stops_at_time_limit(tmp_path):
    assert 0.12 <= run_training(create_config(), TrainingBudget(10**9, minutes=0.002), tmp_path).seconds < 30


def test_checkpoint_of_different_network_is_refused(tmp_path):
    run_training(create_config(), TrainingBudget(1), tmp_path)
    with pytest.raises(UsageError, match="different network"):
        run_training(create_config(objective=SlopeObjective(2)), TrainingBudget(2), tmp_path)


def test_initial_checkpoint_gives_weights_but_not_progress(tmp_path):
    run_training(create_config(), TrainingBudget(100), tmp_path / "first")
    budget = TrainingBudget(1, initial_checkpoint=tmp_path / "first/slope.checkpoint")
    state = run_training(create_config(), budget, tmp_path / "second")
    assert state.initial_loss < 0.01
    assert state.step_count == 1


@pytest.mark.parametrize(("content", "reason"), [(None, "cannot read"), (b"", "not a check"), (b"text", "not a check")])
def test_unreadable_initial_checkpoint_is_refused(content, reason, tmp_path):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(FileError, match=reason):
        run_training(create_config(), TrainingBudget(1, initial_checkpoint=tmp_path / "file"), tmp_path)


def test_training_resumes_after_kill(tmp_path, caplog):
    with subprocess.Popen([sys.executable, __file__, tmp_path, "20000"], stderr=subprocess.PIPE) as process:
        lines = [process.stderr.readline() for _ in range(2)]
        process.kill()
    assert all(line.startswith(b"step") for line in lines)
    with caplog.at_level(logging.INFO, "underpaint"):
        state = run_training(create_config(), TrainingBudget(1), tmp_path)
    assert state.step_count >= 1000
    assert f"resuming at step {state.step_count}" in caplog.text
    assert state.best_metrics["loss"] < 0.01


def test_two_processes_share_their_gradients(tmp_path):
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    process = subprocess.run([*launcher, "--main_process_port", "0", __file__, tmp_path, "30"], capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    first_slope, second_slope = re.findall(rb"slope=(\S+);", process.stdout)
    assert first_slope == second_slope
    assert float(first_slope) > 0.5


if __name__ == "__main__":  # the process that the last two tests start; each process draws different batches
    logging.basicConfig(format="%(message)s")
    logging.getLogger("underpaint").setLevel(logging.INFO)
    random_config = create_config(draw_batch=lambda rng, _: [torch.tensor([rng.uniform(0.1, 0.6)])])
    run_training(random_config, TrainingBudget(int(sys.argv[2])), Path(sys.argv[1]))
    print(f"slope={random_config.objective.slope.item()};")
