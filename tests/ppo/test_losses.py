"""The magnet, and a loss of the user's own."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from fantomes import FantomesError, make_batch
from fantomes_training import load_agent, sweep
from fantomes_training.reports.page import write_report
from running import TINY, UPDATE, StopAt, in_process, metrics, train_tiny, weights, write_config

ROOT = Path(__file__).parents[2]
Anchor = runpy.run_path(str(ROOT / "examples" / "own_loss.py"))["Anchor"]
MAGNET = {"ppo.magnet_coef": 1, "ppo.magnet_memory": 4}


def prefer_the_first_set_up(batch, outputs):
    share = batch.mean(outputs.probs[:, 144])
    return -100 * batch.mean(outputs.log_probs[:, 144]), {"share": share, "progress": batch.progress}


@pytest.mark.parametrize(
    ("changes", "loss"),
    [({"network.memory": 8, "ppo.keep": 0.5}, None), ({"game": "ludicitude"}, partial(Anchor, every=3))],
    ids=["memory", "own"],
)
def test_a_resumed_run_has_the_state_of_its_losses(tmp_path, changes, loss):
    whole = train_tiny(tmp_path / "whole", MAGNET | changes, loss=loss)
    train_tiny(tmp_path / "parts", MAGNET | changes, loss=loss, callbacks=StopAt(2 * UPDATE))
    assert weights(train_tiny(tmp_path / "parts", MAGNET | changes, loss=loss, resume=True)) == weights(whole)
    assert weights(train_tiny(tmp_path / "plain", changes)) != weights(whole)


def test_the_magnet_is_a_running_average_that_starts_at_the_first_weights(tmp_path, geister_run):
    run = train_tiny(tmp_path, MAGNET | {"total_steps": UPDATE, "init_from": str(geister_run)})
    before, after = (load_file(each / "latest" / "weights.safetensors") for each in (geister_run, run))
    saved = load_file(run / "latest" / "trainer.safetensors")
    for name in before:
        torch.testing.assert_close(saved[f"rank0/loss/magnet.average.{name}"], 0.75 * before[name] + 0.25 * after[name])
    assert not any("loss/" in name for name in load_file(geister_run / "latest" / "trainer.safetensors"))


def test_a_strong_magnet_holds_the_policy(tmp_path):
    settings = {"ppo.magnet_memory": 1e6, "ppo.learning_rate": 0.01, "total_steps": 12 * UPDATE}
    weak, strong = (train_tiny(tmp_path / str(coef), settings | {"ppo.magnet_coef": coef}) for coef in (1e-6, 30))
    assert 0 < float(metrics(strong)[-1]["train/magnet/kl"]) < float(metrics(weak)[-1]["train/magnet/kl"]) / 5


def test_an_own_loss_is_learned_logged_plotted_and_needed_to_resume(tmp_path):
    config = write_config(tmp_path / "tiny.yaml", rules={"max_plies": 1}, ppo=TINY["ppo"] | {"learning_rate": 0.05})
    run = Path(in_process("train", config, "--out", tmp_path / "run", "--loss", f"{__name__}:prefer_the_first_set_up"))
    first = make_batch("geister").reset()
    assert load_agent(run, max_plies=1).predict(first.observation, first.action_mask)[0][0, 144] > 0.3
    assert [float(row["train/own/progress"]) for row in metrics(run)] == [0, 0.25, 0.5, 0.75]
    assert write_report(run, tmp_path / "report").with_name("report-own.png").exists()
    with pytest.raises(FantomesError, match="started with `loss=`"):
        in_process("train", run, "--resume")
    with pytest.raises(FantomesError, match="started with the loss prefer_the_first_set_up, not Anchor"):
        in_process("train", run, "--resume", "--loss", "examples.own_loss:Anchor")


def test_a_sweep_trains_with_an_own_loss(tmp_path):
    (row,) = sweep(TINY, tmp_path / "sweep", loss=Anchor, jobs=1, progress=False)
    assert weights(Path(row["runs"][0])) == weights(train_tiny(tmp_path / "alone", loss=Anchor))
    with pytest.raises(FantomesError, match="started with `loss=` for Anchor"):
        sweep(TINY, tmp_path / "sweep", seeds=[0, 1], resume=True, progress=False)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("own_loss.py", "a loss is a function or a class"),
        ("nowhere:loss", "cannot load the loss nowhere:loss"),
        (lambda batch, outputs: outputs.values.mean(), "returns a scalar tensor and a dict"),
        (lambda batch, outputs: (outputs.values, {}), "returns a scalar tensor and a dict"),
        (lambda batch, outputs: (outputs.values.mean(), {"all": np.ones(3)}), "'all' must be one number"),
    ],
)
def test_a_wrong_loss_is_explained(tmp_path, loss, message):
    with pytest.raises(FantomesError, match=message):
        train_tiny(tmp_path, loss=loss)
