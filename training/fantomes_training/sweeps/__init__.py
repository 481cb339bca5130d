"""`sweep`: many runs of one config, over seeds, a grid or a search, and their ranking.

A setting is one value for each key that varies, and is trained once with each seed. A job is a process that trains.
A task is what a job claims at a time: in a grid, one run; in a search, a trial, which is one setting with all seeds.
A test is one way to evaluate, and settings are ranked only within a test.

Read on in `plan.py` (what to train), `folder.py` (where it is stored), `grid.py` and `search.py` (the queues of tasks),
`jobs.py` (the processes) and `ranking.py` (the result).
"""

import pickle
import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import loky

from fantomes.documents import user_path
from fantomes.errors import FantomesError, check_count
from fantomes_training.agents.own_networks import Networks
from fantomes_training.config import Config, ConfigSource, as_yaml, stages_of
from fantomes_training.output import ProgressBar, Table, write_atomically
from fantomes_training.runs import machine
from fantomes_training.runs.folder import default_name
from fantomes_training.runs.user_code import UserCode
from fantomes_training.sweeps.folder import SweepFolder
from fantomes_training.sweeps.grid import TaskQueue
from fantomes_training.sweeps.jobs import queue_of, train_all
from fantomes_training.sweeps.plan import Plan, make_plan, with_pinned_names
from fantomes_training.sweeps.ranking import Row, best_config_name, fresh_figures, ranked


def sweep(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    *,
    seeds: Iterable[int] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    search: Mapping[str, Iterable[float]] | None = None,
    trials: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    network: Networks = None,
    loss: Any = None,
    progress: bool = True,
) -> list[Row]:
    """Train each setting with each seed, write the best one's config, and return the settings from best to worst.

    `grid` has lists of values, and `search` has `(low, high)`, by dotted key. `config` may be a sweep's folder. It,
    `overrides`, `network` and `loss` are as for `train`. A failed run raises nothing: see each row's `errors`.
    """
    stored = SweepFolder(user_path(config)).plan() if isinstance(config, str | PathLike) else None
    if stored and isinstance(config, str | PathLike):  # its plan gives whatever the caller leaves out
        out = config if out is None else out
        config = stored.config
        grid = stored.grid | dict(grid or {})
        search = search or stored.search
        seeds = stored.seeds if seeds is None else seeds
        trials = stored.trials if trials is None else trials
    code = UserCode.read(network, loss=loss)
    plan = make_plan(config, overrides, seeds, grid, search, trials, code)
    pickled_code = _pickled(code)
    job_count = _job_count(jobs, plan)
    name = default_name(config, plan.config_of(plan.first_setting(), 0))
    folder = SweepFolder(Path("runs", f"{name}-sweep") if out is None else user_path(out))

    bar = ProgressBar(progress)
    with machine.explained_disk_errors(folder.path):
        queue = queue_of(folder, folder.begin(plan, resume))
        _announce(queue, job_count, bar)
        train_all(queue, job_count, pickled_code, bar)
        rows = ranked(queue)
        for winner in [row for row in rows if row["rank"] == 1]:
            try:
                best = _write_best(winner, rows, queue, code, bar)
                winner |= fresh_figures(winner, best, code.networks, bar.shown)
            except FantomesError as error:  # its weights, or its opponent's, were deleted
                warnings.warn(f"the winner cannot be scored again: {error}", stacklevel=2)
    return Table(rows, ("rank", "settings", "score", "interval", "exploitability", "fresh_score", "state"))


def _pickled(code: UserCode) -> bytes:
    try:
        return cloudpickle.dumps(code)
    except (pickle.PicklingError, TypeError) as error:
        raise FantomesError(f"cannot send your code to a job: {error}; name it as module:attribute") from None


def _job_count(jobs: int | None, plan: Plan) -> int:
    """By default, as many as the cores and the memory hold."""
    configs = [stage for config in plan.configs.values() for stage in stages_of(config)]
    largest = max(configs, key=lambda config: machine.memory_needed(config, config.make_game()))
    machine.check_memory(largest, largest.make_game(), 1)
    by_memory = int(machine.memory_limit() // machine.memory_needed(largest, largest.make_game()))
    if jobs is None:
        by_cores = loky.cpu_count() // max(config.threads or 1 for config in configs)
        return max(1, min(plan.size, by_memory, by_cores))
    jobs = min(plan.size, check_count("jobs", jobs))
    if jobs > by_memory:
        raise FantomesError(
            f"{jobs} jobs of this config need more memory than this machine has; use `jobs={by_memory}`"
        )
    return jobs


def _announce(queue: TaskQueue, job_count: int, bar: ProgressBar) -> None:
    plan = queue.plan
    unit = "trial" if plan.search else "run"
    plural = "s" if plan.size > 1 else ""
    bar.say(f"{queue.folder.path}: {plan.size} {unit}{plural}, {job_count} at a time")
    if plan.trials and plan.size < plan.trials:
        bar.say(f"the search has only {plan.size} different settings, and tries each once")


def _write_best(winner: Row, rows: list[Row], queue: TaskQueue, code: UserCode, bar: ProgressBar) -> Config:
    """Write the config that trains the winner again, and return it. It names the code and the weights that it needs."""
    path = queue.folder.path / best_config_name(winner, rows)
    config = with_pinned_names(queue.plan.config_of(winner["settings"], winner["seed"]), queue.plan.weights)
    with queue.folder.lock:
        write_atomically(path, as_yaml(code.with_loss_keywords(config)))
        if path.name != "best.yaml":  # a resume may have added the second test
            path.with_name("best.yaml").unlink(missing_ok=True)
    bar.say(f"the best config is in {path}")
    return config
