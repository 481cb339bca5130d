"""`fantomes tournament` and `fantomes exploit`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from fantomes_training.cli import options
from fantomes_training.cli.printing import cell, describe_setting, print_json, print_table
from fantomes_training.output.spreadsheet import as_text


def tournament(
    agents: Annotated[list[str], typer.Argument(help="The agents. A run folder enters each of its checkpoints.")],
    game: options.Game = None,
    rules: options.Rules = None,
    games: Annotated[int, typer.Option(min=1, help="Games for each pair.")] = 400,
    seed: options.Seed = 0,
    networks: options.Networks = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Play a round robin, and print Elo ratings with 95% intervals."""
    from fantomes_training.config import parse_assignments
    from fantomes_training.evaluation.round_robin import tournament

    if as_json and as_csv:
        raise typer.BadParameter("choose --json or --csv")
    rows = tournament(agents, game=game, rules=parse_assignments(rules), games=games, seed=seed)
    columns = ["agent", "role", "rating", "low", "high", "games", "score"]
    cells = [[r["agent"], r["role"], *map(round, (r["rating"], *r["interval"])), r["games"], r["score"]] for r in rows]
    if as_json:
        print_json(rows)
    elif as_csv:
        texts = ([as_text("" if value is None else value) for value in row] for row in cells)
        csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *texts])
    else:
        print_table(columns, cells)


def exploit(
    agent: options.Agent,
    method: Annotated[
        str, typer.Option("--with", help="ppo trains a best response. styles, for Geister, evolves a scripted one.")
    ] = "ppo",
    game: options.Game = None,
    role: Annotated[str | None, typer.Option(help="The side that AGENT plays: pacman or ghosts.")] = None,
    rules: options.Rules = None,
    minutes: Annotated[float | None, typer.Option(help="A budget in minutes, in place of 9 million steps.")] = None,
    settings: options.Settings = None,
    out: Annotated[Path | None, typer.Option(help="Keep the best response's run in this folder.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    games: Annotated[int, typer.Option(min=1, help="Games in the final match.")] = 2000,
    seed: options.Seed = 0,
    replays: options.Replays = None,
    networks: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Find an opponent that beats a frozen agent, and print its score: a lower bound on exploitability."""
    from fantomes_training.config import parse_assignments
    from fantomes_training.runs.best_response import exploit

    with options.exit_when_interrupted():
        result = exploit(
            agent,
            game=game,
            role=role,
            rules=parse_assignments(rules),
            minutes=minutes,
            overrides=parse_assignments(settings),
            out=out,
            resume=resume,
            games=games,
            seed=seed,
            method=method,
            replays=replays,
        )
    if as_json:
        print_json(result)
        return
    print(describe_setting(result["agent"], result))
    if curve := result.get("curve"):
        print_table(["steps", "seconds", "score"], ([p["steps"], round(p["seconds"]), p["score"]] for p in curve))
    for sentence in result.get("description", ()):
        print(sentence)
    print(f"\nThe best response scores {cell(result['score'])} ({cell(result['interval'])}) over {games} games.")
