"""The facts about a batch of legal moves that the features of a style are made of."""

import numpy as np

from fantomes.geister.heuristic import ORIGIN, STEPS, TARGET
from fantomes.geister.observation import LAYOUT
from fantomes.geister.state import LEFT_EXIT, RIGHT_EXIT
from fantomes.layout import Array

FORWARD, RIGHT, BACK, LEFT = range(4)
_EXITS, _CORNERS = [LEFT_EXIT, RIGHT_EXIT], [0, 5]  # the enemy leaves by the corners
_OFF_BOARD = 36
_STEPS_FROM = np.vstack([STEPS, np.full(36, 12, np.int8)])  # a ghost off the board is far from every square


class Moves:
    """The pairs of `legal_pairs`. The last axis of every attribute runs over them."""

    def __init__(self, observations: Array, rows: Array, actions: Array) -> None:
        parts = LAYOUT.unpack(observations)
        own, enemies = _squares(parts, "own"), _squares(parts, "enemy")
        enemies = np.where(enemies == _OFF_BOARD, _OFF_BOARD, 35 - enemies)
        self.origin, self.target, self.direction = ORIGIN[actions], TARGET[actions], actions // 36
        start, end = 37 * rows + self.origin, 37 * rows + self.target
        mover, victim = 8 * rows + _ghost_on(own).take(start), 8 * rows + _ghost_on(enemies).take(end)

        self.blue = parts["own_is_blue"].take(mover)
        self.moved_last = parts["own_recent"].take(mover) >= 4
        self.last_direction = parts["own_heading"].take(mover) - 1  # -1 if it has not moved
        self.victim_approached = parts["enemy_approaches"].take(victim) > 0
        self.victim_fled = parts["enemy_flights"].take(victim) > 0
        self.reds_taken = parts["gone"][:, 3].sum(axis=1)[rows]
        self.ghosts_gone = parts["gone"].sum(axis=(1, 2))[rows]

        to_enemy, to_own = _STEPS_FROM[enemies.T].min(axis=0), _STEPS_FROM[own.T].min(axis=0)
        self.enemy_before, self.enemy_after = to_enemy[rows, self.origin], to_enemy[rows, self.target]
        self.captures = self.enemy_after == 0
        self.friends_after = (_STEPS_FROM == 1)[own.T].sum(axis=0, dtype=np.int8)[rows, self.target] - 1

        # Steps to each of two squares, as (2, moves).
        self.exits_before, self.exits_after = _steps(_EXITS, self.origin), _steps(_EXITS, self.target)
        self.corners_before, self.corners_after = _steps(_CORNERS, self.origin), _steps(_CORNERS, self.target)
        self.enemy_to_exits = to_enemy.T[_EXITS].take(rows, axis=1)
        self.enemy_to_corners = to_enemy.T[_CORNERS].take(rows, axis=1)
        self.own_to_corners = to_own.T[_CORNERS].take(rows, axis=1)


def _squares(parts: dict[str, Array], side: str) -> Array:
    """(games, 8): each ghost's square in its owner's frame."""
    row, column = parts[f"{side}_row"], parts[f"{side}_column"]
    return np.where(row > 0, 6 * row + column - 7, _OFF_BOARD)


def _ghost_on(squares: Array) -> Array:
    """(games, 37): the number of the ghost on each square, and 0 where there is none."""
    ghosts = np.zeros((len(squares), _OFF_BOARD + 1), np.int8)
    np.put_along_axis(ghosts, squares, np.arange(8), axis=1)
    return ghosts


def _steps(goals: list[int], squares: Array) -> Array:
    steps: Array = STEPS[goals].take(squares, axis=1)
    return steps
