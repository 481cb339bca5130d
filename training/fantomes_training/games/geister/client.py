"""`connect`: a client that plays on a Geister tournament server. `protocol.py` reads its boards."""

import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief, check_count
from fantomes.game_ids import first_game_number, ids_of
from fantomes.geister.game import Geister
from fantomes.layout import Array
from fantomes.replay import Replay, dumps
from fantomes.user_agents import AgentLike, as_agent
from fantomes_training.games.geister.protocol import Follower
from fantomes_training.output import replay_path, write_atomically

_RESULTS = {"WON:": "win", "LST:": "loss", "DRW:": "draw"}
_REWARDS = {"win": 1, "draw": 0, "loss": -1}
_LONGEST_LINE = 200
_CONNECT_TIMEOUT = 30.0  # seconds, as are the next three
_FIRST_JOIN_TIMEOUT = 3.0
_RETRY_EVERY = 0.1
_LONGEST_MOVE = 660.0  # the server lets a player spend 600 plus 10 on one move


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
    weights: Sequence[str] | None = None,
) -> Iterator[str]:
    """Play `games`, one per connection, and yield `win`, `draw` or `loss` after each.

    `seat` matters only to the set-up's observation. By default an even port, such as 10000, is the first player's.
    `timeout` limits each silence of the server. By default we wait as the server does: without limit for the other
    player to join, then for as long as its clock allows. The file `replays` gets each game as it ends, with the
    agent's `name` and the hashes of its `weights`.
    """
    if timeout is not None and not 0 < timeout <= 86_400:
        raise FantomesError(f"the timeout should be above 0 seconds and at most a day, not {timeout}")
    if not 0 < port < 2**16:
        raise FantomesError(f"the port should be from 1 to 65535, not {port}")
    player = as_agent(agent)
    games = check_count("games", games)
    path = None if replays is None else replay_path(replays, games)
    game = Geister()
    rng = make_rng(seed)
    start = game.position(game.deal(1, rng))
    first_number = first_game_number()
    played = []
    for number in range(games):
        patience = timeout or _LONGEST_MOVE
        if number == 0:  # a server that is not running should be reported quickly
            patience = min(patience, _FIRST_JOIN_TIMEOUT)
        ids = ids_of(first_number + number, np.zeros(1, np.int64), 2)
        follower = Follower(game, port % 2 if seat is None else seat)
        with _join(host, port, timeout, patience) as link:
            try:
                result, board = _play(link, follower, player, rng, ids)
            except (ConnectionError, TimeoutError) as error:
                raise FantomesError(f"the server dropped the connection before the game was over: {error}") from None
        last_observation = follower.conclude(board)
        player.finish(last_observation, np.array([_REWARDS[result]], np.float32), ids)
        if path:
            by_side = slice(None, None, -1 if follower.seat else 1)
            hashes = None if weights is None else [list(weights), []][by_side]
            played.append(Replay(game, start, follower.actions, [name, "opponent"][by_side], hashes))
            write_atomically(path, dumps(played).encode())
        yield result


def _join(host: str, port: int, timeout: float | None, patience: float) -> socket.socket:
    """Connect and wait for `SET?`. Between games a server may refuse or drop us, so retry for `patience` seconds."""
    deadline = time.monotonic() + patience
    while True:
        try:
            with ExitStack() as on_failure:
                link = on_failure.enter_context(socket.create_connection((host, port), timeout or _CONNECT_TIMEOUT))
                link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # so that a dead host ends the wait
                link.settimeout(timeout)
                line = _read(link)
                if line != "SET?":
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
        line = _read(link)
        if line == "NG":
            raise FantomesError(f"the server refused {command}; check that it plays the standard rules")
        if line in ("OK", "OKR", "OKB"):  # the colour is taken from the next board, which is always right
            line = _read(link)
        if line[:4] in _RESULTS:
            return _RESULTS[line[:4]], line[4:]
        if not line.startswith("MOV?"):
            raise FantomesError(f"the server sent a garbled line: {brief(line)}")
        follower.follow(line[4:])
        link.settimeout(link.gettimeout() or _LONGEST_MOVE)  # both players are here, so the clocks run
