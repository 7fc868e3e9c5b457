"""The command group. Heavy modules are imported only inside the commands."""

from typing import override

import click

from underpaint import __version__
from underpaint.cli.completion import install_completion
from underpaint.cli.revealing import run_reveal


class _LazyGroup(click.Group):
    """Imports the other commands only if `reveal` is not the one that runs, since it can be over in 0.2 s."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        self._add_other_commands()
        return super().list_commands(ctx)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            self._add_other_commands()
        return super().get_command(ctx, cmd_name)

    def _add_other_commands(self) -> None:
        from underpaint.cli.hiding import run_colorize, run_hide
        from underpaint.cli.research import run_evaluate, run_train
        from underpaint.cli.utilities import run_capacity, run_keygen, run_ui

        for command in (run_hide, run_colorize, run_capacity, run_keygen, run_ui, run_train, run_evaluate):
            self.add_command(command)


@click.group(
    cls=_LazyGroup,
    commands=[run_reveal],
    epilog="Exit codes: 0 done, 1 file error, 2 usage, 3 nothing found, 4 does not fit, 5 damaged, 130 interrupted.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.option(
    "--install-completion",
    is_flag=True,
    expose_value=False,
    callback=install_completion,
    help="Set up tab completion for bash, zsh or fish.",
)
def run_underpaint() -> None:
    """Image steganography: hide encrypted secrets in photos, and reveal them from the file that was sent."""
