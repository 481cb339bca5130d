"""Runs as curves. Runs that differ only in their seed form one group."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes_training.agents.finding import CONFIG
from fantomes_training.config import Config, load_config
from fantomes_training.runs.metrics import read_metrics

_MAX_POINTS = 300


@dataclass(frozen=True)
class Curve:
    steps: Array
    values: Array
    margin: Array | None = None  # half of the 95% interval over seeds


@dataclass(frozen=True)
class Run:
    name: str
    config: Config
    steps: int
    metrics: dict[str, Curve]


@dataclass(frozen=True)
class Group:
    runs: list[Run]

    @property
    def name(self) -> str:
        first = self.runs[0].name
        return first if len(self.runs) == 1 else f"{first} and {len(self.runs) - 1} more ({len(self.runs)} seeds)"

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
        """The last value in each run that has the metric."""
        return [float(run.metrics[metric].values[-1]) for run in self.runs if metric in run.metrics]


def mean_and_margin(values: Array) -> tuple[Array, Array]:
    """The mean over the first axis, of two or more seeds, and half of its 95% interval by Student's t."""
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values, axis=0)
    return values.mean(axis=0), np.asarray(margin)


def read_groups(folders: Sequence[Path]) -> list[Group]:
    paths = {folder.resolve(): folder for folder in folders}  # a run named twice counts once
    if not paths:
        raise FantomesError("a report needs at least one run")
    names_differ, groups = len({path.name for path in paths}) == len(paths), list[Group]()
    for path, given in paths.items():
        run = _read_run(given, os.fsencode(path.name if names_differ else given).decode(errors="replace"))
        for group in groups:
            if group.runs[0].config.model_dump(exclude={"seed"}) == run.config.model_dump(exclude={"seed"}):
                group.runs.append(run)
                break
        else:
            groups.append(Group([run]))
    return groups


def _read_run(folder: Path, name: str) -> Run:
    if not (folder / CONFIG).is_file():
        cause = f"it has no {CONFIG}" if folder.is_dir() else "it is a file" if folder.exists() else "no such folder"
        raise FantomesError(f"{folder} is not a run: {cause}. Give the folder that `fantomes train` printed")
    config, rows = load_config(folder / CONFIG), read_metrics(folder).numbers()
    if not rows:
        raise FantomesError(f"the run {folder} has no metrics yet; wait for its first update")
    steps, columns = np.array([row["steps"] for row in rows]), dict.fromkeys(key for row in rows for key in row)
    games, metrics = np.array([row.get("eval/games") or np.nan for row in rows]), {}
    for column in columns:
        is_count = column == "eval/draws" or column.startswith("eval/endings/")  # an ending that never came is blank
        values = np.array([row.get(column, 0 if is_count else np.nan) for row in rows]) / (games if is_count else 1)
        if (logged := np.isfinite(values)).any():
            metrics[column] = Curve(_thinned(steps[logged]), _thinned(values[logged]))
    return Run(name, config, int(steps[-1]), metrics)


def _thinned(values: Array) -> Array:
    """Means of neighbours, where there are too many points to see. The last value stays as it is."""
    if len(values) <= _MAX_POINTS:
        return values
    return np.array([*(part.mean() for part in np.array_split(values[:-1], _MAX_POINTS - 1)), values[-1]])
