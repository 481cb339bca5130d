"""Runs that are repeated, stopped, killed and starved, as real processes."""

import json
import multiprocessing
import random
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fantomes import FantomesError
from fantomes_training import load_agent
from fantomes_training.output import TrainingError
from running import (
    COMMAND,
    UPDATE,
    StopAt,
    fantomes,
    logged_steps,
    metrics,
    saved_steps,
    train_tiny,
    wait_for,
    weights,
    write_config,
)

POOL = {"opponent": "pool", "pool": {"size": 2, "every": UPDATE, "agents": ["random"]}}


def fork_server():
    """Starts processes that have torch already imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fantomes_training.runs.training", "torch._dynamo"])
    return context


@pytest.mark.parametrize(
    "changes",
    [
        {},
        POOL | {"ppo.keep": 0.3, "ppo.keep_by_lot": True, "network.move_kinds": True},
        {"game": "ludicitude", "rules": {"teleport": True, "view_radius": 2}, **POOL},
        POOL | {"pool.whims": 1.5},
        POOL | {"pool.practice": 2 * UPDATE, "pool.share": 1},
        POOL | {"pool.rivals": ["self"], "pool.share": 1, "pool.every": 2 * UPDATE},
        POOL | {"pool.strangers": 0.8, "pool.stranger_steps": 1, "pool.size": 2, "pool.every": 2 * UPDATE},
        {"threads": 2},
    ],
)
def test_same_seed_gives_the_same_weights_whether_resumed_or_not(tmp_path, geister_run, changes):
    if "pool.practice" in changes:
        changes = changes | {"pool.rivals": [str(geister_run)] * 2}
    changes = changes | {"total_steps": 8 * UPDATE, "evaluation.games": 6}
    alone, other_seed = train_tiny(tmp_path / "alone", changes), train_tiny(tmp_path / "other", changes | {"seed": 1})
    for steps in (3 * UPDATE, 5 * UPDATE, 99 * UPDATE):
        resumed = train_tiny(tmp_path / "resumed", changes, resume=True, callbacks=[StopAt(steps)])
        assert logged_steps(resumed)[-1] == min(steps, 8 * UPDATE)
    assert weights(resumed) == weights(alone) != weights(other_seed)


def test_twenty_kills_lose_at_most_one_interval_each_and_change_nothing(tmp_path):
    changes = POOL | {"total_steps": 140 * UPDATE, "keep_checkpoints": 2}
    run, rng, context, caught_saving = tmp_path / "killed", random.Random(0), fork_server(), 0
    for kill in range(20):
        process = context.Process(target=train_tiny, args=(run, changes), kwargs={"resume": True})
        before = saved_steps(run)[-1:]
        process.start()
        wait_for(lambda before=before: saved_steps(run)[-1:] > before, process.is_alive)
        if kill % 2:
            time.sleep(rng.random() * 0.03)
        else:
            wait_for(
                lambda: any(run.glob(".partial-new*")) or any(run.glob("checkpoints/.partial-new*")), process.is_alive
            )
        process.kill()
        process.join()
        caught_saving += any(run.rglob(".partial-new*"))
        assert process.exitcode == -signal.SIGKILL
        assert 0 <= logged_steps(run)[-1] - saved_steps(run)[-1] <= 2 * UPDATE
        load_agent(run)
    train_tiny(run, changes, resume=True)
    assert caught_saving >= 3
    assert weights(run) == weights(train_tiny(tmp_path / "alone", changes))
    assert logged_steps(run) == list(range(UPDATE, 141 * UPDATE, UPDATE))
    assert not any(run.rglob(".partial*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_and_exits_and_a_second_trainer_is_refused(tmp_path, number):
    config, run = (
        write_config(tmp_path / "é t é.yaml", total_steps=10**9, checkpoint_every=10**9),
        tmp_path / "mon run é",
    )
    with subprocess.Popen([*COMMAND, "train", config, "--out", run], stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: (run / "metrics.csv").exists() and metrics(run), lambda: process.poll() is None)
            with pytest.raises(FantomesError, match="another trainer is using"):
                train_tiny(run, resume=True)
            process.send_signal(number)
            message = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "--resume" in message, "Traceback" in message) == (128 + number, True, False)
    assert saved_steps(run) == logged_steps(run)[-1:]


def test_logs_after_the_last_checkpoint_are_replaced(tmp_path):
    run = train_tiny(tmp_path)
    for folder in (run / "latest", run / "best", run / "checkpoints" / f"step-{4 * UPDATE:012}"):
        shutil.rmtree(folder)
    with (run / "metrics.csv").open("a") as file:
        file.write("12")
    time.sleep(1)  # TensorBoard orders its files by the second that they began
    train_tiny(run, {"total_steps": 6 * UPDATE}, resume=True)
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/entropy")
    assert logged_steps(run) == [event.step for event in events] == list(range(UPDATE, 7 * UPDATE, UPDATE))


def test_resume_before_the_first_checkpoint_starts_from_the_beginning(tmp_path, geister_run):
    with pytest.raises(ZeroDivisionError):
        train_tiny(tmp_path, {"evaluation.games": 10, "network.value_bound": 1}, reward=lambda transition: 1 / 0)
    with pytest.raises(FantomesError, match=r"started with train\(reward"):
        train_tiny(tmp_path, {"evaluation.games": 10}, resume=True)
    with pytest.warns(UserWarning, match="code or state differs"):
        train_tiny(tmp_path, {"evaluation.games": 10}, resume=True, reward=lambda transition: transition.rewards)
    assert weights(tmp_path) == weights(geister_run)


def test_existing_run_or_folder_is_never_overwritten(tmp_path):
    run = train_tiny(tmp_path / "run")
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    with pytest.raises(FantomesError, match="already holds a run"):
        train_tiny(run)
    with pytest.raises(FantomesError, match=r"started with ppo\.gamma=0\.997, not 0\.9"):
        train_tiny(run, {"ppo.gamma": 0.9}, resume=True)
    with pytest.raises(FantomesError, match=r"started without train\(reward"):
        train_tiny(run, resume=True, reward=lambda transition: transition.rewards)
    with pytest.raises(FantomesError, match="not empty"):
        train_tiny(tmp_path, resume=True)
    assert {path: path.read_bytes() for path in before} == before


def test_recent_checkpoints_are_kept_with_the_best(tmp_path):
    run = train_tiny(tmp_path, {"total_steps": 20 * UPDATE, "keep_checkpoints": 2, "evaluation.games": 30})
    best = max((float(row["eval/score"]), int(row["steps"])) for row in metrics(run) if row["eval/score"])[1]
    assert saved_steps(run) == sorted({best, 18 * UPDATE, 20 * UPDATE})
    assert [json.loads((run / name / "checkpoint.json").read_text())["steps"] for name in ("best", "latest")] == [
        best,
        20 * UPDATE,
    ]


def test_run_starts_from_another_checkpoints_weights(tmp_path, geister_run):
    still = {
        "ppo.learning_rate": 1e-30,
        "ppo.muon_learning_rate": 0,
        "init_from": str(geister_run / "latest"),
        "seed": 5,
    }
    runs = (train_tiny(tmp_path / "same", still), geister_run)
    torch.testing.assert_close(*(load_agent(run / "latest").network.state_dict() for run in runs))
    with pytest.raises(FantomesError, match=r"init_from.*another network"):
        train_tiny(tmp_path / "wider", still | {"network.width": 32})
    assert saved_steps(train_tiny(tmp_path / "wider"))  # the refusal left nothing in the way


def test_non_finite_loss_stops_with_the_last_checkpoint_intact(tmp_path):
    calls = iter(range(999))
    with pytest.raises(TrainingError, match="not finite at step 768"):
        train_tiny(tmp_path, reward=lambda transition: transition.rewards + (np.nan if next(calls) > 20 else 0))
    assert saved_steps(tmp_path) == [2 * UPDATE]
    assert all(parameter.isfinite().all() for parameter in load_agent(tmp_path).network.parameters())


def test_full_disk_stops_with_the_last_checkpoint_intact(tmp_path):
    run = train_tiny(tmp_path)
    before, limit = weights(run), (30_000, 30_000)  # bytes in a file
    arguments = ("train", run, "--resume", "--set", "total_steps=2048")
    done = fantomes(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert (done.returncode, "disk is full" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert weights(run) == before
    assert saved_steps(train_tiny(run, {"total_steps": 2048}, resume=True))[-1] == 2048
