"""The state and the rules of Geister, on words. The numbers in docstrings are those of the rules in docs/geister.md.

`fantomes.words` explains words, and `bitboards` explains boards, lanes and places.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np

from fantomes.game import COMMON_ENDINGS, MOVE_LIMIT, NOBODY, PLAYING, States, undecided
from fantomes.geister.bitboards import (
    ARRAY_BITS,
    BOARD,
    PLACE_OFFSET,
    SIDE_WORDS,
    Bitboards,
    Side,
    board_of,
    from_lanes,
    to_lanes,
)
from fantomes.layout import Array
from fantomes.single import end_games
from fantomes.words import EVERY_BYTE, Word, Words

HOME = (1, 2, 3, 4, 7, 8, 9, 10)  # ghost k starts on HOME[k]
SET_UPS = tuple(combinations(HOME, 4))  # the blue squares of each set-up action
FIRST_SET_UP = 144
NUM_ACTIONS = FIRST_SET_UP + len(SET_UPS)
DIRECTIONS = {"forward": (1, 0), "right": (0, 1), "back": (-1, 0), "left": (0, -1)}  # in rows and columns
LEFT_EXIT, RIGHT_EXIT = 30, 35
ESCAPES = (3 * 36 + LEFT_EXIT, 1 * 36 + RIGHT_EXIT)

ENDINGS = (*COMMON_ENDINGS, "escape", "blues_captured", "reds_captured")
ESCAPE, BLUES_CAPTURED, REDS_CAPTURED = range(3, 6)

# An observation shows the plies left, but not the limit. In a state rebuilt from it alone, `ply` counts up to this.
UNKNOWN_LIMIT = 30_000  # so high that no ply of a real game comes near


def destination(action: int) -> int | None:
    """The square that a move ends on. None if it goes off the board, or if the action is a set-up."""
    if action >= FIRST_SET_UP:
        return None
    direction, square = divmod(action, 36)
    rows, columns = list(DIRECTIONS.values())[direction]
    row = square // 6 + rows
    column = square % 6 + columns
    return int(6 * row + column) if 0 <= row < 6 and 0 <= column < 6 else None


# By action: the square that it leaves, and the one that it reaches. They are equal unless it is a step on the board.
ORIGIN = np.arange(NUM_ACTIONS) % 36
TARGET = np.array(
    [action % 36 if destination(action) is None else destination(action) for action in range(NUM_ACTIONS)]
)
IS_ESCAPE = np.isin(np.arange(NUM_ACTIONS), ESCAPES)
# The number of steps between any two squares.
STEPS = np.array([[abs(a // 6 - b // 6) + abs(a % 6 - b % 6) for a in range(36)] for b in range(36)], np.int8)


@dataclass
class GeisterStates(States):
    ply: Word  # plies played; -2 and -1 during the two set-ups; see also UNKNOWN_LIMIT
    mover: Any  # the side to move: a `Side` for one game, and uint64 of shape (SIDE_WORDS, games) for a batch
    waiter: Any  # the other side

    def as_single(self) -> Self:
        state = super().as_single()
        state.mover = Side(*state.mover)
        state.waiter = Side(*state.waiter)
        return state

    def seen_by(self, seats: Word | None) -> tuple[Any, Any]:
        """The side of one seat per game, and its enemy's. By default that is the seat to move."""
        if seats is None:
            return self.mover, self.waiter
        if isinstance(self.mover, Side):
            return (self.mover, self.waiter) if seats == self.player else (self.waiter, self.mover)
        waiting = np.flatnonzero(seats != self.player)
        if not len(waiting):
            return self.mover, self.waiter
        us = self.mover.copy()
        them = self.waiter.copy()
        us[:, waiting] = self.waiter[:, waiting]
        them[:, waiting] = self.mover[:, waiting]
        return us, them


def new_games(count: int) -> GeisterStates:
    mover, waiter = np.zeros((2, SIDE_WORDS, count), np.uint64)
    return GeisterStates(np.zeros(count, np.int8), *undecided(count), np.full(count, -2, np.int16), mover, waiter)


def ghost_squares(side: Array) -> Array:
    """For a batch's side, (games, 8): each ghost's square in its owner's frame, or -1 off the board."""
    places = from_lanes(ARRAY_BITS.places(Side(*side))).astype(np.int64)
    return np.maximum(places - PLACE_OFFSET, -1)


def fill_boards(side: Array, other: Array) -> None:
    """Derive the boards of a batch's two sides from their lanes."""
    us = Side(*side)
    them = Side(*other)
    for owner, squares in ((us, ghost_squares(side)), (them, ghost_squares(other))):
        boards = np.where(squares >= 0, 1 << squares.clip(0), 0)  # one for each ghost
        owner.ghosts[:] = boards.sum(axis=1)
        owner.blues[:] = (boards * from_lanes(owner.is_blue)).sum(axis=1)
    us.enemies[:] = ARRAY_BITS.turn(them.ghosts)
    them.enemies[:] = ARRAY_BITS.turn(us.ghosts)


_NO_PLACE = 63 * EVERY_BYTE  # no ghost is ever there


@dataclass(frozen=True, slots=True)
class Move:
    """What an action does, worked out once so that a step only looks it up. The defaults move nothing."""

    path: Word = 0  # the board of the square left and the square reached
    target: Word = 0  # the board of the square reached; empty for an escape
    their_path: Word = 0  # `path` from the other seat
    origin_place: Word = _NO_PLACE  # in every lane
    victim_place: Word = _NO_PLACE  # the place reached as the enemy calls it, in every lane
    rows: Word = 0  # what is added to the ghost's row
    columns: Word = 0
    heading: Word = 0

    @classmethod
    def of(cls, action: int) -> "Move":
        target = destination(action)
        if target is None and action not in ESCAPES:
            return cls()
        direction, origin = divmod(action, 36)
        if target is None:
            path = [origin]
            victim_place = _NO_PLACE
            rows = -(origin // 6 + 1)  # off the board, the row and the column are 0
            columns = -(origin % 6 + 1)
        else:
            path = [origin, target]
            victim_place = (35 - target + PLACE_OFFSET) * EVERY_BYTE
            rows, columns = list(DIRECTIONS.values())[direction]
        return cls(
            path=board_of(path),
            target=board_of(path[1:]),
            their_path=board_of(35 - square for square in path),
            origin_place=(origin + PLACE_OFFSET) * EVERY_BYTE,
            victim_place=victim_place,
            rows=rows,
            columns=columns,
            heading=direction + 1,
        )


@dataclass(frozen=True, slots=True)
class SetUp:
    """What an action adds to an empty `Side`. The defaults, for a move, add nothing."""

    ghosts: Word = 0
    blues: Word = 0
    is_blue: Word = 0
    row: Word = 0
    column: Word = 0
    their_enemies: Word = 0  # `ghosts` from the other seat

    @classmethod
    def of(cls, action: int) -> "SetUp":
        if action < FIRST_SET_UP:
            return cls()
        blues = SET_UPS[action - FIRST_SET_UP]
        return cls(
            ghosts=board_of(HOME),
            blues=board_of(blues),
            is_blue=int(to_lanes(np.array([square in blues for square in HOME]))),
            row=int(to_lanes(np.array(HOME) // 6 + 1)),
            column=int(to_lanes(np.array(HOME) % 6 + 1)),
            their_enemies=board_of(35 - square for square in HOME),
        )


@cache
def _by_action(words: Words, record: type[Move] | type[SetUp]) -> Any:
    return words.records([record.of(action) for action in range(NUM_ACTIONS)], np.uint64)


class Rules:
    """The rules on one kind of word. `us` is the side that moves, and `them` is its enemy."""

    def __init__(self, bits: Bitboards, max_plies: int) -> None:
        self.bits = bits
        self.words = words = bits.words
        self._moves = _by_action(words, Move)
        self._set_ups = _by_action(words, SetUp)
        self._is_escape = words.table(IS_ESCAPE)
        self._empty = bits.constant(0)
        self._board = bits.constant(BOARD)
        self._left_exit = bits.constant(1 << LEFT_EXIT)
        self._right_exit = bits.constant(1 << RIGHT_EXIT)
        self._exits = bits.constant(board_of([LEFT_EXIT, RIGHT_EXIT]))
        self._left_exit_place = bits.constant((LEFT_EXIT + PLACE_OFFSET) * EVERY_BYTE)
        self._right_exit_place = bits.constant((RIGHT_EXIT + PLACE_OFFSET) * EVERY_BYTE)
        self._just_moved = bits.constant(4)
        self._one = words.constant(1, np.int8)
        self._max_plies = words.constant(max_plies, np.int16)
        self._unknown_limit = words.constant(UNKNOWN_LIMIT, np.int16)

    def legal(self, state: GeisterStates) -> Word:
        """A ghost may step to any square without a ghost of its own (2). A blue one may leave by a far corner (4)."""
        ghosts, blues = self.bits.ghosts_and_blues(state.mover)
        forward, right, back, left = self.bits.approach(ghosts ^ self._board)
        right |= blues & self._right_exit
        left |= blues & self._left_exit
        may_set_up = ghosts == self._empty
        return self.bits.action_set(ghosts & forward, ghosts & right, ghosts & back, ghosts & left, may_set_up)

    def step(self, state: GeisterStates, action: Word) -> GeisterStates:
        ending = self.words.fill(state.ending, PLAYING)
        winner = self.words.fill(state.winner, NOBODY)
        copy = GeisterStates(state.player, ending, winner, state.ply, state.mover.copy(), state.waiter.copy())
        return self.step_in_place(copy, action)

    def step_in_place(self, state: GeisterStates, action: Word) -> GeisterStates:
        """The words of `us` and `them` belong to the state, so they must change only in place: by `^=` and the like."""
        words = self.words
        us = self.bits.side(state.mover)
        them = self.bits.side(state.waiter)
        move = self._moves(action)
        self._move(us, them, move)
        self.bits.stop_counts(state.mover)
        if words.anywhere(them.ghosts & move.their_path):
            self._capture(us, them, move)
        if words.anywhere(us.ghosts == self._empty):
            self._set_up(us, them, self._set_ups(action))

        mover = state.player
        state.player = mover ^ self._one
        state.ply = state.ply + self._one
        state.mover, state.waiter = state.waiter, state.mover
        self._judge(state, them, mover, self._is_escape[action])
        return state

    def _set_up(self, us: Side, them: Side, set_up: SetUp) -> None:
        """1. Each player arranges four blues and four reds on the home squares."""
        us.ghosts |= set_up.ghosts
        us.blues |= set_up.blues
        us.is_blue |= set_up.is_blue
        us.row |= set_up.row
        us.column |= set_up.column
        them.enemies |= set_up.their_enemies

    def _move(self, us: Side, them: Side, move: Move) -> None:
        """2 and 4. One ghost goes one square, or off the board."""
        places = self.bits.places(us)
        ghost = self.bits.equal(places, move.origin_place)
        self._record(us, move, ghost, places)
        us.ghosts ^= move.path
        us.blues ^= move.path * self.words.any_bit(us.is_blue & ghost)
        us.row += ghost * move.rows
        us.column += ghost * move.columns
        them.enemies ^= move.their_path

    def _capture(self, us: Side, them: Side, move: Move) -> None:
        """3. The enemy loses any ghost on the square that the move reaches."""
        other_squares = ~move.their_path
        them.ghosts &= other_squares
        them.blues &= other_squares
        survivors = self.bits.all_but(self.bits.equal(self.bits.places(them), move.victim_place))
        them.row &= survivors
        them.column &= survivors
        us.enemies &= ~move.target

    def _judge(self, after: GeisterStates, them: Side, mover: Word, escaped: Word) -> None:
        """5. The mover wins by leaving or by taking the last blue, and loses by taking the last red."""
        words = self.words
        no_blue = them.blues == self._empty
        no_red = them.blues == them.ghosts
        one_colour = no_blue ^ no_red  # before its set-up, a side has neither
        out_of_time = (after.ply == self._max_plies) | (after.ply == self._unknown_limit)
        if words.anywhere(escaped | one_colour | out_of_time):
            end_games(words, after, out_of_time, MOVE_LIMIT, NOBODY)  # first, since a win on the last ply stands
            end_games(words, after, one_colour & no_red, REDS_CAPTURED, after.player)
            end_games(words, after, one_colour & no_blue, BLUES_CAPTURED, mover)
            end_games(words, after, escaped, ESCAPE, mover)

    def _record(self, us: Side, move: Move, ghost: Word, places: Word) -> None:
        """Add a move of `ghost` to the public history, from the position before it. Colours play no part."""
        bits = self.bits
        words = self.words
        us.moves += ghost
        us.recent = bits.halve(us.recent)
        us.recent |= ghost * self._just_moved
        us.heading &= bits.all_but(ghost)
        us.heading |= ghost * move.heading

        beside_enemy = bits.neighbours(us.enemies)
        approached = ghost * words.any_bit(beside_enemy & move.target)
        us.approaches += approached

        in_contact = beside_enemy & us.ghosts
        if words.anywhere(in_contact):
            ghosts_in_contact = bits.ghosts_on(in_contact, places)
            moved_from_contact = ghosts_in_contact & ghost
            captured = ghost * words.any_bit(us.enemies & move.target)
            us.captures += captured
            us.flights += moved_from_contact & ~(approached | captured)
            us.stands += ghosts_in_contact ^ moved_from_contact

        if words.anywhere(us.ghosts & self._exits):
            on_exit = bits.equal(places, self._left_exit_place) | bits.equal(places, self._right_exit_place)
            nobody_left = words.any_bit(move.target)
            us.lingers += on_exit * nobody_left


# By action, the board of the square that it reaches, from the other seat.
VICTIM = ARRAY_BITS.turn(_by_action(ARRAY_BITS.words, Move)(np.arange(NUM_ACTIONS)).target)
