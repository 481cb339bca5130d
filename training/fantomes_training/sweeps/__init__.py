"""`sweep`: many runs of one config, over seeds, a grid or a search, and their ranking."""

import pickle
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

import cloudpickle
import loky

from fantomes.documents import user_path
from fantomes.errors import FantomesError, check_count
from fantomes_training.agents.own_networks import Networks, read_loss, read_networks
from fantomes_training.config import Config, ConfigSource
from fantomes_training.evaluation.scores import evaluate
from fantomes_training.evaluation.seeds import over_seeds, seeds_interval
from fantomes_training.output import ProgressBar, Table, provenance, write_atomically
from fantomes_training.runs import machine
from fantomes_training.runs.folder import as_yaml, default_name
from fantomes_training.sweeps.jobs import train_all
from fantomes_training.sweeps.plan import Plan, make_plan, pinned, stages_of
from fantomes_training.sweeps.tasks import Grid, Search, SweepFolder, Task

_FRESH = 2**32  # added to a run's seed, this gives games that no run was evaluated on

Row = dict[str, Any]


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
    if isinstance(config, str | PathLike) and (then := SweepFolder(user_path(config)).plan()):
        out, config = config if out is None else out, then.config
        grid, search = then.grid | dict(grid or {}), search or then.search
        seeds, trials = then.seeds if seeds is None else seeds, then.trials if trials is None else trials
    networks, loss = read_networks(network), read_loss(loss)
    name = (networks[0].name or "module:attribute") if networks and networks[0] else None
    plan = make_plan(config, overrides, seeds, grid, search, trials, name)
    plan = plan.model_copy(update={"loss": loss and getattr(loss, "__name__", type(loss).__name__)})
    try:
        pickled = cloudpickle.dumps((networks, loss))
    except (pickle.PicklingError, TypeError) as error:
        raise FantomesError(f"cannot send your code to a job: {error}; name it as module:attribute") from None
    default = Path("runs", f"{default_name(config, plan.config_of(plan.extremes()[0], 0))}-sweep")
    folder = SweepFolder(default if out is None else user_path(out))
    count, bar = _job_count(jobs, plan), ProgressBar(progress)
    with machine.explained_disk_errors(folder.path):
        work = (Search if plan.search else Grid)(folder, folder.begin(plan, resume))
        kind = "trial" if plan.search else "run"
        bar.say(f"{folder.path}: {plan.size} {kind}{'s' * (plan.size > 1)}, {count} at a time")
        train_all(work, count, pickled, bar)
        rows = _ranked(work)
        for winner in (row for row in rows if row["rank"] == 1):
            try:
                _crown(winner, work, networks, bar)
            except FantomesError as error:  # its weights, or its opponent's, were deleted
                warnings.warn(f"the winner cannot be scored again: {error}", stacklevel=2)
    return Table(rows, ("rank", "settings", "score", "interval", "exploitability", "fresh_score", "state"))


def _job_count(jobs: int | None, plan: Plan) -> int:
    """By default, as many as the cores and the memory hold."""
    configs = [stage for config in plan.configs.values() for stage in stages_of(config)]
    largest = max(configs, key=lambda config: machine.memory_needed(config, config.make_game()))
    machine.check_memory(largest, game := largest.make_game(), 1)
    room = int(machine.memory_limit() // machine.memory_needed(largest, game))
    if jobs is None:
        return max(1, min(plan.size, room, loky.cpu_count() // max(config.threads or 1 for config in configs)))
    if (jobs := min(plan.size, check_count("jobs", jobs))) > room:
        raise FantomesError(f"{jobs} jobs of this config need more memory than this machine has; use `jobs={room}`")
    return jobs


def _ranked(work: Grid) -> list[Row]:
    """A rank is among the finished settings that took the same test. The others have none, and come after them."""
    outcomes, tests = work.folder.outcomes(), dict[str, list[Row]]()
    for task in work.experiments():
        config = work.plan.config_of(task.settings, task.seeds[0])
        tests.setdefault(work.plan.test_of(config), []).append(_row(work, task, config, outcomes))
    ranked = []
    for number, rows in enumerate(tests.values(), 1):
        scored = [row for row in rows if row["state"] == "finished" and row["scores"]]
        for rank, row in enumerate(
            sorted(scored, key=lambda row: row["exploitability"] if row["exploitabilities"] else -row["score"]), 1
        ):
            row["rank"] = rank
        ranked += [row | {"test": number} for row in sorted(rows, key=lambda row: row["rank"] or len(rows) + 1)]
    return ranked


def _row(work: Grid, task: Task, config: Config, outcomes: dict[str, str | None]) -> Row:
    folder, last, pruned = work.folder, stages_of(config)[-1], work.is_pruned(task)
    errors = {str(folder.path / run): error for run in task.runs.values() if (error := outcomes.get(run))}
    seeds = task.seeds[:1] if pruned else [seed for seed, run in task.runs.items() if outcomes.get(run, "") is None]
    return {
        "rank": None,
        "settings": task.settings,
        "state": "pruned" if pruned else "failed" if errors else "finished" if seeds == task.seeds else "running",
        **over_seeds([each for seed in seeds if (each := work.evaluation(task, seed))], last.evaluation.games),
        "fresh_score": None,
        "fresh_interval": None,
        "seeds": seeds,
        "runs": [str(folder.path / task.runs[seed]) for seed in seeds],
        "errors": errors,
        "trial": task.trial,
        "opponent": last.evaluation.opponent,
        "weights": work.plan.weights_of(config),
        **provenance(last.make_game(), config.seed),
    }


def _crown(winner: Row, work: Grid, networks: Networks, bar: ProgressBar) -> None:
    """Write its config, and score it again, since the games that chose it flatter it."""
    path = work.folder.path / ("best.yaml" if winner["test"] == 1 else f"best-{winner['test']}.yaml")
    config = pinned(work.plan.config_of(winner["settings"], winner["seed"]), work.plan.weights)
    with work.folder.lock:
        write_atomically(path, as_yaml(config.model_copy(update={"network_name": work.plan.network})))
    bar.say(f"the best config is in {path}")
    if winner["exploitabilities"]:  # no games chose it
        return
    last = stages_of(config)[-1]
    test = last.evaluation
    play = partial(evaluate, against=test.opponent, role=last.role, games=test.games, progress=bar.shown)
    runs = zip(winner["runs"], winner["seeds"], strict=True)
    scores = [play(Path(run), seed=seed + _FRESH, network=networks)[0]["score"] for run, seed in runs]
    winner |= {"fresh_score": fmean(scores), "fresh_interval": seeds_interval(scores, last.evaluation.games)}
