"""Replay files: saving them from an evaluation, reading them, and `fantomes replay`."""

import json
import resource
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from fantomes import FantomesError, make_game
from fantomes.replay import MAX_BYTES, Replay, dumps, loads, read_replays
from fantomes_training import evaluate
from fantomes_training.cli import app
from fantomes_training.cli import playing as replaying
from fantomes_training.playback import Playback
from running import fantomes, in_process

SAMPLE = Path(__file__).parents[1] / "samples" / "replay-v1.json"


class Clumsy:
    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmin(axis=1)


class Unused:
    def act(self, observations, action_masks, rng, games=None):
        raise AssertionError("a game was played")


def save(folder, replay):
    (folder / "saved.json").write_text(dumps([replay]))
    return folder / "saved.json"


def test_the_frozen_sample_opens_and_is_what_is_written_today():
    replays = read_replays(SAMPLE)
    game, ends = replays[0].game, [replay.states()[-1] for replay in replays]
    assert [game.status(end) for end in ends] == ["won by player_0 (escape)", "won by player_1 (illegal move)"]
    assert game.position(ends[0]) == ".R..../r...../.....b/....../B.B..B/...... 1"
    assert [replay.weights for replay in replays] == [None, None]
    replays[0].weights = [["2d2f6b55add1b1ea"], []]
    todays = SAMPLE.with_name("replay-v2.json")
    assert dumps(replays) == dumps(read_replays(todays)) == todays.read_text()


@pytest.mark.parametrize(
    ("game", "rules", "agent", "name"),
    [
        ("geister", {"max_plies": 40}, "heuristic", "heuristic"),
        ("geister", {}, Clumsy(), "Clumsy"),
        ("ludicitude", {"teleport": True, "view_radius": 2, "hidden_objectives": True}, "heuristic", "heuristic"),
        ("ludicitude", {"board": {"black": [0, 13, 17, 22], "links": [[0, 20], [13, 7]]}}, "heuristic", "heuristic"),
    ],
)
def test_saved_games_replay_to_the_results_of_the_evaluation(tmp_path, game, rules, agent, name):
    (result,) = evaluate(agent, "random", game=game, rules=rules, games=9, replays=tmp_path / "games.json")
    endings = {"wins": Counter(), "draws": Counter(), "losses": Counter()}
    for replay in read_replays(tmp_path / "games.json"):
        end = replay.states()[-1]
        outcome = "draws" if end.winner[0] < 0 else "wins" if replay.players[end.winner[0]] == name else "losses"
        endings[outcome][replay.game.endings[end.ending[0]]] += 1
    assert endings == result["endings"]


def test_the_command_saves_every_opponents_games_over_an_earlier_replay(tmp_path):
    (path := tmp_path / "games.json").write_text(SAMPLE.read_text())
    CliRunner().invoke(app, ["evaluate", "heuristic", "--game", "ludicitude", "--games", "2", "--replays", str(path)])
    players = [replay.players for replay in read_replays(path)]
    assert players == [["heuristic", "random"], ["random", "heuristic"], *[["heuristic", "heuristic"]] * 2]


@pytest.mark.parametrize(
    ("name", "games", "message"),
    [
        ("notes.json", 2, "not a readable replay"),
        ("folder", 2, "not a readable replay"),
        ("missing/games.json", 2, "cannot write"),
        ("games.json", 10_001, "at most 10,000"),
    ],
)
def test_a_bad_destination_fails_before_any_game(tmp_path, name, games, message):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    (tmp_path / "folder").mkdir()
    with pytest.raises(FantomesError, match=message):
        evaluate(Unused(), "random", game="geister", games=games, replays=tmp_path / name)
    assert (tmp_path / "notes.json").read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 3, "clock": 5', "format 3 is newer"),
        ('"rules_version": 0', '"rules_version": 7', "version 7 of the rules"),
        ('"geister"', '"geyster"', "did you mean 'geister'"),
        ('"max_plies": 300', '"max_plies": 0', "max_plies"),
        ('"forfeit"', '"raise"', "cannot play action 0"),
        ("[7, 7, 0]", "[7, 7, 0, 8]", "game 2 is over after 3 actions"),
        ("[7, 7, 0]", f"[{10**30}]", "game 2: an action is outside"),
        ("[7, 7, 0]", "[true]", "valid integer"),
        ("[7, 7, 0]", "[" * 100_000, "nested too deeply"),
        (".rbrb.", ".rbrbb", "game 2: position"),
        ('"clumsy", ', "", "players"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_names_its_fault(tmp_path, old, new, message):
    (path := tmp_path / "bad.json").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(FantomesError, match=f"bad.json: .*{message}"):
        read_replays(path)


@pytest.mark.parametrize("viewer", [None, "player_1"])
def test_a_forfeit_is_not_shown_as_a_move(viewer):
    assert "player_0 forfeits with an illegal move" in Playback(SAMPLE, 2, viewer).texts()[-1]


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(FantomesError, match="larger than the limit"):
        read_replays(tmp_path / "huge.json")


def test_one_file_holds_one_set_of_rules():
    replays = [Replay(make_game("geister", max_plies=plies), "", [], ["a", "b"]) for plies in (10, 20)]
    with pytest.raises(FantomesError, match="same rules"):
        dumps(replays)


JUMPING = Replay(
    make_game("ludicitude", teleport=True, view_radius=2),
    "pawns=3,4,19 open=1,5,10,22 key=black",
    [18, 16, 2],
    ["a", "b"],
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


@st.composite
def mutated_files(draw):
    text = draw(st.sampled_from([SAMPLE.read_text(), dumps([JUMPING])]))
    if draw(st.booleans()):
        start = draw(st.integers(0, len(text)))
        return text[:start] + draw(st.text(max_size=3)) + text[start + draw(st.integers(0, 3)) :]
    data = json.loads(text)
    part = draw(st.sampled_from([data, data["options"], data["games"][-1]]))
    part[draw(st.sampled_from(list(part)))] = draw(VALUES)
    return json.dumps(data)


@seed(0)
@settings(max_examples=200, deadline=None, database=None)
@given(content=st.binary() | (st.text() | mutated_files()).map(str.encode))
def test_any_file_plays_or_gives_one_clear_error(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "any.json").write_bytes(content)
    try:
        replays = read_replays(path)
    except FantomesError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
    else:
        for number, replay in enumerate(replays, 1):
            assert replay.game.status(replay.states()[-1]) in Playback(path, number).texts()[-1]
            assert loads(dumps([replay]))[0].actions == replay.actions


def test_in_a_pipe_every_position_is_printed():
    output = CliRunner().invoke(app, ["replay", str(SAMPLE), "--number", "2"]).stdout
    assert output.count("game 2 of 2: clumsy as player_0 against heuristic as player_1") == 4
    assert "[1/3] player_0: b2 to b3" in output and output.endswith("won by player_1 (illegal move)\n")


def test_both_seats_moves_and_the_board_have_the_pages_square_names():
    last = Playback(SAMPLE, 2, "Player_1").texts()[2].splitlines()
    assert last[1] == "[2/3] player_1: e5 to e4"
    assert last[6:10] == [" 4   . r . . . .", " 5   . . b r b .", " 6 < . b r b r . >", "     f e d c b a"]


def test_a_ghost_that_escaped_is_not_lost():
    last = Playback(SAMPLE).texts()[-1]
    assert "player_0 has lost: RRR\nplayer_0 has escaped with a blue" in last


def test_keys_step_through_a_game(monkeypatch, capsys):
    keys = iter(["b", "\r", "\x1b[C", "x", "\x1b[D", "e", " ", "s", "q"])
    monkeypatch.setattr("typer.getchar", lambda: next(keys))
    replaying._step_through(["0", "1", "2", "3"])
    assert "".join(filter(str.isdigit, capsys.readouterr().out)) == "001221330"


def test_a_viewer_is_not_told_the_enemys_set_up(tmp_path):
    def texts(set_up, viewer):
        replay = read_replays(SAMPLE)[0]
        replay.actions = [150, set_up, 7, 7]
        return Playback(save(tmp_path, replay), viewer=viewer).texts()

    assert texts(160, "player_0") == texts(170, "player_0")
    assert texts(160, "player_1") != texts(170, "player_1")


def test_the_ghosts_are_not_told_of_a_jump(tmp_path):
    ghosts, pacman = (Playback(save(tmp_path, JUMPING), viewer=name).texts() for name in ("ghost_1", "pacman_0"))
    assert [text.splitlines()[1] for text in ghosts] == [
        "[0/2] start",
        "[1/2] pacman_0 has played",
        "[2/2] ghost_0: card 2",
    ]
    assert "[2/3] pacman_0: card 16" in pacman[2]


def test_a_name_is_shown_as_typed_but_cannot_drive_the_terminal(tmp_path):
    path = save(tmp_path, Replay(JUMPING.game, JUMPING.start, [], ["\x1b[2Jé", "λ\u3000[b]\xa0"]))
    assert "?[2Jé as ghosts against λ\u3000[b]\xa0 as pacman" in Playback(path).texts()[0]


def test_a_gif_replaces_only_one_of_ours_or_an_empty_file(tmp_path):
    playback, path = Playback(SAMPLE, 2), tmp_path / "game.gif"
    Image.new("P", (4, 4)).save(path)
    for theirs in (path.read_bytes(), b"notes"):
        path.write_bytes(theirs)
        with pytest.raises(FantomesError, match="not a GIF that fantomes wrote"):
            playback.write_gif(path)
        assert path.read_bytes() == theirs
    path.write_bytes(b"")
    for fps in (2, 4):
        playback.write_gif(path, fps)
        with Image.open(path) as gif:
            assert gif.info["duration"] == 1000 / fps


def test_a_gif_has_each_position_as_the_viewer_saw_it(tmp_path):
    path = tmp_path / "game.gif"
    CliRunner().invoke(app, ["replay", str(SAMPLE), "--number", "2", "--viewer", "player_1", "--gif", str(path)])
    replay = read_replays(SAMPLE)[1]
    with Image.open(path) as gif:
        assert gif.n_frames == 4
        for number, state in enumerate(replay.states()):
            gif.seek(number)
            assert abs(np.array(gif.convert("RGB"), int) - replay.game.draw_image(state, 1)).max() < 40


def test_a_gif_goes_to_the_home_folder_and_outlasts_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    arguments, path = ["replay", SAMPLE, "--number", "2", "--gif", "~/game.gif"], tmp_path / "game.gif"
    in_process(*arguments)
    before = path.read_bytes()
    done = fantomes(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"error: {path}: File too large\n")
    assert (path.read_bytes(), list(tmp_path.glob("*.gif"))) == (before, [path])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--number", "3"], "choose from 1 to 2"),
        (["--viewer", "pacman_0"], "unknown viewer"),
        (["--gif", "game.json"], "must end in .gif"),
        (["--gif", "missing/game.gif"], "no folder"),
        (["--gif", "game.gif", "--fps", "0"], "fps is from"),
    ],
)
def test_a_mistaken_option_is_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FantomesError, match=message):
        CliRunner().invoke(app, ["replay", str(SAMPLE), *arguments], catch_exceptions=False)
