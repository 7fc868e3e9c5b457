"""The commands that train and evaluate models. They need the `train` and `eval` extras."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from click import Choice, FloatRange, IntRange, argument, command, group, option

from underpaint.cli import options as shared
from underpaint.cli import terminal
from underpaint.cli.progress_bar import show_progress_bar

if TYPE_CHECKING:
    from underpaint.research.evaluation.experiment import Parts
    from underpaint.research.training.loop import TrainingBudget

Subject = Literal["colorize", "sdrnn", "coded", "detect", "jpeg", "robust"]

_data_directory = argument("data_directory", metavar="DATA", type=Path)
_output_directory = option(
    "--output", "-o", "output_directory", type=Path, required=True, metavar="DIRECTORY", help="Run again to resume."
)
_block_count = option("--blocks", "block_count", type=IntRange(1), help="The number of coupling blocks.")
_preset = option(
    "--preset", type=Choice(["small", "paper"]), default="small", help="The shipped network, or the paper's."
)
_TRAINING_OPTIONS = (
    _data_directory,
    _output_directory,
    option("--steps", type=IntRange(1), help="Stop after this many steps in total."),
    option("--minutes", type=FloatRange(0.001), help="Stop after this many minutes of training in total."),
    option("--rate", "learning_rate", type=FloatRange(0), help="Override the peak learning rate."),
    option("--from", "initial_checkpoint", type=Path, metavar="CHECKPOINT", help="Start from another run's weights."),
    option("--crop", "crop_size", type=IntRange(1), metavar="PIXELS", help="The side of a training image."),
    option("--batch-size", type=IntRange(1), help="Training examples per step and process."),
    shared.quiet,
)


def _add_training_options(function: Callable[..., None]) -> Callable[..., None]:
    for decorator in reversed(_TRAINING_OPTIONS):
        function = decorator(function)
    return function


@group("train")
def run_train() -> None:
    """Train a model on DATA, a directory of color photos that is searched recursively.

    \b
    Example:
      underpaint train detail photos/ -o mine/
    """


@run_train.command("palette")
@_add_training_options
@_block_count
@_preset
def train_palette(
    data_directory: Path,
    output_directory: Path,
    crop_size: int | None,
    batch_size: int | None,
    block_count: int | None,
    preset: str,
    quiet: bool,
    **budget_options: Any,
) -> None:
    """Train the colorizer, which predicts the colors of objects.

    \b
    Example:
      underpaint train palette photos/ -o mine/ --minutes 180
    """
    with _run_research_task("train", quiet):
        from underpaint.research.training import palette, steg_cinn
        from underpaint.research.training.options import TrainingOptions

        budget = _create_budget(**budget_options, default_steps=4000)
        options = TrainingOptions(block_count, crop_size, batch_size)
        if preset == "paper":
            path = steg_cinn.train_steg_cinn(data_directory, output_directory, budget, options)
        else:
            path = palette.train_palette(data_directory, output_directory, budget, options)
    terminal.print_status(f"wrote {path}", quiet)


@run_train.command("detail")
@_add_training_options
def train_detail(
    data_directory: Path,
    output_directory: Path,
    crop_size: int | None,
    batch_size: int | None,
    quiet: bool,
    **budget_options: Any,
) -> None:
    """Train the chroma entropy model, on photos without lossy compression.

    \b
    Example:
      underpaint train detail photos/ -o mine/ --minutes 7
    """
    with _run_research_task("train", quiet):
        from underpaint.research.training import detail
        from underpaint.research.training.options import TrainingOptions

        budget = _create_budget(**budget_options, default_steps=7000)
        options = TrainingOptions(crop_size=crop_size, batch_size=batch_size)
        path = detail.train_detail(data_directory, output_directory, budget, options)
    terminal.print_status(f"wrote {path}", quiet)


@run_train.command("sdrnn")
@_add_training_options
@_block_count
@_preset
@option("--secrets", "secret_count", type=IntRange(1, 8), help="Secrets per cover, for the paper preset. Default: 2.")
@option(
    "--optimizer", type=Choice(["adam", "muon"]), help="For the paper preset. Default: adam; muon suits short runs."
)
@option("--wavelet/--no-wavelet", default=True, help="Ablation: run the paper preset on pixels instead of subbands.")
@option("--scdense/--no-scdense", default=True, help="Ablation: use a plain dense block as the subnetwork.")
def train_sdrnn(
    data_directory: Path,
    output_directory: Path,
    crop_size: int | None,
    batch_size: int | None,
    block_count: int | None,
    preset: str,
    secret_count: int | None,
    optimizer: Literal["adam", "muon"] | None,
    wavelet: bool,
    scdense: bool,
    quiet: bool,
    **budget_options: Any,
) -> None:
    """Train the network that embeds images in a cover.

    \b
    Example:
      underpaint train sdrnn photos/ -o mine/ --minutes 15
    """
    with _run_research_task("train", quiet):
        from underpaint.research.networks.sdrnn import PRESETS
        from underpaint.research.training.options import TrainingOptions
        from underpaint.research.training.sdrnn_paper import train_paper_sdrnn
        from underpaint.research.training.sdrnn_small import train_small_sdrnn

        config = replace(PRESETS[preset], use_wavelet=wavelet, use_scdense=scdense)
        train_model, default_steps = (train_paper_sdrnn, 80_000) if preset == "paper" else (train_small_sdrnn, 3000)
        budget = _create_budget(**budget_options, default_steps=default_steps)
        options = TrainingOptions(block_count, crop_size, batch_size, secret_count, optimizer)
        path = train_model(data_directory, output_directory, budget, config, options)
    terminal.print_status(f"wrote {path}", quiet)


@command("evaluate")
@argument("subject", type=Choice(get_args(Subject)))
@_data_directory
@_output_directory
@shared.model
@option("--limit", type=IntRange(1), help="Use only this many photos of each subdirectory.")
@option("--only", multiple=True, metavar="PART", help="Run only these parts.")
@option("--minutes", type=FloatRange(0.001), default=2.0, help="Training time for each network that a part trains.")
@shared.quiet
def run_evaluate(
    subject: Subject,
    data_directory: Path,
    output_directory: Path,
    model: Path | None,
    limit: int | None,
    only: Sequence[str],
    minutes: float,
    quiet: bool,
) -> None:
    """Evaluate a method on a directory of photos, and write JSON, Markdown and plots.

    \b
    Example:
      underpaint evaluate coded photos/ -o figures/
    """
    with _run_research_task("eval", quiet):
        from underpaint.research.evaluation.experiment import run_experiment

        path = run_experiment(
            subject,
            _import_parts(subject),
            data_directory,
            output_directory,
            model_directory=model,
            image_limit=limit,
            part_names=list(only) or None,
            training_minutes=minutes,
        )
    terminal.print_status(f"wrote {path}", quiet)


def _import_parts(subject: Subject) -> Parts:
    """Import one subject's module only, because some need torch and others do not."""
    match subject:
        case "colorize":
            from underpaint.research.evaluation.colorize import PARTS
        case "sdrnn":
            from underpaint.research.evaluation.sdrnn import PARTS
        case "coded":
            from underpaint.research.evaluation.coded import PARTS
        case "detect":
            from underpaint.research.evaluation.detect import PARTS
        case "jpeg":
            from underpaint.research.evaluation.jpeg import PARTS
        case "robust":
            from underpaint.research.evaluation.robust import PARTS
    return PARTS


def _create_budget(
    steps: int | None,
    minutes: float | None,
    learning_rate: float | None,
    initial_checkpoint: Path | None,
    default_steps: int,
) -> TrainingBudget:
    from underpaint.research.training.loop import TrainingBudget

    return TrainingBudget(steps or (None if minutes else default_steps), minutes, learning_rate, initial_checkpoint)


@contextlib.contextmanager
def _run_research_task(extra: str, quiet: bool) -> Iterator[None]:
    """Print log records and a progress bar, and report a missing package as a missing `extra`."""
    logger = logging.getLogger("underpaint")
    logger.addHandler(_StatusHandler())
    logger.setLevel(logging.ERROR if quiet else logging.INFO)
    with terminal.require_extra(extra), show_progress_bar(quiet):
        yield


class _StatusHandler(logging.Handler):
    """Resolves standard error for each record, so that records appear above an active progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        terminal.print_status(record.getMessage())
