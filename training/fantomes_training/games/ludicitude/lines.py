"""Lines of play from many deals at once, as the exact best response and the training against it follow them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, MOST_ROUNDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import only_member
from fantomes.ludicitude.rules import (
    JUMPS,
    MOVE_PACMAN,
    NO_KEY,
    PACMAN_SIDE,
    PHASES,
    PLACES,
    SIDES,
    LudicitudeStates,
)
from fantomes.ludicitude.solver import WIN, solver_for

_ASKED_AT_ONCE = 2048  # positions in one call of an agent


def every_deal(game: Ludicitude, rng: np.random.Generator) -> LudicitudeStates:
    """One deal for each set of objectives that leaves Pacman a start. The faces are shuffled anew for each."""
    cards = np.array(list(combinations(range(CARDS), 4)))
    objectives = (1 << cards).sum(axis=1)
    objectives = objectives[game.rules.starts(objectives) != 0]
    deals = game.deal(len(objectives), rng)
    deals.open = objectives
    return deals


def families(game: Ludicitude, objectives: Array) -> Array:
    """For each set of objectives, the lowest set that a symmetry of the board turns it into."""
    is_objective = objectives[:, None] >> np.arange(CARDS) & 1
    images: Array = is_objective @ (1 << game.board.symmetries.T)
    return images.min(axis=1)


def results_in_time(game: Ludicitude, states: LudicitudeStates, values: Array) -> Array:
    """The solver's values as results of 1, 0 or -1. A win that comes after the round limit is a draw."""
    pacman_has_moved = states.phase > MOVE_PACMAN
    moves_left = game.options.max_rounds - states.round - pacman_has_moved
    moves_needed = WIN - np.abs(values).astype(np.int64)
    return np.sign(values) * (moves_needed <= moves_left)


def exact_results(game: Ludicitude, deals: LudicitudeStates, sides: Array | int) -> Array:
    """What best play gets from each deal, for the given side."""
    for_pacman = results_in_time(game, deals, solver_for(game.options).values(deals))
    return np.where(sides == PACMAN_SIDE, for_pacman, -for_pacman)


@dataclass(frozen=True)
class Lines:
    """The last position of each line. The lines of one deal are next to each other."""

    states: LudicitudeStates
    deals: Array  # the number of each line's deal

    def __len__(self) -> int:
        return len(self.deals)

    @property
    def movers(self) -> Array:
        """The side to move in each."""
        return SIDES[self.states.player]

    def select(self, rows: Array) -> Self:
        return type(self)(self.states.select(rows), self.deals[rows])

    def after(self, game: Ludicitude, rows: Array, actions: Array) -> Self:
        """One longer line for each pair of a row and an action. An illegal action forfeits."""
        return type(self)(game.play(self.states.select(rows), actions), self.deals[rows])

    def keys(self, rounds: Array) -> Array:
        """A number for each unfinished line, which is equal where the deal, the position and `rounds` are."""
        states = self.states
        first_die = states.placed & -states.placed  # two's complement keeps only the lowest bit
        second_die = states.placed ^ first_die  # a third would have ended the game
        cards = (*states.pawns, only_member(first_die, CARDS), only_member(second_die, CARDS))
        digits = (self.deals, rounds, states.phase, states.key, states.jumps, *cards)
        bases = (2**15, MOST_ROUNDS + 1, len(PHASES), NO_KEY + 1, JUMPS + 1, *[PLACES] * len(cards))
        return np.ravel_multi_index(digits, bases)


def slices(rows: Array) -> Iterator[Array]:
    """`rows` in parts that are small enough for one call of an agent."""
    for start in range(0, len(rows), _ASKED_AT_ONCE):
        yield rows[start : start + _ASKED_AT_ONCE]
