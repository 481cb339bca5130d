"""Replays, reviews, puzzles and the command line's rules, over HTTP."""

import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from asking import FOG, Scripted, Session
from typer.testing import CliRunner

from fantomes import FantomesError, make_game
from fantomes.geister.endgames import Endgame
from fantomes.replay import MAX_BYTES, Replay, dumps
from fantomes_training import shipped
from fantomes_training.cli import app
from fantomes_training.web import Server
from fantomes_training.web.roster import Roster

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE, BOARD = (SAMPLES / "replay-v1.json").read_text(), SAMPLES / "board-v1.yaml"
SET_UP = "....../....../....../....../....../...... 0 set-up"
FOGGY = make_game("ludicitude", teleport=True, view_radius=2, hidden_objectives=True)


def upload(client, replay):
    return Session(client, reply=client.post("/api/replays", content=dumps([replay])))


def play_on(session, **wish):
    return Session(session.client, reply=session.client.post(f"{session.path}/play-on", json=wish))


def seen(session, query=""):
    views = [session.get(f"?at={at}{query}") for at in range(6)]
    return [view.text.replace(session.view["stamp"], "") for view in views]


def test_a_sides_view_of_a_replay_and_a_game_played_on_from_it_keep_the_enemys_colours_secret(serve):
    client, game = serve(), make_game("geister")
    twins = [upload(client, Replay(game, SET_UP, [150, set_up, 7, 7], ["a", "b"])) for set_up in (144, 213)]
    assert seen(twins[0]) == seen(twins[1])  # a game that is not over opens on the first side's view
    assert seen(twins[0], "&viewer=1") != seen(twins[1], "&viewer=1")
    assert seen(twins[0], "&viewer=all") != seen(twins[1], "&viewer=all")
    assert [twins[0].get("/review").status_code, twins[0].post("advance").status_code] == [409, 409]
    first, second = (play_on(twin, at=2, players=[None, "random"]) for twin in twins)
    assert first.everything() == second.everything()
    assert (len(first.view["log"]), first.view["can_save"]) == (2, False)


def test_the_ghosts_view_of_a_replay_has_no_jump_and_keeps_its_place(serve):
    client, start = serve(), "pawns=9,20,3 seen=9,20,16 key=green open="
    jumping = upload(client, Replay(FOGGY, f"{start}13,15,17,22", [2, 4, 10, 21], ["a", "b"]))
    walking = upload(client, Replay(FOGGY, f"{start}6,7,15,17", [5, 10, 21], ["a", "b"]))
    assert seen(jumping, "&viewer=0") == seen(walking, "&viewer=0")
    assert jumping.get("?at=3&viewer=0&counted_by=all").json()["at"] == 2
    resumed = play_on(jumping, at=2, viewer="0", players=["random"] * 3)
    assert resumed.get("/replay").json()["games"][0]["actions"] == [2, 4, 10]


def test_a_review_gives_the_agents_real_beliefs_but_only_once_the_game_is_over(serve):
    agent = Scripted(213, 0)
    agent.predict = lambda observations, masks: (masks, np.full(len(masks), 0.5))
    session = Session(serve(agent), "geister", [None, "Scripted"]).step(144, "advance", 7)
    assert [session.get(route).status_code for route in ("/review", "/insight?review=true", "?viewer=1")] == [409] * 3
    review = session.step("advance").get("/review").json()
    assert review["curves"] == [{"name": "Player 2: Scripted", "exact": False, "points": [[1, 0.5], [3, 0.5]]}]
    beliefs = session.get("/insight?review=true&at=2").json()["beliefs"]
    assert [belief["square"] for belief in beliefs if belief["blue"] == 1] == [7, 8, 9, 10]
    assert [session.get(route).json()["beliefs"] for route in ("/insight", "/insight?review=true")] == [[], []]


def test_an_agent_that_delegates_its_values_reviews_its_own_game(serve):
    class Wrapper:
        def __getattr__(self, name):
            return getattr(inner, name)

    inner = Scripted(0)
    inner.predict = lambda observations, masks: (masks, np.full(len(masks), 0.5))
    review = Session(serve(Wrapper()), "geister", ["Wrapper", None]).step("advance").get("/review").json()
    assert [curve["name"] for curve in review["curves"]] == ["Player 1: Wrapper"]


def test_a_players_folder_is_found_however_it_is_spelled(tmp_path, monkeypatch):
    shutil.copytree(shipped.checkpoints()["geister"], tmp_path / "runs/own/latest")
    (tmp_path / "link").symlink_to("runs/own")
    monkeypatch.chdir(tmp_path)
    roster, game = Roster(["runs/own", "search:runs/own/"]), make_game("geister")
    for name in ("runs/own/", "./runs//own", "runs/own/latest/", "runs/../runs/own", "link", f"{tmp_path}/runs/own"):
        assert roster.find(game, 0, name) == "runs/own"
    assert roster.find(game, 0, "search:./runs/own") == "search:runs/own/"
    assert [roster.find(game, 0, name) for name in ("runs/own/best", "own", "\0", "\ud800", "")] == [None] * 5


@pytest.mark.parametrize(
    ("side", "seats"),
    [
        ("perfect", ["perfect", "perfect"]),
        ("team:heuristic,runs/gone", ["heuristic", "runs/gone"]),
        ("runs/cats and dogs and person", ["runs/cats and dogs", "person"]),
        ("random and runs/cats and dogs", ["random", "runs/cats and dogs"]),
    ],
)
def test_each_ghost_of_a_replay_has_its_own_players_name(serve, side, seats):
    session = upload(serve(), Replay(make_game("ludicitude"), "pawns=6,21,3 open=1,10,22 placed=15", [], [side, "b"]))
    assert [seat["agent"] for seat in session.view["seats"]] == [*seats, "b"]


def test_a_forfeit_in_place_of_a_jump_ends_the_game_for_the_ghosts_too(serve):
    session = upload(
        serve(), Replay(FOGGY, "pawns=9,20,3 seen=9,20,16 key=green open=13,15,17,22", [2, 13], ["a", "b"])
    )
    view = session.get("?viewer=0").json()
    assert view["result"]["headline"] == "The ghosts win"
    assert view["log"] == [{"seat": 2, "words": "forfeits with an illegal move"}]


def test_a_foggy_game_is_reviewed_as_if_all_had_been_visible(serve, deal):
    deal("pawns=6,21,3 open=1,10,22 placed=15")
    client = serve(Scripted(5))
    session = Session(client, "ludicitude", ["Scripted", "random", None], {"Pawns see": FOG["Pawns see"]})
    review = session.step(5, "advance").get("/review").json()
    assert review["curves"] == [
        {"name": "the solver, seeing everything", "exact": True, "points": [[0, -1], [1, 1], [2, 1]]}
    ]
    assert [(each["at"], each["better"]) for each in review["mistakes"]] == [(1, 1)]


def test_a_bad_upload_names_its_fault_and_opens_no_file(serve, monkeypatch):
    client, ludicitude = serve(), dumps([Replay(FOGGY, "pawns=9,20,3 key=green open=6,7,15,17", [], ["a", "b"])])
    monkeypatch.setattr("fantomes.ludicitude.board.read_yaml", lambda path: pytest.fail(f"{path} was read"))
    long = Replay(make_game("geister", max_plies=3000), SET_UP, [144, 144, *[7, 7, 85, 85] * 500], ["a", "b"])
    faults = {
        b"": "not valid JSON",
        b"\x89PNG\x81\xff\0": "not a text file",
        "[" * 100_000: "nested too deeply",
        SAMPLE.replace('"max_plies"', '"\\ud800"'): "geister options",
        SAMPLE.replace("[7, 7, 0]", "[7, 7, 0, 8]"): "game 2 is over after 3 actions",
        ludicitude.replace('"pinwheel"', json.dumps(str(BOARD))): "a board written out",
        ludicitude.replace('"board": "pinwheel"', f'"Board": {json.dumps(str(BOARD))}'): "a board written out",
        dumps([long]): "at most 2,000",
    }
    for content, message in faults.items():
        reply = client.post("/api/replays", content=content)
        assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_upload_is_read_as_a_file_is(serve, encoding):
    client = serve()
    reply = client.post("/api/replays", content=SAMPLE.replace("random", "fantôme").encode(encoding))
    assert Session(client, reply=reply).view["seats"][1]["agent"] == "fantôme"


def test_a_huge_upload_is_refused_before_it_is_sent(serve):
    url = serve().base_url
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        head = f"POST /api/replays HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BYTES + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.makefile().readline().startswith("HTTP/1.1 413")


def test_a_replays_players_are_never_loaded(serve, tmp_path, monkeypatch):
    (tmp_path / "uninvited.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    client = serve()
    session = upload(client, Replay(make_game("geister"), SET_UP, [0], ["uninvited:Agent", str(tmp_path)]))
    assert session.get("/review").json()["curves"] == []
    assert (
        client.post(f"{session.path}/play-on", json={"at": 0, "players": ["uninvited:Agent", None]}).status_code == 422
    )


def test_a_puzzle_keeps_the_enemys_colours_until_it_is_over(serve, monkeypatch):
    client, twins = serve(), []
    for swapped in ({}, str.maketrans("br", "rb")):
        monkeypatch.setattr(Endgame, "deal", lambda endgame, rng, swapped=swapped: endgame.position.translate(swapped))
        twins.append(Session(client, reply=client.post("/api/puzzles", json={"number": 1})))
    assert twins[0].everything() == twins[1].everything()
    assert client.post("/api/puzzles", json={"number": 0}).status_code == 422


def test_a_puzzles_answer_says_how_often_to_bluff_and_lists_no_move_that_only_waits(serve, monkeypatch):
    monkeypatch.setattr(Endgame, "deal", lambda endgame, rng: endgame.position)
    client = serve()
    session = Session(client, reply=client.post("/api/puzzles", json={"number": 6}))  # the manual works this one out
    assert session.view["puzzle"]["lesson"] is None
    session.step(next(move["action"] for move in session.view["moves"] if move["words"] == "e4 to e3"))
    while not session.view["result"]:
        session.step(session.view["moves"][0]["action"] if session.view["moves"] else "advance")
    lesson = "The bluff is d6 to e6. Play it 67% of the time with a red, and 100% of the time with a blue."
    assert session.view["puzzle"]["lesson"] == lesson
    mixes = session.get("/review").json()["mixes"]
    rows = [(move["words"], move["share"], move["played"]) for move in mixes["played"][0]["moves"]]
    assert rows == [("d6 to e6", 0.67, False), ("other moves", 0.33, True)]


def test_an_agent_for_a_users_board_fits_that_board(serve):
    agent = Scripted()
    agent.game = make_game("ludicitude", board=BOARD)
    for client, board in [(serve(agent, rules={"Board": BOARD}), "Yours"), (serve(agent), "That of Scripted")]:
        assert board in client.get("/api/menu").json()["games"]["ludicitude"]["questions"]["Board"]
        first = client.post("/api/agents", json={"game": "ludicitude", "answers": {"Board": board}}).json()[0][0]
        assert first == {"name": "Scripted", "source": "yours", "fits": True}


def test_a_position_that_another_variant_forbids_is_refused_without_being_quoted(serve):
    client = serve(position="pawns=6,21,3 open=1,10,22 placed=15")
    reply = client.post("/api/games", json={"game": "ludicitude", "players": [None] * 3, "answers": FOG})
    assert reply.json()["detail"] == "your position cannot arise in this variant; start from the beginning"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rule", "bord=cross"], "did you mean 'board'"),
        (["--rule", "board=missing.yaml"], "missing.yaml: no such file"),
        (["Geister", "--rule", "board=cross"], "geister options: unknown key"),
        (["--position", "rb/RB 0"], "six rows"),
        (["--position", "pawns=1,2"], "open is required"),
        (["--replay", str(BOARD)], "board-v1.yaml: not a replay"),
    ],
)
def test_a_mistaken_option_is_named_before_anything_is_served(arguments, message, monkeypatch):
    monkeypatch.setattr(Server, "run", lambda server, open_browser: None)
    with pytest.raises(FantomesError, match=message):
        CliRunner().invoke(app, ["play", "--no-browser", "--port", "0", *arguments], catch_exceptions=False)


def test_an_agent_for_an_endgame_brings_it_to_the_menu(serve):
    agent = Scripted()
    agent.game, answers = make_game("geister", endgame="small"), {"Draw after": "max_plies=5, endgame=small"}
    session = Session(serve(agent), "geister", [None, "random"], answers).step(36 + 22)  # e4 takes f4
    assert (len(session.view["log"]), session.get("/review").status_code) == (1, 200)
    assert json.loads(session.get("/replay").text)["options"]["endgame"] == "small"
