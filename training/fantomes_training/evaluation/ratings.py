"""`tournament`: every agent against every other, with Elo ratings by the Bradley-Terry model."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from os import PathLike
from typing import Any

import numpy as np

from fantomes.agents import role_of
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief, check_count
from fantomes.layout import Array
from fantomes.match import play_match
from fantomes_training.agents import specs
from fantomes_training.agents.checkpoint import saved_checkpoints
from fantomes_training.agents.own_networks import Networks
from fantomes_training.evaluation.scores import (
    Z_95,
    MatchProgress,
    effective_games,
    forfeits,
    length_for,
    score_by_game,
)
from fantomes_training.output import Table, provenance

_ELO = 400 / np.log(10)


def fit_ratings(points: Array, games: Array, roles: Sequence[str | None]) -> tuple[Array, Array]:
    """Ratings with a mean of 0 in each role, and their 95% margins. i scored `points[i, j]` in `games[i, j]` against j.

    Each pair that met is given one more game, a draw, so that a player who won everything has a finite rating.
    """
    met = games > 0
    points, games = points + met / 2, games + met
    strengths = np.zeros(len(games))
    for _ in range(100):  # Newton's method; the likelihood is concave
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        weights = games * expected * (1 - expected)
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10)
        strengths += (covariance @ (points - games * expected).sum(axis=1)).clip(-1, 1)
    alike = np.array([[role == other for other in roles] for role in roles])
    centred = np.eye(len(roles)) - alike / alike.sum(axis=1)  # which side the game favours says nothing of a player
    return _ELO * centred @ strengths, Z_95 * _ELO * np.sqrt((centred @ covariance @ centred).diagonal())


def tournament(
    agents: Sequence[specs.Spec],
    *,
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int = 400,
    match_length: int | None = None,
    seed: int = 0,
    network: Networks = None,
    progress: bool = True,
) -> Table:
    """One row per player, best first. A run folder enters each of its checkpoints.

    Where the sides differ, an agent enters once for each side that it can play. It meets the other side, and is rated
    among its own. `match_length` is as in `evaluate`, for each pair.
    """
    if isinstance(agents, str | PathLike):
        raise FantomesError(f"a tournament takes a list of agents, not {brief(agents)}")
    entrants = [entrant for spec in agents for entrant in _entrants(spec)]
    distinct = {str(each) if isinstance(each, str | PathLike) else id(each): each for each in entrants}
    sources = [specs.read_spec(each, network) for each in distinct.values()]
    if not sources:
        raise FantomesError("a tournament needs at least two agents")
    played, players = specs.choose_game(sources, game, rules), []
    for name, source in zip(_numbered([source.name for source in sources]), sources, strict=True):
        own = role_of(agent := source.load(played), played)
        players += [(name, agent, role) for role in ([own] if own else played.roles or [None])]
    names, loaded, roles = zip(*players, strict=True)

    points, counts, worth, forfeited = np.zeros((4, len(players), len(players)))
    curves: list[list[Array]] = [[] for _ in players]
    pairs = [(i, j) for i, j in combinations(range(len(players)), 2) if roles[i] is None or roles[i] != roles[j]]
    with MatchProgress(progress, len(pairs) * check_count("games", games)) as bar:
        for i, j in pairs:
            side = None if roles[i] is None else played.roles.index(roles[i])
            length = length_for(match_length, loaded[i], loaded[j])
            match = play_match(played, loaded[i], loaded[j], side, games, seed, [bar], length)
            bar.figures(match)
            won = (match.results + 1).sum() / 2
            points[i, j], points[j, i], counts[i, j], counts[j, i] = won, games - won, games, games
            forfeited[i, j], forfeited[j, i] = forfeits(match).values()
            worth[i, j] = worth[j, i] = effective_games(match) / games
            if length:
                curves[i].append(score_by_game(match))
                curves[j].append(1 - score_by_game(match))
    if not counts.any():
        raise FantomesError("a tournament needs at least two agents that can play each other")

    ratings, margins = fit_ratings(worth * points, worth * counts, roles)
    rows: list[dict[str, Any]] = [
        {
            "agent": names[i],
            "role": roles[i],
            "rating": float(ratings[i]),
            "interval": [float(ratings[i] - margins[i]), float(ratings[i] + margins[i])],
            "games": int(counts[i].sum()),
            "score": float(points[i].sum() / counts[i].sum()),
            "forfeits": int(forfeited[i].sum()),
            "against": {names[j]: float(points[i, j] / games) for j in np.flatnonzero(counts[i])},
            **({"score_by_game": np.mean(curves[i], axis=0).tolist()} if curves[i] else {}),
            "weights": {name: digest for source in sources for name, digest in source.weights.items()},
            **provenance(played, seed),
        }
        for i in range(len(players))
    ]
    rows.sort(key=lambda row: (row["role"] or "", -row["rating"]))
    return Table(rows, ("agent", "role", "rating", "interval", "games", "score"))


def _numbered(names: list[str]) -> list[str]:
    """Objects of one class have one name, and would share a column of `against`."""
    return [f"{name} {names[: i + 1].count(name)}" if names.count(name) > 1 else name for i, name in enumerate(names)]


def _entrants(spec: specs.Spec) -> Sequence[specs.Spec]:
    is_folder = isinstance(spec, str | PathLike) and not specs.is_our_name(spec)
    return (saved_checkpoints(user_path(str(spec))) if is_folder else []) or [spec]
