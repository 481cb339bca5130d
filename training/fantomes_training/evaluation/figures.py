"""The figures of any game's records.

A number that `figures_of` returns is printed by `evaluate`, logged by a run as `eval/NAME`, and plotted by `report`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fantomes.game import ILLEGAL_MOVE, Game
from fantomes.layout import Array
from fantomes.records import Records
from fantomes_training.intervals import effective_sample_size, wilson_interval


def figures_of(game: Game[Any], records: Records) -> dict[str, Any]:
    """The first agent's figures."""
    results = records.results
    outcomes = {"wins": results > 0, "draws": results == 0, "losses": results < 0}
    figures = {
        "games": len(records),
        **{name: int(games.sum()) for name, games in outcomes.items()},
        "forfeits": forfeits(records),
        "opponent_forfeits": forfeits(records.for_second()),
        "score": score(records),
        "interval": wilson_interval(score(records), effective_games(records)),
        "effective_games": effective_games(records),
        "score_as": _score_by_side(game, records),
        "endings": {name: _count_endings(game, records.final.ending[games]) for name, games in outcomes.items()},
    }
    if records.match_length:
        figures["match_length"] = records.match_length
        figures["score_by_game"] = score_by_game([records])
    return figures


def score(*records: Records) -> float:
    """The share of games won, with a draw as half a win."""
    return float(np.concatenate([each.points for each in records]).mean())


def effective_games(records: Records) -> float:
    """How many independent games would be as precise as these."""
    return effective_sample_size(records.points, records.clusters)


def forfeits(records: Records) -> int:
    """The games that the first agent lost by an illegal move."""
    return int(((records.final.ending == ILLEGAL_MOVE) & (records.results < 0)).sum())


def score_by_game(records: Sequence[Records]) -> list[float]:
    """The score in the first game of a match, in the second, and so on.

    The two sides weigh the same, even if an odd number of matches gave one of them more games of that number.
    """
    numbers = np.concatenate([each.numbers for each in records])
    sides = np.concatenate([each.sides for each in records])
    points = np.concatenate([each.points for each in records])
    cells = 2 * numbers + sides
    size = 2 * (numbers.max() + 1)
    games = np.bincount(cells, minlength=size).reshape(-1, 2)
    totals = np.bincount(cells, points, minlength=size).reshape(-1, 2)
    scores = totals / np.maximum(games, 1)
    return (scores.sum(axis=1) / np.count_nonzero(games, axis=1)).tolist()


def _score_by_side(game: Game[Any], records: Records) -> dict[str, float]:
    names = game.roles or game.agents
    return {names[side]: float(records.points[records.sides == side].mean()) for side in np.unique(records.sides)}


def _count_endings(game: Game[Any], endings: Array) -> dict[str, int]:
    return {game.endings[ending]: int(count) for ending, count in enumerate(np.bincount(endings)) if count}
