"""`connect`: the Geister tournament protocol, and a client that plays on such a server."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from os import PathLike

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief, check_count
from fantomes.game_ids import first_game_number, ids_of
from fantomes.geister.bitboards import from_lanes
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS, possible_colourings, rebuild
from fantomes.geister.rules import BLUE, FIRST_SET_UP, GeisterStates, ghost_squares
from fantomes.layout import Array
from fantomes.replay import Replay, dumps
from fantomes.user_agents import AgentLike, as_agent
from fantomes_training.output import replay_path, write_atomically

LETTERS = "EFGHABCD"  # by ghost: the protocol names the front row first
_BOARD = re.compile(r"(?:[0-5]{2}[RB]|99[rb]|88b){8}(?:[0-5]{2}[urb]|99[rb]|88b){8}", re.IGNORECASE)
_RESULTS = {"WON:": "win", "LST:": "loss", "DRW:": "draw"}
_REWARDS = {"win": 1, "draw": 0, "loss": -1}
_LONGEST_LINE = 200
_CONNECTING, _FIRST_PATIENCE, _RETRY_EVERY = 30.0, 3.0, 0.1  # seconds
_LONGEST_MOVE = 660.0  # seconds: the server lets a player spend 600 plus 10 on one move


def parse_board(text: str) -> tuple[Array, Array]:
    """Each ghost's square in its owner's frame, or -1, and whether it is shown as blue. Both are (2, 8), ours first."""
    if not _BOARD.fullmatch(text):
        raise FantomesError(f"the server sent a garbled board: {brief(text)}")
    squares, blue = np.full((2, 8), -1), np.zeros((2, 8), bool)
    for place, (x, y, colour) in enumerate(re.findall("(.)(.)(.)", text)):
        side, ghost = place // 8, LETTERS.index("ABCDEFGH"[place % 8])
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
        self._game, self.seat = game, seat
        self.actions = [FIRST_SET_UP] * seat  # both players', up to our last turn
        self._state = self._after(self.actions)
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
        squares, blue = parse_board(text)
        if self._pending >= FIRST_SET_UP:  # the board tells who moved first
            self.seat, self.actions = 0, [self._pending, FIRST_SET_UP]
            self._state = self._after(self.actions)
            if _matches(self._state, squares, blue)[0]:
                return
            self.seat, self.actions = 1, [FIRST_SET_UP]
            before = self._after([*self.actions, self._pending])
        else:
            colours = COLOURINGS[self._colouring(blue[1], squares[1] < 0)]
            corrected = rebuild(self.view()[0], colours[None], self._game.options.max_plies)
            before = self._game.step(corrected, np.array([self._pending]))
        replies, after = self._replies(before)
        found = np.flatnonzero(_matches(after, squares, blue))
        if not len(found):
            raise FantomesError(f"the server sent a board that no legal move leads to: {brief(text)}")
        self._state = after.select(found[0])
        self.actions += [self._pending, int(replies[found[0]])]

    def conclude(self, text: str) -> Array:
        """Our last observation, with the colours that the final board reveals. They also complete `actions`.

        The game may have ended by a move of either player, or by a clock or a foul. The result stands whatever the
        board is like, so one that makes no sense is ignored.
        """
        game, observation, seat = self._game, self.view()[0], np.array([self.seat])
        if not _BOARD.fullmatch(text) or len(self.actions) < 2:
            return game.observe(self._state, seat)
        (squares, blue), revealed = parse_board(text), "u" not in text.lower()
        self.actions[1 - self.seat] = FIRST_SET_UP + self._colouring(blue[1], (squares[1] < 0) | revealed)
        before = self._after([*self.actions, self._pending])
        replies, after = self._replies(before)
        endings = [([self._pending], before)]
        endings += [([self._pending, int(reply)], after.select(row)) for row, reply in enumerate(replies)]
        for actions, state in endings:
            if (np.vstack([ghost_squares(side) for side in state.seen_by(seat)]) == squares).all():
                self.actions += actions
                return game.observe(state, seat, reveal=revealed)
        return observation

    def _colouring(self, blue: Array, shown: Array) -> int:
        """The first of the enemy's set-ups that agrees with the colours shown, and with those seen before."""
        agree = (COLOURINGS[:, shown] == blue[shown]).all(axis=1)
        return int((possible_colourings(self.view()[0])[0] * (1 + agree)).argmax())

    def _replies(self, before: GeisterStates) -> tuple[Array, GeisterStates]:
        actions = np.flatnonzero(self._game.action_mask(before)[0])
        return actions, self._game.play(before.select(np.zeros_like(actions)), actions)

    def _after(self, actions: list[int]) -> GeisterStates:
        state = self._game.deal(1, np.random.default_rng(0))
        for action in actions:
            state = self._game.step(state, np.array([action]))
        return state


def _matches(states: GeisterStates, squares: Array, blue: Array) -> Array:
    """Which of the states are in play, with the receiver to move, and look like this board."""
    placed = np.stack([ghost_squares(states.mover), ghost_squares(states.waiter)], axis=1) == squares
    coloured = np.stack([from_lanes(states.mover[BLUE]), from_lanes(states.waiter[BLUE])], axis=1) == blue
    hidden = (squares >= 0) & [[False], [True]]
    return (placed & (coloured | hidden)).all(axis=(1, 2)) & (states.ending == 0)


def connect(
    agent: AgentLike,
    port: int,
    host: str = "127.0.0.1",
    *,
    games: int = 1,
    seat: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    replays: str | PathLike[str] | None = None,
    name: str = "fantomes",
) -> Iterator[str]:
    """Play `games`, one per connection, and yield `win`, `draw` or `loss` after each.

    `seat` matters only to the set-up's observation. By default an even port, such as 10000, is the first player's.
    `timeout` limits each silence of the server. By default we wait as the server does: without limit for the other
    player to join, then for as long as its clock allows. The file `replays` gets each game as it ends, with `name` for
    the agent.
    """
    if (timeout is not None and not 0 < timeout <= 86_400) or not 0 < port < 2**16:
        raise FantomesError("the timeout should be above 0 and at most a day, and the port from 1 to 65535")
    player = as_agent(agent)
    game, rng, first = Geister(), make_rng(seed), first_game_number()
    games, start = check_count("games", games), game.position(game.deal(1, rng))
    path, played = None if replays is None else replay_path(replays, games), []
    for number in range(games):
        patience = timeout or _LONGEST_MOVE
        ids = ids_of(first + number, np.zeros(1, np.int64), 2)
        follower = Follower(game, port % 2 if seat is None else seat)
        with _join(host, port, timeout, patience if number else min(patience, _FIRST_PATIENCE)) as link:
            try:
                result, board = _play(link, follower, player, rng, ids)
            except (ConnectionError, TimeoutError) as error:
                raise FantomesError(f"the server dropped the connection before the game was over: {error}") from None
        last = follower.conclude(board)
        player.finish(last, np.array([_REWARDS[result]], np.float32), ids)
        if path:
            played.append(Replay(game, start, follower.actions, [name, "opponent"][:: -1 if follower.seat else 1]))
            write_atomically(path, dumps(played).encode())
        yield result


def _join(host: str, port: int, timeout: float | None, patience: float) -> socket.socket:
    """Connect and wait for `SET?`. Between games a server may refuse or drop a connection, so try for a while."""
    deadline = time.monotonic() + patience
    while True:
        try:
            with ExitStack() as on_failure:
                link = on_failure.enter_context(socket.create_connection((host, port), timeout or _CONNECTING))
                link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # so that a dead host ends the wait
                link.settimeout(timeout)
                if (line := _read(link)) != "SET?":
                    raise FantomesError(f"the server's greeting is garbled: expected SET?, got {brief(line)}")
                on_failure.pop_all()
                return link
        except (socket.gaierror, UnicodeError):
            raise FantomesError(f"unknown host {brief(host)}") from None
        except OSError as error:
            if time.monotonic() > deadline:
                raise FantomesError(f"cannot join a game at {host}:{port}: {error}. Is the server running?") from None
            time.sleep(_RETRY_EVERY)


def _read(link: socket.socket) -> str:
    """The next line. With no buffer, what follows it stays in the socket."""
    try:
        with link.makefile("rb", buffering=0) as stream:
            line = stream.readline(_LONGEST_LINE)
    except TimeoutError as error:
        if error.errno is not None:  # the network's limit, not ours
            raise
        raise FantomesError(f"the server was silent for {link.gettimeout():g} s; see `timeout=`") from None
    if len(line) < _LONGEST_LINE and not line.endswith(b"\n"):
        raise ConnectionError("it hung up")
    return line.decode("latin-1").strip()


def _play(
    link: socket.socket, follower: Follower, agent: Agent, rng: np.random.Generator, ids: Array
) -> tuple[str, str]:
    """The result, and the final board."""
    while True:
        observation, mask = follower.view()
        action = int(np.asarray(agent.act(observation, mask, rng, games=ids))[0])
        if action not in np.flatnonzero(mask):
            raise FantomesError(f"the agent chose the illegal action {action}")
        command = follower.command(action)
        link.sendall(f"{command}\r\n".encode())
        if (line := _read(link)) == "NG":
            raise FantomesError(f"the server refused {command}")
        if line in ("OK", "OKR", "OKB"):  # the colour is taken from the next board, which is always right
            line = _read(link)
        if line[:4] in _RESULTS:
            return _RESULTS[line[:4]], line[4:]
        if not line.startswith("MOV?"):
            raise FantomesError(f"the server sent a garbled line: {brief(line)}")
        follower.follow(line[4:])
        link.settimeout(link.gettimeout() or _LONGEST_MOVE)  # both players are here, so the clocks run
