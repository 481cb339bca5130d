"""`fantomes sweep`, with real processes."""

import json
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from fantomes import FantomesError
from fantomes_training import sweep, train
from fantomes_training import sweeps as words
from fantomes_training.reports.table import summarise
from running import COMMAND, TINY, UPDATE, in_process, logged_steps, wait_for, weights, write_config

SCORED = TINY | {"game": "ludicitude", "evaluation": {"games": 50, "opponent": "random"}}
GRID = ["--grid", "network.symmetry=true,false", "--seeds", "0,1"]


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


def test_a_report_takes_the_sweeps_folder(swept):
    _, folder, rows = swept
    reported = {row["name"]: row["scores"] for row in summarise(folder)}
    assert reported == {f"network.symmetry={json.dumps(*row['settings'].values())}": row["scores"] for row in rows}


def test_killed_three_times_it_ends_with_the_same_table_and_repeats_no_finished_run(swept, tmp_path):
    config, _, rows = swept
    folder, chance, finished = tmp_path / "sweep", random.Random(0), {}
    command = ["sweep", config, *GRID, "--jobs", "1", "--out", folder, "--resume"]
    for begun in (1, 2, 4):
        with subprocess.Popen([*COMMAND, *map(str, command)], stderr=subprocess.DEVNULL) as process:
            wait_for(lambda begun=begun: len(list(folder.glob("*/config.yaml"))) >= begun)
            time.sleep(chance.random() / 10)
            process.kill()
        if (folder / "outcomes.json").exists():
            files = (folder / name / "metrics.csv" for name in json.loads((folder / "outcomes.json").read_text()))
            finished = {file: file.stat().st_mtime_ns for file in files} | finished
    assert figures(in_process(*command, "--json")) == figures(rows)
    assert len(finished) >= 3 and finished == {file: file.stat().st_mtime_ns for file in finished}


def test_a_sweep_is_not_overwritten_or_resumed_as_another(swept):
    config, folder, _ = swept
    arguments = {"grid": {"network.symmetry": [True, False]}, "seeds": [0, 1]}
    with pytest.raises(FantomesError, match="already holds a sweep"):
        sweep(config, folder, **arguments)
    with pytest.raises(FantomesError, match=r"started with ppo\.gamma 0\.997, not 0\.5"):
        sweep(config, folder, **arguments, overrides={"ppo.gamma": 0.5}, resume=True)


def test_a_failed_run_sinks_no_other(tmp_path):
    grid = {"init_from": ["pacman", None]}  # it is too wide for this network
    good, bad = sweep(SCORED, tmp_path / "sweep", grid=grid, jobs=1, progress=False)
    assert (good["state"], bad["state"], bad["score"]) == ("finished", "failed", None)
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
        ({"trials": 3}, "is for a search"),
        ({"seeds": range(10_001)}, "limit of 10,000 runs"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(tmp_path, arguments, message):
    with pytest.raises(FantomesError, match=message):
        sweep(SCORED, tmp_path / "sweep", **arguments)
    assert not (tmp_path / "sweep").exists()


def test_a_comma_in_a_list_does_not_split_a_grids_value():
    grid = words.parse_grid(["pool.agents=[random,heuristic], [random]", "ppo.learning_rate=3e-4,0.001"])
    assert grid["pool.agents"] == [["random", "heuristic"], ["random"]]
    assert list(map(float, grid["ppo.learning_rate"])) == [0.0003, 0.001]


def test_a_stored_plan_of_format_1_trains(tmp_path):
    (folder := tmp_path / "sweep").mkdir()
    shutil.copy(Path(__file__).parents[1] / "samples" / "sweep-v1.json", folder / "sweep.json")
    rows = in_process("sweep", folder, "--resume", "--jobs", "1", "--json")
    assert sorted((row["settings"]["network.symmetry"], row["state"]) for row in rows) == [
        (False, "finished"),
        (True, "finished"),
    ]
