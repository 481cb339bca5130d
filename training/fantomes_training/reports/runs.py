"""Runs as a report sees them: those of `train`, each stage by itself, and those of `record`."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fantomes.documents import user_path
from fantomes.errors import FantomesError, known_name
from fantomes.layout import Array
from fantomes.schema import flatten
from fantomes_training import shipped
from fantomes_training.agents.locations import CONFIG, stage_folders
from fantomes_training.config import as_assignments
from fantomes_training.evaluation.seeds import EXPLOITABILITY, SCORE, Evaluation, weights_in
from fantomes_training.runs.experiment import Experiment
from fantomes_training.runs.folder import stored_config
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.recording import RECORD_FILE, RecordedRun, read_record
from fantomes_training.sweeps.folder import SweepFolder

_MAX_POINTS = 300  # of a curve

Runs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]  # the folders of runs and of sweeps
Budget = tuple[int | None, float | None]  # steps and minutes


class Curve(NamedTuple):
    steps: Array
    values: Array
    margin: Array | None = None  # half the width of the 95% interval over seeds


@dataclass
class Run:
    folder: Path
    name: str
    seed: int
    rows: list[dict[str, float]]  # its metrics
    settings: dict[str, Any]  # those that differ tell two experiments apart
    readable_settings: dict[str, Any]  # those that can name an experiment: no hashes, and code by its name alone
    game: str | None
    rules: dict[str, Any]
    role: str | None
    opponent: str | None  # in its evaluations
    opponent_identity: object  # equal only if the opponent has the same weights and code
    evaluation_games: int | None
    weights: dict[str, str]  # the hash of each network that it met
    budgets: list[Budget]  # of each stage up to this one
    is_finished: bool
    experiment: Experiment | None = None  # if `train` made it
    is_recorded: bool = False  # by `record`
    sweep_name: str | None = None  # its sweep's folder, and what that varied

    def is_seed_of(self, other: "Run") -> bool:
        """Whether the two differ in nothing but, perhaps, the seed."""
        if self.experiment and other.experiment:
            return self.experiment.is_seed_of(other.experiment)
        return self.settings == other.settings

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return _curves(self.rows)

    @cached_property
    def evaluations(self) -> dict[int, Evaluation]:
        """By step."""
        return {int(row["steps"]): row for row in self.rows if SCORE in row or EXPLOITABILITY in row}

    @property
    def steps(self) -> int:
        """The step of its last evaluation, or with none that of its last row."""
        return max(self.evaluations, default=int(self.rows[-1]["steps"]))

    @property
    def reached(self) -> float:
        """How far it has come. All finished runs have come equally far."""
        return math.inf if self.is_finished else max(self.evaluations, default=0)


class Found(NamedTuple):
    """A run's folder, before it is read."""

    folder: Path
    name: str
    sweep_name: str | None


def find_runs(runs: Runs) -> list[Found]:
    """Each run once, with the runs of a sweep, or of a folder of recorded runs, in place of that folder."""
    folders = [runs] if isinstance(runs, str | os.PathLike) else runs
    found = {run.folder.resolve(): run for folder in folders for run in _runs_in(_named_folder(folder))}
    if not found:
        raise FantomesError("a report needs at least one run")
    if len({path.name for path in found}) == len(found):
        return [run._replace(name=_printable(path.name)) for path, run in found.items()]
    return list(found.values())


def _named_folder(name: str | os.PathLike[str]) -> Path:
    """A user's folder, or else the shipped baselines of that name."""
    folder = user_path(name)
    if os.path.lexists(folder) or folder.parent != Path("baselines"):
        return folder
    baselines = shipped.baselines()
    return baselines[known_name("baselines", folder.as_posix(), baselines)]


def _runs_in(folder: Path) -> list[Found]:
    sweep = SweepFolder(folder)
    plan = sweep.plan()
    if plan is None:
        if (folder / CONFIG).is_file() or read_record(folder):
            return [Found(folder, _printable(folder), None)]
        recorded = [path.parent for path in sorted(folder.glob(f"*/{RECORD_FILE}"))]
        if recorded:
            return [Found(run, _printable(run), None) for run in recorded]
        raise FantomesError(
            f"{folder} is not a run: {_why_not_a_run(folder)}. Give the folder that `fantomes train` or `sweep` printed"
        )
    failed = sorted(name for name, error in sweep.outcomes().items() if error)
    if failed:
        warnings.warn(f"{folder}: failed runs are left out: {', '.join(failed)}", stacklevel=2)
    runs = []
    for run in sweep.begun(plan):
        first_stage = [*stage_folders(run), run][0]
        if run.name not in failed and read_metrics(first_stage):
            config = stored_config(run).dotted()
            varied = as_assignments({key: config[key] for key in plan.grid if key in config})
            setting = [run.name.partition("+")[0]] if plan.search else varied
            runs.append(Found(run, _printable(run), ", ".join([_printable(folder.resolve().name), *setting])))
    if not runs:
        raise FantomesError(f"the sweep {folder} has no run with metrics yet")
    return runs


def _why_not_a_run(folder: Path) -> str:
    if folder.is_dir():
        return f"it has no {CONFIG}"
    return "it is a file" if folder.exists() else "no such folder"


def _printable(name: str | Path) -> str:
    """A file's name may have bytes that are no text."""
    return os.fsencode(name).decode(errors="replace")


def read_run(found: Found, earlier: Run | None) -> Run:
    """For a stage after the first, `earlier` is the first run in the group of the stage before."""
    rows = read_metrics(found.folder)
    if not rows:
        raise FantomesError(f"the run {found.folder} has no metrics yet; wait for its first update")
    record = read_record(found.folder)
    return _recorded_run(found, rows, record) if record else _trained_run(found, rows, earlier)


def _trained_run(found: Found, rows: list[dict[str, float]], earlier: Run | None) -> Run:
    experiment = Experiment.read(found.folder)
    config = experiment.config
    weights = dict(experiment.weights)
    if earlier:  # each seed goes on from its own earlier stage
        for spec in config.starting_checkpoints():
            weights.pop(spec, None)
        experiment = replace(experiment, config=config.model_copy(update={"init_from": earlier.name}), weights=weights)
    given = experiment.code.get("opponent")
    opponent = (given and given.name) or config.evaluation.opponent
    return Run(
        folder=found.folder,
        name=found.name,
        sweep_name=found.sweep_name,
        seed=config.seed,
        rows=rows,
        experiment=experiment,
        settings=experiment.settings(),
        readable_settings=experiment.readable_settings(),
        game=config.game,
        rules=config.make_game().settings(),
        role=config.role,
        opponent=opponent,
        opponent_identity=(given.label if given else opponent, weights_in([opponent], weights)),
        evaluation_games=config.evaluation.games,
        weights=weights,
        budgets=[*(earlier.budgets if earlier else []), (config.total_steps, config.minutes)],
        is_finished=config.spent(int(rows[-1]["steps"]), rows[-1].get("time/seconds", 0)) >= 1,
    )


def _recorded_run(found: Found, rows: list[dict[str, float]], record: RecordedRun) -> Run:
    settings = flatten({"name": record.name, "game": record.game, "rules": record.rules})
    return Run(
        folder=found.folder,
        name=found.name,
        seed=record.seed,
        rows=rows,
        settings=settings,
        readable_settings=settings,
        game=record.game,
        rules=record.rules,
        role=None,
        opponent=None,
        opponent_identity=None,
        evaluation_games=None,
        weights={},
        budgets=[],
        is_finished=False,  # it has no budget
        is_recorded=True,
    )


def _curves(rows: list[dict[str, float]]) -> dict[str, Curve]:
    steps = np.array([row["steps"] for row in rows])
    games = np.array([row.get("eval/games") or np.nan for row in rows])
    curves = {}
    for metric in dict.fromkeys(key for row in rows for key in row if key != "steps"):
        if metric == "eval/draws" or metric.startswith("eval/endings/"):
            values = np.array([row.get(metric, 0) for row in rows]) / games  # an ending that never came is not logged
        else:
            values = np.array([row.get(metric, np.nan) for row in rows], float)
        logged = np.isfinite(values)
        if logged.any():
            curves[metric] = Curve(_thinned(steps[logged]), _thinned(values[logged]))
    return curves


def _thinned(values: Array) -> Array:
    """Means of neighbours, where there are too many points to see. The last value stays as it is."""
    if len(values) <= _MAX_POINTS:
        return values
    means = [part.mean() for part in np.array_split(values[:-1], _MAX_POINTS - 1)]
    return np.array([*means, values[-1]])
