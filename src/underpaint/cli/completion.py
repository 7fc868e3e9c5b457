"""`--install-completion`."""

import os
from pathlib import Path

import click

from underpaint.cli.terminal import print_status
from underpaint.errors import UsageError
from underpaint.system.atomic_write import write_file


def install_completion(context: click.Context, parameter: click.Parameter, is_requested: bool) -> None:
    """Write click's script where the user's shell looks for completions. No start-up file is edited."""
    if not is_requested or context.resilient_parsing:
        return
    from click.shell_completion import get_completion_class

    data_directory = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    paths = {
        "bash": data_directory / "bash-completion/completions/underpaint",
        "fish": data_directory / "fish/vendor_completions.d/underpaint.fish",
        "zsh": Path.home() / ".zfunc/_underpaint",
    }
    shell = Path(os.environ.get("SHELL", "")).name
    if (completion_class := get_completion_class(shell)) is None or shell not in paths:
        raise UsageError(f"there is no completion for the shell {shell!r}", "set SHELL to bash, zsh or fish")
    script = completion_class(context.command, {}, "underpaint", "_UNDERPAINT_COMPLETE").source()
    paths[shell].parent.mkdir(parents=True, exist_ok=True)
    write_file(paths[shell], script.encode(), force=True)
    condition = ", once ~/.zfunc is in fpath" if shell == "zsh" else ""
    print_status(f"{paths[shell]}: completion works in new shells{condition}")
    context.exit()
