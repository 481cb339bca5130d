"""`tournament`: every agent against every other, with Elo ratings by the Bradley-Terry model."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from os import PathLike
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.match import play_match
from fantomes.traits import role_of
from fantomes_training.agents import specs
from fantomes_training.agents.checkpoint import saved_checkpoints
from fantomes_training.output import provenance

# Elo ratings from a round robin, by the Bradley-Terry model.

_ELO = 400 / np.log(10)
Z_95 = 1.959964  # standard deviations in a 95% margin


def fit_ratings(points: Array, games: Array) -> tuple[Array, Array]:
    """Ratings with a mean of 0, and their 95% margins. `points[i, j]` is what i scored in `games[i, j]` against j.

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
    return _ELO * (strengths - strengths.mean()), Z_95 * _ELO * np.sqrt(covariance.diagonal())


# `tournament`: every agent against every other, with ratings.


def tournament(
    agents: Sequence[specs.Spec],
    *,
    game: str | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int = 400,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """One row per player, best first. A run folder enters each of its checkpoints.

    Where the sides differ, an agent is rated once for each side that it can play, and meets only
    the other side. Compare ratings within a side.
    """
    if isinstance(agents, str | PathLike):
        raise FantomesError(f"a tournament takes a list of agents, not {brief(agents)}")
    entrants = list(map(specs.read_spec, dict.fromkeys(entrant for spec in agents for entrant in _entrants(spec))))
    if not entrants:
        raise FantomesError("a tournament needs at least two agents")
    played = specs.choose_game(entrants, game, rules)
    players: list[tuple[str, Agent, str | None]] = []
    for source in entrants:
        agent = source.load(played)
        own = role_of(agent, played)
        roles: Sequence[str | None] = [own] if own else played.roles or [None]
        players += [(source.name, agent, role) for role in roles]

    names = [(name, role) for name, _, role in players]  # objects of one class would share a column of `against`
    players = [
        (f"{name} {names[: i + 1].count((name, role))}" if names.count((name, role)) > 1 else name, agent, role)
        for i, (name, agent, role) in enumerate(players)
    ]

    points, counts = np.zeros((2, len(players), len(players)))
    for (i, (_, first, role)), (j, (_, second, other_role)) in combinations(enumerate(players), 2):
        if role is None or role != other_role:
            side = None if role is None else played.roles.index(role)
            won = (play_match(played, first, second, side, games, seed).results + 1).sum() / 2
            points[i, j], points[j, i], counts[i, j], counts[j, i] = won, games - won, games, games
    if not counts.any():
        raise FantomesError("a tournament needs at least two agents that can play each other")

    ratings, margins = fit_ratings(points, counts)
    rows = [
        {
            "agent": name,
            "role": role,
            "rating": float(ratings[i]),
            "interval": [float(ratings[i] - margins[i]), float(ratings[i] + margins[i])],
            "games": int(counts[i].sum()),
            "score": float(points[i].sum() / counts[i].sum()),
            "against": {players[j][0]: float(points[i, j] / games) for j in np.flatnonzero(counts[i])},
            **provenance(played, seed),
        }
        for i, (name, _, role) in enumerate(players)
    ]
    return sorted(rows, key=lambda row: (row["role"] or "", -row["rating"]))


def _entrants(spec: specs.Spec) -> Sequence[specs.Spec]:
    is_folder = isinstance(spec, str | PathLike) and not specs.is_our_name(spec)
    return (saved_checkpoints(user_path(str(spec))) if is_folder else []) or [spec]
