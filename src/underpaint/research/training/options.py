"""Overrides of a model's default size, batch shape and optimizer."""

from dataclasses import dataclass, fields
from typing import Literal

from underpaint.errors import UsageError


@dataclass(frozen=True)
class TrainingOptions:
    """None selects the model's default."""

    block_count: int | None = None
    crop_size: int | None = None
    batch_size: int | None = None
    secret_count: int | None = None
    optimizer: Literal["adam", "muon"] | None = None

    def check_values(self, model_name: str, crop_multiple: int, min_crop_size: int, *unsupported_names: str) -> None:
        """Raise UsageError for an invalid `crop_size`, or if a field in `unsupported_names` is set."""
        for field in fields(self):
            if field.name in unsupported_names and getattr(self, field.name) is not None:
                raise UsageError(f"{model_name} has no adjustable {field.name.replace('_', ' ')}", "omit that option")
        if self.crop_size is not None and (self.crop_size % crop_multiple or self.crop_size < min_crop_size):
            raise UsageError(
                f"crop size {self.crop_size} is invalid for {model_name}",
                f"use a multiple of {crop_multiple} that is at least {min_crop_size}",
            )

    def format_flags(self) -> str:
        """Return the command-line flags that reproduce these options, for the model card."""
        values = {
            "blocks": self.block_count,
            "crop": self.crop_size,
            "batch-size": self.batch_size,
            "secrets": self.secret_count,
            "optimizer": self.optimizer,
        }
        return " ".join(f"--{flag} {value}" for flag, value in values.items() if value is not None)


DEFAULT_OPTIONS = TrainingOptions()
