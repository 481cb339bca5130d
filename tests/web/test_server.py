"""The server of `fantomes play`, over HTTP on a free loopback port."""

import json
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from asking import FOG, Scripted, Session, offers
from browsing import ESCAPE, ON_THE_EXIT

import fantomes_training
from fantomes import make_game
from fantomes.ludicitude import solver
from fantomes.ludicitude.solver import Retrograde
from fantomes.replay import read_replays
from fantomes_training import shipped
from fantomes_training.web import open_tables
from fantomes_training.web.guard import MAX_BODY_BYTES
from fantomes_training.web.menu import Menu

PLAY = [sys.executable, "-m", "fantomes_training", "play", "--no-browser"]
REAL_ROOT = shipped.ROOT


def test_every_variant_has_opponents_that_finish_a_game_whose_replay_loads(serve, tmp_path):
    client = serve()
    for game, menu in client.get("/api/menu").json()["games"].items():
        short = {"Draw after": menu["questions"].pop("Draw after")[-1]}
        for answers in [{question: each[-1]} | short for question, each in menu["questions"].items()]:
            session = Session(client, game, [names[0] for names in offers(client, game, answers)], answers)
            while not session.view["result"]:
                session.step("advance")
            assert "illegal" not in session.view["result"]["reason"]
            (tmp_path / "replay.json").write_text(session.get("/replay").text)
            [replay] = read_replays(tmp_path / "replay.json")
            winners = np.flatnonzero(replay.game.sides == replay.states()[-1].winner[0]).tolist()
            assert (len(replay.actions), winners) == (len(session.view["log"]), session.view["result"]["winners"])


@pytest.mark.parametrize("seat", [0, 1])
def test_geister_twins_that_differ_in_the_agents_colours_get_the_same_replies(serve, seat):
    agent = Scripted()
    client, seen = serve(agent), []
    for set_up in (144, 213):
        agent.actions = [set_up, 7, 13]
        session, replies = Session(client, "geister", [None, "Scripted"][:: 1 - 2 * seat]), []
        for step in [150, "advance", 7, "advance"] if seat == 0 else ["advance", 150, "advance", 7, "advance"]:
            replies += session.step(step).everything()
        seen.append(replies)
    assert seen[0] == seen[1]
    assert {belief["blue"] for belief in session.get("/insight").json()["beliefs"]} == {0.5}
    assert session.post("hint").json()["action"] in [move["action"] for move in session.view["moves"]]


def test_ghosts_learn_nothing_of_objectives_jumps_or_jump_offers(serve, deal):
    agent = Scripted()
    client, seen = serve(agent), []
    twins = {"13,15,17,22": [2, 4], "6,7,15,17": [5], "4,13,15,19": [1, 1]}  # he jumps, cannot jump, declines
    for objectives, agent.actions in twins.items():
        deal(f"pawns=9,20,3 seen=9,20,16 key=green open={objectives}")
        session = Session(client, "ludicitude", [None, None, "Scripted"], FOG)
        seen.append([session.step(step).everything() for step in ("advance", 10, 21)])
        assert not agent.actions
    assert seen[0] == seen[1] == seen[2]
    assert session.view["log"][0] == {"seat": 2, "words": "moves out of sight"}
    assert session.view["scene"]["pawns"][2] == {"seat": 2, "card": None, "last_seen": 16}


def test_pacman_learns_nothing_of_ghosts_out_of_sight(serve, deal):
    agent = Scripted()
    client, seen = serve(agent), []
    deal("pawns=9,20,3 open=13,15,17,22")
    for agent.actions in ([8, 21], [10, 23]):
        session = Session(client, "ludicitude", ["Scripted", "Scripted", None], {"Pawns see": "2 links"})
        seen.append([session.step(step).everything() for step in (4, "advance", "advance")])
    assert seen[0] == seen[1]


def test_the_end_shows_all_colours_and_allows_the_replay(serve):
    session = Session(serve(Scripted(144, 0)), "geister", [None, "Scripted"]).step(144, "advance", 7)
    assert [ghost["colour"] for ghost in session.view["scene"]["ghosts"] if not ghost["near"]] == [None] * 8
    assert session.get("/replay").status_code == 409
    session.step("advance")  # there is no ghost on square 0
    assert session.view["result"]["reason"] == "The loser made an illegal move."
    far = {ghost["square"]: ghost["colour"] for ghost in session.view["scene"]["ghosts"] if not ghost["near"]}
    assert far == dict.fromkeys([31, 32, 33, 34], "blue") | dict.fromkeys([25, 26, 27, 28], "red")
    assert session.get("/replay").json()["games"][0]["players"] == ["person", "Scripted"]


def test_a_screen_on_its_way_to_the_other_side_shows_nothing(serve):
    client = serve()
    first, second = (Session(client, "geister", [None, None]).step("uncover", set_up) for set_up in (144, 213))
    assert first.view["covered"] and "scene" not in first.view
    assert not any("colour" in text for status, text in first.everything() if status == 200)
    assert first.post("uncover", number=0).status_code == 409  # from a curtain that is out of date
    assert first.everything() == second.everything()
    assert first.step("uncover").everything() == second.step("uncover").everything()
    assert len(first.view["moves"]) == 70
    assert client.get(first.path).json()["covered"]


@pytest.mark.parametrize(("answers", "covered"), [({}, False), (FOG, True)])
def test_the_screen_is_handed_over_only_between_sides_with_secrets(serve, answers, covered):
    session = Session(serve(), "ludicitude", [None] * 3, answers).step(*["uncover"] * covered)
    assert [session.step(card).view["covered"] for card in (0, 20)] == [False, covered]


def test_the_solver_names_the_winner_and_the_move_that_threw_it_away(serve, deal):
    deal("pawns=6,21,3 open=1,10,22 placed=15")
    session = Session(serve(), "ludicitude", [None] * 3)
    assert session.post("hint").json() == {"adviser": "perfect", "action": 1}
    session.step(5)
    before, after = session.get("/insight?at=0").json(), session.get("/insight").json()
    assert (before["results"], before["mistakes"], after["results"]) == ([-1], [], [-1, 1])
    text = "Pacman threw away the win by moving to blue triangle; moving to green square would have kept it."
    assert after["mistakes"] == [{"at": 1, "text": text, "better": 1}]


def test_a_jump_that_threw_the_game_away_should_have_been_declined(serve):
    client = serve(rules={"teleport": True}, position="phase=jump pawns=8,22,2 key=cross open=1,10 placed=15,17")
    [mistake] = Session(client, "ludicitude", [None] * 3).step(7).get("/insight").json()["mistakes"]
    assert mistake["text"].endswith("; declining the jump would have kept it.")


def test_the_hint_for_a_set_up_differs_between_games_and_players_but_not_when_asked_again(serve, monkeypatch):
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)
    monkeypatch.setattr(shipped, "ROOT", REAL_ROOT)
    client, hints = serve(), []
    for _ in range(4):
        session = Session(client, "geister", [None, None])
        for _ in range(2):
            hints.append(session.step("uncover").post("hint").json()["action"])
            assert session.post("hint").json()["action"] == hints[-1]
            session.step(hints[-1])
    assert len(set(hints)) >= 5


@pytest.mark.parametrize(("played", "verdict"), [(28, "Pacman wins"), (29, "a draw")])
def test_a_win_that_the_round_limit_cuts_off_is_a_draw(serve, deal, played, verdict):
    deal(f"pawns=20,22,4 open=1,10,21 placed=15 round={played}")
    assert verdict in Session(serve(), "ludicitude", [None] * 3).get("/insight").json()["verdict"]


def test_games_that_need_one_deal_at_the_same_time_solve_it_once(serve, deal, monkeypatch):
    deal("pawns=6,21,3 open=1,10,22 placed=15")
    client, solved, solve = serve(rules={"target": 3, "board": "cross"}), [], Retrograde.solve
    solver._shared_solver.cache_clear()
    solver.solver_for(make_game("ludicitude", target=3, board="cross").options)
    monkeypatch.setattr(Retrograde, "solve", lambda *args: solved.append(1) or solve(*args))
    sessions = [Session(client, "ludicitude", [None] * 3) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert {reply.status_code for reply in pool.map(lambda each: each.get("/insight"), sessions)} == {200}
    assert solved == [1]


def test_illegal_stale_and_malformed_requests_change_nothing(serve):
    session = Session(serve(), "geister", [None, "random"])
    stale = session.view["stamp"]
    assert session.step(144).post("move", action=7).status_code == 409  # the agent's turn
    before = session.step("advance").view
    for action in (0, 144, 214, -1, 10**30, 7.0, "7", True, None, [7]):
        assert session.post("move", action=action).status_code == 422, action
    for body in (b"", b"{", b"[" * 5000, b"\xff", b'{"stamp": NaN}', b'{"\\ud800": 1}'):
        reply = session.client.post(session.path + "/move", content=body, headers={"Content-Type": "application/json"})
        assert reply.status_code in (400, 422), body
    assert session.post("move", action=7, stamp=stale).status_code == 409
    assert session.post("advance").status_code == 409
    assert [session.get(query).status_code for query in ("?at=-1", "?at=3", "?at=x", "0")] == [422, 422, 422, 404]
    assert session.get().json() == before


def test_the_page_can_pick_only_what_was_offered(serve, tmp_path):
    (board := tmp_path / "board.yaml").write_text("links: [[12, 0], [14, 21]]")
    client, wish = serve(), {"game": "ludicitude", "answers": {}, "players": [None] * 3}
    specs = ("fantomes.agents:RandomAgent", "team:random,random", str(tmp_path), "", "\ud800")
    for fault in [
        *({"players": [spec, None, None]} for spec in specs),
        {"players": [None, None, "perfect"], "answers": FOG},
        {"players": [None]},
        {"game": "chess"},
        {"answers": {"Board": str(board)}},
        {"answers": {"board": "cross"}},
    ]:
        reply = client.post(
            "/api/games", content=json.dumps(wish | fault), headers={"Content-Type": "application/json"}
        )
        assert reply.status_code == 422, fault
    assert client.post("/api/games", json=wish).status_code == 201


def test_foreign_hosts_and_origins_and_large_bodies_are_refused(serve):
    session = Session(client := serve(), "geister", [None, "random"])
    path, move, port = session.path + "/move", {"stamp": session.view["stamp"], "action": 144}, client.base_url.port
    foreign = [{"Host": name} for name in ("other.test", f"localhost.other.test:{port}")]
    foreign += [{"Origin": name} for name in ("http://other.test", "null", f"http://127.0.0.1:{port + 1}")]
    for headers in foreign:
        assert client.post(path, json=move, headers=headers).status_code == 403
        assert client.get("/", headers=headers).status_code == 403
    assert client.post(path, content=json.dumps(move) + " " * MAX_BODY_BYTES).status_code == 413
    assert client.post(path, content=iter([json.dumps(move).encode()])).status_code == 411
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.post(path, json=move, headers=own).status_code == 200


def test_only_games_that_are_over_make_room_the_least_recently_used_first(serve, monkeypatch):
    monkeypatch.setattr(open_tables, "MAX_SETTLED", 2)
    client = serve(position=ON_THE_EXIT)
    live, first, second, third = (Session(client, "geister", [None, "random"]) for _ in range(4))
    for session in (first, second, third):
        first.get()
        session.step(ESCAPE).post("again")
    assert [session.get().status_code for session in (live, first, second, third)] == [200, 200, 404, 200]


def test_a_slow_agent_holds_up_only_its_own_game(serve):
    thinking, release = threading.Event(), threading.Event()
    client = serve(Scripted(lambda: thinking.set() or (release.wait(120) and 144)))
    slow = Session(client, "geister", ["Scripted", None])
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(slow.post, "advance")
        try:
            assert thinking.wait(60)
            assert slow.get().json()["busy"]
            assert slow.post("advance").status_code == 409
            assert len(Session(client, "geister", ["random", None]).step("advance", 144).view["log"]) == 2
        finally:
            release.set()
        assert pending.result().json()["mover"] == 1


def test_an_agent_that_fails_leaves_the_game_as_it_was(serve, caplog):
    session = Session(serve(Scripted(lambda: {}["its secret"], 144)), "geister", ["Scripted", None])
    reply = session.post("advance")
    assert reply.status_code == 500 and "its secret" not in reply.text and "its secret" in caplog.text
    assert session.step("advance").view["mover"] == 1


def test_the_default_opponent_is_the_checkpoint_that_fits_the_rules(serve, tmp_path):
    assert offers(serve(), "ludicitude")[0] == ["perfect", "heuristic", "random"]
    assert offers(serve(), "ludicitude", FOG)[0] == ["heuristic", "random"]
    tiny = {"total_steps": 512, "threads": 1, "ppo": {"num_envs": 32, "n_steps": 16}, "network": {"width": 16}}
    for game in ("geister", "ludicitude"):
        fantomes_training.train({"game": game, "evaluation": {"games": 0}, **tiny}, tmp_path / game, progress=False)
    shutil.copytree(tmp_path / "geister/latest", tmp_path / "checkpoints/geister")
    for name, options in {"pacman": {}, "ghosts": {}, "ghosts-trap": {"capture": "trap"}}.items():
        path = shutil.copytree(tmp_path / "ludicitude/latest", tmp_path / "checkpoints" / name) / "checkpoint.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"role": name[:6], "options": options}))
    client = serve(own := str(tmp_path / "geister"))
    assert offers(client, "geister")[1] == [own, "adaptive:geister", "geister", "search:geister", "heuristic", "random"]
    for capture, defaults in {"Contact": ["ghosts", "pacman"], "Trapping him": ["ghosts-trap", "perfect"]}.items():
        assert [names[0] for names in offers(client, "ludicitude", {"Ghosts win by": capture})[1:]] == defaults
    assert "ghosts" not in offers(client, "ludicitude")[2]
    session = Session(client, "geister", [None, own]).step(144, "advance")
    assert session.post("hint").json()["adviser"] == "geister"
    assert sum(belief["blue"] for belief in session.get("/insight").json()["beliefs"]) == pytest.approx(4, abs=0.05)


def test_every_shipped_checkpoint_is_offered_for_its_own_rules_and_can_take_its_seat(serve, monkeypatch):
    monkeypatch.setattr(shipped, "ROOT", REAL_ROOT)
    client, seated = serve(), set()
    for game, menu in client.get("/api/menu").json()["games"].items():
        for name, answers in menu["made_for"].items():
            seats = client.post("/api/agents", json={"game": game, "answers": answers}).json()
            offer = {"name": name, "source": "shipped", "fits": True}
            session = Session(client, game, [name if offer in seat else "random" for seat in seats], answers)
            assert not session.step(*["advance"] * len(seats)).view["result"], name
            seated |= {seat["agent"] for seat in session.view["seats"]}
    assert seated >= {*shipped.checkpoints(), "search:geister"}


def test_the_command_serves_until_interrupted_and_reports_mistakes_in_one_line():
    with subprocess.Popen([*PLAY, "ludicitude", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert httpx.get(f"{url}/api/menu", timeout=60, trust_env=False).json()["first"] == "ludicitude"
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        result = subprocess.run([*PLAY, "--port", str(port)], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith(f"error: cannot listen on port {port}: it is in use; choose another with --port")
    for game, agents, message in [("gister", [], "did you mean 'geister'"), (None, ["no/run"], "no such run")]:
        with pytest.raises(ValueError, match=message):
            Menu(game, agents, {}, None)


def test_the_default_opponent_learns_across_play_again_and_says_so_only_after_a_game(serve, monkeypatch):
    monkeypatch.undo()  # so that the shipped agents are there
    client, said = serve(position="B..r../....../....../....../....../.b..R. 0"), []
    assert offers(client, "geister")[1][0] == "adaptive:geister"
    session = Session(client, "geister", [None, "adaptive:geister"])
    for _ in range(3):
        assert "learned" not in session.get().text
        said += session.step(3 * 36 + 30).view["result"]["learned"]
        session = Session(client, reply=session.post("again"))
    assert said[0].startswith("Player 2 has learned of you: nothing yet, as it has found out the colours of too few")
    assert said[-1] == "Player 2 has learned of you: the set-up is usually the same."
