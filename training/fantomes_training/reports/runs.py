"""Runs as curves. Runs that differ only in their seed form one group."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes_training.agents.checkpoint import CONFIG, read_manifest, stage_folders
from fantomes_training.config import Config, as_assignments
from fantomes_training.evaluation.seeds import mean_and_margin
from fantomes_training.runs.folder import RunFolder, stored_config
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.origin import read_origin
from fantomes_training.sweeps.folder import SweepFolder, holds_a_sweep

_MAX_POINTS = 300
_MOST_KEYS_IN_A_NAME = 3

Runs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]  # the folders of runs and of sweeps


@dataclass(frozen=True)
class Curve:
    steps: Array
    values: Array
    margin: Array | None = None  # half of the 95% interval over seeds


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str
    config: Config
    settings: dict[str, Any]  # the config's keys but `seed`, and what is not in the config
    steps: int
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
        """The last value in each run that has the metric."""
        return [float(run.metrics[metric].values[-1]) for run in self.runs if metric in run.metrics]


def read_groups(runs: Runs) -> list[Group]:
    """A sweep counts as each of its runs, and a run of stages as each of its stages."""
    named = map(user_path, [runs] if isinstance(runs, str | os.PathLike) else runs)
    folders = [run for each in named for run in (SweepFolder(each).runs() if holds_a_sweep(each) else [each])]
    paths = {folder.resolve(): folder for folder in folders}  # a run named twice counts once
    if not paths:
        raise FantomesError("a report needs at least one run")
    names_differ, groups = len({path.name for path in paths}) == len(paths), list[Group]()
    for path, given in paths.items():
        name, earlier = os.fsencode(path.name if names_differ else given).decode(errors="replace"), None
        for stage in stage_folders(given) or [given]:
            run = _read_run(stage, name if stage == given else f"{name}/{stage.name}", earlier)
            if (earlier := next((group for group in groups if group.takes(run)), None)) is None:
                groups.append(earlier := Group([]))
            earlier.runs.append(run)
    for key in dict.fromkeys(key for group in groups for key in group.runs[0].settings):
        values = [group.runs[0].settings.get(key) for group in groups]
        if any(value != values[0] for value in values):
            for group, value in zip(groups, values, strict=True):
                group.differences[key] = value
    return groups


def _settings(folder: Path, config: Config, earlier: Group | None) -> dict[str, Any]:
    """All that tells one experiment from another. `earlier` has the stage before this one."""
    settings, origin = config.dotted(), read_origin(folder)
    del settings["seed"]
    if origin is None:  # what was given in code is not known, so this run is like no other
        custom = [] if (last := RunFolder(folder, config).newest()) is None else read_manifest(last).custom
        return settings | {"ranks": 1} | {f"given {argument}": f"that of {folder}" for argument in custom}
    weights = {f"weights of {name}": digest for name, digest in origin.checkpoints.items()}
    if earlier is not None:
        settings["init_from"] = earlier.runs[0].name
        weights.pop(f"weights of {config.init_from}", None)
    given = {f"given {argument}": f"{each.name} ({each.fingerprint[:8]})" for argument, each in origin.given.items()}
    return settings | {"ranks": origin.ranks} | given | weights


def _read_run(folder: Path, name: str, earlier: Group | None) -> Run:
    if not (folder / CONFIG).is_file():
        cause = f"it has no {CONFIG}" if folder.is_dir() else "it is a file" if folder.exists() else "no such folder"
        raise FantomesError(f"{folder} is not a run: {cause}. Give the folder that `fantomes train` or `sweep` printed")
    config, rows = stored_config(folder), read_metrics(folder).numbers()
    if not rows:
        raise FantomesError(f"the run {folder} has no metrics yet; wait for its first update")
    steps, columns = np.array([row["steps"] for row in rows]), dict.fromkeys(key for row in rows for key in row)
    games, metrics = np.array([row.get("eval/games") or np.nan for row in rows]), {}
    for column in columns:
        is_count = column == "eval/draws" or column.startswith("eval/endings/")  # an ending that never came is blank
        values = np.array([row.get(column, 0 if is_count else np.nan) for row in rows]) / (games if is_count else 1)
        if (logged := np.isfinite(values)).any():
            metrics[column] = Curve(_thinned(steps[logged]), _thinned(values[logged]))
    return Run(folder, name, config, _settings(folder, config, earlier), int(steps[-1]), metrics)


def _thinned(values: Array) -> Array:
    """Means of neighbours, where there are too many points to see. The last value stays as it is."""
    if len(values) <= _MAX_POINTS:
        return values
    return np.array([*(part.mean() for part in np.array_split(values[:-1], _MAX_POINTS - 1)), values[-1]])
