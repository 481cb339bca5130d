"""The text of the Geister tournament protocol, and a game followed from the boards that a server sends."""

import re
from dataclasses import dataclass

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.colourings import COLOURINGS, possible_colourings
from fantomes.geister.game import Geister
from fantomes.geister.observation import rebuild
from fantomes.geister.state import BLUE, FIRST_SET_UP, GeisterStates, ghost_squares
from fantomes.layout import Array

LETTERS = "EFGHABCD"  # by ghost: the protocol names the front row first
_BOARD = re.compile(r"(?:[0-5]{2}[RB]|99[rb]){8}(?:[0-5]{2}[urb]|99[rb]){8}", re.IGNORECASE)


@dataclass(frozen=True)
class Board:
    squares: Array  # (2, 8): the receiver's ghosts, then the enemy's, each in its owner's frame; -1 if captured
    blue: Array  # (2, 8) bool, where the board says so


def parse_board(text: str) -> Board:
    if not _BOARD.fullmatch(text):
        raise FantomesError(f"the server sent a garbled board: {brief(text)}")
    squares, blue = np.full((2, 8), -1), np.zeros((2, 8), bool)
    for side in range(2):
        for ghost, letter in enumerate(LETTERS):
            x, y, colour = list(text[3 * (8 * side + ord(letter) - ord("A")) :][:3])
            blue[side, ghost] = colour in "Bb"
            if x != "9":
                square = 6 * (5 - int(y)) + int(x)
                squares[side, ghost] = 35 - square if side else square
    return Board(squares, blue)


class Follower:
    """Replays a server's game on our own rules, so that the agent gets the observations of the environment.

    The enemy's hidden colours are a guess, corrected at each capture; the observations never show them.
    """

    def __init__(self, game: Geister, seat: int) -> None:
        self._game = game
        self._state = self._set_up([FIRST_SET_UP] * seat)
        self._pending = FIRST_SET_UP  # our last action, played once the next board shows what it captured

    def view(self) -> tuple[Array, Array]:
        return self._game.observe(self._state), self._game.action_mask(self._state)

    def command(self, action: int) -> str:
        """The line that plays `action`."""
        self._pending = action
        if action >= FIRST_SET_UP:
            return "SET:" + "".join(sorted(LETTERS[g] for g in np.flatnonzero(COLOURINGS[action - FIRST_SET_UP] == 0)))
        direction, square = divmod(action, 36)
        return f"MOV:{LETTERS[ghost_squares(self._state.mover)[0].tolist().index(square)]},{'NESW'[direction]}"

    def follow(self, text: str) -> None:
        """Catch up with the board of a `MOV?` line."""
        game, board = self._game, parse_board(text)
        if self._pending >= FIRST_SET_UP:  # the board tells who moved first
            first = self._set_up([self._pending, FIRST_SET_UP])
            if _matches(first, board)[0]:
                self._state = first
                return
            before = self._set_up([FIRST_SET_UP, self._pending])
        else:
            observation, captured = self.view()[0], board.squares[1] < 0
            agree = possible_colourings(observation)[0] & (COLOURINGS[:, captured] == board.blue[1, captured]).all(
                axis=1
            )
            corrected = rebuild(observation, COLOURINGS[agree.argmax()][None], game.options.max_plies)
            before = game.step(corrected, np.array([self._pending]))
        actions = np.flatnonzero(game.action_mask(before)[0])
        after = game.play(before.select(np.zeros_like(actions)), actions)
        found = np.flatnonzero(_matches(after, board))
        if not len(found):
            raise FantomesError(f"the server sent a board that no legal move leads to: {brief(text)}")
        self._state = after.select(found[0])

    def _set_up(self, actions: list[int]) -> GeisterStates:
        state = self._game.deal(1, np.random.default_rng(0))
        for action in actions:
            state = self._game.step(state, np.array([action]))
        return state


def _matches(states: GeisterStates, board: Board) -> Array:
    """Which of the states are in play, with the receiver to move, and look like `board`."""
    squares = np.stack([ghost_squares(states.mover), ghost_squares(states.waiter)], axis=1)
    blue = np.stack([from_lanes(states.mover[BLUE]), from_lanes(states.waiter[BLUE])], axis=1)
    shown = (board.squares < 0) | [[True], [False]]
    same: Array = ((squares == board.squares) & ((blue == board.blue) | ~shown)).all(axis=(1, 2))
    same &= states.ending == 0
    return same
