"""`solve`: exact results, from the solver of the game that is named."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

from fantomes.agents import Agent, Policy
from fantomes.batch import check_count
from fantomes.errors import FantomesError
from fantomes.registry import game_class, make_game
from fantomes_training.agents.sources import Source
from fantomes_training.agents.specs import Spec, read_spec
from fantomes_training.evaluation.probabilities import probabilities_of
from fantomes_training.games.solvers import DEFAULT_GAME, SOLVERS
from fantomes_training.output.provenance import provenance


def solve(
    *,
    objectives: Sequence[int] | None = None,
    position: str | None = None,
    deals: int | None = None,
    every_deal: bool = False,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    report: Callable[[float], None] = lambda share: None,
    game: str = DEFAULT_GAME,
    plies: int | None = None,
    shipped: bool = False,
    gap: float | None = None,
    agent: Spec | None = None,
    games: int | None = None,
) -> dict[str, Any]:
    """What `fantomes solve --json` prints. The arguments are its flags, and `report` is told the share that is done."""
    name, seed = game_class(game).name, check_count("seed", seed, least=0)
    if name not in SOLVERS:
        raise FantomesError(f"{name} has no solver; choose from {', '.join(SOLVERS)}")
    source = None if agent is None else read_spec(agent)
    choices = {
        "objectives": objectives,
        "position": position,
        "deals": deals,
        "every_deal": every_deal or None,
        "plies": plies,
        "shipped": shipped or None,
        "gap": gap,
        "agent": source and partial(_load, source, name),
        "games": games,
    }
    given = {key: value for key, value in choices.items() if value is not None}
    for key in given:
        _check_offered(key, name)
    result = SOLVERS[name](**given, rules=rules, seed=seed, report=report)
    record = {"agent": source and source.name, **provenance(make_game(name, **(rules or {})), seed)}
    return record | result  # an endgame has rules of its own


def _load(source: Source, game: str) -> tuple[Agent, Policy | None]:
    agent = source.load(make_game(game))
    return agent, probabilities_of(agent)


def _check_offered(choice: str, game: str) -> None:
    offering = [name for name, solver in SOLVERS.items() if choice in signature(solver).parameters]
    if game not in offering:
        flag = "all" if choice == "every_deal" else choice
        raise FantomesError(f"--{flag} does not apply to {game}; leave it out, or add --game {offering[0]}")
