"""An endgame's deals. Side 0 is the one that moves first in it, whatever its seat."""

from itertools import combinations

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.geister.bitboards import Side, from_lanes, to_lanes
from fantomes.geister.rules import GeisterStates, fill_boards, ghost_squares
from fantomes.layout import Array

NAMED_ENDGAMES = {  # the position and the plies
    "small": ("...R../....../....Bb/....../...r../...... 0", 5),
    "medium": ("...R../....../....Bb/....../...r../...... 0", 7),
    "large": ("..bb../.Br.../....../....../.R..../...... 0", 8),
}


class Deals:
    """The ways in which chance can colour an endgame."""

    def __init__(self, game: Game[GeisterStates], position: str) -> None:
        self.game = game
        self.text = position
        self._start = game.parse_position(position)
        if self._start.ply[0] < 0:
            raise FantomesError(f"position {brief(position)}: an endgame begins after both set-ups")
        self._start.ply[0] = 0  # an endgame's plies count from here
        self.seat = int(self._start.player[0])  # that of side 0
        self.colourings = (_colourings(self._start.mover), _colourings(self._start.waiter))  # as lanes
        self.counts = (len(self.colourings[0]), len(self.colourings[1]))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """(2, count): each side's colouring in each of `count` games."""
        return np.array([rng.integers(colourings, size=count) for colourings in self.counts])

    def states(self, first: Array, second: Array) -> GeisterStates:
        """The start of the endgame, with one game for each pair of colourings."""
        states = self._start.select(np.zeros(len(first), np.intp))
        Side(*states.mover).is_blue[:] = self.colourings[0][first]
        Side(*states.waiter).is_blue[:] = self.colourings[1][second]
        fill_boards(states.mover, states.waiter)
        return states

    def position(self, first: int, second: int) -> str:
        return self.game.position(self.states(np.array([first]), np.array([second])))

    def find(self, position: str) -> tuple[int, int]:
        """The two colourings that a position text shows."""
        state = self.game.parse_position(position)
        first = np.flatnonzero(self.colourings[0] == Side(*state.mover).is_blue)
        second = np.flatnonzero(self.colourings[1] == Side(*state.waiter).is_blue)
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
    named = Side(*side)
    on_board = int(np.bitwise_count(named.ghosts[0]))
    colours = from_lanes(named.is_blue)[0]
    colourings = []
    for blues in combinations(range(on_board), int(colours[:on_board].sum())):
        colourings.append([ghost in blues for ghost in range(on_board)] + colours[on_board:].tolist())
    return to_lanes(np.array(colourings))
