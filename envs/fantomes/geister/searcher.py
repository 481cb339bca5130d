"""A scripted Geister player that looks ahead: two plies of minimax over a batch of games, then the races to the exits.

Where the enemy's colours are hidden, it assumes the worst: a ghost that it captures is red, and one that runs is blue.
"""

from dataclasses import dataclass

import numpy as np

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent
from fantomes.game import NOBODY, PLAYING, Game
from fantomes.geister.bitboards import ARRAY_BITS, Side, board_of
from fantomes.geister.observation import COLOURINGS, LAYOUT, possible_colourings, rebuild
from fantomes.geister.players import steps_to_corners
from fantomes.geister.rules import (
    FIRST_SET_UP,
    LEFT_EXIT,
    REDS_CAPTURED,
    RIGHT_EXIT,
    UNKNOWN_LIMIT,
    VICTIM,
    GeisterStates,
    ghost_squares,
)
from fantomes.layout import Array
from fantomes.words import ARRAYS

_CANDIDATES = 5  # the moves in each game against which every reply is tried
_FIRST_PLY_SHARE = 0.3  # the weight of a move's value before the reply, since the enemy may miss its best one
_NOISE = 0.3  # enough to break ties
_GAMES_AT_ONCE = 256  # few enough that their positions stay in the processor's cache
_EXITS = np.uint64(board_of([LEFT_EXIT, RIGHT_EXIT]))
_IS_BLUE = COLOURINGS.astype(np.float32)
_NEVER = 99  # the plies to an escape that can be stopped

# The weights of the evaluation. They were tuned against the other scripted players and the checkpoint `geister`.
_WIN = 2000
_RACE = 600  # a race that is won, less `_RACE_PLY` for each ply until the escape
_RACE_PLY = 20
_GAMBLE = -480  # a capture that may take the last red, times the chance that it does
_OWN_RED = -14  # each one on the board: it wants them taken
_ENEMY_BLUE = -10
_ENEMY_REDS = np.array([-10, -10, 9, 4.5, 0], np.float32)  # by their number: it takes two, and avoids a third
_BLUE_CONTACT = 6  # each ghost next to an enemy, who cannot tell which colour it is offered
_RED_CONTACT = 11
_BLUE_STEP = -6.5  # each step from the nearer exit to a blue
_GHOST_STEP = -2  # each step from either exit to the nearest own ghost
_ENEMY_STEP = 3.5  # each step from either of the enemy's exits to its nearest ghost


@dataclass
class _Positions:
    """A batch of positions at one depth of the search, with what the searcher knows of the enemy's colours."""

    states: GeisterStates
    suspects: Array  # the board of the enemy's ghosts that may be blue, from the enemy's seat
    blue_chance: Array  # the share of blues among the suspects when the search began; 1 if the colours are known
    our_turn: bool

    def select(self, rows: Array) -> "_Positions":
        return _Positions(self.states.select(rows), self.suspects[rows], self.blue_chance[rows], self.our_turn)

    def sides(self) -> tuple[Side, Side]:
        """The searcher's side, and its enemy's."""
        mover = Side(*self.states.mover)
        waiter = Side(*self.states.waiter)
        return (mover, waiter) if self.our_turn else (waiter, mover)


class Searcher(Agent):
    """Evaluates each move, and tries every reply to the best few. It sets up at random."""

    spec_name = "searcher"

    def __init__(self, game: Game[GeisterStates]) -> None:
        self._rules = game

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        chosen = np.zeros(len(observations), np.int64)
        for start in range(0, len(observations), _GAMES_AT_ONCE):
            some = slice(start, start + _GAMES_AT_ONCE)
            chosen[some] = self._choose(observations[some], action_masks[some], rng)
        return chosen

    def _choose(self, observations: Array, action_masks: Array, rng: np.random.Generator) -> Array:
        rows, actions = legal_pairs(action_masks)
        scores = _NOISE * rng.random(len(rows), np.float32)
        moves = np.flatnonzero(actions < FIRST_SET_UP)
        if len(moves):
            after = self._step(_observed(observations), rows[moves], actions[moves])
            values = _evaluate(after)
            is_candidate = _ranks(rows[moves], values + scores[moves]) < _CANDIDATES
            # With a suspect on an exit there is no reply to try: the evaluation has counted its escape.
            goes_on = (after.states.ending == PLAYING) & (after.suspects & _EXITS == 0)
            deeper = np.flatnonzero(is_candidate & goes_on)
            if len(deeper):
                worst = self._after_best_reply(after.select(deeper))
                values[deeper] = _FIRST_PLY_SHARE * values[deeper] + (1 - _FIRST_PLY_SHARE) * worst
            scores[moves] += np.where(is_candidate, values, -np.inf)
        return best_actions(rows, actions, scores, action_masks.shape)

    def _after_best_reply(self, positions: _Positions) -> Array:
        """For positions with the enemy to move, the lowest value to the searcher that a move leads to."""
        rows, replies = legal_pairs(self._rules.action_mask(positions.states))
        values = _evaluate(self._step(positions, rows, replies))
        first_replies = np.searchsorted(rows, np.arange(len(positions.states)))
        return np.minimum.reduceat(values, first_replies)

    def _step(self, positions: _Positions, rows: Array, actions: Array) -> _Positions:
        """The position after each action, played in the position of its row."""
        copies = positions.select(rows)
        _, them = copies.sides()
        if copies.our_turn:
            make_red(them, VICTIM[actions] * (copies.blue_chance < 1))
        ghosts_before = them.ghosts.copy()
        states = self._rules.step_in_place(copies.states, actions)
        changed = ghosts_before ^ them.ghosts  # the path of the enemy's move, or the square of a captured ghost
        suspects = copies.suspects ^ changed * (copies.suspects & changed != 0)
        return _Positions(states, suspects, copies.blue_chance, not copies.our_turn)


def make_red(side: Side, ghost: Array) -> None:
    """Where the board `ghost` holds a blue of `side`, swap its colour with a red one's."""
    reds = side.ghosts ^ side.blues
    lowest_red = reds & (~reds + 1)
    rows = np.flatnonzero(side.blues & ghost)
    swapped = (ghost | lowest_red)[rows]
    side.blues[rows] ^= swapped
    side.is_blue[rows] ^= ARRAY_BITS.ghosts_on(swapped, ARRAY_BITS.places(side)[rows])


def _observed(observations: Array) -> _Positions:
    """The positions behind observations. A ghost that once stayed on an exit is taken for red, if that is possible."""
    possible = possible_colourings(observations)
    has_lingered = observations[:, LAYOUT.slices["enemy_lingers"]] > 0
    likely = possible & (has_lingered @ _IS_BLUE.T == 0)
    colourings = np.where(likely.any(axis=1, keepdims=True), likely, possible)
    states = rebuild(observations, COLOURINGS[colourings.argmax(axis=1)], UNKNOWN_LIMIT)

    squares = ghost_squares(states.waiter)
    is_suspect = (colourings @ _IS_BLUE > 0) & (squares >= 0)
    suspects = (is_suspect << squares.clip(0)).sum(axis=1).astype(np.uint64)
    blues = np.bitwise_count(Side(*states.waiter).blues)
    blue_chance = blues.astype(np.float32) / np.maximum(np.bitwise_count(suspects), 1)
    return _Positions(states, suspects, blue_chance, our_turn=True)


def _ranks(rows: Array, values: Array) -> Array:
    """Each value's place among those of its row, from 0 for the highest. `rows` is sorted."""
    order = np.argsort(rows * (4.0 * _WIN) - values, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return ranks


def _evaluate(positions: _Positions) -> Array:
    """Each position's value to the searcher."""
    values = _worth_of_ghosts(*positions.sides()) + _worth_of_races(positions)
    over = np.flatnonzero(positions.states.ending != PLAYING)
    if len(over):
        values[over] = _worth_of_endings(positions.select(over), values[over])
    return values


def _count(board: Array) -> Array:
    return np.bitwise_count(board).astype(np.float32)


def _worth_of_ghosts(us: Side, them: Side) -> Array:
    reds = us.ghosts ^ us.blues
    beside_enemy = ARRAY_BITS.neighbours(us.enemies)
    worth = _ENEMY_REDS.take(np.bitwise_count(them.ghosts ^ them.blues))
    worth += _ENEMY_BLUE * _count(them.blues)
    worth += _OWN_RED * _count(reds)
    worth += _RED_CONTACT * _count(reds & beside_enemy)
    worth += _BLUE_CONTACT * _count(us.blues & beside_enemy)
    return worth


def _steps(board: Array) -> tuple[Array, Array]:
    """From the two far corners and from the two near ones, left to right, to the nearest ghost: (2, games) each."""
    steps = np.array(steps_to_corners(ARRAYS, board.view(np.int64)), np.float32)
    return steps[:2], steps[2:]


def _plies_to_escape(runner: Array, guard: Array, waits: bool) -> Array:
    """The plies before a runner's escape, from the steps to each exit of the nearest runner and the nearest guard."""
    is_free = guard > runner + waits
    return np.where(is_free, 2 * runner + waits, _NEVER).min(axis=0)


def _worth_of_races(positions: _Positions) -> Array:
    """How near each side is to its exits, and who escapes first if both run."""
    us, _ = positions.sides()
    our_blues, _ = _steps(us.blues)
    our_ghosts, our_guards = _steps(us.ghosts)
    their_guards, their_ghosts = _steps(us.enemies)
    their_suspects, _ = _steps(positions.suspects)
    worth = _BLUE_STEP * our_blues.min(axis=0)
    worth += _GHOST_STEP * our_ghosts.sum(axis=0)
    worth += _ENEMY_STEP * their_ghosts.sum(axis=0)

    ours = _plies_to_escape(our_blues, their_guards, waits=not positions.our_turn)
    theirs = _plies_to_escape(their_suspects, our_guards[::-1], waits=positions.our_turn)  # their left is our right
    worth += (ours < theirs) * (_RACE - _RACE_PLY * ours)
    worth -= (theirs < ours) * (_RACE - _RACE_PLY * theirs) * positions.blue_chance
    return worth


def _worth_of_endings(positions: _Positions, values: Array) -> Array:
    """The results of finished games. A last red that was only assumed is a gamble, added to the position's value."""
    states = positions.states
    our_seat = states.player if positions.our_turn else 1 - states.player
    results = np.where(states.winner == our_seat, _WIN, -_WIN) * (states.winner != NOBODY)
    is_gamble = (results < 0) & (states.ending == REDS_CAPTURED) & (positions.blue_chance < 1)
    return np.where(is_gamble, values + _GAMBLE * (1 - positions.blue_chance), results)
