"""An endgame's public positions, and the size of its tree."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import PLAYING, Game
from fantomes.geister.bitboards import Side
from fantomes.geister.deals import Deals
from fantomes.geister.rules import GeisterStates
from fantomes.layout import Array, unpack_bits

MAX_SIZE = 40_000_000  # the tree's moves, times the colourings of the side that has more
_WALKS = 500  # random walks that estimate a tree's size
_LARGEST_ESTIMATE = 1e15  # the walks stop here


@dataclass(frozen=True)
class Positions:
    """What both players know, which is the squares and the colourings that each side can still have.

    Whether a move is legal depends on the mover's colours alone, and whether it ends the game on the enemy's alone. So
    a position need not be played out for every pair of colourings. It holds one game per colouring of the side that has
    more, and game k shows colouring k of both sides.
    """

    game: Game[GeisterStates]
    states: GeisterStates  # `width` games for each position in turn
    own: Array  # (positions, the mover's colourings) bool: those that agree with the captures so far
    enemy: Array  # (positions, the enemy's colourings) bool

    @classmethod
    def start(cls, deals: Deals, copies: int = 1) -> Self:
        """The endgame's first position, `copies` times."""
        games = np.tile(np.arange(max(deals.counts)), copies)
        states = deals.states(games % deals.counts[0], games % deals.counts[1])
        own = np.ones((copies, deals.counts[0]), bool)
        enemy = np.ones((copies, deals.counts[1]), bool)
        return cls(deals.game, states, own, enemy)

    def __len__(self) -> int:
        return len(self.own)

    @property
    def width(self) -> int:
        """The number of games that each position holds."""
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
        before = self.states
        after = self.game.step(before, actions.repeat(self.width))
        results = self.game.rewards(after)[np.arange(len(after)), before.player].astype(np.int8)
        goes_on = self._by_enemy(after.ending == PLAYING)
        took_blue = self._by_enemy(Side(*after.mover).blues != Side(*before.waiter).blues)
        branches = np.stack([goes_on & ~took_blue, goes_on & took_blue], axis=1)
        return Outcomes(self, after, self._by_enemy(results), branches)

    def keys(self) -> Array:
        """(positions, bytes): equal where the future is the same, whatever moves led there."""
        mover = Side(*self.states.mover[:, :: self.width])
        waiter = Side(*self.states.waiter[:, :: self.width])
        squares = np.stack([mover.row, mover.column, waiter.row, waiter.column], axis=1).view(np.uint8)
        return np.hstack([squares, np.packbits(self.own, axis=1), np.packbits(self.enemy, axis=1)])

    def _by_enemy(self, values: Array) -> Array:
        """One value per game, as (positions, the enemy's colourings); 0 for those that are ruled out."""
        return values.reshape(len(self), self.width)[:, : self.enemy.shape[1]] * self.enemy


@dataclass(frozen=True)
class Outcomes:
    """What some moves lead to. A capture shows a colour, so a move has two branches: it took no blue, or one."""

    before: Positions
    after: GeisterStates
    results: Array  # (moves, the enemy's colourings) what the mover wins at once
    branches: Array  # (moves, 2, the enemy's colourings) bool: those with which the game goes on in each branch

    def positions(self, moves: Array, branches: Array) -> Positions:
        """Where some of the moves lead, each by one branch."""
        before = self.before
        played = Positions(before.game, self.after, before.own, before.enemy).select(moves)
        return Positions(before.game, played.states, self.branches[moves, branches], played.own)


def check_size(deals: Deals, plies: int) -> None:
    """Refuse an endgame whose tree would not fit, before any of it is built."""
    sizes = estimate_moves(deals)
    limit = MAX_SIZE // max(deals.counts)
    if sizes[-1] <= limit:
        return
    fitting_plies = sum(size <= limit for size in sizes)
    about = "about" if len(sizes) == plies else "more than"
    raise FantomesError(
        f"this endgame is too large: {plies} plies make {about} {_rounded(sizes[-1])} moves, "
        f"and the limit with these ghosts is {limit:,}; "
        f"{fitting_plies} plies would fit, with about {_rounded(sizes[fitting_plies - 1])}"
    )


def estimate_moves(deals: Deals) -> list[float]:
    """The moves in the tree of 1 ply, of 2 and so on, by Knuth's method: a random walk stands for all its siblings."""
    rng = np.random.default_rng(0)
    positions = Positions.start(deals, _WALKS)
    lines = np.full(_WALKS, 1 / _WALKS)  # how many lines of play each walk stands for
    sizes = [0.0]
    while len(positions) and sizes[-1] < _LARGEST_ESTIMATE:
        rows, actions, _ = positions.moves()
        choices = np.bincount(rows)
        lines = lines * choices
        sizes.append(sizes[-1] + lines.sum())
        first_moves = choices.cumsum() - choices
        outcomes = positions.play(actions[first_moves + rng.integers(choices)])
        walks, branches = np.nonzero(outcomes.branches.any(axis=2))
        positions = outcomes.positions(walks, branches)
        lines = lines[walks]
    return sizes[1:]


def _rounded(size: float) -> str:
    two_digits = float(f"{size:.2g}")
    return f"{two_digits:,.0f}"
