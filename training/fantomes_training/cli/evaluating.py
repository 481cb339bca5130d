"""`fantomes evaluate`, `agents`, `tournament`, `exploit` and `solve`."""

import re
from pathlib import Path
from typing import Annotated

import typer

import fantomes_training  # its functions load on first use
from fantomes.errors import FantomesError, brief
from fantomes_training.cli import options, printing
from fantomes_training.cli.printing import print_json, print_table
from fantomes_training.games import PROFILES
from fantomes_training.output import ProgressBar


def evaluate(
    context: typer.Context,
    agent: Annotated[list[str], typer.Argument(help=f"The agents to score. Each is {options.SPECS}.")],
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="An opponent. May be repeated. By default random and heuristic."),
    ] = None,
    game: options.Game = None,
    role: options.Role = None,
    rules: options.Rules = None,
    games: Annotated[int, typer.Option(min=1, help="Games against each opponent.")] = 1000,
    match_length: options.MatchLength = None,
    seed: options.Seed = 0,
    replays: options.Replays = None,
    network: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Score agents against opponents, with 95% intervals."""
    results = fantomes_training.evaluate(**options.arguments(context))
    if as_json:
        print_json(results)
    else:
        printing.print_evaluation(results)


def agents(as_json: options.Json = False) -> None:
    """List the shipped and the scripted agents, and say which to use."""
    rows = fantomes_training.list_agents()
    if as_json:
        return print_json(rows)
    for row in rows:
        row["role"] = row["role"] or "any"
        if not row["rules"]:
            row["rules"] = "any" if row["rules"] is None else "default"
    print_table(rows.columns, ([*row.values()] for row in rows))
    print()
    for game, profile in PROFILES.items():
        choices = [f"{spec} {purpose}" for purpose, spec in profile.recommended.items()]
        if choices:
            print(f"In {game}, use {', '.join(choices)}.")
    print("perfect needs everything visible. search:NAME adds look-ahead to an agent.")


def tournament(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(help="The agents. A run folder enters each of its checkpoints.")],
    game: options.Game = None,
    rules: options.Rules = None,
    games: Annotated[int, typer.Option(min=1, help="Games for each pair.")] = 400,
    match_length: options.MatchLength = None,
    seed: options.Seed = 0,
    network: options.Networks = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Play a round robin, and print Elo ratings."""
    if as_json and as_csv:
        raise FantomesError("give --csv or --json, not both")
    rows = fantomes_training.tournament(**options.arguments(context))
    if as_json:
        print_json(rows)
    elif as_csv:
        printing.print_ratings_as_csv(rows)
    else:
        printing.print_ratings(rows)


def exploit(
    context: typer.Context,
    agent: options.Agent,
    method: Annotated[
        str,
        typer.Option(
            "--with",
            help="ppo trains a best response. styles, for Geister, evolves a scripted one. "
            "solver, for Ludicitude, computes the exact one.",
        ),
    ] = "ppo",
    game: options.Game = None,
    role: Annotated[str | None, typer.Option(help="The side that AGENT plays: pacman or ghosts.")] = None,
    rules: options.Rules = None,
    minutes: Annotated[float | None, typer.Option(help="A budget in minutes, in place of 9 million steps.")] = None,
    overrides: options.Settings = None,
    out: Annotated[Path | None, typer.Option(help="Keep the best response's run in this folder.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume the run in --out.")] = False,
    games: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Games that score the best response: 2,000 by default. "
            "For --with solver, the deals to search: by default all, or 200 with teleport.",
        ),
    ] = None,
    seed: options.Seed = 0,
    replays: options.Replays = None,
    network: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Find a best response to an agent, and print how well it does."""
    result = fantomes_training.exploit(**options.arguments(context))
    if as_json:
        printing.print_json(result)
    elif "refuted_deals" in result:
        printing.print_exact_response(result, replays)
    else:
        printing.print_found_response(result)


def solve(
    context: typer.Context,
    game: Annotated[str | None, typer.Option(help="geister or ludicitude, if no other option implies it.")] = None,
    position: Annotated[str | None, typer.Option(help="A position as text, or an endgame's name.")] = None,
    objectives: Annotated[str | None, typer.Option(help="Ludicitude: four cards, such as 1,5,10,22.")] = None,
    deals: Annotated[int | None, typer.Option(min=1, help="Ludicitude: solve this many random deals.")] = None,
    every_deal: Annotated[bool, typer.Option("--all", help="Ludicitude: solve every set of objectives.")] = False,
    plies: Annotated[int | None, typer.Option(help="Geister: the endgame is drawn after this many plies.")] = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Geister: every shipped endgame.")] = False,
    gap: Annotated[float | None, typer.Option(help="Geister: the NashConv to reach; 0.001 by default.")] = None,
    agent: Annotated[str | None, typer.Option(help="Geister: an agent to score as the side to move.")] = None,
    games: Annotated[int | None, typer.Option(help="Geister: games to sample an agent in; 100,000 by default.")] = None,
    rules: options.Rules = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the deals, and the sample of an agent.")] = 0,
    network: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Solve Ludicitude or a Geister endgame exactly."""
    arguments = options.arguments(context)
    if objectives is not None:
        cards = re.split(r"[,;\s]+", objectives.strip(" ,[](){}"))
        if not all(re.fullmatch("[0-9]{1,9}", card) for card in cards):
            raise FantomesError(f"--objectives takes four cards, such as 1,5,10,22; not {brief(objectives)}")
        arguments["objectives"] = list(map(int, cards))
    with ProgressBar(True) as bar:
        result = fantomes_training.solve(**arguments, report=lambda share: bar.update(share, "solving"))
    if as_json:
        print_json(result)
    elif result["game"] == "geister":
        printing.print_endgames(result)
    elif "deals" in result:
        printing.print_deals(result)
    else:
        printing.print_position(result)
