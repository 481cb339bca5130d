"""Runs as curves. Runs that differ only in their seed form one group."""

import math
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes_training.agents.checkpoint import CONFIG, stage_folders
from fantomes_training.config import as_assignments
from fantomes_training.evaluation.seeds import SCORE, conditions
from fantomes_training.intervals import mean_and_margin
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


class Run:
    def __init__(self, folder: Path, name: str, earlier: "Run | None") -> None:
        """`earlier` stands for the group of the stage before this one."""
        config, origin, rows = stored_config(folder), read_origin(folder), read_metrics(folder)
        if not rows:
            raise FantomesError(f"the run {folder} has no metrics yet; wait for its first update")
        self.folder, self.name, self.config, self.metrics = folder, name, config, _curves(rows)
        # The hash of each network that it met.
        self.weights = {key: each for key, each in origin.checkpoints.items() if not earlier or key != config.init_from}
        self.settings = {key: value for key, value in config.dotted().items() if key != "seed"}
        self.settings["ranks"] = origin.ranks
        self.settings |= {f"given {key}": f"{each.name} ({each.fingerprint})" for key, each in origin.given.items()}
        self.settings |= {f"weights of {key}": digest for key, digest in self.weights.items()}
        self.settings |= {"init_from": earlier.name} if earlier else {}
        # Of each stage up to this one.
        self.budgets: list[Any] = [*(earlier.budgets if earlier else []), (config.total_steps, config.minutes)]
        # Scores can be compared only where this is equal.
        self.test = [conditions(config, self.weights), self.settings.get("given opponent"), self.budgets[:-1]]
        self.steps = int(rows[-1]["steps"])
        self.evaluations = {int(row["steps"]): row for row in rows if SCORE in row}
        finished = config.spent(self.steps, rows[-1].get("time/seconds", 0)) >= 1
        self.reached = math.inf if finished else max(self.evaluations, default=0)


class Group:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.differences: dict[str, Any] = {}  # its settings that some other group does not share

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
            if earlier and not read_metrics(stage):  # it has only just begun
                break
            run = Run(stage, name if stage == given else f"{name}/{stage.name}", earlier)
            if (group := next((group for group in groups if group.takes(run)), None)) is None:
                groups.append(group := Group())
            group.runs.append(run)
            earlier = group.runs[0]
    for key in dict.fromkeys(key for group in groups for key in group.runs[0].settings):
        values = [group.runs[0].settings.get(key) for group in groups]
        if any(value != values[0] for value in values):
            for group, value in zip(groups, values, strict=True):
                group.differences[key] = value
    return groups


def _runs_in(folder: Path) -> list[Path]:
    if (plan := (sweep := SweepFolder(folder)).plan()) is None and (folder / CONFIG).is_file():
        return [folder]
    if plan is None:
        cause = f"it has no {CONFIG}" if folder.is_dir() else "it is a file" if folder.exists() else "no such folder"
        raise FantomesError(f"{folder} is not a run: {cause}. Give the folder that `fantomes train` or `sweep` printed")
    if failed := [name for name, error in sweep.outcomes().items() if error]:
        warnings.warn(f"{folder}: failed runs are left out: {', '.join(sorted(failed))}", stacklevel=2)
    runs = [run for run in sweep.begun(plan) if run.name not in failed and read_metrics([*stage_folders(run), run][0])]
    if not runs:
        raise FantomesError(f"the sweep {folder} has no run with metrics yet")
    return runs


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
