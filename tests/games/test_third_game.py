"""A game that exists only in the tests goes through every generic command."""

import pytest

from fantomes.registry import GAMES
from running import in_process as run
from running import write_config
from toy_games import Nim


def test_a_third_game_needs_no_change_to_the_source(tmp_path, monkeypatch):
    monkeypatch.setitem(GAMES, "nim", Nim)
    monkeypatch.chdir(tmp_path)
    ppo = {"num_envs": 64, "n_steps": 8, "batch_size": 128, "learning_rate": 0.01}
    settings = {"total_steps": 10_000, "checkpoint_every": 5000, "temperature": 0, "evaluation": {"games": 50}}
    folder = run("train", write_config(tmp_path / "nim.yaml", game="nim", opponent="pool", ppo=ppo, **settings))

    (result,) = run("evaluate", folder, "--against", "random", "--json")
    assert result["score_as"]["first"] == 1  # four and five stones are won by whoever moves first

    small = ("--set", "total_steps=3000", "--set", "ppo.num_envs=16", "--set", "network.width=16")
    response = run("exploit", folder, *small, "--games", 200, "--json")
    assert response["score_as"]["second"] == 0 < response["score_as"]["first"]

    rows = run("tournament", f"{folder}/latest", "heuristic", "random", "--json")
    assert (rows[0]["agent"], rows[0]["score"]) == (f"{folder}/latest", pytest.approx(0.85, abs=0.1))

    page = (tmp_path / run("report", folder)).read_text()
    assert all(text in page for text in ("<td>nim</td>", 'id="scores"', 'id="endings"', 'id="results"'))
