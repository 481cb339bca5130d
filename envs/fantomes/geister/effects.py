"""What each action does to a side's boards and lanes, worked out once so that a step only looks it up."""

import numpy as np

from fantomes.geister import bitboards as bits
from fantomes.geister.bitboards import EVERY_LANE, SIX, board_of
from fantomes.geister.state import (
    BLUE,
    BLUES,
    COLUMN,
    DIRECTIONS,
    ESCAPES,
    FIRST_SET_UP,
    GHOSTS,
    HOME,
    NUM_ACTIONS,
    ROW,
    SET_UPS,
    destination,
)
from fantomes.layout import Array

# A ghost's place is 6 * ROW + COLUMN: its square plus 7, or 0 off the board. No ghost is ever on _NO_PLACE.
_PLACE_OFFSET, _NO_PLACE = 7, 63
_TO_PLACES = bits.word(_PLACE_OFFSET)

# The rows of EFFECTS. Boards: the squares left and reached, the one reached, and the first again from the other seat.
# Lanes: the place left, and the place reached as the enemy calls it. Numbers: the steps in row and column, the heading.
PATH, TARGET, THEIR_PATH, ORIGIN_PLACE, VICTIM_PLACE, ROW_STEP, COLUMN_STEP, NEW_HEADING = range(8)


def _effects(action: int) -> list[int]:
    """A set-up, or a step off the board that is no escape, moves nothing."""
    target = destination(action) if action < FIRST_SET_UP else None
    if target is None and action not in ESCAPES:
        return [0, 0, 0, _NO_PLACE * EVERY_LANE, _NO_PLACE * EVERY_LANE, 0, 0, 0]
    direction, origin = divmod(action, 36)
    path = [origin] if target is None else [origin, target]
    rows, columns = (-6, -1 - origin % 6) if target is None else list(DIRECTIONS.values())[direction]
    victim_place = _NO_PLACE if target is None else 35 - target + _PLACE_OFFSET
    return [
        board_of(path),
        board_of(path[1:]),
        board_of(35 - square for square in path),
        (origin + _PLACE_OFFSET) * EVERY_LANE,
        victim_place * EVERY_LANE,
        rows % 2**64,  # sums wrap around, so this subtracts when `rows` is negative
        columns % 2**64,
        direction + 1,
    ]


EFFECTS = np.array([_effects(action) for action in range(NUM_ACTIONS)], np.uint64).T.copy()

SET_UP_SIDES = np.zeros((COLUMN + 1, len(SET_UPS)), np.uint64)  # a side's first words after each set-up
SET_UP_SIDES[GHOSTS] = board_of(HOME)
SET_UP_SIDES[BLUES] = [board_of(blues) for blues in SET_UPS]
SET_UP_SIDES[BLUE] = bits.to_lanes(np.array([np.isin(HOME, blues) for blues in SET_UPS]))
SET_UP_SIDES[ROW], SET_UP_SIDES[COLUMN] = bits.to_lanes(np.array(np.divmod(HOME, 6)) + 1)[:, None]


def places_of(side: Array) -> Array:
    """Each ghost's place, in its lane. No lane overflows, so one product and one sum serve all eight."""
    places: Array = side[ROW] * SIX + side[COLUMN]
    return places


def ghosts_on(board: Array, places: Array) -> Array:
    """1 in the lane of each ghost that stands on a square of `board`."""
    return bits.lanes_on(board << _TO_PLACES, places)
