"""A replay is reviewed by the weights that played it, or the review says that it is not."""

import shutil
from dataclasses import replace

import pytest

from fantomes.replay import read_replays
from fantomes_training import evaluate
from fantomes_training.agents.specs import read_spec
from fantomes_training.web.recordings import RecordedTable
from fantomes_training.web.roster import Roster
from running import UPDATE, train_tiny

pytestmark = pytest.mark.filterwarnings("ignore:.*other rules")


def test_a_run_that_trained_on_is_reviewed_with_the_weights_that_played(tmp_path):
    run = str(train_tiny(tmp_path / "run", {"total_steps": UPDATE}))
    (result,) = evaluate(run, "random", games=2, rules={"max_plies": 4}, replays=tmp_path / "games.json")
    replays = read_replays(tmp_path / "games.json")
    played = [result["weights"][run]]
    assert [replay.weights for replay in replays] == [[played, []], [[], played]]
    train_tiny(run, {"total_steps": 2 * UPDATE}, resume=True)
    assert [*read_spec(run).weights.values()] != played

    def judge(replay):
        return RecordedTable([replay], 1, Roster([run])).judges[0]

    assert (judge(replays[0]).name, judge(replays[0]).stands_in) == (run, False)
    assert [*read_spec(judge(replays[0]).agent).weights.values()] == played
    assert judge(replace(replays[0], weights=None)).name == f"{run}, with the weights that it has now"
    shutil.rmtree(tmp_path / "run" / "best")
    shutil.rmtree(min((tmp_path / "run" / "checkpoints").iterdir()))
    assert judge(replays[0]).name == f"{run}, standing in for its earlier weights"
    assert judge(replays[0]).stands_in
