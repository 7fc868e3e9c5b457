"""One evaluation run: its images, its cached metrics and its report."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from underpaint.errors import UsageError
from underpaint.models.store import ModelKind, ModelStore
from underpaint.research.datasets import list_images, read_images
from underpaint.system.atomic_write import write_file

PASSPHRASE = "evaluation"

type Parts = Mapping[str, Callable[[Experiment], None]]


@dataclass
class Experiment:
    data_directory: Path
    metrics_path: Path
    models: ModelStore
    image_limit: int | None  # per subdirectory
    training_minutes: float  # per network that a part trains
    metrics: dict[str, Any]
    report_sections: list[str] = field(default_factory=list)

    @property
    def output_directory(self) -> Path:
        return self.metrics_path.parent

    @property
    def report_path(self) -> Path:
        return self.metrics_path.with_suffix(".md")

    def list_image_sets(self) -> dict[str, list[Path]]:
        """Return the image paths of each subdirectory, by its name."""
        paths = list_images(self.data_directory)
        return {
            directory.name: [path for path in paths if path.parent == directory][: self.image_limit]
            for directory in sorted({path.parent for path in paths})
        }

    def load_image_sets(self, min_side: int = 128) -> dict[str, list[np.ndarray]]:
        """Return the color images of each subdirectory as sRGB arrays, by its name."""
        return {name: list(read_images(paths, min_side)) for name, paths in self.list_image_sets().items()}

    def measure_once(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments)` as JSON values, or the result that an earlier run cached under `name`."""
        if name not in self.metrics:
            self.metrics[name] = json.loads(json.dumps(function(*arguments), default=lambda value: value.tolist()))
            write_file(self.metrics_path, json.dumps(self.metrics, indent=1).encode(), force=True)
        return self.metrics[name]

    def add_table(self, title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [
            " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
            for row in (headings, ["---"] * len(headings), *rows)
        ]
        self.report_sections.append(f"## {title}\n\n" + "".join(f"| {line} |\n" for line in lines))
        write_file(self.report_path, "\n".join(self.report_sections).encode(), force=True)

    def save_plot(
        self, name: str, axis_labels: tuple[str, str], curves: Mapping[str, tuple[ArrayLike, ArrayLike]]
    ) -> None:
        # Matplotlib reads this on import, and would otherwise write its font cache under the home directory.
        os.environ.setdefault("MPLCONFIGDIR", str(self.output_directory / ".matplotlib"))
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 4), layout="tight")
        axes = figure.subplots()
        for label, (x, y) in curves.items():
            axes.plot(x, y, marker=".", label=label)
        axes.set(xlabel=axis_labels[0], ylabel=axis_labels[1])
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(self.output_directory / f"{name}.png", dpi=110, metadata={"Software": None})


def run_experiment(
    subject: str,
    parts: Parts,
    data_directory: Path,
    output_directory: Path,
    *,
    model_directory: Path | None = None,
    image_limit: int | None = None,
    part_names: Sequence[str] | None = None,
    training_minutes: float = 2,
) -> Path:
    """Run `part_names`, or all `parts`, resuming from the metrics in `output_directory`. Return the report's path."""
    if unknown_names := set(part_names or ()) - set(parts):
        raise UsageError(f"{subject} has no part named {min(unknown_names)}", f"choose from {', '.join(parts)}")
    models = ModelStore(model_directory)
    weights = [
        models.get_default(kind).directory.name for kind in (ModelKind.PALETTE, ModelKind.DETAIL, ModelKind.SDRNN)
    ]
    settings = {
        "data": data_directory.resolve().name,
        "limit": image_limit,
        "minutes": training_minutes,
        "weights": weights,
    }
    output_directory.mkdir(parents=True, exist_ok=True)
    metrics_path = output_directory / f"{subject}.json"
    metrics = json.loads(metrics_path.read_bytes()) if metrics_path.exists() else {"settings": settings}
    if metrics.get("settings") != settings:
        raise UsageError(f"{metrics_path} was measured with different settings", "choose a new output directory")
    experiment = Experiment(data_directory, metrics_path, models, image_limit, training_minutes, metrics)
    for name in part_names or parts:
        parts[name](experiment)
    return experiment.report_path
