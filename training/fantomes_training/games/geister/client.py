"""`connect`: the Geister tournament protocol, and a client that plays on such a server."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from fantomes.agents import Agent, first_game_number
from fantomes.batch import check_count, make_rng
from fantomes.errors import FantomesError, brief
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.state import BLUE, FIRST_SET_UP, GeisterStates, ghost_squares
from fantomes.layout import Array

# The text of the Geister tournament protocol, and a game followed from the boards that a server sends.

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


# `connect`: play on a Geister tournament server.

_RESULTS = {"WON:": "win", "LST:": "loss", "DRW:": "draw"}
_LONGEST_LINE = 200
_CONNECTING, _FIRST_PATIENCE, _RETRY_EVERY = 30.0, 3.0, 0.1  # seconds
_LONGEST_MOVE = 660.0  # seconds: the server lets a player spend 600 plus 10 on one move


class _Dropped(FantomesError):
    pass


class _Connection:
    def __init__(self, link: socket.socket, timeout: float | None) -> None:
        self._link, self.timeout, self._received = link, timeout, b""
        link.setsockopt(
            socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1
        )  # so that even a wait with no limit ends with the host

    def send(self, line: str) -> None:
        try:
            self._link.sendall(line.encode() + b"\r\n")
        except OSError as error:
            raise _Dropped(f"the server dropped the connection: {error.strerror}") from None

    def read(self) -> str:
        """The next line, however the network joined or split it."""
        deadline = time.monotonic() + (self.timeout or 0)
        while b"\n" not in self._received:
            if len(self._received) > _LONGEST_LINE:
                raise FantomesError(f"the server sent a garbled line, with no end: {brief(self._received)}")
            try:
                self._link.settimeout(self.timeout and max(deadline - time.monotonic(), 1e-3))
                data = self._link.recv(4096)
            except OSError as error:
                if isinstance(error, TimeoutError) and error.errno is None:  # our limit, not the network's
                    raise FantomesError(f"the server was silent for {self.timeout:g} s; see --timeout") from None
                data = b""
            if not data:
                raise _Dropped("the server dropped the connection before the game was over")
            self._received += data
        line, _, self._received = self._received.partition(b"\n")
        return line.decode("latin-1").strip()


def connect(
    agent: Agent,
    port: int,
    host: str = "127.0.0.1",
    *,
    games: int = 1,
    seat: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
) -> Iterator[str]:
    """Play `games`, one per connection, and yield `win`, `draw` or `loss` after each.

    `seat` matters only to the set-up's observation. By default an even port, such as 10000, is the first player's.
    `timeout` limits the wait for each line. By default we wait as the server does: without limit for the other player
    to join, then for as long as its clock allows.
    """
    if (timeout is not None and not 0 < timeout <= 86_400) or not 0 < port < 2**16:
        raise FantomesError("the timeout should be above 0 and at most a day, and the port from 1 to 65535")
    game, rng, first = Geister(), make_rng(seed), first_game_number()
    for number in range(check_count("games", games)):
        with ExitStack() as stack:
            patience = timeout or _LONGEST_MOVE
            connection = _join(stack, host, port, timeout, patience if number else min(patience, _FIRST_PATIENCE))
            result = _play(
                connection, Follower(game, port % 2 if seat is None else seat), agent, rng, 2 * (first + number)
            )
        yield result


def _join(stack: ExitStack, host: str, port: int, timeout: float | None, patience: float) -> _Connection:
    """Connect and wait for `SET?`. Between games a server may refuse or drop a connection, so try for a while."""
    deadline = time.monotonic() + patience
    while True:
        try:
            link = stack.enter_context(socket.create_connection((host, port), timeout or _CONNECTING))
            connection = _Connection(link, timeout)
            if (line := connection.read()) != "SET?":
                raise FantomesError(f"the server's greeting is garbled: expected SET?, got {brief(line)}")
            return connection
        except (socket.gaierror, UnicodeError):
            raise FantomesError(f"unknown host {brief(host)}") from None
        except (OSError, _Dropped) as error:
            stack.close()
            if time.monotonic() > deadline:
                raise FantomesError(f"cannot join a game at {host}:{port}: {error}. Is the server running?") from None
            time.sleep(_RETRY_EVERY)


def _play(connection: _Connection, follower: Follower, agent: Agent, rng: np.random.Generator, number: int) -> str:
    while True:
        observation, mask = follower.view()
        action = int(np.asarray(agent.act(observation, mask, rng, games=np.array([number])))[0])
        if action not in np.flatnonzero(mask):
            raise FantomesError(f"the agent chose the illegal action {action}")
        connection.send(command := follower.command(action))
        line = connection.read()
        if line == "NG":
            raise FantomesError(f"the server refused {command}")
        if line in ("OK", "OKR", "OKB"):  # the colour is taken from the next board, which is always right
            line = connection.read()
        if line[:4] in _RESULTS:
            return _RESULTS[line[:4]]
        if not line.startswith("MOV?"):
            raise FantomesError(f"the server sent a garbled line: {brief(line)}")
        follower.follow(line[4:])
        connection.timeout = connection.timeout or _LONGEST_MOVE  # both players are here, so the clocks run
