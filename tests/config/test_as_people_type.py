"""What people really type works, or the message names the cause."""

import shutil
import tracemalloc
from pathlib import Path

import pytest

from fantomes import FantomesError, make_game
from fantomes_training import evaluate, load_agent, train
from fantomes_training.config import load_config
from running import TINY, train_tiny, write_config

VALID = "game: geister\nminutes: 1\n"


def read(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    return load_config(tmp_path / "mine.yaml")


def test_our_names_and_keys_match_in_any_letter_case(tmp_path):
    text = "Game: Ludicitude\nMinutes: 1\nSeed: 3\nOpponent: Random\nRole: Pacman\nPPO: {Gamma: 0.5}\n"
    text += "Rules: {Board: Cross, Capture: Trap}\nPrecision: FP32\nEvaluation: {Opponent: Ghosts}"
    assert read(tmp_path, text) == read(tmp_path, text.lower())
    assert load_config("Demo", {"PPO.Gamma": 0.5}) == load_config("demo", {"ppo.gamma": 0.5})
    assert evaluate("Pacman", "RANDOM", role="PacMan", games=2)[0]["score_as"].keys() == {"pacman"}


def test_a_path_comes_before_one_of_our_names_in_another_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train_tiny("Random")
    assert load_agent("Random").network
    assert load_config(TINY, {"opponent": "Random"}).opponent == "Random"


def test_a_dotted_key_may_stand_at_the_top(tmp_path):
    assert read(tmp_path, VALID + "pool.size: 3").pool.size == 3
    with pytest.raises(FantomesError, match=r"duplicate key 'pool\.size'"):
        read(tmp_path, VALID + "pool.size: 3\npool: {size: 4}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("My first run\n" + VALID, "line 1.*#"),
        ("game:geister\nminutes: 1", "line 1.*space"),
        ("game: ludicitude\nminutes: 1\nrules:\n  board:\n    black: 12,14,16,18\n    links: []", r"black.*\[12, ?14"),
        (VALID + "opponent: pool\npool:\n  agents: random, heuristic", r"agents.*\[random"),
    ],
)
def test_a_slip_is_named(tmp_path, text, cause):
    with pytest.raises(FantomesError, match=cause):
        read(tmp_path, text)


def test_overrides_that_are_no_mapping_are_refused():
    with pytest.raises(FantomesError, match="overrides"):
        train(TINY, overrides=["seed=1"])


def test_a_long_text_repeated_through_aliases_is_refused_before_it_is_expanded(tmp_path):
    tracemalloc.start()
    with pytest.raises(FantomesError, match="aliases expanded"):
        read(tmp_path, f"{VALID}a: &a {'x' * 20_000}\nseed: [{'*a,' * 1000}]")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 2**20


def test_a_tilde_is_the_home_folder_wherever_a_path_goes(tmp_path, monkeypatch):
    from fantomes.replay import read_replays
    from fantomes_training.reports.page import write_report

    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    write_config(home / "mine.yaml")
    shutil.copy(board := Path(__file__).parents[1] / "samples" / "board-v1.yaml", home / "board.yaml")
    train("~/mine.yaml", "~/first", progress=False)
    train_tiny("~/second", {"init_from": "~/first", "opponent": "~/first/best"})
    evaluate("~/second", "~/first", games=1, replays="~/games.json")
    write_report(["~/first"], "~/report")
    assert len(read_replays("~/games.json")) == 1
    assert make_game("ludicitude", board="~/board.yaml").settings() == make_game("ludicitude", board=board).settings()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"opponent": "self", "pool.size": 3, "pool.share": 0.1}, "pool.size, pool.share have no effect unless"),
        ({"ppo.keep_by_lot": True}, "ppo.keep_by_lot has no effect unless ppo.keep is below 1"),
        ({"evaluation.opponent": "random"}, "evaluation.opponent has no effect while evaluation.games is 0"),
        ({"game": "ludicitude", "network.history": False}, "network.history has no effect in ludicitude"),
    ],
)
def test_a_key_without_effect_is_named(tmp_path, keys, warning):
    with pytest.warns(UserWarning, match=warning):
        train_tiny(tmp_path, keys | {"total_steps": 1})
