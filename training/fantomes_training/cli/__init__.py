"""The `fantomes` command. Each subcommand parses, calls one library function and prints.

Modules that load torch, Matplotlib or the server are imported inside the commands, so that `--help` is quick.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from fantomes.errors import FantomesError
from fantomes_training.cli.evaluating import evaluate, exploit, solve, tournament
from fantomes_training.cli.playing import connect, play, replay
from fantomes_training.cli.training import config, report, sweep, train
from fantomes_training.output import Interrupted, TrainingError


@contextmanager
def _exit_when_interrupted() -> Iterator[None]:
    """Around each command, since Typer would catch it first."""
    try:
        yield
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(128 + stop.signal_number) from None


app = typer.Typer(
    help="Reinforcement learning on Fantômes (Geister) and Ludicitude.",
    no_args_is_help=True,
    context_settings={"token_normalize_func": str.lower},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (train, config, sweep, evaluate, solve, exploit, tournament, report, replay, play, connect):
    app.command()(_exit_when_interrupted()(command))


def main() -> None:
    """Exits 2 for a user's mistake, 1 for a run that had to stop, and 128 plus the signal for an interrupted one."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except (FantomesError, TrainingError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"error: {cause}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
