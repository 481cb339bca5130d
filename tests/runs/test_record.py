"""`record`: a run folder for an algorithm that is not ours."""

import numpy as np
import pytest
import torch

from fantomes import FantomesError
from fantomes_training import read_metrics, record
from fantomes_training.config import load_config
from fantomes_training.runs.recording import read_record


def test_what_is_logged_is_read_back_under_the_names_that_train_uses(tmp_path):
    run = record(tmp_path / "run", name="Fictitious play", seed=2, game="Geister", rules={"endgame": "small"})
    run.log(0, {"exploitability": np.float32(0.5), "own": {"loss": torch.tensor(2.0)}})
    run.log(np.int64(10), {"score": 1, "own/loss": float("nan")})
    assert read_metrics(run) == [
        {"steps": 0, "eval/exploitability": 0.5, "own/loss": 2},
        {"steps": 10, "eval/score": 1},
    ]
    stored = read_record(tmp_path / "run")
    assert (stored.name, stored.seed, stored.game) == ("Fictitious play", 2, "geister")
    assert stored.rules == load_config("endgame-small").rules
    assert read_record(tmp_path) is None


def test_nothing_is_overwritten(tmp_path):
    record(tmp_path, name="first").log(1, {"score": 1})
    for taken in (tmp_path, tmp_path / "record.json"):
        with pytest.raises(FantomesError, match="already exists"):
            record(taken, name="second")
    assert read_record(tmp_path).name == "first"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": " "}, "name"),
        ({"name": "a", "seed": -1}, "seed"),
        ({"name": "a", "game": "geistr"}, "did you mean 'geister'"),
        ({"name": "a", "rules": {"endgame": "small"}}, "name it with `game=`"),
    ],
)
def test_a_bad_description_leaves_no_folder(arguments, message, tmp_path):
    with pytest.raises(FantomesError, match=message):
        record(tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("steps", "metrics", "message"),
    [
        (4, {"score": 1}, "must not go down"),
        (5.5, {"score": 1}, "steps should be a whole number"),
        (6, 0.5, "should be a mapping"),
        (6, {"score": "high"}, "should be one number"),
        (6, {"score": np.zeros(2)}, "should be one number"),
        (6, {"steps": 7}, "any text but 'steps'"),
    ],
)
def test_a_bad_row_is_refused_whole(steps, metrics, message, tmp_path):
    run = record(tmp_path, name="mine")
    run.log(5, {"score": 0})
    with pytest.raises(FantomesError, match=message):
        run.log(steps, metrics)
    assert read_metrics(tmp_path) == [{"steps": 5, "eval/score": 0}]
