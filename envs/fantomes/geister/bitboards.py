"""Two uses of a uint64: a board, with bit k for square k, and lanes, with byte k for a side's ghost k."""

from collections.abc import Iterable

import numpy as np

from fantomes.layout import Array


def word(value: int) -> Array:
    """A constant as a 0-d array, which numpy combines with an array faster than it does a Python int."""
    return np.array(value % 2**64, np.uint64)


def board_of(squares: Iterable[int]) -> int:
    return sum(1 << square for square in squares)


ONE, SIX = word(1), word(6)
BOARD = word(board_of(range(36)))
BUT_FAR_ROW = word(board_of(range(30)))
BUT_NEAR_ROW = word(board_of(range(6, 36)))
BUT_LEFT_COLUMN = word(board_of(s for s in range(36) if s % 6 != 0))
BUT_RIGHT_COLUMN = word(board_of(s for s in range(36) if s % 6 != 5))
EVERY_LANE = 0x0101010101010101
FULL_LANE = word(0xFF)

_LANE_SHIFTS = np.arange(0, 64, 8, dtype=np.uint64)[:, None]
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def forward(board: Array) -> Array:
    """One row up: a row is six bits, and the far row would fall off the board."""
    return (board & BUT_FAR_ROW) << SIX


def back(board: Array) -> Array:
    return board >> SIX


def right(board: Array) -> Array:
    """One column over: the right column is dropped first, or it would wrap into the next row."""
    return (board & BUT_RIGHT_COLUMN) << ONE


def left(board: Array) -> Array:
    return (board & BUT_LEFT_COLUMN) >> ONE


def neighbours(board: Array) -> Array:
    return forward(board) | back(board) | right(board) | left(board)


def turn(board: Array) -> Array:
    """The board from the other seat: square k becomes 35 - k, so reverse the bytes and the bits within each."""
    return _REVERSED_BYTES.take(board.byteswap().view(np.uint8)).view(np.uint64) >> 28


def lanes_equal(lanes: Array, other: Array) -> Array:
    """1 in each lane where the two agree: a comparison of bytes leaves one byte, 0 or 1, per lane."""
    equal: Array = lanes.view(np.uint8) == other.view(np.uint8)
    return equal.view(np.uint64)


def lanes_on(board: Array, bits: Array) -> Array:
    """1 in each lane whose value is the number of a bit that is set in `board`."""
    found = board >> ((bits >> _LANE_SHIFTS) & FULL_LANE)
    found &= ONE
    found <<= _LANE_SHIFTS
    lanes: Array = np.bitwise_or.reduce(found)
    return lanes


def to_lanes(values: Array) -> Array:
    """(..., 8) small numbers as lanes of shape (...)."""
    return np.ascontiguousarray(values, np.uint8).view(np.uint64)[..., 0]


def from_lanes(lanes: Array) -> Array:
    return np.ascontiguousarray(lanes)[..., None].view(np.uint8)
