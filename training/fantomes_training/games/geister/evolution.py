"""The search, by evolution, for styles that beat an agent."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.match import play_match
from fantomes.registry import make_game
from fantomes_training.games.geister.styles import STYLE_SIZE, Styles, crossed, describe, mutated, random_styles

_HEAT_PLIES = 100  # heats are cut short, since a few long games would take most of the time
_HEAT_POINTS = np.array([0, 0.25, 1])  # for a loss, a game cut short and a win: stalling until the cut earns little
_POINTS = np.array([0, 0.5, 1])
_MUTATION = 0.25


class Effort(NamedTuple):
    """A pair is two games, one from each seat."""

    generations: int = 26
    children: int = 192  # each plays one pair. A search from nothing starts with three times as many
    qualifiers: int = 40  # the best children, who play again beside their parents
    qualifier_pairs: int = 5
    parents: int = 12
    final_pairs: int = 60


class Ranking(NamedTuple):
    styles: Array  # (styles, STYLE_SIZE), best first
    scores: Array  # (styles,). The best flatters its style, which was chosen by it


def best_style(
    game: Game[Any], agent: Agent, rng: np.random.Generator, progress: Callable[[float], None]
) -> tuple[Agent, list[str]]:
    best = evolve(game, agent, rng, Effort(), progress=progress).styles[0]
    return Styles(best), describe(best)


def evolve(
    game: Game[Any],
    agent: Agent,
    rng: np.random.Generator,
    effort: Effort,
    ancestors: Array | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Ranking:
    """Start from `ancestors`, or from random styles. `progress` is told the share of the search that is done."""
    settings = game.settings()
    heat = make_game(game.name, **settings | {"max_plies": min(settings["max_plies"], _HEAT_PLIES)})
    parents = np.zeros((0, STYLE_SIZE), np.float32)
    children = random_styles(3 * effort.children, rng) if ancestors is None else ancestors
    for generation in range(effort.generations):
        qualifiers = _rank(heat, children, agent, 1, _HEAT_POINTS, rng).styles[: effort.qualifiers]
        field = np.vstack([parents, qualifiers])
        parents = _rank(heat, field, agent, effort.qualifier_pairs, _HEAT_POINTS, rng).styles[: effort.parents]
        children = mutated(crossed(parents, effort.children, rng), _MUTATION, rng)
        progress((generation + 1) / (effort.generations + 1))
    # The parents' mean is free of the noise that each of them carries, and often beats them all.
    ranking = _rank(game, np.vstack([parents, parents.mean(axis=0)]), agent, effort.final_pairs, _POINTS, rng)
    progress(1.0)
    return ranking


def _rank(game: Game[Any], styles: Array, agent: Agent, pairs: int, points: Array, rng: np.random.Generator) -> Ranking:
    match = play_match(game, Styles(styles), agent, None, 2 * pairs * len(styles), int(rng.integers(2**32)))
    scores = points[match.results + 1].reshape(pairs, len(styles), 2).mean(axis=(0, 2))
    order = np.argsort(-scores, kind="stable")
    return Ranking(styles[order], scores[order])
