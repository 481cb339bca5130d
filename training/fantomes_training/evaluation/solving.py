"""`solve`: exact results, from the solver of the game that is named."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from fantomes.agents import Agent, Policy, RandomAgent
from fantomes.batch import check_count
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.registry import game_class, make_game
from fantomes_training.agents.sources import Source
from fantomes_training.agents.specs import Spec, read_spec
from fantomes_training.games.geister import solving
from fantomes_training.games.ludicitude import solving as census
from fantomes_training.output import provenance

if TYPE_CHECKING:
    from fantomes_training.networks.agent import NetworkAgent

# The games that can be solved. A solver's keyword arguments are the choices that its game offers.

SOLVERS: dict[str, Callable[..., dict[str, Any]]] = {"ludicitude": census.solve, "geister": solving.solve}
DEFAULT_GAME = "ludicitude"


# The probabilities that an agent draws its moves from, where one observation fixes them and they can be read.


def probabilities_of(agent: Agent) -> Policy | None:
    """None for an agent that only acts, or whose moves also depend on which game it is playing."""
    if type(agent) is RandomAgent:
        return lambda observations, masks: masks / masks.sum(axis=1, keepdims=True)
    if not hasattr(agent, "network"):  # before the imports, which take seconds
        return None
    from fantomes_training.networks.agent import NetworkAgent

    if isinstance(agent, NetworkAgent):
        plain = type(agent).act is NetworkAgent.act and not getattr(agent, "hunch", 0) and not agent.memory.size
        return partial(_of_network, agent) if plain else None
    from fantomes_training.agents.sb3_policy import StockAgent

    return agent.probabilities if isinstance(agent, StockAgent) else None


def _of_network(agent: "NetworkAgent", observations: Array, masks: Array) -> Array:
    shares = agent.predict(observations, masks)[0].astype(np.float64)
    shares /= shares.max(axis=1, keepdims=True)
    shares = shares ** (1 / agent.temperature) if agent.temperature else np.eye(masks.shape[1])[shares.argmax(axis=1)]
    return shares / shares.sum(axis=1, keepdims=True)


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
