"""`tournament`: every agent against every other, with Elo ratings by the Bradley-Terry model."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief, check_count
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.records import Records
from fantomes_training.agents import specs
from fantomes_training.agents.locations import saved_checkpoints
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.spec_tree import is_our_name
from fantomes_training.evaluation.figures import effective_games, forfeits, score, score_by_game
from fantomes_training.evaluation.scores import play, read_specs
from fantomes_training.evaluation.watchers import MatchProgress
from fantomes_training.intervals import Z_95
from fantomes_training.output import Table, provenance

_ELO = 400 / np.log(10)  # points for one unit of log odds
_NEWTON_STEPS = 100


class _Player(NamedTuple):
    name: str
    agent: Agent
    role: str | None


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
    sources = _read_entrants(agents, network)
    played = specs.choose_game(sources, game, rules)
    players = _load_players(sources, played)
    pairs = [(i, j) for i, j in combinations(range(len(players)), 2) if _can_meet(players[i], players[j])]
    if not pairs:
        raise FantomesError("a tournament needs at least two agents that can play each other")

    records: list[dict[int, Records]] = [{} for _ in players]  # of each player, by opponent
    with MatchProgress(progress, len(pairs) * check_count("games", games)) as bar:
        for i, j in pairs:
            role = players[i].role
            side = None if role is None else played.roles.index(role)
            records[i][j] = play(played, players[i].agent, players[j].agent, side, games, seed, [bar], match_length)
            records[j][i] = records[i][j].for_second()

    ratings, margins = _rate(records, [player.role for player in players])
    weights = {name: digest for source in sources for name, digest in source.weights.items()}
    rows: list[dict[str, Any]] = []
    for player, own, rating, margin in zip(players, records, ratings.tolist(), margins.tolist(), strict=True):
        against = {players[opponent].name: own[opponent] for opponent in sorted(own)}
        row = {
            "agent": player.name,
            "role": player.role,
            "rating": rating,
            "interval": [rating - margin, rating + margin],
        }
        rows.append(row | _figures(against) | {"weights": weights} | provenance(played, seed))
    rows.sort(key=lambda row: (row["role"] or "", -row["rating"]))
    return Table(rows, ("agent", "role", "rating", "interval", "games", "score"))


def _read_entrants(agents: Sequence[specs.Spec], network: Networks) -> list[specs.Source]:
    """Each agent once, with a run's checkpoints in place of its folder."""
    if isinstance(agents, str | PathLike):
        raise FantomesError(f"a tournament takes a list of agents, not {brief(agents)}")
    entrants: dict[object, specs.Spec] = {}
    for spec in agents:
        if not isinstance(spec, str | PathLike):
            entrants[id(spec)] = spec
            continue
        checkpoints = [] if is_our_name(spec) else saved_checkpoints(user_path(str(spec)))
        for entrant in checkpoints:
            entrants[str(entrant)] = entrant
        if not checkpoints:
            entrants[str(spec)] = spec
    if not entrants:
        raise FantomesError("a tournament needs at least two agents")
    return read_specs(list(entrants.values()), network)


def _load_players(sources: Sequence[specs.Source], game: Game[Any]) -> list[_Player]:
    players = []
    for source in sources:
        agent = source.load(game)
        own_role = agent.role_in(game)
        roles = [own_role] if own_role else game.roles
        players += [_Player(source.name, agent, role) for role in roles] or [_Player(source.name, agent, None)]
    return players


def _can_meet(first: _Player, second: _Player) -> bool:
    return first.role is None or first.role != second.role


def _figures(against: Mapping[str, Records]) -> dict[str, Any]:
    """One player's figures, from its records against each opponent."""
    figures = {
        "games": sum(map(len, against.values())),
        "score": score(*against.values()),
        "forfeits": sum(map(forfeits, against.values())),
        "against": {name: score(records) for name, records in against.items()},
    }
    in_matches = [records for records in against.values() if records.match_length]
    if in_matches:
        figures["score_by_game"] = score_by_game(in_matches)
    return figures


def _rate(records: Sequence[Mapping[int, Records]], roles: Sequence[str | None]) -> tuple[Array, Array]:
    points, games, effective = np.zeros((3, len(records), len(records)))
    for i, by_opponent in enumerate(records):
        for j, pair in by_opponent.items():
            points[i, j] = pair.points.sum()
            games[i, j] = len(pair)
            effective[i, j] = effective_games(pair)
    return fit_ratings(points, games, roles, effective)


def fit_ratings(
    points: Array, games: Array, roles: Sequence[str | None], effective: Array | None = None
) -> tuple[Array, Array]:
    """Ratings with a mean of 0 in each role, and their 95% margins. i scored `points[i, j]` in `games[i, j]` against j.

    Each pair that met is given one more game, a draw, so that a player who won everything has a finite rating.
    `effective` has the effective number of games of each pair. Correlated games widen the margins, and move no rating.
    """
    met = games > 0
    design_effect = 1.0 if effective is None else (games + 1) / (effective + 1)
    points = points + met / 2
    games = games + met

    strengths = np.zeros(len(games))
    for _ in range(_NEWTON_STEPS):  # the log-likelihood is concave
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        variances = games * expected * (1 - expected)
        inverse_information = np.linalg.pinv(_laplacian(variances), rcond=1e-10)
        gradient = (points - games * expected).sum(axis=1)
        strengths += (inverse_information @ gradient).clip(-1, 1)
    # The sandwich estimate, which for independent games is the inverse information itself.
    covariance = inverse_information @ _laplacian(variances * design_effect) @ inverse_information

    # Which side the game favours says nothing of a player, so each role's mean is taken out.
    same_role = np.array([[role == other for other in roles] for role in roles])
    centring = np.eye(len(roles)) - same_role / same_role.sum(axis=1)
    deviations = np.sqrt((centring @ covariance @ centring).diagonal())
    return _ELO * centring @ strengths, Z_95 * _ELO * deviations


def _laplacian(weights: Array) -> Array:
    return np.diag(weights.sum(axis=1)) - weights
