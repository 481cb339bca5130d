"""`fantomes evaluate`, `tournament`, `exploit` and `solve`."""

import csv
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fantomes_training.cli import options
from fantomes_training.cli.options import cell, describe_setting, print_json, print_table
from fantomes_training.output import ProgressBar, as_text

_HEADLINE = ("opponent", "games", "wins", "draws", "losses", "score", "interval")
_SETTING = ("agent", "game", "rules", "seed", "version")


def evaluate(
    agent: options.Agent,
    against: Annotated[
        list[str] | None, typer.Option(help="An opponent. May be repeated. By default random and heuristic.")
    ] = None,
    game: options.Game = None,
    role: options.Role = None,
    rules: options.Rules = None,
    games: Annotated[int, typer.Option(min=1, help="Games against each opponent.")] = 1000,
    seed: options.Seed = 0,
    replays: options.Replays = None,
    networks: options.Networks = None,
    as_json: options.Json = False,
) -> None:
    """Play an agent against opponents, and print its score with a 95% interval."""
    from fantomes.schema import flatten
    from fantomes_training.config import parse_assignments
    from fantomes_training.evaluation.scores import DEFAULT_OPPONENTS, evaluate

    results = evaluate(
        agent,
        against or DEFAULT_OPPONENTS,
        game=game,
        role=role,
        rules=parse_assignments(rules),
        games=games,
        seed=seed,
        replays=replays,
    )
    if as_json:
        print_json(results)
        return
    print(describe_setting(results[0]["agent"], results[0]))
    print_table([*_HEADLINE[:-1], "95% interval"], ([result[key] for key in _HEADLINE] for result in results))
    details = [flatten(result, ": ") for result in results]
    names = {name for detail in details for name in detail if name.partition(":")[0] not in (*_HEADLINE, *_SETTING)}
    print()
    print_table(
        ["against", *(result["opponent"] for result in results)],
        ([name.replace("_", " "), *(detail.get(name) for detail in details)] for name in sorted(names)),
    )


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
    from fantomes_training.evaluation.ratings import tournament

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
    from fantomes_training.runs.exploit import exploit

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
