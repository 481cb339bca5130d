"""What several commands share: arguments, and printing results."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fantomes import make_game
from fantomes_training.config import as_word, parse_assignments

SPECS = "a shipped name, a folder, a scripted player, search:SPEC, adaptive:SPEC, team:A,B, a .zip or module:attribute"

Agent = Annotated[str, typer.Argument(help=f"The agent: {SPECS}.")]
Game = Annotated[str | None, typer.Option(help="geister or ludicitude, if no agent implies it.")]
Role = Annotated[str | None, typer.Option(help="pacman or ghosts. By default an agent that can play both alternates.")]
Rules = Annotated[list[str] | None, typer.Option("--rule", metavar="KEY=VALUE", help="A game option. May be repeated.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A config key, such as ppo.gamma=0.99. May be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the deals and the agents.")]
MatchLength = Annotated[
    int | None, typer.Option(min=1, help="Play independent matches of so many games in a row; 50 if an agent learns.")
]
Replays = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the games here, for `fantomes replay`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _networks(text: str) -> Any:
    return typer.Option("--network", metavar="MODULE:ATTRIBUTE", help=f"{text} May be repeated.")


Networks = Annotated[list[str] | None, _networks("A network of your own, for its checkpoints.")]
TrainedNetworks = Annotated[
    list[str] | None,
    _networks("A network of your own. The first is trained, and may be `builtin`; all serve to load checkpoints."),
]
Loss = Annotated[str | None, typer.Option(metavar="MODULE:ATTRIBUTE", help="A term of your own to add to the loss.")]


def arguments(context: typer.Context) -> dict[str, Any]:
    """A command's flags as the arguments of its library function, which have the same names."""
    given = {name: value for name, value in context.params.items() if value not in (None, ()) and name[:3] != "as_"}
    return given | {name: parse_assignments(given[name]) for name in ("rules", "overrides") if name in given}


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf")))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are shown as they are, never read as markup."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, column in enumerate(columns):
        table.add_column(Text(column), justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(cell, value))
    return "-" if value is None else f"{value:z.3f}" if isinstance(value, float) else str(value)


def describe_setting(subject: str, result: dict[str, Any]) -> str:
    """A line that says what was measured. It names the rules that are not the game's defaults."""
    defaults = make_game(result["game"]).settings()
    rules = "".join(f", {key}={as_word(value)}" for key, value in result["rules"].items() if value != defaults[key])
    return f"{subject} at {result['game']}{rules}, seed {result['seed']}\n"
