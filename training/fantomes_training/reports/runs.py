"""Runs as curves. Runs that differ only in their seed form one group."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes_training.agents.checkpoint import CONFIG, stage_folders
from fantomes_training.config import Config, as_assignments
from fantomes_training.evaluation.seeds import conditions, mean_and_margin
from fantomes_training.runs.folder import stored_config
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.origin import read_origin
from fantomes_training.sweeps.tasks import SweepFolder

_MAX_POINTS = 300
_MOST_KEYS_IN_A_NAME = 3

Runs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]  # the folders of runs and of sweeps


class Curve(NamedTuple):
    steps: Array
    values: Array
    margin: Array | None = None  # half of the 95% interval over seeds


class Run(NamedTuple):
    folder: Path
    name: str
    config: Config
    weights: dict[str, str]  # the hash of each network that it met
    settings: dict[str, Any]  # the config's keys but `seed`, and what is not in the config
    test: list[Any]  # scores can be compared only where this is equal
    budgets: list[Any]  # of the stages before this one, and its own
    reached: float  # the step of its last score; infinite if it has spent its budget
    steps: int
    scores: dict[int, float]  # by step
    metrics: dict[str, Curve]


@dataclass(frozen=True)
class Group:
    runs: list[Run]
    differences: dict[str, Any] = field(default_factory=dict)  # its settings that some other group does not share

    @property
    def name(self) -> str:
        if 0 < len(self.differences) <= _MOST_KEYS_IN_A_NAME:
            return ", ".join(as_assignments(self.differences))
        first = self.runs[0].name
        return first if len(self.runs) == 1 else f"{first} and {len(self.runs) - 1} more ({len(self.runs)} seeds)"

    @property
    def furthest(self) -> list[Run]:
        """The seeds whose last figures can be averaged: the finished ones, or else those that have come furthest."""
        return [run for run in self.runs if run.reached == max(each.reached for each in self.runs)]

    def takes(self, run: Run) -> bool:
        """Whether `run` is another seed of the same experiment. The same seed again would narrow the interval."""
        return run.settings == self.runs[0].settings and all(run.config.seed != own.config.seed for own in self.runs)

    def curves(self, metric: str) -> list[Curve]:
        """The mean over the steps that all the seeds cover. If they share none, each seed's own curve."""
        curves = [run.metrics[metric] for run in self.runs if metric in run.metrics]
        if len(curves) < 2:
            return curves
        steps = np.unique(np.concatenate([curve.steps for curve in curves]))
        steps = steps[(steps >= max(c.steps[0] for c in curves)) & (steps <= min(c.steps[-1] for c in curves))]
        values = np.array([np.interp(steps, curve.steps, curve.values) for curve in curves])
        return [Curve(steps, *mean_and_margin(values))] if len(steps) else curves

    def finals(self, metric: str) -> list[float]:
        """The last value in each of the furthest runs that has the metric."""
        return [float(run.metrics[metric].values[-1]) for run in self.furthest if metric in run.metrics]


def read_groups(runs: Runs) -> list[Group]:
    """A sweep counts as each of its runs, and a run of stages as each of its stages."""
    named = map(user_path, [runs] if isinstance(runs, str | os.PathLike) else runs)
    paths = {run.resolve(): run for folder in named for run in _runs_in(folder)}  # a run named twice counts once
    if not paths:
        raise FantomesError("a report needs at least one run")
    names_differ, groups = len({path.name for path in paths}) == len(paths), list[Group]()
    for path, given in paths.items():
        name, earlier = os.fsencode(path.name if names_differ else given).decode(errors="replace"), None
        for stage in stage_folders(given) or [given]:
            if earlier and not _rows(stage):  # it has only just begun
                break
            run = _read_run(stage, name if stage == given else f"{name}/{stage.name}", earlier)
            if (group := next((group for group in groups if group.takes(run)), None)) is None:
                groups.append(group := Group([]))
            group.runs.append(run)
            earlier = group.runs[0]
    for key in dict.fromkeys(key for group in groups for key in group.runs[0].settings):
        values = [group.runs[0].settings.get(key) for group in groups]
        if any(value != values[0] for value in values):
            for group, value in zip(groups, values, strict=True):
                group.differences[key] = value
    return groups


def _runs_in(folder: Path) -> list[Path]:
    if (plan := (sweep := SweepFolder(folder)).plan()) is None:
        return [folder]
    if failed := [name for name, error in sweep.outcomes().items() if error]:
        warnings.warn(f"{folder}: failed runs are left out: {', '.join(sorted(failed))}", stacklevel=2)
    runs = [run for run in sweep.begun(plan) if run.name not in failed and _rows([*stage_folders(run), run][0])]
    if not runs:
        raise FantomesError(f"the sweep {folder} has no run with metrics yet")
    return runs


def _rows(run: Path) -> list[dict[str, float]]:
    return read_metrics(run)


def _read_run(folder: Path, name: str, earlier: Run | None) -> Run:
    """`earlier` stands for the group of the stage before this one."""
    if not (folder / CONFIG).is_file():
        cause = f"it has no {CONFIG}" if folder.is_dir() else "it is a file" if folder.exists() else "no such folder"
        raise FantomesError(f"{folder} is not a run: {cause}. Give the folder that `fantomes train` or `sweep` printed")
    config, origin, rows = stored_config(folder), read_origin(folder), _rows(folder)
    if not rows:
        raise FantomesError(f"the run {folder} has no metrics yet; wait for its first update")
    weights = {key: digest for key, digest in origin.checkpoints.items() if not earlier or key != config.init_from}
    settings = {key: value for key, value in config.dotted().items() if key != "seed"} | {"ranks": origin.ranks}
    settings |= {f"given {argument}": f"{each.name} ({each.fingerprint})" for argument, each in origin.given.items()}
    settings |= {f"weights of {key}": digest for key, digest in weights.items()}
    settings |= {"init_from": earlier.name} if earlier else {}
    before = earlier.budgets if earlier else []
    test = [conditions(config, weights), settings.get("given opponent"), before]
    steps, scores = (
        int(rows[-1]["steps"]),
        {int(row["steps"]): row["eval/score"] for row in rows if "eval/score" in row},
    )
    reached = math.inf if config.spent(steps, rows[-1].get("time/seconds", 0)) >= 1 else max(scores, default=0)
    budgets = [*before, (config.total_steps, config.minutes)]
    return Run(folder, name, config, weights, settings, test, budgets, reached, steps, scores, _curves(rows))


def _curves(rows: list[dict[str, float]]) -> dict[str, Curve]:
    steps, curves = np.array([row["steps"] for row in rows]), {}
    games = np.array([row.get("eval/games") or np.nan for row in rows])
    for column in dict.fromkeys(key for row in rows for key in row):
        is_count = column == "eval/draws" or column.startswith("eval/endings/")  # an ending that never came is blank
        values = np.array([row.get(column, 0 if is_count else np.nan) for row in rows]) / (games if is_count else 1)
        if (logged := np.isfinite(values)).any():
            curves[column] = Curve(_thinned(steps[logged]), _thinned(values[logged]))
    return curves


def _thinned(values: Array) -> Array:
    """Means of neighbours, where there are too many points to see. The last value stays as it is."""
    if len(values) <= _MAX_POINTS:
        return values
    return np.array([*(part.mean() for part in np.array_split(values[:-1], _MAX_POINTS - 1)), values[-1]])
