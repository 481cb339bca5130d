"""Bitboards: a set of squares, or a small number for each of eight ghosts, held in one 64-bit word.

A *board* is a set of squares, with bit k for square k. From its owner's seat, the bits lie like this:

    30 31 32 33 34 35      the far row, with an exit at each end
    ...
     6  7  8  9 10 11
     0  1  2  3  4  5      the near row

So `a & b` is the squares in both boards, `a | b` those in either, and `board << 6` moves every square one row forward.
To move a ghost, `board ^= path` flips the square that it leaves and the square that it reaches.

*Lanes* are eight small numbers, with byte k for a side's ghost k. One addition adds all eight pairs, as long as no
byte overflows. A set of ghosts is lanes of 0 and 1, so `moves += ghost` counts a move for the ghost that is chosen.

A ghost's *place* is 6 * row + column, with both counted from 1. That is its square plus 7, or 0 off the board.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

import numpy as np

from fantomes.layout import Array, pack_words
from fantomes.words import ARRAYS, EVERY_BYTE, INTEGERS, Word, Words

PLACE_OFFSET = 7
MAX_COUNT = 7


@dataclass(slots=True)
class Side:
    """One player's ghosts, as words, from that player's seat. A batch holds these as the rows of one uint64 array."""

    # Boards.
    ghosts: Word
    blues: Word
    enemies: Word
    # Lanes. They go into the observation as they are, and `observation.GHOST_PARTS` says what each one means.
    is_blue: Word
    row: Word
    column: Word
    recent: Word
    heading: Word
    moves: Word
    approaches: Word
    flights: Word
    stands: Word
    captures: Word
    lingers: Word

    def __iter__(self) -> Iterator[Word]:
        return iter(_all_words(self))

    def copy(self) -> "Side":
        return Side(
            self.ghosts, self.blues, self.enemies, self.is_blue, self.row, self.column, self.recent, self.heading,
            self.moves, self.approaches, self.flights, self.stands, self.captures, self.lingers,
        )  # fmt: skip


_NAMES = [field.name for field in fields(Side)]
SIDE_WORDS = len(_NAMES)
FIRST_LANES = _NAMES.index("is_blue")
_all_words = attrgetter(*_NAMES)


def board_of(squares: Iterable[int]) -> int:
    return sum(1 << square for square in squares)


BOARD = board_of(range(36))


def to_lanes(values: Array) -> Array:
    """(..., 8) small numbers as lanes of shape (...)."""
    return np.ascontiguousarray(values, np.uint8).view(np.uint64)[..., 0]


def from_lanes(lanes: Array) -> Array:
    return np.ascontiguousarray(lanes)[..., None].view(np.uint8)


class Bitboards(ABC):
    """The operations on boards and lanes, for one kind of word."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self._one, self._six, self._seven = map(self.constant, (1, 6, 7))
        self._not_left = self.constant(BOARD ^ board_of(range(0, 36, 6)))
        self._not_right = self.constant(BOARD ^ board_of(range(5, 36, 6)))
        self._not_far = self.constant(BOARD ^ board_of(range(30, 36)))
        self._lowest_bits = self.constant(EVERY_BYTE)
        self._low_two_bits = self.constant(0b11 * EVERY_BYTE)
        self._highest_bits = self.constant(0x80 * EVERY_BYTE)
        self._full_lane = self.constant(0xFF)

    def constant(self, value: int) -> Word:
        return self.words.constant(value, np.uint64)

    def approach(self, board: Word) -> tuple[Word, Word, Word, Word]:
        """The squares from which a step forward, right, back or left lands on `board`.

        A step is a shift by a row (6 bits) or a column (1). One edge is dropped first, or it would wrap around.
        """
        return (
            board >> self._six,
            (board & self._not_left) >> self._one,
            (board & self._not_far) << self._six,
            (board & self._not_right) << self._one,
        )

    def neighbours(self, board: Word) -> Word:
        behind, left, ahead, right = self.approach(board)
        return behind | left | ahead | right

    def places(self, side: Side) -> Word:
        """Each ghost's place, in its lane."""
        return side.row * self._six + side.column

    def equal(self, lanes: Word, other: Word) -> Word:
        """1 in each lane where the two agree. 128 minus their difference keeps its top bit only if that is 0."""
        return (self._highest_bits - (lanes ^ other) & self._highest_bits) >> self._seven

    def all_but(self, ghosts: Word) -> Word:
        """A mask of the lanes in which `ghosts` has 0 and not 1. Times 255, a 1 fills its lane and no other."""
        return ~(ghosts * self._full_lane)

    def halve(self, lanes: Word) -> Word:
        """Halve lanes of three bits, without the bit that falls in from the next lane. An array changes in place."""
        lanes >>= self._one
        lanes &= self._low_two_bits
        return lanes

    @abstractmethod
    def side(self, field: Any) -> Side:
        """The words of a state's `mover` or `waiter`, by name. A change to them in place changes the state."""

    @abstractmethod
    def ghosts_and_blues(self, field: Any) -> tuple[Word, Word]:
        """Two words of `side(field)`. For a batch, this is quicker than to name them all."""

    @abstractmethod
    def lanes(self, field: Any) -> Any:
        """The lanes of a state's `mover` or `waiter`, as a stack of words."""

    @abstractmethod
    def stop_counts(self, field: Any) -> None:
        """In a state's `mover` or `waiter`, take 1 from each count that has gone past MAX_COUNT."""

    @abstractmethod
    def ghosts_on(self, board: Word, places: Word) -> Word:
        """1 in the lane of each ghost that stands on a square of `board`."""

    @abstractmethod
    def turn(self, board: Word) -> Word:
        """The board from the other seat. Square k becomes 35 - k, so the bits are reversed."""

    @abstractmethod
    def action_set(self, forward: Word, right: Word, back: Word, left: Word, may_set_up: Word) -> Word:
        """A bit for each action, as `legal` returns them: four boards of ghosts that may move, then the 70 set-ups."""


_EIGHTS = 8 * EVERY_BYTE


class _IntegerBitboards(Bitboards):
    def side(self, field: Side) -> Side:
        return field

    def ghosts_and_blues(self, field: Side) -> tuple[int, int]:
        return field.ghosts, field.blues

    def lanes(self, field: Side) -> tuple[int, ...]:
        return (
            field.is_blue, field.row, field.column, field.recent, field.heading,
            field.moves, field.approaches, field.flights, field.stands, field.captures, field.lingers,
        )  # fmt: skip

    def stop_counts(self, field: Side) -> None:
        """Only a count of 8 has bit 3."""
        field.moves -= (field.moves & _EIGHTS) >> 3
        if (field.approaches | field.flights | field.stands | field.captures | field.lingers) & _EIGHTS:
            field.approaches -= (field.approaches & _EIGHTS) >> 3
            field.flights -= (field.flights & _EIGHTS) >> 3
            field.stands -= (field.stands & _EIGHTS) >> 3
            field.captures -= (field.captures & _EIGHTS) >> 3
            field.lingers -= (field.lingers & _EIGHTS) >> 3

    def ghosts_on(self, board: int, places: int) -> int:
        ghosts = 0
        while board:
            square = board.bit_length() - 1
            ghosts |= self.equal(places, (square + PLACE_OFFSET) * EVERY_BYTE)
            board ^= 1 << square
        return ghosts

    def turn(self, board: int) -> int:
        return int(f"{board:036b}"[::-1], 2)

    def action_set(self, forward: int, right: int, back: int, left: int, may_set_up: bool) -> int:
        if may_set_up:
            return (2**70 - 1) << 144
        return forward | right << 36 | back << 72 | left << 108


_FIRST_COUNT = _NAMES.index("moves")
_MAX_COUNT = np.array(MAX_COUNT, np.uint8)
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
_SET_UP_ACTIONS = pack_words(np.arange(214) >= 144).view(np.uint64)[:, None]
_8, _20, _28, _36, _44 = (np.array(shift, np.uint64) for shift in (8, 20, 28, 36, 44))


class _ArrayBitboards(Bitboards):
    def side(self, field: Array) -> Side:
        return Side(*field)

    def ghosts_and_blues(self, field: Array) -> tuple[Array, Array]:
        return field[0], field[1]

    def lanes(self, field: Array) -> Array:
        return field[FIRST_LANES:]

    def stop_counts(self, field: Array) -> None:
        counts = field[_FIRST_COUNT:].view(np.uint8)
        counts -= (counts > _MAX_COUNT).view(np.uint8)

    def ghosts_on(self, board: Array, places: Array) -> Array:
        """Each ghost shifts a copy of the board by its place, which brings its own square to the lowest bit."""
        shifted = (board << self._seven).repeat(8)
        shifted >>= places.view(np.uint8)
        return shifted.astype(np.uint8).view(np.uint64) & self._lowest_bits

    def turn(self, board: Array) -> Array:
        return _REVERSED_BYTES.take(board.byteswap().view(np.uint8)).view(np.uint64) >> _28

    def action_set(self, forward: Array, right: Array, back: Array, left: Array, may_set_up: Array) -> Array:
        """The 214 bits are cut into words of 64, of shape (4, games)."""
        actions = np.zeros((4, len(forward)), np.uint64)
        actions[0] = forward | right << _36
        actions[1] = right >> _28 | back << _8 | left << _44
        actions[2] = left >> _20
        rows = may_set_up.nonzero()[0]
        if len(rows):
            actions[:, rows] = _SET_UP_ACTIONS
        return actions


INTEGER_BITS: Bitboards = _IntegerBitboards(INTEGERS)
ARRAY_BITS: Bitboards = _ArrayBitboards(ARRAYS)
neighbours = ARRAY_BITS.neighbours
