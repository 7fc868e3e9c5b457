"""One job per feature, as both command-line arguments and keyword arguments."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import Timing, time_command, write_mosaic, write_random_bytes


@dataclass(frozen=True)
class Job:
    command: str
    cover: Path
    secrets: list[Path]
    suffix: str = ".png"
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def output_path(self) -> Path:
        return self.cover.with_name(f"out{self.suffix}")

    def time_hide(self, program: list[str], run_count: int) -> Timing | None:
        flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in self.options.items()]
        arguments = self.command, self.cover, *self.secrets, *flags, "-o", self.output_path
        return time_command(*program, *arguments, run_count=run_count, output_path=self.output_path)

    def time_commands(self, program: list[str], run_count: int) -> tuple[Timing | None, Timing | None]:
        """Return the timings of hiding and of revealing with the command `program`."""
        reveal_arguments = "reveal", self.output_path, "-o", f"{self.cover.parent}/revealed/", "--force"
        return self.time_hide(program, run_count), time_command(*program, *reveal_arguments, run_count=run_count)


def create_jobs(photo_directory: Path, size: tuple[int, int], directory: Path) -> dict[str, Job]:
    cover = write_mosaic(photo_directory, size, directory / "cover.jpg")
    images = [write_mosaic(photo_directory, size, directory / f"secret{index}.png", index) for index in (1, 2)]
    note = [write_random_bytes(200, directory / "note")]
    payloads = {
        bpp: [write_random_bytes(int(size[0] * size[1] * bpp / 8), directory / f"{bpp} bpp")] for bpp in (0.05, 0.3, 4)
    }
    return {
        "note to PNG": Job("hide", cover, note),
        "0.3 bpp to PNG": Job("hide", cover, payloads[0.3]),
        "4 bpp to PNG": Job("hide", cover, payloads[4]),
        "0.05 bpp to JPEG": Job("hide", cover, payloads[0.05], ".jpg"),
        "robust note": Job("hide", cover, note, ".jpg", {"robust": True}),
        "colorize, 4 bpp": Job("colorize", cover, payloads[4]),
        "colorize, robust": Job(
            "colorize", cover, [write_random_bytes(100, directory / "short")], ".jpg", {"robust": True}
        ),
        "fit, two images": Job("hide", cover, images, options={"fit": True}),
        "SDRNN, two images": Job("hide", cover, images, options={"method": "sdrnn"}),
    }


def parse_size(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height
