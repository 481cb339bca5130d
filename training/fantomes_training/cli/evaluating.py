"""`fantomes evaluate`, `tournament`, `exploit` and `solve`."""

import csv
import re
import sys
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

import fantomes_training  # its functions load on first use
from fantomes.errors import FantomesError, brief
from fantomes.schema import flatten
from fantomes_training.cli import options
from fantomes_training.cli.options import cell, describe_setting, print_json, print_table
from fantomes_training.output import ProgressBar, as_text

_HEADLINE = ("opponent", "games", "wins", "draws", "losses", "score", "interval")
_SETTING = ("agent", "weights", "game", "rules", "seed", "version")
_IN_WORDS = ("forfeits", "opponent_forfeits", "exploitability", "sampled_games")
_NO_DETAILS = (*_HEADLINE, *_SETTING, *_IN_WORDS, "score_by_game")
_GAME_GROUPS = (0, 1, 2, 3, 5, 10, 20, 50)  # the games of a match that share a column lie between two of these
_SHOWN_FROM = 0.005  # a rarer move is left out of an endgame's table


def evaluate(
    context: typer.Context,
    agent: options.Agent,
    against: Annotated[
        list[str] | None, typer.Option(help="An opponent. May be repeated. By default random and heuristic.")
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
    """Play an agent against opponents, and print its score with a 95% interval."""
    results = fantomes_training.evaluate(**options.arguments(context))
    if as_json:
        return print_json(results)
    print(describe_setting(results[0]["agent"], results[0]))
    if "exploitability" in (first := results[0]):
        sample = first["sampled_games"]
        how = f"sampled in {sample:,} games a seat, so it errs high" if sample else "exact"
        print(f"Exploitability: {first['exploitability']:.4f} ({how})\n")
    for result in results:
        _print_forfeits(result["agent"], result["forfeits"], games, f" against {result['opponent']}")
        _print_forfeits(result["opponent"], result["opponent_forfeits"], games)
    rows = ([*(result[key] for key in _HEADLINE), ", ".join(result["score_as"])] for result in results)
    print_table([*_HEADLINE[:-1], "95% interval", "playing"], rows)
    _print_score_by_game(results, "opponent")
    details = [flatten({key: result[key] for key in result if key not in _NO_DETAILS}, ": ") for result in results]
    print()
    print_table(
        ["against", *(result["opponent"] for result in results)],
        ([name.replace("_", " "), *(detail.get(name) for detail in details)] for name in sorted(set().union(*details))),
    )


def _print_score_by_game(results: list[dict[str, Any]], key: str) -> None:
    if curves := [(result[key], result["score_by_game"]) for result in results if "score_by_game" in result]:
        length = len(curves[0][1])
        groups = list(pairwise([*(edge for edge in _GAME_GROUPS if edge < length), length]))
        print(f"\nThe score by game number, in matches of {length}:\n")
        print_table(
            [key, *(f"{start + 1}-{stop}" if stop > start + 1 else str(stop) for start, stop in groups)],
            ([name, *(fmean(curve[start:stop]) for start, stop in groups)] for name, curve in curves),
        )


def _print_forfeits(name: str, forfeits: int, games: int, scope: str = "") -> None:
    if forfeits:
        print(f"{name} forfeited {forfeits:,} of {games:,} games{scope} by an illegal move: it ignores the mask.\n")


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
    """Play a round robin, and print Elo ratings with 95% intervals."""
    if as_json and as_csv:
        raise typer.BadParameter("choose --json or --csv")
    rows = fantomes_training.tournament(**options.arguments(context))
    columns = ["agent", "role", "rating", "low", "high", "games", "score", "forfeits"]
    cells = [
        [r["agent"], r["role"], *map(round, (r["rating"], *r["interval"])), *map(r.get, columns[5:])] for r in rows
    ]
    if as_json:
        print_json(rows)
    elif as_csv:
        texts = ([as_text("" if value is None else value) for value in row] for row in cells)
        csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *texts])
    else:
        for row in rows:
            _print_forfeits(row["agent"], row["forfeits"], row["games"], f" as {row['role']}" if row["role"] else "")
        for number, (_, side) in enumerate(groupby(cells, key=lambda row: row[1])):  # only one side's rows compare
            print(end="\n" if number else "")
            print_table(columns, side)
        _print_score_by_game(rows, "agent")


def exploit(
    context: typer.Context,
    agent: options.Agent,
    method: Annotated[
        str, typer.Option("--with", help="ppo trains a best response. styles, for Geister, evolves a scripted one.")
    ] = "ppo",
    game: options.Game = None,
    role: Annotated[str | None, typer.Option(help="The side that AGENT plays: pacman or ghosts.")] = None,
    rules: options.Rules = None,
    minutes: Annotated[float | None, typer.Option(help="A budget in minutes, in place of 9 million steps.")] = None,
    overrides: options.Settings = None,
    out: Annotated[Path | None, typer.Option(help="Keep the best response's run in this folder.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    games: Annotated[int, typer.Option(min=1, help="Games in the final match.")] = 2000,
    seed: options.Seed = 0,
    replays: options.Replays = None,
    network: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Find an opponent that beats an agent, and print its score: a lower bound on exploitability."""
    result = fantomes_training.exploit(**options.arguments(context))
    if as_json:
        return print_json(result)
    print(describe_setting(result["agent"], result))
    _print_forfeits(result["agent"], result["opponent_forfeits"], games)
    if curve := result.get("curve"):
        print_table(["steps", "seconds", "score"], ([p["steps"], round(p["seconds"]), p["score"]] for p in curve))
    for sentence in result.get("description", ()):
        print(sentence)
    if not result["too_short"] or result["score"] > 0.5:  # a win counts, however soon it was found
        matches = f", in fresh matches of {result['match_length']}" if "match_length" in result else ""
        score = f"{cell(result['score'])} ({cell(result['interval'])})"
        print(f"\nThe best response scores {score} over {games} games{matches}.")
    if result["too_short"]:
        print("\nThis run was too short to tell how exploitable the agent is; raise --minutes or total_steps.")


def solve(
    context: typer.Context,
    game: Annotated[str | None, typer.Option(help="geister or ludicitude, if no other flag implies it.")] = None,
    position: Annotated[str | None, typer.Option(help="A position as text.")] = None,
    objectives: Annotated[str | None, typer.Option(help="Ludicitude: four cards, such as 1,5,10,22.")] = None,
    deals: Annotated[int | None, typer.Option(min=1, help="Ludicitude: a sample of so many deals.")] = None,
    every_deal: Annotated[bool, typer.Option("--all", help="Ludicitude: every set of four objectives.")] = False,
    plies: Annotated[int | None, typer.Option(help="Geister: the endgame is drawn after so many plies.")] = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Geister: every shipped endgame.")] = False,
    gap: Annotated[float | None, typer.Option(help="Geister: the gap to reach; 0.001 by default.")] = None,
    agent: Annotated[str | None, typer.Option(help="Geister: an agent to score as the side to move.")] = None,
    games: Annotated[int | None, typer.Option(help="Geister: games to sample an agent in; 100,000 by default.")] = None,
    rules: options.Rules = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the deals, and the sample of an agent.")] = 0,
    network: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Solve Ludicitude, with no round limit, or a Geister endgame: the exact result of best play."""
    arguments = options.arguments(context)
    if objectives is not None:
        cards = re.split(r"[,;\s]+", objectives.strip(" ,[](){}"))
        if not all(re.fullmatch("[0-9]{1,9}", card) for card in cards):
            raise FantomesError(f"--objectives takes four cards, such as 1,5,10,22; not {brief(objectives)}")
        arguments["objectives"] = list(map(int, cards))
    with ProgressBar(sys.stderr.isatty() and bool(every_deal or deals or plies or shipped)) as bar:
        result = fantomes_training.solve(**arguments, report=lambda share: bar.update(share, "solving"))
    if as_json:
        print_json(result)
    elif result["game"] == "geister":
        _print_endgames(result)
    else:
        _print_deals(result)


def _print_deals(result: dict[str, Any]) -> None:
    if "deals" in result:
        shares = ([w, result[w], f"{result[w] / result['deals']:.1%}"] for w in ("pacman", "ghosts", "draw"))
        print_table(["winner", "deals", "share"], shares)
        return print(f"\nLongest forced result: {result['longest'] or '-'} rounds.")
    verdicts = {"pacman": "Pacman wins in {} round(s).", "ghosts": "The ghosts win in {} round(s)."}
    if "position" in result:
        print(result["position"])
    print(verdicts.get(result["winner"], "Neither side can force a win.").format(result["rounds"]))


def _print_endgames(result: dict[str, Any]) -> None:
    if several := result.get("endgames"):
        keys = ["position", "plies", "value", *(["agent_value", "agent_loss"] if result["agent"] else [])]
        print_table([key.replace("_", " ") for key in keys], ([each[key] for key in keys] for each in several))
    else:
        print(f"Value {result['value']:z.3f} for the side to move, with a gap of {result['gap']:.5f}.\n")
        rows = (
            [" ".join(colouring["blues"]), move["move"], f"{move['probability']:.0%}"]
            for colouring in result["strategy"]
            for move in colouring["moves"]
            if move["probability"] > _SHOWN_FROM
        )
        print_table(["blues on", "move", "how often"], rows)
    if result["agent"]:
        value = f"{result['agent_value']:z.3f}{' on average' if several else ''}"
        print(f"\nAgainst a best response, {result['agent']} gets {value}: a loss of {result['agent_loss']:.3f}.")
    if games := result.get("sampled_games"):
        print(f"Its moves were sampled, in {games:,} games an endgame. That loss errs high, less so with more --games.")
