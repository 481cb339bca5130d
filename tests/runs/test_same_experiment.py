"""A resume goes on with the same experiment, and loses nothing."""

import csv
import io
import os
import shutil
import signal
import threading
from pathlib import Path

import pytest
from stable_baselines3.common.callbacks import BaseCallback

from fantomes import FantomesError
from fantomes_training import exploit, load_agent, train
from running import UPDATE, StopAt, logged_steps, metrics, saved_steps, train_tiny, weights

LONGER = {"total_steps": 6 * UPDATE}
SMALL = {"total_steps": 128, "network.width": 8, "ppo.num_envs": 16, "ppo.n_steps": 8, "evaluation.games": 2}


@pytest.fixture
def run(geister_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(geister_run, "run"))


def resume(run, **overrides):
    return train(run, overrides=LONGER | overrides, resume=True, progress=False)


@pytest.mark.parametrize(
    ("delimiter", "mark", "encoding", "quoting"),
    [
        (";", ",", "utf-8-sig", csv.QUOTE_MINIMAL),
        (",", ",", "cp1252", csv.QUOTE_ALL),
        ("\t", ".", "utf-16", csv.QUOTE_MINIMAL),
    ],
)
@pytest.mark.parametrize("has_record", [True, False], ids=["today", "before metrics.jsonl"])
def test_metrics_saved_from_a_spreadsheet_keep_their_rows(run, delimiter, mark, encoding, quoting, has_record):
    if not has_record:
        (run / "metrics.jsonl").unlink()
    before, text = metrics(run), io.StringIO()
    rows = [list(before[0]), *([cell.replace(".", mark) for cell in row.values()] for row in before)]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    (run / "metrics.csv").write_bytes(saved := text.getvalue().rstrip().encode(encoding))
    after = metrics(resume(run))
    assert [{key: row[key] for key in before[0]} for row in after[:4]] == before
    assert logged_steps(run) == list(range(UPDATE, 7 * UPDATE, UPDATE))
    assert [copy.read_bytes() for copy in run.glob("metrics-*.csv")] == [saved]


def test_metrics_that_cannot_be_read_are_not_overwritten(run):
    (run / "metrics.jsonl").unlink()
    (run / "metrics.csv").write_text("my own notes")
    with pytest.raises(FantomesError, match="no column 'steps'"):
        resume(run)
    assert (run / "metrics.csv").read_text() == "my own notes"


def test_an_edit_to_the_runs_config_is_refused(run):
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("gamma: 0.997", "gamma: 0.5"))
    with pytest.raises(FantomesError, match=r"started with ppo\.gamma=0\.997, not 0\.5"):
        resume(run)


def test_a_best_response_resumes_only_against_the_same_agent(tmp_path):
    def against(agent):
        return exploit(agent, game="geister", overrides=SMALL, out=tmp_path, resume=True, games=2, progress=False)

    assert against("random")["curve"] == against("random")["curve"]
    with pytest.raises(FantomesError, match="started with the opponent random, not heuristic"):
        against("heuristic")


@pytest.mark.parametrize("name", ["run", "run/latest"])
def test_a_resume_meets_the_weights_that_an_opponents_folder_had_or_is_refused(run, name):
    unbroken = train_tiny("unbroken", {"opponent": name})
    for folder in ("pupil", "late"):
        train_tiny(folder, {"opponent": name}, callbacks=[StopAt(UPDATE)])
    resume(run)
    assert weights(train("pupil", resume=True, progress=False)) == weights(unbroken)
    for folder in ("best", f"checkpoints/step-{4 * UPDATE:012}"):
        shutil.rmtree(run / folder)
    with pytest.raises(FantomesError, match=f"opponent: {name} no longer has the weights"):
        train("late", resume=True, progress=False)


@pytest.mark.parametrize(
    "lost", ["metrics.csv", "metrics.jsonl", "origin.json", "checkpoints", "latest", "tensorboard"]
)
def test_a_run_goes_on_in_its_own_folder_without_one_of_its_parts(run, lost):
    (run / lost).rename("elsewhere")
    assert resume(run) == run
    assert (saved_steps(run)[-1], logged_steps(run)[-2:]) == (6 * UPDATE, [5 * UPDATE, 6 * UPDATE])
    assert not Path("runs").exists()


@pytest.mark.parametrize("cut", ["latest", f"checkpoints/step-{4 * UPDATE:012}"])
def test_a_cut_off_checkpoint_is_repaired_from_its_copy(run, cut):
    whole, file = weights(run), run / cut / "weights.safetensors"
    file.write_bytes(whole[:100])
    resume(run, total_steps=4 * UPDATE)
    assert file.read_bytes() == whole


def test_a_run_with_a_cut_off_latest_still_plays(run):
    (run / "latest" / "weights.safetensors").write_bytes(b"")
    with pytest.warns(UserWarning, match="using its copy"):
        load_agent(run)


@pytest.mark.parametrize("trainee", ["rival", "stranger"])
def test_ctrl_c_stops_an_opponents_practice(run, trainee):
    """The practice comes before the first rollout, and would take hours."""

    class PressItSoon(BaseCallback):
        def _on_training_start(self):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()

        def _on_step(self):
            raise AssertionError("the practice ended")

    pools = {"rival": {"rivals": [str(run)], "practice": 10**9}, "stranger": {"strangers": 1, "stranger_steps": 10**9}}
    keys = {"opponent": "pool", "pool": pools[trainee]}
    with pytest.raises(KeyboardInterrupt, match="`resume=True`"):
        train_tiny("practised", keys, callbacks=[PressItSoon()])
