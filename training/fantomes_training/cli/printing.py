"""Results on standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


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
    from fantomes import make_game

    defaults = make_game(result["game"]).settings()
    rules = "".join(f", {key}={json.dumps(value)}" for key, value in result["rules"].items() if value != defaults[key])
    return f"{subject} at {result['game']}{rules}, seed {result['seed']}\n"
