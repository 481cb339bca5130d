"""The `fantomes` command. Each subcommand parses, calls one library function and prints.

Library modules are imported inside the commands, so that `--help` loads neither torch nor the games.
"""

import sys
import warnings

import typer

from fantomes_training.cli import evaluating, playing, sweeping, training
from fantomes_training.errors import TrainingError

app = typer.Typer(
    help="Reinforcement learning on Fantômes (Geister) and Ludicitude.",
    no_args_is_help=True,
    context_settings={"token_normalize_func": str.lower},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    training.train,
    training.config,
    sweeping.sweep,
    evaluating.evaluate,
    evaluating.solve,
    evaluating.exploit,
    evaluating.tournament,
    sweeping.report,
    playing.replay,
    playing.play,
    playing.connect,
):
    app.command()(command)


def main() -> None:
    """Exits 2 for a user's mistake, 1 for a run that had to stop, and 128 plus the signal for an interrupted one."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except TrainingError as error:
        _fail(error, 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
    except ValueError as error:
        from fantomes.errors import FantomesError

        if not isinstance(error, FantomesError):
            raise
        _fail(error, 2)


def _fail(error: object, code: int) -> None:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(code)
