"""Runs that differ only in their seed form a group: one row of a report's table, and one line in its plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fantomes_training.agents.locations import stage_folders
from fantomes_training.config import as_assignments
from fantomes_training.evaluation.seeds import Evaluation
from fantomes_training.intervals import mean_and_margin
from fantomes_training.reports.runs import Curve, Found, Run, Runs, find_runs, read_run
from fantomes_training.runs.metrics import read_metrics

_MOST_KEYS_IN_A_NAME = 3
_NEARLY_AS_FAR = 0.95  # recorded runs have no budget, and seeds of one need not end on the same step


class Group:
    def __init__(self, first: Run) -> None:
        self.first = first
        self.runs = [first]
        self.name = first.name
        self.differences: dict[str, Any] = {}  # its settings that some other group does not share

    def takes(self, run: Run) -> bool:
        """Whether `run` is another seed of the same experiment. The same seed again would narrow the interval."""
        return run.is_seed_of(self.first) and all(run.seed != own.seed for own in self.runs)

    @property
    def furthest(self) -> list[Run]:
        """The seeds whose last figures can be averaged: the finished ones, or else those that have come furthest."""
        reached = max(run.reached for run in self.runs)
        if self.first.is_recorded:
            reached *= _NEARLY_AS_FAR
        return [run for run in self.runs if run.reached >= reached]

    def evaluations(self, step: int | None = None) -> list[Evaluation]:
        """Those of the furthest seeds at this step, or else the last of each."""
        return [run.evaluations[run.steps if step is None else step] for run in self.furthest if run.evaluations]

    def curves(self, metric: str) -> list[Curve]:
        """The mean over the steps that all the seeds cover. If they share none, each seed's own curve."""
        curves = [run.curves[metric] for run in self.runs if metric in run.curves]
        if len(curves) < 2:
            return curves
        start = max(curve.steps[0] for curve in curves)
        stop = min(curve.steps[-1] for curve in curves)
        if start > stop:
            return curves
        steps = np.unique(np.concatenate([curve.steps for curve in curves]))
        steps = steps[(start <= steps) & (steps <= stop)]
        values = np.array([np.interp(steps, curve.steps, curve.values) for curve in curves])
        return [Curve(steps, *mean_and_margin(values))]

    def finals(self, metric: str) -> list[float]:
        """The last value in each of the furthest runs that has the metric."""
        return [float(run.curves[metric].values[-1]) for run in self.furthest if metric in run.curves]


def read_groups(runs: Runs) -> list[Group]:
    """A sweep counts as each of its runs, and a run of stages as each of its stages."""
    groups: list[Group] = []
    for found in find_runs(runs):
        earlier = None
        for stage in _stages(found):
            if earlier and not read_metrics(stage.folder):  # it has only just begun
                break
            earlier = _join(groups, read_run(stage, earlier)).first
    _name_trained([group for group in groups if not group.first.is_recorded])
    _name_recorded([group for group in groups if group.first.is_recorded])
    return groups


def _stages(run: Found) -> list[Found]:
    stages = [
        Found(stage, f"{run.name}/{stage.name}", run.sweep_name and f"{run.sweep_name}, {stage.name}")
        for stage in stage_folders(run.folder)
    ]
    return stages or [run]


def _join(groups: list[Group], run: Run) -> Group:
    """Add a run to its group, which may be a new one."""
    for group in groups:
        if group.takes(run):
            group.runs.append(run)
            return group
    groups.append(Group(run))
    return groups[-1]


def _name_trained(groups: Sequence[Group]) -> None:
    """By the settings that set a group apart, if a few do that. Otherwise by its folders."""
    differences = _differences([group.first.settings for group in groups])
    readable = _differences([group.first.readable_settings for group in groups])
    for group, own_differences, own_readable in zip(groups, differences, readable, strict=True):
        group.differences = own_differences
        if 0 < len(own_readable) <= _MOST_KEYS_IN_A_NAME and readable.count(own_readable) == 1:
            group.name = ", ".join(as_assignments(own_readable))
        elif group.first.sweep_name:
            group.name = group.first.sweep_name
        elif len(group.runs) > 1:
            group.name = f"{group.first.name} and {len(group.runs) - 1} more ({len(group.runs)} seeds)"


def _name_recorded(groups: Sequence[Group]) -> None:
    """By the name that `record` was given, and by the rules where groups share that."""
    for name in dict.fromkeys(group.first.settings["name"] for group in groups):
        namesakes = [group for group in groups if group.first.settings["name"] == name]
        differences = _differences([group.first.settings for group in namesakes])
        for group, own_differences in zip(namesakes, differences, strict=True):
            group.differences = own_differences
            group.name = ", ".join([name, *as_assignments(own_differences)])


def _differences(settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each mapping's values for the keys on which they do not all agree."""
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]
    return [{key: each.get(key) for key in differing} for each in settings]
