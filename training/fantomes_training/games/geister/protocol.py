"""The boards and commands of the Geister tournament protocol, translated to and from our own rules."""

import re

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.geister.bitboards import Side, from_lanes
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.rules import FIRST_SET_UP, GeisterStates, ghost_squares
from fantomes.layout import Array

LETTERS = "EFGHABCD"  # by ghost: the protocol names the front row first
_DIRECTION_LETTERS = "NESW"

# A board lists the receiver's eight ghosts and then the enemy's, each as x, y and colour. The colour `u` is unknown.
# A captured ghost is at 99, and one that has escaped at 88.
_BOARD = re.compile(r"(?:[0-5]{2}[RB]|99[rb]|88b){8}(?:[0-5]{2}[urb]|99[rb]|88b){8}", re.IGNORECASE)


def parse_board(text: str) -> tuple[Array, Array]:
    """Each ghost's square in its owner's frame, or -1, and whether it is shown as blue. Both are (2, 8), ours first."""
    if not _BOARD.fullmatch(text):
        raise FantomesError(f"the server sent a garbled board: {brief(text)}")
    squares = np.full((2, 8), -1)
    blue = np.zeros((2, 8), bool)
    for place, (x, y, colour) in enumerate(re.findall("(.)(.)(.)", text)):
        side, letter = divmod(place, 8)
        ghost = LETTERS.index("ABCDEFGH"[letter])
        blue[side, ghost] = colour in "Bb"
        if x not in "89":
            square = 6 * (5 - int(y)) + int(x)
            squares[side, ghost] = 35 - square if side else square
    return squares, blue


class Follower:
    """Replays a server's game on our own rules, so that the agent gets the observations of the environment.

    The enemy's hidden colours are a guess, corrected at each capture; the observations never show them.
    """

    def __init__(self, game: Geister, seat: int) -> None:
        self._game = game
        self.seat = seat
        self.actions = [FIRST_SET_UP] * seat  # both players', up to our last turn
        self._state = self._after(self.actions)
        self._pending = FIRST_SET_UP  # our last action, played once the next board shows what it captured

    def view(self) -> tuple[Array, Array]:
        """Our observation and action mask, as a batch of one."""
        return self._game.observe(self._state), self._game.action_mask(self._state)

    def command(self, action: int) -> str:
        """The line that plays `action`."""
        self._pending = action
        if action >= FIRST_SET_UP:
            reds = np.flatnonzero(COLOURINGS[action - FIRST_SET_UP] == 0)
            return "SET:" + "".join(sorted(LETTERS[ghost] for ghost in reds))
        direction, square = divmod(action, 36)
        ghost = ghost_squares(self._state.mover)[0].tolist().index(square)
        return f"MOV:{LETTERS[ghost]},{_DIRECTION_LETTERS[direction]}"

    def follow(self, text: str) -> None:
        """Catch up with the board of a `MOV?` line."""
        squares, blue = parse_board(text)
        if self._pending >= FIRST_SET_UP:  # we move first if the board shows that nobody has moved yet
            self.seat = 0
            self.actions = [self._pending, FIRST_SET_UP]
            self._state = self._after(self.actions)
            if _matches(self._state, squares, blue)[0]:
                return
            self.seat = 1
            self.actions = [FIRST_SET_UP]
            before_reply = self._after([*self.actions, self._pending])
        else:
            colours = COLOURINGS[self._enemy_colouring(blue[1], shown=squares[1] < 0)]
            corrected = rebuild(self._game.observe(self._state), colours[None], self._game.options.max_plies)
            before_reply = self._game.step(corrected, np.array([self._pending]))
        replies, after_reply = self._replies(before_reply)
        found = np.flatnonzero(_matches(after_reply, squares, blue))
        if not len(found):
            raise FantomesError(f"the server sent a board that no legal move leads to: {brief(text)}")
        self._state = after_reply.select(found[0])
        self.actions += [self._pending, int(replies[found[0]])]

    def conclude(self, text: str) -> Array:
        """Our last observation, with the colours that the final board reveals. They also complete `actions`.

        The game may have ended by a move of either player, or by a clock or a foul. The result stands whatever the
        board is like, so one that makes no sense is ignored.
        """
        seat = np.array([self.seat])
        if not _BOARD.fullmatch(text) or len(self.actions) < 2:
            return self._game.observe(self._state, seat)
        squares, blue = parse_board(text)
        all_revealed = "u" not in text.lower()
        shown = (squares[1] < 0) | all_revealed
        self.actions[1 - self.seat] = FIRST_SET_UP + self._enemy_colouring(blue[1], shown)

        before_reply = self._after([*self.actions, self._pending])
        replies, after_reply = self._replies(before_reply)
        candidates = [([self._pending], before_reply)]
        for row, reply in enumerate(replies):
            candidates.append(([self._pending, int(reply)], after_reply.select(row)))
        for last_actions, state in candidates:
            state_squares = np.vstack([ghost_squares(side) for side in state.seen_by(seat)])
            if (state_squares == squares).all():
                self.actions += last_actions
                return self._game.observe(state, seat, reveal=all_revealed)
        return self._game.observe(self._state)

    def _enemy_colouring(self, blue: Array, shown: Array) -> int:
        """The first of the enemy's set-ups that agrees with the colours seen before, and if it can, with `shown`."""
        was_possible = possible_colourings(self._game.observe(self._state))[0]
        agrees = (COLOURINGS[:, shown] == blue[shown]).all(axis=1)
        return int((was_possible * (1 + agrees)).argmax())

    def _replies(self, state: GeisterStates) -> tuple[Array, GeisterStates]:
        """Each legal action, and the state after it."""
        actions = np.flatnonzero(self._game.action_mask(state)[0])
        return actions, self._game.play(state.select(np.zeros_like(actions)), actions)

    def _after(self, actions: list[int]) -> GeisterStates:
        state = self._game.deal(1, np.random.default_rng(0))
        for action in actions:
            state = self._game.step(state, np.array([action]))
        return state


def _matches(states: GeisterStates, squares: Array, blue: Array) -> Array:
    """Which of the states are in play, with the receiver to move, and look like this board."""
    sides = (states.mover, states.waiter)
    same_square = np.stack([ghost_squares(side) for side in sides], axis=1) == squares
    same_colour = np.stack([from_lanes(Side(*side).is_blue) for side in sides], axis=1) == blue
    is_hidden = (squares >= 0) & [[False], [True]]
    return (same_square & (same_colour | is_hidden)).all(axis=(1, 2)) & (states.ending == 0)
