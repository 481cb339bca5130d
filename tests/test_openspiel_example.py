"""OpenSpiel's IS-MCTS plays the shipped agent, in its game loop and in ours."""

import re
import runpy
from pathlib import Path

import pyspiel

from fantomes.geister.endgames import Endgame
from fantomes.openspiel import BotAgent
from fantomes_training import evaluate

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "openspiel_ismcts.py")


def test_the_shipped_agent_plays_in_openspiel(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [EXAMPLE, "--games", "2", "--simulations", "2"])
    runpy.run_path(EXAMPLE, run_name="__main__")
    lines = re.findall(r"geister, as player_(\d), (.+) IS-MCTS in \d+ plies", capsys.readouterr().out)
    assert [seat for seat, _ in lines] == ["0", "1"]
    assert "beats" in dict(lines).values()


def test_the_bot_plays_in_an_evaluation(monkeypatch):
    example = runpy.run_path(EXAMPLE)
    monkeypatch.setitem(example["agent"].__globals__, "SIMULATIONS", 2)
    [result] = evaluate(example["agent"](), against="geister", games=2)
    assert result["games"] == 2
    assert result["score"] <= 0.5


def test_the_bot_finds_the_way_out():
    endgame = Endgame("B....R/.b..r./....../....../....../...... 0", 2)
    game = pyspiel.load_game("fantomes_geister", {"endgame": endgame.position, "max_plies": endgame.plies})
    agent = BotAgent(game, [runpy.run_path(EXAMPLE)["search_bot"](game, 60)] * 2)
    assert endgame.sampled_guarantee(agent, games=8) == 1
