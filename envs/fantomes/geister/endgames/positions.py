"""An endgame's deals, and its public positions. Side 0 is the one that moves first in it, whatever its seat."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.game import PLAYING
from fantomes.geister.bitboards import from_lanes, to_lanes
from fantomes.geister.game import Geister
from fantomes.geister.rules import BLUE, BLUES, COLUMN, GHOSTS, ROW, GeisterStates, fill_boards, ghost_squares
from fantomes.layout import Array, unpack_bits

MAX_SIZE = 40_000_000  # the tree's moves, times the colourings of the side that has more
_WALKS, _COUNTLESS = 500, 1e15


class Deals:
    """The ways in which chance can colour an endgame."""

    def __init__(self, game: Geister, position: str) -> None:
        self.game, self._start = game, game.parse_position(position)
        if self._start.ply[0] < 0:
            raise FantomesError(f"position {brief(position)}: an endgame begins after both set-ups")
        self._start.ply[0] = 0  # an endgame's plies count from here
        self.seat = int(self._start.player[0])  # that of side 0
        self.colourings = (_colourings(self._start.mover), _colourings(self._start.waiter))  # as lanes
        self.counts = (len(self.colourings[0]), len(self.colourings[1]))

    def states(self, first: Array, second: Array) -> GeisterStates:
        """The start of the endgame, with one game for each pair of colourings."""
        states = self._start.select(np.zeros(len(first), np.intp))
        states.mover[BLUE], states.waiter[BLUE] = self.colourings[0][first], self.colourings[1][second]
        fill_boards(states.mover, states.waiter)
        return states

    def position(self, first: int, second: int) -> str:
        return self.game.position(self.states(np.array([first]), np.array([second])))

    def find(self, position: str) -> tuple[int, int]:
        """The two colourings that a position text shows."""
        state = self.game.parse_position(position)
        first, second = (
            np.flatnonzero(colourings == side[BLUE])
            for colourings, side in zip(self.colourings, (state.mover, state.waiter), strict=True)
        )
        if not (len(first) and len(second)) or self.position(first[0], second[0]) != self.game.position(state):
            raise FantomesError(
                f"position {brief(position)} is no deal of this endgame; keep the squares, the side to move "
                f"and the numbers of blues and reds of {self.game.position(self._start)!r}"
            )
        return int(first[0]), int(second[0])

    def blue_squares(self, side: int, colouring: int) -> list[int]:
        """Where a side's blues start, in its own frame."""
        squares = ghost_squares((self._start.mover, self._start.waiter)[side])[0]
        blue = from_lanes(self.colourings[side])[colouring] == 1
        return [int(square) for square in squares[blue & (squares >= 0)]]


def _colourings(side: Array) -> Array:
    """Each way to spread a side's blues over its ghosts on the board, which a parsed position numbers first."""
    ghosts, colours = int(np.bitwise_count(side[GHOSTS, 0])), from_lanes(side[BLUE])[0]
    choices = combinations(range(ghosts), int(colours[:ghosts].sum()))
    return to_lanes(np.array([[*np.isin(range(ghosts), blues), *colours[ghosts:]] for blues in choices]))


@dataclass(frozen=True)
class Positions:
    """What both players know, which is the squares and the colourings that each side can still have.

    Whether a move is legal depends on the mover's colours alone, and whether it ends the game on the enemy's alone. So
    a position need not be played out for every pair of colourings. It holds one game per colouring of the side that has
    more, and game k shows colouring k of both sides.
    """

    game: Geister
    states: GeisterStates  # `width` games for each position in turn
    own: Array  # (positions, the mover's colourings) bool: those that agree with the captures so far
    enemy: Array  # (positions, the enemy's colourings) bool

    @classmethod
    def start(cls, deals: Deals, copies: int = 1) -> Self:
        games = np.tile(np.arange(max(deals.counts)), copies)
        own, enemy = (np.ones((copies, count), bool) for count in deals.counts)
        return cls(deals.game, deals.states(games % deals.counts[0], games % deals.counts[1]), own, enemy)

    def __len__(self) -> int:
        return len(self.own)

    @property
    def width(self) -> int:
        return int(max(self.own.shape[1], self.enemy.shape[1]))

    def select(self, rows: Array) -> Self:
        games = (rows[:, None] * self.width + np.arange(self.width)).ravel()
        return type(self)(self.game, self.states.select(games), self.own[rows], self.enemy[rows])

    def moves(self) -> tuple[Array, Array, Array]:
        """Every move, position by position: its position, its action, and the colourings for which it is legal."""
        masks = unpack_bits(self.game.legal(self.states), self.game.num_actions).view(bool)
        masks = masks.reshape(len(self), self.width, self.game.num_actions)[:, : self.own.shape[1]]
        rows, actions = np.nonzero((masks & self.own[..., None]).any(axis=1))
        return rows, actions, masks[rows, :, actions]

    def play(self, actions: Array) -> "Outcomes":
        """One move in each position."""
        before, after = self.states, self.game.step(self.states, actions.repeat(self.width))
        results = self.game.rewards(after)[np.arange(len(after)), before.player].astype(np.int8)
        goes_on = self._by_enemy(after.ending == PLAYING)
        took_blue = self._by_enemy(after.mover[BLUES] != before.waiter[BLUES])
        branches = np.stack([goes_on & ~took_blue, goes_on & took_blue], axis=1)
        return Outcomes(self, after, self._by_enemy(results), branches)

    def keys(self) -> Array:
        """(positions, bytes): equal where the future is the same, whatever moves led there."""
        sides = [side[ROW : COLUMN + 1, :: self.width] for side in (self.states.mover, self.states.waiter)]
        squares = np.concatenate(sides).T.copy().view(np.uint8)
        return np.hstack([squares, np.packbits(self.own, axis=1), np.packbits(self.enemy, axis=1)])

    def _by_enemy(self, values: Array) -> Array:
        """One value per game, as (positions, the enemy's colourings); 0 for those that are ruled out."""
        return values.reshape(len(self), self.width)[:, : self.enemy.shape[1]] * self.enemy


@dataclass(frozen=True)
class Outcomes:
    """A capture shows a colour, so a move has two branches: it took no blue, or it took one."""

    before: Positions
    after: GeisterStates
    results: Array  # (moves, the enemy's colourings) what the mover wins at once
    branches: Array  # (moves, 2, the enemy's colourings) bool: those with which the game goes on in each branch

    def positions(self, moves: Array, branches: Array) -> Positions:
        """Where some of the moves lead, each by one branch."""
        before = self.before
        played = Positions(before.game, self.after, before.own, before.enemy).select(moves)
        return Positions(before.game, played.states, self.branches[moves, branches], played.own)


def check_size(deals: Deals) -> None:
    """Refuse an endgame whose tree would not fit, before any of it is built."""
    sizes, most, plies = estimate_moves(deals), MAX_SIZE // max(deals.counts), deals.game.options.max_plies
    if sizes[-1] > most:
        fitting = sum(size <= most for size in sizes)
        raise FantomesError(
            f"this endgame is too large: {plies} plies make {'about' if len(sizes) == plies else 'more than'} "
            f"{_rounded(sizes[-1])} moves, and the limit with these ghosts is {most:,}; "
            f"{fitting} plies would fit, with about {_rounded(sizes[fitting - 1])}"
        )


def estimate_moves(deals: Deals) -> list[float]:
    """The moves in the tree of 1 ply, of 2 and so on, by Knuth's method: a random walk stands for all its siblings."""
    rng, positions = np.random.default_rng(0), Positions.start(deals, _WALKS)
    lines, sizes = np.full(_WALKS, 1 / _WALKS), [0.0]  # how many lines of play each walk stands for
    while len(positions) and sizes[-1] < _COUNTLESS:
        rows, actions, _ = positions.moves()
        choices = np.bincount(rows)
        lines = lines * choices
        sizes.append(sizes[-1] + lines.sum())
        outcomes = positions.play(actions[choices.cumsum() - choices + rng.integers(choices)])
        walks, branches = np.nonzero(outcomes.branches.any(axis=2))
        positions, lines = outcomes.positions(walks, branches), lines[walks]
    return sizes[1:]


def _rounded(size: float) -> str:
    return f"{float(f'{size:.2g}'):,.0f}"
