"""`sweep`: many runs of one config, over seeds, a grid or a search, and their ranking."""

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
from fantomes_training.agents.own_networks import Networks, read_loss, read_networks
from fantomes_training.config import Config, ConfigSource
from fantomes_training.evaluation.scores import evaluate as evaluate
from fantomes_training.evaluation.seeds import over_seeds as over_seeds
from fantomes_training.evaluation.seeds import seeds_interval as seeds_interval
from fantomes_training.output import ProgressBar, Table, write_atomically
from fantomes_training.output import provenance as provenance
from fantomes_training.runs import machine
from fantomes_training.runs.folder import as_yaml, default_name
from fantomes_training.sweeps.jobs import train_all
from fantomes_training.sweeps.plan import Plan, make_plan, pinned, stages_of
from fantomes_training.sweeps.ranking import Row, best_config_name, fresh_figures, ranked
from fantomes_training.sweeps.tasks import Grid, Search, SweepFolder
from fantomes_training.sweeps.tasks import Task as Task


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
        rows = ranked(work)
        for winner in (row for row in rows if row["rank"] == 1):
            try:
                best = _write_best(winner, rows, work, bar)
                winner |= fresh_figures(winner, best, networks, bar.shown)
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


def _write_best(winner: Row, rows: list[Row], work: Grid, bar: ProgressBar) -> Config:
    """Write the winner's config, and return it."""
    path = work.folder.path / best_config_name(winner, rows)
    config = pinned(work.plan.config_of(winner["settings"], winner["seed"]), work.plan.weights)
    with work.folder.lock:
        write_atomically(path, as_yaml(config.model_copy(update={"network_name": work.plan.network})))
        if path.name != "best.yaml":  # a resume may have added the second test
            path.with_name("best.yaml").unlink(missing_ok=True)
    bar.say(f"the best config is in {path}")
    return config
