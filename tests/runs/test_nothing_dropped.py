"""What was asked for is what runs, and two different things never pass for one."""

import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import cnn
from fantomes import FantomesError
from fantomes_training import exploit, load_agent, read_metrics, sweep, train
from fantomes_training.agents.checkpoint import WEIGHTS, Checkpoint, encode
from fantomes_training.config import load_config
from fantomes_training.reports.table import summarise
from fantomes_training.runs.folder import Checkpoints
from running import UPDATE, StopAt, in_process, saved_steps, train_tiny, weights, write_config

pytestmark = pytest.mark.filterwarnings("ignore:.*no effect on a network of your own")
SHORT = {"game": "ludicitude", "total_steps": UPDATE}
SCORED = SHORT | {"evaluation": {"games": 4, "opponent": "random"}}
RESPONSE = {"total_steps": 128, "network.width": 8, "ppo.num_envs": 16, "ppo.n_steps": 8, "evaluation.games": 2}
BARRIER = f"{__name__}:barrier"


def barrier(batch, outputs, coef=0.01):
    return coef * batch.mean(-outputs.log_probs.sum(dim=1)), {"coef": coef}


class Barrier:
    def __init__(self, coef):
        self.coef = coef

    def __call__(self, batch, outputs):
        return barrier(batch, outputs, self.coef)


def closure(coef):
    return lambda batch, outputs: barrier(batch, outputs, coef)


def coef_of(run):
    return read_metrics(run)[-1]["train/own/coef"]


def test_set_reaches_a_loss_through_loss_options(tmp_path):
    config = write_config(tmp_path / "tiny.yaml", **SHORT)
    words = ["train", config, "--out", tmp_path / "run", "--loss", BARRIER]
    run = Path(in_process(*words, "--set", "loss_options.coef=0.5"))
    assert coef_of(run) == 0.5
    assert weights(run) == weights(train_tiny(tmp_path / "partial", SHORT, loss=partial(barrier, coef=0.5)))
    with pytest.raises(FantomesError, match=r"started with loss_options.coef=0.5, not 2"):
        in_process(*words, "--set", "loss_options.coef=2", "--resume")


@pytest.mark.parametrize(
    ("loss", "options", "cause"),
    [
        (None, {"coef": 1}, "is for a loss of your own"),
        (barrier, {"coeff": 1}, "coeff.*coef"),
        (closure(1), {"coef": 1}, "takes no options"),
        (partial(barrier, coef=2), {"coef": 1}, "keep one"),
    ],
)
def test_an_option_that_would_not_reach_the_loss_is_refused(tmp_path, loss, options, cause):
    with pytest.raises(FantomesError, match=cause):
        train_tiny(tmp_path / "run", {"loss_options": options}, loss=loss)
    assert not (tmp_path / "run").exists()


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    config = write_config(folder / "tiny.yaml", **SCORED)
    words = ["--loss", BARRIER, "--grid", "loss_options.coef=0.25,2", "--jobs", 1, "--out", folder / "sweep", "--json"]
    return folder / "sweep", in_process("sweep", config, *words)


def test_a_grid_reaches_a_loss_through_loss_options(swept):
    folder, rows = swept
    assert {row["settings"]["loss_options.coef"]: coef_of(row["runs"][0]) for row in rows} == {0.25: 0.25, 2: 2}
    assert {row["name"] for row in summarise(folder)} == {"loss_options.coef=0.25", "loss_options.coef=2"}


def test_the_best_config_trains_the_winner_with_its_loss_and_not_without(swept, tmp_path):
    folder, rows = swept
    with pytest.raises(FantomesError, match="add `loss=` for barrier"):
        train(folder / "best.yaml", tmp_path, progress=False)
    assert weights(train(folder / "best.yaml", tmp_path, loss=barrier, progress=False)) == weights(
        Path(rows[0]["runs"][0])
    )


def test_a_sweep_refuses_another_loss_of_the_same_name(swept):
    def barrier(batch, outputs, coef=0.01):
        return coef * batch.mean(outputs.values), {}

    with pytest.raises(FantomesError, match="another version of the loss barrier"):
        sweep(swept[0], seeds=[0, 1], loss=barrier, resume=True, progress=False)


@pytest.mark.parametrize("make", [lambda coef: partial(barrier, coef=coef), closure, Barrier])
def test_a_loss_with_another_argument_is_another_experiment(tmp_path, make):
    first = train_tiny(tmp_path / "first", SCORED, loss=make(0.01))
    with pytest.raises(FantomesError, match=r"coef was 0\.01 and is 100"):
        train_tiny(first, SCORED, loss=make(100), resume=True)
    second = train_tiny(tmp_path / "second", SCORED | {"seed": 1}, loss=make(100))
    assert len(summarise([first, second])) == 2


def test_an_override_that_equals_the_default_holds_for_a_runs_own_config(tmp_path):
    def tripled(step):
        return 3 * step.rewards

    first = train_tiny(tmp_path / "first", SHORT, reward=tripled)
    second = train(first, tmp_path / "second", overrides={"network.value_bound": 1}, reward=tripled, progress=False)
    assert [load_config(run).network.value_bound for run in (first, second)] == [None, 1]


def test_exploit_takes_a_budget_in_steps_and_the_network_of_its_first_weights(tmp_path):
    own = train_tiny(tmp_path / "own", SHORT, network=cnn.Net)
    overrides = {"init_from": str(own), "minutes": None} | RESPONSE
    del overrides["network.width"]
    arguments = {"role": "pacman", "out": tmp_path / "run", "games": 2, "progress": False}
    result = exploit(own, network=cnn.Net, overrides=overrides, **arguments)
    assert [point["steps"] for point in result["curve"]] == [128]
    assert isinstance(load_agent(tmp_path / "run", network=cnn.Net).network, cnn.Net)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train demo --loss a:b --loss a:c", "--loss is given twice"),
        ("sweep demo --seeds 0 --seeds=1", "--seeds is given twice"),
        ("evaluate random --seed 2 --SEED 4", "--seed is given twice"),
        ("sweep demo --seeds 1,000", "comma within a number"),
        ("sweep demo --grid ppo.ent_coef=0,01", "comma within a number"),
        ("sweep demo --grid ppo.num_envs=64,2,048", "comma within a number"),
    ],
)
def test_words_that_would_be_read_as_something_else_are_refused(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FantomesError, match=cause):
        in_process(*words.split())


def global_random_state():
    return random.getstate(), repr(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002


def test_train_and_exploit_leave_the_global_generators_as_they_were(tmp_path):
    before = global_random_state()
    run = train_tiny(tmp_path, SCORED, network=cnn.Net, callbacks=StopAt(UPDATE))
    assert global_random_state() == before
    exploit(run, role="pacman", network=cnn.Net, overrides=RESPONSE, games=2, progress=False)
    assert global_random_state() == before


def test_best_is_never_chosen_between_an_exact_and_a_sampled_exploitability(tmp_path):
    def save(steps, exploitability, hunch):
        changes = {"steps": steps, "exploitability": exploitability, "hunch": hunch}
        checkpoints.save(steps, encode(first.manifest.model_copy(update=changes), {WEIGHTS: weights(run)}))

    run = train_tiny(tmp_path / "first", {"total_steps": UPDATE})
    first = Checkpoint.open(run / "latest")
    checkpoints = Checkpoints(tmp_path / "run", keep=1)
    for figures in [(1, 0.1, 0.0), (2, 0.2, 0.0), (3, 0.3, 1.0), (4, 0.4, 1.0)]:
        save(*figures)
    assert Checkpoint.open(tmp_path / "run" / "best").manifest.steps == 3
    assert saved_steps(tmp_path / "run") == [1, 3, 4]
