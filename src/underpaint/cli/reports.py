"""Print the results of `colorize` and `hide`, as text or as JSON."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import underpaint
from underpaint.cli import streams
from underpaint.cli.terminal import print_status

if TYPE_CHECKING:
    from underpaint import Hidden, HiddenSet, Preview


def report_preview(preview: Preview, output: str, as_json: bool, quiet: bool) -> None:
    path = _format_written_path(output, preview.output)
    if as_json:
        streams.write_json({"output": path, "seeds": preview.seeds})
        return
    if streams.is_stream(output):
        streams.write_stdout(preview.data)
    print_status(f"{path}: choose a preview, and pass its number as --seed", quiet and path == output)


def report_result(result: Hidden | HiddenSet, output: str, as_json: bool, quiet: bool) -> None:
    for notice in result.notices:
        print_status(f"note: {notice}", quiet)
    if isinstance(result, underpaint.HiddenSet):
        _report_set(result, as_json)
        return
    path = _format_written_path(output, result.output)
    if streams.is_stream(output):
        streams.write_stdout(result.data)
    if as_json:
        streams.write_json(_build_json_fields(result, path))
    else:
        print_status(f"{path}: {_format_summary(result)}", quiet and path == output)


def _report_set(result: HiddenSet, as_json: bool) -> None:
    """Exit with 1 if any image failed, after the others are reported."""
    failures = [{"input": name, "error": str(error)} for name, error in result.failures.items()]
    if as_json:
        streams.write_json(
            {
                "outputs": [str(path) for path in result.outputs],
                "images": [_build_json_fields(image, str(image.output)) for image in result.images],
                "bytes": result.bytes,
                "discreet": result.is_discreet,
                "secrets": [asdict(copy) for copy in result.secrets],
                "notices": result.notices,
                "failures": failures,
            }
        )
    else:
        for image in result.images:
            print_status(f"{image.output}: {_format_summary(image)}")
        for copy in result.secrets:
            print_status(f"{copy.name} reconstructed at {copy.psnr:.1f} dB")
    for name, error in result.failures.items():
        print_status(f"underpaint: {name} failed: {error}")
    if failures or not result.images:
        sys.exit(1)


def _format_written_path(output: str, path: Path | None) -> str:
    """Return `output` as it was typed, unless it is a directory in which the API named the file."""
    return output if path in (None, Path(output)) else str(path)


def _build_json_fields(result: Hidden, path: str) -> dict[str, object]:
    fields = {
        "output": path,
        "format": result.format,
        "method": result.method,
        "bytes": result.bytes,
        "bpp": result.bpp,
        "discreet": result.is_discreet,
        "notices": result.notices,
        "psnr": result.psnr,
        "secrets": [asdict(copy) for copy in result.secrets] or None,
        "seed": result.seed,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _format_summary(result: Hidden) -> str:
    parts = [f"{result.bytes} bytes hidden ({result.bpp:.3g} bpp)" if result.bytes or result.psnr else "colorized"]
    if result.psnr is not None:
        parts.append(f"cover at {result.psnr:.1f} dB")
    if result.seed is not None:
        parts.append(f"seed {result.seed}")
    parts += [f"{copy.name} reconstructed at {copy.psnr:.1f} dB" for copy in result.secrets]
    return ", ".join(parts)
