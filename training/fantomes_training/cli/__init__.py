"""The `fantomes` command. Each subcommand parses, calls one library function and prints.

Modules that load torch, Matplotlib or the server are imported inside the commands, so that `--help` is quick.
"""

import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

import fantomes
from fantomes.errors import FantomesError
from fantomes_training.cli.evaluating import agents, evaluate, exploit, solve, tournament
from fantomes_training.cli.options import with_flags
from fantomes_training.cli.playing import connect, play, replay
from fantomes_training.cli.training import config, export, report, sweep, train
from fantomes_training.output import TrainingError

_EXAMPLES: dict[Callable[..., None], str] = {
    train: "demo --out runs/first --set minutes=5",
    config: "ludicitude > mine.yaml",
    sweep: "demo --grid ppo.gamma=0.99,0.997 --seeds 0,1,2",
    evaluate: "pacman --against perfect",
    agents: "--json",
    solve: "--objectives 1,5,10,22",
    exploit: "geister --with styles",
    tournament: "geister heuristic random",
    report: "runs/first runs/second",
    export: "pacman --onnx pacman.onnx",
    replay: "games.json --number 3",
    play: "geister --agent runs/first",
    connect: "adaptive:geister --port 10000 --games 10",
}

# A second value for one of these can only be meant to replace the first, as when a script appends `--games 4`.
_AMOUNTS = ("games", "deals", "minutes", "jobs", "trials", "ranks")

app = typer.Typer(
    no_args_is_help=True,
    context_settings={"token_normalize_func": str.lower, "help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Example: fantomes train demo",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fantomes {fantomes.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Reinforcement learning on two board games: Geister and Ludicitude."""


@contextmanager
def _exit_when_interrupted() -> Iterator[None]:
    """Exit with 128 plus the signal's number. It wraps each command, since Typer would otherwise abort with 1."""
    try:
        yield
    except KeyboardInterrupt as stop:
        print(with_flags(stop) or "interrupted", file=sys.stderr)
        raise typer.Exit(128 + getattr(stop, "signal_number", signal.SIGINT)) from None


class _Command(TyperCommand):
    """Refuses an option that takes one value and is given twice. Typer would keep the last and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            takes_one = isinstance(option, TyperOption) and not option.multiple and not option.is_flag
            if count > 1 and takes_one and option.name not in _AMOUNTS:
                raise FantomesError(f"{option.opts[0]} is given twice, and takes one value; keep one")
        return super().parse_args(ctx, args)


for command, example in _EXAMPLES.items():
    app.command(cls=_Command, epilog=f"Example: fantomes {command.__name__} {example}")(
        _exit_when_interrupted()(command)
    )


def main() -> None:
    """Exits 2 for a user's mistake, 1 for a run that had to stop, and 128 plus the signal for an interrupted one."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {with_flags(message)}\n"
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # for a character that its encoding lacks
    try:
        app()
    except (FantomesError, TrainingError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"error: {with_flags(cause)}", file=sys.stderr)
        sys.exit(1 if isinstance(error, TrainingError) else 2)
