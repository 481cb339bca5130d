"""`fantomes solve`."""

import re
import sys
from typing import Annotated

import typer

from fantomes_training.cli import options
from fantomes_training.cli.printing import print_json, print_table
from fantomes_training.output.progress import ProgressBar


def solve(
    objectives: Annotated[str | None, typer.Option(help="Four cards, such as 1,5,10,22.")] = None,
    position: Annotated[str | None, typer.Option(help="A position as text.")] = None,
    deals: Annotated[int | None, typer.Option(min=1, help="A sample of so many deals.")] = None,
    every_deal: Annotated[bool, typer.Option("--all", help="Every set of four objectives.")] = False,
    rules: options.Rules = None,
    seed: Annotated[int, typer.Option(min=0, help="Deals the faces and rolls the dice.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Solve Ludicitude exactly: who wins under best play, with no round limit."""
    from fantomes.errors import FantomesError, brief
    from fantomes_training.config import parse_assignments
    from fantomes_training.games.ludicitude.census import solve

    words = re.split(r"[,;\s]+", (objectives or "0").strip(" []"))
    if not all(re.fullmatch("[0-9]{1,9}", word) for word in words):
        raise FantomesError(f"--objectives takes four cards, such as 1,5,10,22; not {brief(objectives)}")
    with ProgressBar(sys.stderr.isatty() and (every_deal or deals is not None)) as bar:
        result = solve(
            objectives=None if objectives is None else list(map(int, words)),
            position=position,
            deals=deals,
            every_deal=every_deal,
            rules=parse_assignments(rules),
            seed=seed,
            report=lambda share: bar.update(share, "solving"),
        )
    if as_json:
        print_json(result)
    elif "deals" in result:
        shares = ([w, result[w], f"{result[w] / result['deals']:.1%}"] for w in ("pacman", "ghosts", "draw"))
        print_table(["winner", "deals", "share"], shares)
        print(f"\nLongest forced result: {result['longest'] or '-'} rounds.")
    else:
        verdicts = {"pacman": "Pacman wins in {} round(s).", "ghosts": "The ghosts win in {} round(s)."}
        if "position" in result:
            print(result["position"])
        print(verdicts.get(result["winner"], "Neither side can force a win.").format(result["rounds"]))
