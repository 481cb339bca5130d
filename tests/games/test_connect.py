"""The client against a tournament server on loopback, which referees with the AEC environment."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fantomes import FantomesError, geister_v0, make_game
from fantomes.agents import RandomAgent
from fantomes.replay import read_replays
from fantomes_training.games.geister import client
from fantomes_training.games.geister.client import connect
from fantomes_training.games.geister.protocol import Follower
from running import fantomes

START = "14R24R34R44R15B25B35B45B41u31u21u11u40u30u20u10u"
GHOST_OF = dict(zip("ABCDEFGH", [4, 5, 6, 7, 0, 1, 2, 3], strict=True))


@contextmanager
def serving(*handlers):
    """Each handler gets one connection, in turn."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)

    def serve():
        for handler in handlers:
            with listener.accept()[0] as link:
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handler(link)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    with listener:
        yield listener.getsockname()[1]
        thread.join(60)


def board_text(env, agent):
    parts, text, over = env.layout.unpack(env.full_observation(agent)), "", env.terminations[agent]
    for side in ("own", "enemy"):
        for ghost in GHOST_OF.values():
            row, column, blue = (int(parts[f"{side}_{name}"][ghost]) for name in ("row", "column", "is_blue"))
            place = (
                f"{column - 1}{6 - row}{'RB'[blue]}"
                if side == "own"
                else f"{6 - column}{row - 1}{'rb'[blue] if over else 'u'}"
            )
            text += place if row else "99" + "rb"[blue]
    return text


class Referee:
    def __init__(self, seat, split):
        self.agent, self.split, self.rng = f"player_{seat}", split, np.random.default_rng(seat)
        self.observations, self.results, self.ends = [], [], []

    def send(self, link, text):
        cut = int(self.rng.integers(1, len(text))) if self.split else 0
        link.sendall(text[:cut].encode())
        time.sleep(0.001 * self.split)
        link.sendall(text[cut:].encode())

    def __call__(self, link):
        env, lines, reply = geister_v0.env(), link.makefile("r", newline="\r\n"), ""
        env.reset()
        house = env.game.scripted("random" if len(self.results) % 2 else "heuristic")
        while not env.terminations[self.agent]:
            seen = env.last()[0]
            if env.agent_selection != self.agent:
                env.step(house.act(seen["observation"][None], seen["action_mask"][None], self.rng)[0])
                continue
            self.observations.append(seen["observation"].tolist())
            self.send(link, f"{reply}MOV?{board_text(env, self.agent)}\r\n" if reply else "SET?\r\n")
            env.step(self.action(lines.readline().strip(), env.layout.unpack(seen)))
            reply = str(self.rng.choice(["OK \r\n", "OKR\r\n", "OKB\r\n"]))  # a client must trust the board
        assert not env.infos[self.agent]["illegal_move"]
        self.results.append({1: "win", 0: "draw", -1: "loss"}[env.rewards[self.agent]])
        self.ends.append((env.position(), env.full_observation(self.agent).tolist(), env.rewards[self.agent]))
        word = {"win": "WON", "draw": "DRW", "loss": "LST"}[self.results[-1]]
        self.send(link, f"{reply}{word}:{board_text(env, self.agent)}\r\n")

    def action(self, line, parts):
        if line.startswith("SET:"):
            blues = tuple(sorted(ghost for letter, ghost in GHOST_OF.items() if letter not in line[4:]))
            return 144 + list(combinations(range(8), 4)).index(blues)
        ghost = GHOST_OF[line[4]]
        return 36 * "NESW".index(line[6]) + 6 * int(parts["own_row"][ghost]) + int(parts["own_column"][ghost]) - 7


class Recorder:
    def __init__(self):
        self.observations, self.ends, self.player = [], [], make_game("geister").scripted("heuristic")

    def finish(self, observations, rewards, games):
        self.ends.append((observations[0].tolist(), rewards[0]))

    def act(self, observations, action_masks, rng, games=None):
        self.observations += observations.tolist()
        return self.player.act(observations, action_masks, rng)


def hang_up(link):
    pass


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("split", [False, True])
def test_whole_games_with_the_environments_observations(seat, split, tmp_path):
    referee, agent = Referee(seat, split), Recorder()
    with serving(referee, hang_up, referee, referee, referee) as port:
        results = list(connect(agent, port, games=4, seat=seat, seed=0, replays=tmp_path / "games.json"))
    assert results == referee.results
    assert agent.observations == referee.observations
    finals = [each.game.position(each.states()[-1]) for each in read_replays(tmp_path / "games.json")]
    assert [(final, *end) for final, end in zip(finals, agent.ends, strict=True)] == referee.ends


def test_command():
    referee = Referee(1, split=False)
    with serving(referee) as port:
        done = fantomes("connect", "heuristic", "--port", port)
    assert (done.returncode, done.stderr) == (0, f"game 1: {referee.results[0]}\n")


def script(*replies):
    def handler(link):
        for reply in replies:
            link.sendall(reply)
            with suppress(ConnectionResetError):  # the client may leave with some of it unread
                link.recv(100)

    return handler


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (script(b""), "silent"),
        (script(b"SET?\r\n"), "dropped"),
        (script(b"HTTP/1.1 400\r\n"), "garbled"),
        (script(b"x" * 999), "garbled"),
        (script(b"SET?\r\n", b"NG \r\n"), "refused SET:"),
        (script(b"SET?\r\n", b"OK \r\nMOV?14R\xff\r\n"), "garbled board"),
        (script(b"SET?\r\n", b"OK \r\nMOV?" + START.replace("41u", "43u").encode() + b"\r\n"), "no legal move"),
    ],
)
def test_faulty_server_gets_a_clear_error(handler, cause):
    with serving(handler) as port, pytest.raises(FantomesError, match=cause):
        list(connect(RandomAgent(), port, timeout=0.5 if cause == "silent" else 30))


@pytest.mark.parametrize("board", ["", START, START.replace("u", "b"), START.replace("41u", "88b")])
def test_a_game_that_ends_by_a_foul_counts_whatever_its_final_board(board, tmp_path):
    replies = b"SET?\r\n", f"OK \r\nMOV?{START}\r\n".encode(), f"OK \r\nWON:{board}\r\n".encode()
    agent = SimpleNamespace(act=lambda _, masks, rng, games: masks.argmax(axis=1))
    with serving(script(*replies)) as port:
        assert list(connect(agent, port, replays=tmp_path / "games.json")) == ["win"]
    assert len(read_replays(tmp_path / "games.json")) == 1


def test_default_waits_without_limit_for_the_other_player_to_join_but_not_to_move(monkeypatch):
    monkeypatch.setattr(client, "_LONGEST_MOVE", 0.05)
    received = []

    def slow(link):
        for line in (b"SET?\r\n", f"OK \r\nMOV?{START}\r\n".encode()):
            time.sleep(0.3)
            link.sendall(line)
            received.append(link.recv(100)[:4])
        link.recv(100)

    with serving(slow) as port, pytest.raises(FantomesError, match=r"silent for 0\.05 s"):
        list(connect(SimpleNamespace(act=lambda _, masks, rng, games: masks.argmax(axis=1)), port))
    assert received == [b"SET:", b"MOV:"]


def test_refused_connection_gets_a_clear_error():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FantomesError, match="refused"):
            list(connect(RandomAgent(), closed.getsockname()[1], timeout=0.3))


def test_first_board_of_the_protocols_description():
    follower = Follower(make_game("geister"), 0)
    assert follower.command(144) == "SET:ABCD"
    follower.follow(START)
    assert follower.command(7) == "MOV:A,N"


@settings(max_examples=200, deadline=None, derandomize=True)
@given(start=st.integers(0, 48), junk=st.text(max_size=3) | st.text("0123459RBrbu", min_size=1, max_size=3))
def test_any_board_is_followed_or_cleanly_refused(start, junk):
    follower = Follower(make_game("geister"), 0)
    follower.command(144)
    try:
        follower.follow(START[:start] + junk + START[start + len(junk) :])
    except FantomesError as error:
        assert "the server sent" in str(error)
    else:
        assert follower.view()[1].sum() == 8
