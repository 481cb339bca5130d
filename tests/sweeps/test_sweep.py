"""`fantomes sweep`, with real processes."""

import json
import math
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import optuna
import psutil
import pytest
from optuna.storages.journal import JournalFileBackend

from fantomes import FantomesError
from fantomes_training import evaluate, sweep, train
from fantomes_training.config import load_config
from fantomes_training.reports.table import summarise
from fantomes_training.runs.user_code import UserCode
from fantomes_training.sweeps.folder import SweepFolder
from fantomes_training.sweeps.plan import make_plan
from fantomes_training.sweeps.search import SearchQueue
from running import (
    COMMAND,
    TINY,
    UPDATE,
    in_process,
    logged_steps,
    saved_steps,
    train_tiny,
    wait_for,
    weights,
    write_config,
)

SAMPLES = Path(__file__).parents[1] / "samples"
SCORED = TINY | {"game": "ludicitude", "evaluation": {"games": 50, "opponent": "random"}}
GRID = ["--grid", "network.symmetry=true,false", "--seeds", "0,1"]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def trials_of(folder):
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(folder / "search.journal")))
    return optuna.load_study(study_name="sweep", storage=storage).trials


def figures(rows):
    return [(row["rank"], row["settings"], row["state"], row["scores"]) for row in rows]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    config = write_config(folder / "tiny.yaml", **SCORED)
    return config, folder / "sweep", in_process("sweep", config, *GRID, "--out", folder / "sweep", "--json")


def test_a_run_in_a_sweep_is_that_run_alone_and_the_best_config_trains_it(swept, tmp_path):
    config, folder, rows = swept
    assert [row["seeds"] for row in rows] == [[0, 1], [0, 1]] and rows[0]["score"] >= rows[1]["score"]
    alone = train(config, tmp_path / "alone", overrides={"network.symmetry": False, "seed": 1}, progress=False)
    assert weights(alone) == weights(folder / "network.symmetry=false+seed=1")
    assert weights(train(folder / "best.yaml", tmp_path / "best", progress=False)) == weights(
        folder / rows[0]["runs"][0]
    )


def test_the_winner_alone_is_scored_again_on_fresh_games(swept):
    winner, second = swept[2]
    again = [
        evaluate(run, "random", games=50, seed=seed + 2**32)[0]["score"] for seed, run in enumerate(winner["runs"])
    ]
    assert winner["fresh_score"] == pytest.approx(sum(again) / 2) and again != winner["scores"]
    assert second["fresh_score"] is None


def test_a_report_takes_the_sweeps_folder(swept):
    _, folder, rows = swept
    reported = {row["name"]: row["scores"] for row in summarise(folder)}
    assert reported == {f"network.symmetry={json.dumps(*row['settings'].values())}": row["scores"] for row in rows}


def test_killed_twice_it_ends_with_the_same_table_and_repeats_no_finished_run(swept, tmp_path):
    config, _, rows = swept
    folder, chance, finished = tmp_path / "sweep", random.Random(0), {}
    command = ["sweep", config, *GRID, "--jobs", "1", "--out", folder, "--resume"]
    for begun in (1, 4):
        with subprocess.Popen([*COMMAND, *map(str, command)], stderr=subprocess.DEVNULL) as process:
            wait_for(lambda begun=begun: len(list(folder.glob("*/config.yaml"))) >= begun)
            time.sleep(chance.random() / 10)
            children = psutil.Process(process.pid).children()
            process.kill()
        wait_for(lambda children=children: all(map(has_ended, children)))
        if (folder / "outcomes.json").exists():
            files = (folder / name / "metrics.csv" for name in json.loads((folder / "outcomes.json").read_text()))
            finished = {file: file.stat().st_mtime_ns for file in files} | finished
    assert figures(in_process(*command, "--json")) == figures(rows)
    assert len(finished) >= 3 and finished == {file: file.stat().st_mtime_ns for file in finished}


def test_ctrl_c_saves_the_runs_and_ends_the_jobs(tmp_path):
    config = write_config(tmp_path / "long.yaml", total_steps=10**9, checkpoint_every=10**9)
    command, run = [*COMMAND, "sweep", str(config), "--out", str(tmp_path / "sweep")], tmp_path / "sweep" / "seed=0"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: (run / "metrics.csv").exists() and logged_steps(run), lambda: process.poll() is None)
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=120)[1]
    assert process.returncode == 130 and log.endswith("the runs are saved; go on with --resume\n")
    assert saved_steps(run) == logged_steps(run)[-1:]
    wait_for(lambda: all(map(has_ended, children)))


def test_a_sweep_is_not_overwritten_or_resumed_as_another(swept):
    config, folder, _ = swept
    arguments = {"grid": {"network.symmetry": [True, False]}, "seeds": [0, 1]}
    with pytest.raises(FantomesError, match="already holds a sweep"):
        sweep(config, folder, **arguments)
    with pytest.raises(FantomesError, match=r"started with ppo\.gamma=0\.997, not 0\.5"):
        sweep(config, folder, **arguments, overrides={"ppo.gamma": 0.5}, resume=True)


def test_a_failed_run_sinks_no_other(tmp_path):
    grid = {"init_from": ["pacman", None]}  # it is too wide for this network
    good, bad = sweep(SCORED, tmp_path / "sweep", grid=grid, jobs=1, progress=False)
    assert (good["state"], bad["state"], bad["score"], bad["rank"]) == ("finished", "failed", None, None)
    assert "network.width" in "".join(bad["errors"].values())
    with pytest.warns(UserWarning, match="failed runs are left out"):
        assert [row["runs"] for row in summarise(tmp_path / "sweep")] == [good["runs"]]


def test_two_commands_share_one_search_and_prune_poor_trials(tmp_path):
    config = write_config(tmp_path / "tiny.yaml", **SCORED | {"checkpoint_every": UPDATE})
    search = ["--search", "ppo.learning_rate=1e-3:0.3", "--trials", "16", "--jobs", "1", "--resume", "--json"]
    command = [*COMMAND, "sweep", str(config), "--out", str(tmp_path / "sweep"), *search]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in "ab"]
    (first, second), logs = zip(*(process.communicate(timeout=300) for process in processes), strict=True)
    rows = json.loads(first)
    assert rows == json.loads(second) and sorted(row["trial"] for row in rows) == list(range(16))
    assert [sum(log.count(f"trial-{number:03}") for log in logs) for number in range(16)] == [1] * 16
    assert all(1e-3 <= row["settings"]["ppo.learning_rate"] <= 0.3 for row in rows)
    ends = {(row["state"], logged_steps(tmp_path / row["runs"][0])[-1] == 4 * UPDATE) for row in rows}
    assert ends == {("finished", True), ("pruned", False)}
    assert all((row["rank"] is None) == (row["state"] == "pruned") for row in rows)
    stored = {trial.number: (trial.params, trial.value) for trial in trials_of(tmp_path / "sweep")}
    assert all(stored[row["trial"]] == (row["settings"], row["score"]) for row in rows)


SCRIPT = """
import json, os, sys, torch
from fantomes_training import sweep

class Net(torch.nn.Linear):
    def __init__(self, observation_size, num_actions):
        print("built")
        if not os.path.exists("died"):
            open("died", "w").close()
            os._exit(1)
        if not os.path.exists("failed"):
            open("failed", "w").close()
            raise OSError("a passing fault")
        super().__init__(observation_size, num_actions + 1)

    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, :1]

print("the script runs", file=sys.stderr)
arguments = dict(search={"ppo.gamma": (0.5, 0.9)}, trials=2, jobs=1, network=Net, resume=True)
for _ in range(2):
    print(json.dumps(sweep("tiny.yaml", "sweep", **arguments)))
"""


def test_a_scripts_own_network_outlives_a_dead_job_and_a_resume_retries_its_failed_trial(tmp_path):
    write_config(tmp_path / "tiny.yaml", **SCORED | {"network": {}})
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stderr.count("the script runs") == 1 and done.returncode == 0, done.stderr
    tables = (json.loads(line) for line in done.stdout.splitlines() if line != "built")
    first, second = (sorted(rows, key=lambda row: row["trial"]) for rows in tables)
    assert [row["state"] for row in first + second] == ["failed", "finished", "finished", "finished"]
    assert [row["settings"] for row in first] == [row["settings"] for row in second]
    with pytest.raises(FantomesError, match="`network='script:Net'`"):
        train(tmp_path / "sweep" / "best.yaml", tmp_path / "best", progress=False)


def test_settings_are_ranked_within_one_board_and_budget_and_an_edited_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = Path(shutil.copy(SAMPLES / "board-v1.yaml", "幽.yaml"))
    parent = write_config(tmp_path / "parent.yaml", **SCORED)
    Path("child.yaml").write_text("extends: parent.yaml")
    grid = ["--grid", "rules.board=幽.yaml,pinwheel", "--grid", "total_steps=256,512", "--grid", "ppo.gamma=0.5,0.9"]
    command = ["sweep", "child.yaml", *grid, "--jobs", "1", "--out", "sweep", "--resume"]
    table = [line.split() for line in in_process(*command).splitlines()[2:]]
    tests = enumerate([(name, steps) for name in ("幽.yaml", "pinwheel") for steps in ("256", "512")], 1)
    assert [line[:4] for line in table] == [[str(number), rank, *test] for number, test in tests for rank in "12"]
    best = load_config("sweep/best-4.yaml")
    assert (best.rules["board"], best.total_steps, str(best.ppo.gamma)) == ("pinwheel", 512, table[6][4])

    board.write_text(board.read_text().replace("[12, 3]", "[12, 4]"))
    for words in (command, ["sweep", "sweep", "--resume"]):
        with pytest.raises(FantomesError, match="started on another board"):
            in_process(*words, "--seeds", "0,1")
    shutil.copy(SAMPLES / "board-v1.yaml", board)
    write_config(parent, **SCORED, draw_reward=-1)
    with pytest.raises(FantomesError, match=r"started with draw_reward=0\.0"):
        in_process(*command)


def test_new_seeds_meet_the_weights_that_the_first_met_or_none(tmp_path):
    opponent = train_tiny(tmp_path / "opponent", {"total_steps": UPDATE})
    config = TINY | {"total_steps": UPDATE, "evaluation": {"games": 4, "opponent": str(opponent)}}
    (first,) = sweep(config, tmp_path / "sweep", progress=False)
    train_tiny(opponent, {"total_steps": 2 * UPDATE}, resume=True)
    (both,) = sweep(tmp_path / "sweep", seeds=[0, 1], jobs=1, resume=True, progress=False)
    (reported,) = summarise(tmp_path / "sweep")
    assert list(first["weights"]) == [str(opponent)] and both["weights"] == first["weights"]
    assert reported["seeds"] == [0, 1] and list(reported["weights"].values()) == list(first["weights"].values())
    train_tiny(opponent, {"total_steps": 4 * UPDATE, "keep_checkpoints": 1}, resume=True)
    with pytest.raises(FantomesError, match="weights"):
        sweep(tmp_path / "sweep", seeds=[0, 1, 2], resume=True)


def search_in(path, trials):
    plan = make_plan(SCORED, None, None, None, {"ppo.learning_rate": (1e-4, 1)}, trials, UserCode.read())
    return SearchQueue(SweepFolder(path), SweepFolder(path).begin(plan, False))


def finish(search, task, score):
    (run := search.folder.path / task.runs[0]).mkdir()
    (run / "metrics.csv").write_text(f"steps,eval/score\n1024,{score}\n")
    search.folder.record(run.name, None)
    search.note_ended(task)


def test_a_search_stops_returning_to_rates_that_diverge(tmp_path):
    search, failures = search_in(tmp_path, 40), []
    while claim := search.claim():
        task, rate = claim[0], claim[0].settings["ppo.learning_rate"]
        failures.append(rate > 0.01)
        score = 0.8 - abs(math.log10(rate) + 3) / 5
        search.folder.record(task.runs[0], "NaN") if failures[-1] else finish(search, task, score)
    assert sum(failures[20:]) <= 5  # if it never saw them, all 20 would fail


@pytest.mark.parametrize(("trials", "expected"), [(6, 6), (9, 6), (5, 5)])
def test_a_search_never_tries_a_setting_twice(tmp_path, trials, expected):
    grid = {"network.symmetry": [True, False]}
    plan = make_plan(SCORED, None, None, grid, {"network.blocks": (1, 3)}, trials, UserCode.read())
    search = SearchQueue(SweepFolder(tmp_path), SweepFolder(tmp_path).begin(plan, False))
    tried = []
    while claim := search.claim():
        task = claim[0]
        tried.append(tuple(task.settings.values()))
        finish(search, task, task.settings["network.blocks"] / 4)
    assert len(tried) == len(set(tried)) == expected


def test_a_trial_is_pruned_by_its_last_score_not_its_best(tmp_path):
    search = search_in(tmp_path, 5)
    *earlier, last = (search.claim()[0] for _ in range(5))
    for task in earlier:
        search.note_score(task, 0.2, 0.5)
        search.note_score(task, 0.4, 0.5)
        finish(search, task, 0.5)
    search.note_score(last, 0.2, 0.9)
    with pytest.raises(optuna.TrialPruned):
        search.note_score(last, 0.4, 0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"network.widht": [8, 16]}}, "did you mean"),
        ({"grid": {"network.width": [16, 1]}}, "network.width"),
        ({"grid": {"ppo.gamma": [0.5, 0.50]}}, "twice"),
        ({"grid": {"opponent": ["random", "nobody"]}}, "opponent: .*nobody"),
        ({"search": {"ppo.gamma": (0.5, 2)}}, "ppo.gamma"),
        ({"search": {"ppo.gamma": (0.9, 0.5)}}, "from low to high"),
        ({"search": {"ppo.gamma": (0.5, 0.9)}, "overrides": {"evaluation.games": 0}}, "needs scores"),
        ({"search": {"ppo.gamma": (0.5, 0.9)}, "grid": {"evaluation.opponent": ["random", "heuristic"]}}, "must share"),
        ({"search": {"rules.max_rounds": (5, 30)}}, "must share"),
        ({"search": {"total_steps": (500, 5000)}}, "must share"),
        ({"grid": {"ppo.gamma": [0.5]}, "overrides": {"ppo": {"gamma": 0.9}}}, "given twice"),
        ({"trials": 3}, "is for a search"),
        ({"seeds": range(10_001)}, "limit of 10,000 runs"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(tmp_path, arguments, message):
    with pytest.raises(FantomesError, match=message):
        sweep(SCORED, tmp_path / "sweep", **arguments)
    assert not (tmp_path / "sweep").exists()


def test_a_comma_in_a_list_does_not_split_a_grids_value(tmp_path):
    with pytest.raises(FantomesError, match=r'pool.agents has \["random", "heuristic"\] twice'):
        in_process("sweep", "demo", "--grid", "pool.agents=[random,heuristic], [random, heuristic]", "--out", tmp_path)


def test_a_stored_search_that_was_stopped_opens_and_resumes(tmp_path):
    folder = shutil.copytree(SAMPLES / "search-v1" / "sweep", tmp_path / "sweep")
    reported = [(row["steps"], row["compared_at"]) for row in summarise(folder)]
    assert reported == [([640], None), ([640], None), ([384], 384)]
    before = weights(folder / "trial-000+seed=0")
    rows = sorted(in_process("sweep", folder, "--resume", "--jobs", "1", "--json"), key=lambda row: row["trial"])
    assert [row["settings"]["ppo.learning_rate"] for row in rows[:3]] == [0.00125, 0.000682, 0.000745]
    assert [row["state"] for row in rows] == ["finished"] * 4 and weights(folder / "trial-000+seed=0") == before
    assert logged_steps(folder / "trial-002+seed=0") == [128, 256, 384, 512, 640]
    assert [trial.state.name for trial in trials_of(folder)] == ["COMPLETE"] * 4


def test_a_run_that_was_trained_on_keeps_the_score_of_the_sweeps_budget(tmp_path):
    search = search_in(tmp_path, 1)
    finish(search, task := search.claim()[0], "0.4\n9999,0.9")
    assert search.evaluation(task, 0)["eval/score"] == 0.4


def test_a_stored_plan_of_format_1_trains(tmp_path):
    (folder := tmp_path / "sweep").mkdir()
    shutil.copy(SAMPLES / "sweep-v1.json", folder / "sweep.json")
    rows = in_process("sweep", folder, "--resume", "--jobs", "1", "--json")
    assert sorted((row["settings"]["network.symmetry"], row["state"]) for row in rows) == [
        (False, "finished"),
        (True, "finished"),
    ]


def test_a_sweep_without_progress_prints_nothing(tmp_path):
    config = write_config(tmp_path / "tiny.yaml")
    program = "import sys; from fantomes_training import sweep; sweep(*sys.argv[1:], progress=False)"
    done = subprocess.run([sys.executable, "-c", program, config, tmp_path / "sweep"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
