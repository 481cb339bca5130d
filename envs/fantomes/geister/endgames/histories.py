"""From the observations of a game in progress to its information set, so that a strategy can play as an agent.

An observation alone does not say in which order the moves were made. But it does show each side's last move, so a
player that is asked at each of its turns can keep the whole line of play.
"""

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.endgames.information_sets import InformationSets
from fantomes.geister.observation import LAYOUT
from fantomes.geister.rules import DIRECTIONS
from fantomes.layout import Array, pack_bits
from fantomes.memory import Memory

_SQUARES = 36
_MOVED_LAST = 4  # the bit of `recent`
_SQUARE_STEPS = np.array([6 * rows + columns for rows, columns in DIRECTIONS.values()])  # by direction


class Histories:
    """The actions of both sides so far, for each game id."""

    def __init__(self, sets: InformationSets) -> None:
        self._sets = sets
        self.memory = Memory(sets.plies)

    def information_sets(self, observations: Array, games: Array | None) -> Array:
        """Each row's information set, or NOWHERE. It notes the moves since the last call for that game."""
        observations = np.asarray(observations, np.int8)
        lines = self.memory.of_rows(games, len(observations)).astype(np.int64)
        plies = self._sets.plies - pack_bits(LAYOUT.unpack(observations)["plies_left"])
        numbers = np.empty(len(observations), np.int64)
        for ply in np.unique(plies).tolist():
            self._check(0 <= ply < self._sets.plies)
            rows = np.flatnonzero(plies == ply)
            parts = LAYOUT.unpack(observations[rows])
            own_action, enemy_action = _last_actions(parts)
            if ply >= 1:
                lines[rows, ply - 1] = enemy_action
            if ply >= 2:
                lines[rows, ply - 2] = own_action
            numbers[rows] = self._locate(
                self._colourings(parts, ply % 2), list(lines[rows, :ply].T), observations[rows]
            )
        self.memory.write(np.asarray(games), lines)
        return numbers

    def _colourings(self, parts: dict[str, Array], side: int) -> Array:
        """(2, games): the mover's colouring, and one of the enemy's that agrees with the captures."""
        deals = self._sets.tree.deals
        agrees_with_own = from_lanes(deals.colourings[side]) == parts["own_is_blue"][:, None]
        agrees_with_enemy = from_lanes(deals.colourings[1 - side]) == parts["enemy_is_blue"][:, None]
        is_hidden = parts["enemy_row"][:, None] > 0
        colourings = np.empty((2, len(is_hidden)), np.intp)
        colourings[side] = agrees_with_own.all(axis=2).argmax(axis=1)
        colourings[1 - side] = (agrees_with_enemy | is_hidden).all(axis=2).argmax(axis=1)
        return colourings

    def _locate(self, colourings: Array, lines: list[Array], observations: Array) -> Array:
        """The lines are played again first, to be sure that they give these observations."""
        deals = self._sets.tree.deals
        states = deals.states(*colourings)
        for actions in lines:
            states = deals.game.step(states, actions)
        self._check(np.array_equal(deals.game.observe(states), observations))
        return self._sets.locate(colourings, lines)

    def _check(self, is_this_endgame: bool) -> None:
        if not is_this_endgame:
            raise FantomesError(
                f"this strategy plays only with endgame={self._sets.tree.deals.text!r}, max_plies={self._sets.plies} "
                "and hidden colours, and must be asked at each of its turns; this observation is of another game"
            )


def _last_actions(parts: dict[str, Array]) -> tuple[Array, Array]:
    """The mover's last action, and the enemy's. Each is meaningless if that side has not moved yet."""
    enemy_square, enemy_direction = _last_arrival(parts, "enemy")
    own_square, own_direction = _last_arrival(parts, "own")
    # A ghost that has just been captured stood where the enemy's now stands.
    own_square = np.where(own_square < 0, _SQUARES - 1 - enemy_square, own_square)
    return _action(own_square, own_direction), _action(enemy_square, enemy_direction)


def _last_arrival(parts: dict[str, Array], whose: str) -> tuple[Array, Array]:
    """The square of the ghost that made a side's last move, which is negative off the board, and its direction."""
    games = np.arange(len(parts["to_move"]))
    ghost = (parts[f"{whose}_recent"] >= _MOVED_LAST).argmax(axis=1)
    row, column, heading = (
        parts[f"{whose}_{name}"][games, ghost].astype(np.int64) - 1 for name in ("row", "column", "heading")
    )
    return 6 * row + column, heading.clip(0, len(DIRECTIONS) - 1)


def _action(square: Array, direction: Array) -> Array:
    """The step in `direction` that ends on `square`."""
    return _SQUARES * direction + (square - _SQUARE_STEPS[direction]) % _SQUARES
