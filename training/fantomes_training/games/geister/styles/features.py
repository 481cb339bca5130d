"""What a style can like or dislike about a move."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fantomes.layout import Array
from fantomes_training.games.geister.styles.moves import BACK, FORWARD, LEFT, RIGHT, Moves

_ENEMY_HALF = 18  # its first square


@dataclass(frozen=True)
class Feature:
    name: str
    words: str  # complete "Its reds often ..." for a liking, and "Its reds seldom ..." for a dislike
    holds: Callable[[Moves], Array]
    usual: tuple[float, float] = (0, 0)  # the weights for reds and blues that random styles lie around
    spread: float = 1  # how far from those they stray


def _for_either(by_corner: Array) -> Array:
    either: Array = by_corner[0] | by_corner[1]
    return either


def _nears_exit(moves: Moves) -> Array:
    nearer: Array = moves.exits_after.min(axis=0) < moves.exits_before.min(axis=0)
    return nearer


def _runs_free(moves: Moves) -> Array:
    return _for_either((moves.exits_after < moves.exits_before) & (moves.exits_after + 1 < moves.enemy_to_exits))


def _threatened_guard(moves: Moves) -> Array:
    """(2, moves): whether the mover is the nearest ghost to a corner that an enemy is about to win the race to."""
    nearest = moves.corners_before == moves.own_to_corners
    guard: Array = nearest & (moves.enemy_to_corners <= np.minimum(moves.own_to_corners + 1, 4))
    return guard


def _reverses(moves: Moves) -> Array:
    reverses: Array = moves.last_direction == (moves.direction + 2) % 4
    return reverses


FEATURES = (
    Feature("move", "move", lambda m: m.origin >= 0, spread=3),
    Feature("advance", "advance", lambda m: m.direction == FORWARD),
    Feature("retreat", "step back", lambda m: m.direction == BACK),
    Feature("left", "step left", lambda m: m.direction == LEFT),
    Feature("right", "step right", lambda m: m.direction == RIGHT),
    Feature("rush", "head for the exits", _nears_exit, spread=1.5),
    Feature(
        "finish", "press on to an exit from the enemy's half", lambda m: _nears_exit(m) & (m.origin >= _ENEMY_HALF)
    ),
    Feature("free run", "run for an unguarded exit", _runs_free, (0, 8), 2),
    Feature("cross", "move in the enemy's half", lambda m: m.target >= _ENEMY_HALF),
    Feature("develop", "move out from the back row", lambda m: (m.origin < 6) & (m.target >= 6)),
    Feature("persist", "move twice in a row", lambda m: m.moved_last),
    Feature("wait", "wait by stepping to and fro", lambda m: m.moved_last & _reverses(m)),
    Feature(
        "feint",
        "feint, by stepping up to an enemy and back",
        lambda m: (m.enemy_before == 1) & (m.direction == BACK) & _reverses(m) & ~m.captures,
    ),
    Feature("hunt", "close in on enemies", lambda m: m.enemy_after < m.enemy_before),
    Feature("contact", "seek contact", lambda m: m.enemy_after == 1),
    Feature("flee", "flee from contact", lambda m: (m.enemy_before == 1) & (m.enemy_after > 1)),
    Feature("escort", "step beside a friend", lambda m: m.friends_after > 0),
    Feature("capture", "capture", lambda m: m.captures, (2, 2), 3),
    Feature("take bold", "capture ghosts that have sought contact", lambda m: m.captures & m.victim_approached),
    Feature("take timid", "capture ghosts that have fled", lambda m: m.captures & m.victim_fled),
    Feature("gamble", "capture with three reds taken", lambda m: m.captures & (m.reds_taken == 3), (-6, -6), 3),
    Feature(
        "intercept",
        "capture ghosts on or beside their own corners",
        lambda m: m.captures & (m.corners_after.min(axis=0) <= 1),
        (3, 3),
        2,
    ),
    Feature(
        "save", "capture a ghost that could leave", lambda m: m.captures & (m.corners_after.min(axis=0) == 0), (12, 12)
    ),
    Feature(
        "guard",
        "take up guard beside their own corners",
        lambda m: (m.corners_after.min(axis=0) <= 1) & (m.corners_before.min(axis=0) > 1),
    ),
    Feature(
        "cover",
        "race an intruder to their own corner",
        lambda m: _for_either(_threatened_guard(m) & (m.corners_after < m.corners_before)),
        (1, 1),
    ),
    Feature(
        "desert",
        "leave a threatened corner",
        lambda m: _for_either(_threatened_guard(m) & (m.corners_after > m.corners_before)),
        (-2, -2),
    ),
)

# What the ghosts of one colour may be for, as additions to the usual weights. Random styles start from these.
ROLES: dict[str, dict[str, float]] = {
    "runner": {"rush": 3, "finish": 1, "persist": 0.5},
    "raider": {"rush": 2, "contact": 2, "capture": 3},
    "hunter": {"hunt": 2, "advance": 1, "capture": 4},
    "bait": {"advance": 1, "hunt": 1, "contact": 2, "capture": -4},
    "sneak": {"rush": 1.5, "contact": -3, "flee": 3},
    "keeper": {"move": -4, "capture": 7, "guard": 1},
    "hider": {"move": -4, "contact": -2, "flee": 7, "intercept": 4},
}


def features_of(moves: Moves) -> Array:
    """(moves, features) bool."""
    return np.array([feature.holds(moves) for feature in FEATURES]).T
