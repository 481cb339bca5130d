"""Two uses of a uint64: a board, with bit k for square k, and lanes, with byte k for a side's ghost k."""

from collections.abc import Iterable

import numpy as np

from fantomes.layout import Array


def word(value: int) -> Array:
    """A constant as a 0-d array, which numpy combines with an array faster than it does a Python int."""
    return np.array(value % 2**64, np.uint64)


def board_of(squares: Iterable[int]) -> int:
    return sum(1 << square for square in squares)


ZERO, ONE, SIX = word(0), word(1), word(6)
_8, _20, _28, _36, _44 = map(word, (8, 20, 28, 36, 44))
BOARD = word(board_of(range(36)))
EVERY_LANE = 0x0101010101010101
FULL_LANE = word(0xFF)

_EDGES = (range(0, 36, 6), range(30, 36), range(5, 36, 6))
_NOT_LEFT, _NOT_FAR, _NOT_RIGHT = (word(board_of(range(36)) ^ board_of(edge)) for edge in _EDGES)
_LOWEST_BITS = word(EVERY_LANE)
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def approach(board: Array) -> tuple[Array, Array, Array, Array]:
    """The squares from which a step forward, right, back or left lands on `board`.

    A step is a shift by a row (6 bits) or a column (1). One edge is dropped first, or it would wrap around.
    """
    return board >> SIX, (board & _NOT_LEFT) >> ONE, (board & _NOT_FAR) << SIX, (board & _NOT_RIGHT) << ONE


def neighbours(board: Array) -> Array:
    behind, left, ahead, right = approach(board)
    return behind | left | ahead | right


def turn(board: Array) -> Array:
    """The board from the other seat: square k becomes 35 - k, so reverse the bytes and the bits within each."""
    return _REVERSED_BYTES.take(board.byteswap().view(np.uint8)).view(np.uint64) >> 28


def lanes_equal(lanes: Array, other: Array) -> Array:
    """1 in each lane where the two agree: a comparison of bytes leaves one byte, 0 or 1, per lane."""
    return (lanes.view(np.uint8) == other.view(np.uint8)).view(np.uint64)


def lanes_on(board: Array, bits: Array) -> Array:
    """1 in each lane whose value is the number of a bit that is set in `board`."""
    shifted = board.repeat(8) >> bits.view(np.uint8)
    return shifted.astype(np.uint8).view(np.uint64) & _LOWEST_BITS


def to_lanes(values: Array) -> Array:
    """(..., 8) small numbers as lanes of shape (...)."""
    return np.ascontiguousarray(values, np.uint8).view(np.uint64)[..., 0]


def from_lanes(lanes: Array) -> Array:
    return np.ascontiguousarray(lanes)[..., None].view(np.uint8)


def any_bit(words: Array) -> Array:
    """1 where any bit is set, else 0."""
    return np.minimum(words, ONE)


def all_but(chosen: Array) -> Array:
    """A mask of the lanes in which `chosen` has 0 and not 1: times 255, a 1 fills its lane and no other."""
    return ~(chosen * FULL_LANE)


def end_to_end(first: Array, second: Array, third: Array, fourth: Array) -> Array:
    """Four boards of 36 bits as one run of bits, cut into (4, games) words of 64."""
    words = np.zeros((4, len(first)), np.uint64)
    words[0] = first | (second << _36)
    words[1] = (second >> _28) | (third << _8) | (fourth << _44)
    words[2] = fourth >> _20
    return words
