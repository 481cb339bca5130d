"""The state of a batch of Geister games, and the numbering of squares and actions."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fantomes.game import COMMON_ENDINGS, States, undecided
from fantomes.geister.bitboards import ONE, from_lanes, turn
from fantomes.layout import Array

HOME = (1, 2, 3, 4, 7, 8, 9, 10)  # ghost k starts on HOME[k]
SET_UPS = tuple(combinations(HOME, 4))  # the blue squares of each set-up action
FIRST_SET_UP = 144
NUM_ACTIONS = FIRST_SET_UP + len(SET_UPS)
DIRECTIONS = {"forward": (1, 0), "right": (0, 1), "back": (-1, 0), "left": (0, -1)}
LEFT_EXIT, RIGHT_EXIT = 30, 35
ESCAPES = (3 * 36 + LEFT_EXIT, 1 * 36 + RIGHT_EXIT)

# By action: the square that it leaves, and the one that it reaches. They are equal unless it is a step on the board.
_DIRECTION, ORIGIN = np.divmod(np.arange(NUM_ACTIONS), 36)
_ROWS, _COLUMNS = np.divmod(ORIGIN, 6) + np.array([*DIRECTIONS.values(), (0, 0), (0, 0)])[_DIRECTION].T
TARGET = np.where(np.isin([_ROWS, _COLUMNS], range(6)).all(axis=0), 6 * _ROWS + _COLUMNS, ORIGIN)
IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
STEPS = np.array([[abs(a // 6 - b // 6) + abs(a % 6 - b % 6) for a in range(36)] for b in range(36)], np.int8)

# An observation shows the plies left, but not the limit. In a state rebuilt from it alone, `ply` counts up to this.
UNKNOWN_LIMIT = 30_000  # so high that no ply of a real game comes near

ENDINGS = (*COMMON_ENDINGS, "escape", "blues_captured", "reds_captured")
ESCAPE, BLUES_CAPTURED, REDS_CAPTURED = range(3, 6)

# A side is one uint64 per name below, all in that side's own frame. First three boards:
GHOSTS, BLUES, ENEMIES = range(3)
# then lanes, which `observation.py` describes. ROW and COLUMN count from 1, and are 0 once a ghost is off the board.
BLUE, ROW, COLUMN, RECENT, HEADING, MOVES, APPROACHES, FLIGHTS, STANDS, CAPTURES, LINGERS = range(3, 14)
SIDE_WORDS = 14
MAX_COUNT = 7


@dataclass
class GeisterStates(States):
    ply: Array  # (games,) plies played; -2 and -1 during the two set-ups; see also UNKNOWN_LIMIT
    mover: Array  # (SIDE_WORDS, games) uint64: the side to move
    waiter: Array  # (SIDE_WORDS, games) uint64: the other side

    def seen_by(self, seats: Array | None) -> tuple[Array, Array]:
        """The side of one seat per game, and its enemy's."""
        if seats is None:
            return self.mover, self.waiter
        rows = np.flatnonzero(seats != self.player)
        us, them = self.mover.copy(), self.waiter.copy()
        us[:, rows], them[:, rows] = them[:, rows], us[:, rows]
        return us, them


def new_games(count: int) -> GeisterStates:
    mover, waiter = np.zeros((2, SIDE_WORDS, count), np.uint64)
    return GeisterStates(np.zeros(count, np.int8), *undecided(count), np.full(count, -2, np.int16), mover, waiter)


def ghost_squares(side: Array) -> Array:
    """(games, 8): each ghost's square in its owner's frame, or -1 off the board."""
    return np.maximum(6 * from_lanes(side[ROW]).astype(np.int64) + from_lanes(side[COLUMN]) - 7, -1)


def fill_boards(side: Array, other: Array) -> None:
    """Derive both sides' boards from their lanes."""
    for ghosts in (side, other):
        squares = ghost_squares(ghosts)
        bits = (ONE << squares.clip(0).astype(np.uint64)) * (squares >= 0)
        ghosts[GHOSTS], ghosts[BLUES] = bits.sum(axis=1), (bits * from_lanes(ghosts[BLUE])).sum(axis=1)
    side[ENEMIES], other[ENEMIES] = turn(other[GHOSTS]), turn(side[GHOSTS])


def destination(action: int) -> int | None:
    """The square that a move ends on, or None if it goes off the board."""
    return None if TARGET[action] == ORIGIN[action] else int(TARGET[action])
