"""How well an agent plays."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import check_count
from fantomes.game import Game
from fantomes.geister.game import Geister
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.solver import Perfect
from fantomes_training import specs
from fantomes_training.geister.bluff import Bluff
from fantomes_training.ludicitude.value_kept import ValueKept
from fantomes_training.match import Watcher, play_match
from fantomes_training.ratings import Z_95
from fantomes_training.recording import Recording

DEFAULT_OPPONENTS = ("random", "heuristic")


def evaluate(
    agent: specs.Spec,
    against: specs.Spec | Sequence[specs.Spec] = DEFAULT_OPPONENTS,
    *,
    game: str | None = None,
    role: str | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    replays: str | PathLike[str] | None = None,
) -> list[dict[str, Any]]:
    """One result per opponent, as `fantomes evaluate --json` prints them. Agents are specs or objects.

    `replays` names a file to save every game in.
    """
    opponents = list(against) if isinstance(against, Sequence) and not isinstance(against, str) else [against]
    recording = None if replays is None else Recording(replays, check_count("games", games) * len(opponents))
    played = specs.choose_game([agent, *opponents], game, rules)
    player, *rivals = (specs.load_for(spec, played) for spec in (agent, *opponents))
    sides = [specs.side_of(played, role, player, rival) for rival in rivals]
    results = []
    for name, rival, side in zip(map(specs.name_of, opponents), rivals, sides, strict=True):
        watchers = [recording.watcher(played, specs.name_of(agent), name)] if recording else []
        results.append({"opponent": name, **measure(played, player, rival, side, games, seed, watchers)})
    if recording:
        recording.save()
    return results


def measure(
    game: Game[Any],
    agent: Agent,
    opponent: Agent,
    side: int | None,
    games: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
) -> dict[str, Any]:
    watchers = [*watchers, *_game_watchers(game, agent, opponent)]
    match = play_match(game, agent, opponent, side, games, seed, watchers)
    results, points = match.results, (match.results + 1) / 2
    outcomes = {"wins": results > 0, "draws": results == 0, "losses": results < 0}
    names = game.roles or game.agents
    figures = {
        "games": games,
        **{name: int(rows.sum()) for name, rows in outcomes.items()},
        "score": float(points.mean()),
        "interval": interval(float(points.mean()), games),
        "score_as": {names[side]: float(points[match.sides == side].mean()) for side in np.unique(match.sides)},
        "endings": {
            name: {game.endings[e]: int(n) for e, n in enumerate(np.bincount(match.final.ending[rows])) if n}
            for name, rows in outcomes.items()
        },
    }
    for watcher in watchers:
        figures |= watcher.figures(match)
    return figures


def _game_watchers(game: Game[Any], agent: Agent, opponent: Agent) -> list[Watcher]:
    if isinstance(game, Ludicitude) and isinstance(opponent, Perfect):
        return [ValueKept(game)]
    return [Bluff(game, agent)] if isinstance(game, Geister) else []


def interval(score: float, games: int) -> list[float]:
    """Wilson's 95% interval. Draws only lower the variance, so with draws it errs on the wide side."""
    centre = (score + Z_95**2 / (2 * games)) / (1 + Z_95**2 / games)
    margin = Z_95 * math.sqrt(score * (1 - score) / games + Z_95**2 / (4 * games**2)) / (1 + Z_95**2 / games)
    return [max(0.0, min(score, centre - margin)), min(1.0, max(score, centre + margin))]
