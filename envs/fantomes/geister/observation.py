"""What a Geister player sees from its own seat, and the colourings of the enemy's ghosts that agree with it."""

from functools import lru_cache
from typing import Any

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import PLAYING
from fantomes.geister import rules
from fantomes.geister.bitboards import FIRST_LANES, MAX_COUNT, Bitboards, Side, from_lanes, to_lanes
from fantomes.geister.rules import HOME, SET_UPS, GeisterStates
from fantomes.layout import Array, Layout, Part, pack_bits
from fantomes.words import INTEGERS, Word, Words

# One entry per ghost, in the order of the lanes of `Side`. Ghost k is the one that started on its k-th home square.
GHOST_PARTS = (
    Part("is_blue", (8,), "1 for a blue ghost; an enemy's is hidden, and reads 0, until it is off the board"),
    Part("row", (8,), "its row plus 1, in its owner's frame; 0 once it is off the board", 6),
    Part("column", (8,), "its column plus 1, in its owner's frame; 0 once it is off the board", 6),
    Part("recent", (8,), "4 if it made its side's last move, plus 2 for the one before, plus 1 for the third last", 7),
    Part("heading", (8,), "the direction of its last move plus 1, in its owner's frame; 0 if it has not moved", 4),
    Part("moves", (8,), "its moves", MAX_COUNT),
    Part("approaches", (8,), "its moves that ended next to an enemy", MAX_COUNT),
    Part("flights", (8,), "its moves from next to an enemy to next to none, other than captures", MAX_COUNT),
    Part("stands", (8,), "its side's moves of another ghost, made while it stood next to an enemy", MAX_COUNT),
    Part("captures", (8,), "the ghosts that it captured", MAX_COUNT),
    Part("lingers", (8,), "its side's moves, other than escapes, that began with it on a far corner", MAX_COUNT),
)
LAYOUT = Layout(
    flags=[
        Part("own_blue", (6, 6), "the squares of your blue ghosts"),
        Part("plies_left", (14,), "`max_plies` minus the plies played, in binary, lowest bit first"),
        Part("set_up", (1,), "1 until both players have set up"),
        Part("to_move", (1,), "1 on your turn; 0 once the game is over"),
        Part("own_red", (6, 6), "the squares of your red ghosts"),
        Part("enemy", (6, 6), "the squares of the enemy's ghosts"),
        Part(
            "gone",
            (4, 4),
            "a row each for your blues, your reds, enemy blues and enemy reds: k off the board is k ones, then zeros",
        ),
        Part("enemy_blue", (6, 6), "the squares of the enemy's blue ghosts; all 0 unless `observability` is `full`"),
    ],
    counters=[Part(f"{side}_{p.name}", p.shape, p.meaning, p.high) for side in ("own", "enemy") for p in GHOST_PARTS],
)
GHOST_TABLES = slice(LAYOUT.slices["own_is_blue"].start, LAYOUT.size)
COLOURINGS = np.array([np.isin(HOME, blues) for blues in SET_UPS], np.int8)  # (70, 8): 1 where ghost k is blue
_BLUE_SETS = pack_bits(COLOURINGS).astype(np.uint8)


def _tally(ghosts: int, blues: int) -> int:
    """Two rows of `gone`, for a side with these numbers on the board. One that has not set up has lost none."""
    if not ghosts:
        return 0
    reds = max(ghosts - blues, 0)
    return (0b1111 >> blues) | (0b1111 >> reds) << 4


_TALLIES = np.array([_tally(ghosts, blues) for ghosts in range(9) for blues in range(9)], np.uint64)


@lru_cache(maxsize=32)
def _plies_left(words: Words, max_plies: int) -> Any:
    """A table by ply. The set-ups' plies, -2 and -1, index it from the end."""
    plies = np.r_[: rules.UNKNOWN_LIMIT + 2, 0, 0]
    limits = np.where(plies > max_plies + 1, rules.UNKNOWN_LIMIT, max_plies)
    return words.table((limits - plies).clip(0).astype(np.uint64))


class Observer:
    """Makes observations, on one kind of word."""

    def __init__(self, bits: Bitboards, max_plies: int, all_visible: bool) -> None:
        self.bits = bits
        self.words = words = bits.words
        self._all_visible = all_visible
        self._pack: Any = LAYOUT.pack_single if words is INTEGERS else LAYOUT.pack
        self._plies_left = _plies_left(words, max_plies)
        self._own_tallies = words.table(_TALLIES)
        self._enemy_tallies = words.table(_TALLIES << 8)
        self._off_the_board = bits.constant(0)
        self._first_ply = words.constant(0, np.int16)
        self._playing = words.constant(PLAYING, np.int8)
        self._nine = words.constant(9, np.uint8)

    def observe(self, state: GeisterStates, seat: Word | None, reveal: bool) -> Array:
        bits = self.bits
        own, enemy = state.seen_by(seat)
        us = bits.side(own)
        them = bits.side(enemy)
        to_move = state.ending == self._playing
        if seat is not None:
            to_move &= state.player == seat
        flags = {
            "own_blue": us.blues,
            "plies_left": self._plies_left[state.ply],
            "set_up": state.ply < self._first_ply,
            "to_move": to_move,
            "own_red": us.ghosts ^ us.blues,
            "enemy": us.enemies,
            "gone": self._own_tallies[self._numbers(us)] | self._enemy_tallies[self._numbers(them)],
        }
        if reveal or self._all_visible:
            flags["enemy_blue"] = bits.turn(them.blues)
            known_blues = them.is_blue
        else:
            known_blues = them.is_blue & bits.equal(them.row, self._off_the_board)
        return self._pack(flags, (bits.lanes(own), (known_blues,), bits.lanes(enemy)[1:]))

    def _numbers(self, side: Side) -> Word:
        """A side's numbers of ghosts and of blues, as an index into the tallies."""
        return self.words.count_bits(side.ghosts) * self._nine + self.words.count_bits(side.blues)


def partial_mask(states: GeisterStates, seats: Array) -> Array:
    """1 for each entry that a seat sees when colours are hidden."""
    them = Side(*states.seen_by(seats)[1])
    mask = np.ones((len(states), LAYOUT.size), np.int8)
    mask[:, LAYOUT.slices["enemy_blue"]] = 0
    mask[:, LAYOUT.slices["enemy_is_blue"]] = from_lanes(them.row) == 0
    return mask


def rebuild(observations: Array, enemy_is_blue: Array, max_plies: int) -> GeisterStates:
    """The states behind observations of players to move, given the enemy's colours as (games, 8)."""
    parts = LAYOUT.unpack(observations)
    count = len(observations)
    states = rules.new_games(count)
    lanes = to_lanes(observations[:, GHOST_TABLES].reshape(count, 2, len(GHOST_PARTS), 8))
    states.mover[FIRST_LANES:] = lanes[:, 0].T
    states.waiter[FIRST_LANES:] = lanes[:, 1].T
    them = Side(*states.waiter)
    them.is_blue[:] = to_lanes(enemy_is_blue)
    rules.fill_boards(states.mover, states.waiter)

    set_up_ply = np.where(them.ghosts == 0, -2, -1)
    states.ply[:] = np.where(parts["set_up"][:, 0], set_up_ply, max_plies - pack_bits(parts["plies_left"]))
    states.player[:] = states.ply % 2
    return states


def possible_colourings(observations: Array) -> Array:
    """(games, 70) bool: the rows of `COLOURINGS` that agree with every colour that the player has seen."""
    parts = LAYOUT.unpack(observations)
    blues = pack_bits(parts["enemy_is_blue"]).astype(np.uint8)[:, None]
    has_set_up = parts["enemy_row"].any(axis=1, keepdims=True)
    gone = pack_bits((parts["enemy_row"] == 0) & has_set_up).astype(np.uint8)[:, None]
    known = gone | blues
    return _BLUE_SETS & known == blues


def sample_states(
    observations: Array, rng: np.random.Generator, weights: Array | None = None, max_plies: int | None = None
) -> GeisterStates:
    """For each observation of a player to move, a full state that would give it. Pass them to `Batch.set_state`.

    The hidden colours are drawn evenly, or by `weights` of shape (games, 70) over the enemy's set-ups. The states
    have the observations' plies left, in a game with any move limit. The seat is not observed, so it may be the
    other one, which changes nothing in the play. It is the true one given the game's `max_plies`, unless the game
    began from a position text.
    """
    observations = np.atleast_2d(observations)
    parts = LAYOUT.unpack(observations)
    limit = rules.UNKNOWN_LIMIT if max_plies is None else max_plies
    if not parts["to_move"].all():
        raise FantomesError("sample_states takes observations of the player to move")
    if (pack_bits(parts["plies_left"]) > limit).any():
        raise FantomesError(f"these observations have more than {limit} plies left; leave max_plies out")
    totals = np.cumsum(possible_colourings(observations) * (1.0 if weights is None else weights), axis=1)
    if not (totals[:, -1] > 0).all():
        raise FantomesError("the weights rule out every colouring that agrees with an observation")
    picks = (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)
    has_set_up = parts["enemy_row"].any(axis=1, keepdims=True)
    return rebuild(observations, COLOURINGS[picks] * has_set_up, limit)
