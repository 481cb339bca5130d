import shutil

import pytest
import torch
from safetensors.torch import load

from fantomes import FantomesError
from fantomes_training import load_agent, tournament
from running import UPDATE, StopAt, logged_steps, train_tiny, weights

FIRST, SECOND = {"ppo.gamma": 0.9}, {"total_steps": 3 * UPDATE, "opponent": "random", "network": {"move_kinds": True}}
STAGES = {"stages": [FIRST, SECOND]}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("stages") / "run", STAGES)


def test_stages_equal_runs_that_each_start_from_the_last(whole, tmp_path):
    first = train_tiny(tmp_path / "first", FIRST)
    second = train_tiny(
        tmp_path / "second", {**SECOND, "network.width": 16, "network.blocks": 1, "init_from": str(first)}
    )
    assert [weights(whole / "stage-1"), weights(whole / "stage-2")] == [weights(first), weights(second)]


def test_a_run_of_stages_plays_as_its_last_and_enters_every_checkpoint(whole):
    assert any("kind" in name for name in load_agent(whole).network.state_dict())
    assert len(tournament([whole], games=1)) == 4


def test_a_run_of_stages_resumes_anywhere_even_after_it_has_moved(whole, tmp_path):
    run = tmp_path / "0"
    for move, steps in enumerate((UPDATE, 4 * UPDATE, 2 * UPDATE, 99 * UPDATE), 1):
        run = train_tiny(run, STAGES, resume=True, callbacks=[StopAt(steps)]).rename(tmp_path / str(move))
    assert weights(run / "stage-2") == weights(whole / "stage-2")
    assert logged_steps(run / "stage-2") == [UPDATE, 2 * UPDATE, 3 * UPDATE]


def test_a_run_starts_at_a_later_stage_from_an_earlier_ones_weights(whole, tmp_path):
    with pytest.raises(FantomesError, match="stage 2 needs an earlier one's weights"):
        train_tiny(tmp_path, STAGES, stage=2)
    with pytest.raises(FantomesError, match="no stage 3: this config has 2 stages"):
        train_tiny(tmp_path, STAGES, stage=3)
    train_tiny(tmp_path, STAGES | {"init_from": str(whole / "stage-1")}, stage=2)
    assert weights(tmp_path / "stage-2") == weights(whole / "stage-2")
    assert not (tmp_path / "stage-1").exists()


def test_a_stage_may_be_added_but_one_that_has_begun_may_not_change(whole, tmp_path):
    run = shutil.copytree(whole, tmp_path / "run")
    with pytest.raises(FantomesError, match=r"stage-1 was started with ppo\.gamma=0\.9, not 0\.8"):
        train_tiny(run, {"stages": [{"ppo.gamma": 0.8}, SECOND]}, resume=True)
    train_tiny(run, {"stages": [FIRST, SECOND, SECOND]}, resume=True)
    assert logged_steps(run / "stage-3")[-1] == 3 * UPDATE


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ({"ppo": {"gama": 1}}, "stage 2: .*did you mean 'ppo.gamma'"),
        ({"game": "ludicitude"}, "stage 2: game holds for the whole run"),
        ({"init_from_stages": [1, 2]}, "stage 2: init_from_stages may name only earlier stages"),
        ({"network.width": 32}, "stage 2: .*network.width"),
        ({"network.symmetry": False}, "stage 2: .*network.symmetry"),
        ({"opponent": "heuristik"}, "stage 2: .*did you mean 'heuristic'"),
    ],
)
def test_a_mistake_in_a_late_stage_shows_before_the_first_trains(tmp_path, stage, cause):
    with pytest.raises(FantomesError, match=cause):
        train_tiny(tmp_path / "run", {"stages": [FIRST, stage]})
    assert not (tmp_path / "run").exists()


def test_a_stage_may_play_against_an_earlier_one(tmp_path):
    train_tiny(tmp_path, {"total_steps": 1, "stages": [{}, {"opponent": str(tmp_path / "stage-1")}]})
    assert logged_steps(tmp_path / "stage-2") == [UPDATE]


def test_a_stage_may_start_from_the_mean_of_earlier_ones(tmp_path):
    still = {"ppo.learning_rate": 1e-12, "ppo.muon_learning_rate": 0}
    stages = {"stages": [{}, {}, {}, {"init_from_stages": [1, 3], **still}]}
    run = train_tiny(tmp_path / "run", stages)
    first, third, last = (load(weights(run / f"stage-{number}")) for number in (1, 3, 4))
    assert not torch.allclose(first["policy.weight"], third["policy.weight"])
    torch.testing.assert_close(last, {name: (first[name] + third[name]) / 2 for name in first})

    late = train_tiny(tmp_path / "late", stages | {"init_from": str(run / "stage-3")}, stage=4)
    assert weights(late / "stage-4") == weights(run / "stage-4")
    with pytest.raises(FantomesError, match="stage 4 starts from stage 1, which this run skips"):
        train_tiny(tmp_path / "skipping", stages | {"init_from": str(run / "stage-2")}, stage=3)


def test_a_stage_that_started_from_a_mean_resumes_after_its_run_has_moved(tmp_path):
    stages = {"stages": [{"total_steps": UPDATE}, {"total_steps": UPDATE}, {"init_from_stages": [1, 2]}]}
    whole = train_tiny(tmp_path / "whole", stages)
    moved = train_tiny(tmp_path / "cut", stages, callbacks=[StopAt(2 * UPDATE)]).rename(tmp_path / "moved")
    assert logged_steps(moved / "stage-3")[-1] == 2 * UPDATE
    assert weights(train_tiny(moved, stages, resume=True) / "stage-3") == weights(whole / "stage-3")


def test_only_a_stage_starts_from_earlier_stages(tmp_path):
    with pytest.raises(FantomesError, match="init_from_stages is for a stage"):
        train_tiny(tmp_path, {"init_from_stages": [1]})
