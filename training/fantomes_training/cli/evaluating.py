"""`fantomes evaluate`."""

from typing import Annotated

import typer

from fantomes_training.cli import options
from fantomes_training.cli.printing import describe_setting, print_json, print_table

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
