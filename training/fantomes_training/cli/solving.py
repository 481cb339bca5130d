"""`fantomes solve`."""

import re
import sys
from typing import Annotated, Any

import typer

from fantomes_training.cli import options
from fantomes_training.cli.printing import print_json, print_table
from fantomes_training.output.progress import ProgressBar

_SHOWN_FROM = 0.005  # a rarer move is left out of the table


def solve(
    game: Annotated[str, typer.Option(help="ludicitude, or geister for an endgame.")] = "ludicitude",
    position: Annotated[str | None, typer.Option(help="A position as text.")] = None,
    objectives: Annotated[str | None, typer.Option(help="Ludicitude: four cards, such as 1,5,10,22.")] = None,
    deals: Annotated[int | None, typer.Option(min=1, help="Ludicitude: a sample of so many deals.")] = None,
    every_deal: Annotated[bool, typer.Option("--all", help="Ludicitude: every set of four objectives.")] = False,
    plies: Annotated[int | None, typer.Option(help="Geister: the endgame is drawn after so many plies.")] = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Geister: every shipped endgame.")] = False,
    gap: Annotated[float | None, typer.Option(help="Geister: the gap to reach; 0.001 by default.")] = None,
    agent: Annotated[str | None, typer.Option(help="Geister: an agent to score as the side to move.")] = None,
    games: Annotated[
        int | None, typer.Option(help="Geister: the sample of an agent that only acts; 100,000 by default.")
    ] = None,
    rules: options.Rules = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the deals, and the sample of an agent.")] = 0,
    networks: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Solve Ludicitude, with no round limit, or a Geister endgame: the exact result of best play."""
    from fantomes.errors import FantomesError, brief
    from fantomes_training.config import parse_assignments
    from fantomes_training.evaluation.solving import solve

    words = re.split(r"[,;\s]+", (objectives or "0").strip(" []"))
    if not all(re.fullmatch("[0-9]{1,9}", word) for word in words):
        raise FantomesError(f"--objectives takes four cards, such as 1,5,10,22; not {brief(objectives)}")
    with ProgressBar(sys.stderr.isatty() and bool(every_deal or deals or plies or shipped)) as bar:
        result = solve(
            game=game,
            objectives=None if objectives is None else list(map(int, words)),
            position=position,
            deals=deals,
            every_deal=every_deal,
            plies=plies,
            shipped=shipped,
            gap=gap,
            agent=agent,
            games=games,
            rules=parse_assignments(rules),
            seed=seed,
            report=lambda share: bar.update(share, "solving"),
        )
    if as_json:
        print_json(result)
    elif "endgames" in result:
        _print_endgames(result)
    elif "strategy" in result:
        _print_endgame(result)
    elif "deals" in result:
        _print_census(result)
    else:
        _print_verdict(result)


def _print_census(result: dict[str, Any]) -> None:
    shares = ([w, result[w], f"{result[w] / result['deals']:.1%}"] for w in ("pacman", "ghosts", "draw"))
    print_table(["winner", "deals", "share"], shares)
    print(f"\nLongest forced result: {result['longest'] or '-'} rounds.")


def _print_verdict(result: dict[str, Any]) -> None:
    verdicts = {"pacman": "Pacman wins in {} round(s).", "ghosts": "The ghosts win in {} round(s)."}
    if "position" in result:
        print(result["position"])
    print(verdicts.get(result["winner"], "Neither side can force a win.").format(result["rounds"]))


def _print_endgame(result: dict[str, Any]) -> None:
    print(f"Value {result['value']:z.3f} for the side to move, with a gap of {result['gap']:.5f}.\n")
    rows = (
        [" ".join(colouring["blues"]), move["move"], f"{move['probability']:.0%}"]
        for colouring in result["strategy"]
        for move in colouring["moves"]
        if move["probability"] > _SHOWN_FROM
    )
    print_table(["blues on", "move", "how often"], rows)
    _print_loss(result, "")


def _print_endgames(result: dict[str, Any]) -> None:
    keys = ["position", "plies", "value", *(["agent_value", "agent_loss"] if result["agent"] else [])]
    print_table([key.replace("_", " ") for key in keys], ([each[key] for key in keys] for each in result["endgames"]))
    _print_loss(result, " on average")


def _print_loss(result: dict[str, Any], scope: str) -> None:
    if not result["agent"]:
        return
    print(
        f"\nAgainst a best response, {result['agent']} gets {result['agent_value']:z.3f}{scope}: "
        f"a loss of {result['agent_loss']:.3f}."
    )
    if games := result["sampled_games"]:
        print(f"Its moves were sampled, in {games:,} games an endgame. That loss errs high, less so with more --games.")
