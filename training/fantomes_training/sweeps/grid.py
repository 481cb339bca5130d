"""The work of a sweep, as tasks that any job on any machine may claim."""

from statistics import fmean
from typing import Any, NamedTuple

from fantomes_training.config import stage_configs
from fantomes_training.evaluation.seeds import seeds_interval
from fantomes_training.output import provenance, write_atomically
from fantomes_training.runs.folder import as_yaml
from fantomes_training.sweeps.folder import BEST, SweepFolder, last_score
from fantomes_training.sweeps.plan import Plan, Settings, run_name


class Task(NamedTuple):
    """The runs of one setting, for one job to train in turn."""

    settings: Settings
    seeds: list[int]
    trial: int | None = None
    pruned: bool = False

    @property
    def names(self) -> list[str]:
        return [run_name(self.settings, seed, self.trial) for seed in self.seeds]


class Grid:
    """Every combination with every seed. Each run is a task."""

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        self.folder, self.plan = folder, plan

    def size(self) -> int:
        return len(self.plan.combinations()) * len(self.plan.seeds)

    def left(self) -> int:
        return len(self.open_tasks())

    def experiments(self) -> list[Task]:
        """Each setting with all its seeds."""
        return [Task(settings, self.plan.seeds) for settings in self.plan.combinations()]

    def open_tasks(self) -> list[Task]:
        """Seed by seed, so that an early report has every setting."""
        tasks = (Task(settings, [seed]) for seed in self.plan.seeds for settings in self.plan.combinations())
        finished = self.folder.finished()
        return [task for task in tasks if task.names[0] not in finished]

    def add_task(self) -> bool:
        """Whether there was one more to add."""
        return False

    def prunes(self, task: Task, share: float, score: float) -> bool:
        """Whether to stop a task whose first run has this score, after this share of its budget."""
        return False

    def close(self, task: Task, scores: list[float] | None) -> None:
        """`scores` is None if a run failed."""


# A sweep's settings from best to worst, and the config of the best.

_STATES = ("finished", "pruned", "failed")


def rank(work: Grid) -> list[dict[str, Any]]:
    """Finished settings come first, since the others' scores are of a part of the budget or of the seeds."""
    outcomes = work.folder.outcomes()
    rows = [_row(work, task, outcomes) for task in work.experiments()]
    rows.sort(key=lambda row: (_STATES.index(row["state"]), row["score"] is None, -(row["score"] or 0)))
    return [{"rank": number, **row} for number, row in enumerate(rows, 1)]


def write_best(work: Grid, row: dict[str, Any]) -> bool:
    """Whether the row has a score to be the best by."""
    if is_best := row["state"] == "finished" and row["score"] is not None:
        with work.folder.lock:
            write_atomically(work.folder.path / BEST, as_yaml(work.plan.config_of(row["settings"], row["seed"])))
    return is_best


def _row(work: Grid, task: Task, outcomes: dict[str, str | None]) -> dict[str, Any]:
    runs = {seed: work.folder.path / name for seed, name in zip(task.seeds, task.names, strict=True)}
    errors = {str(run): error for run in runs.values() if (error := outcomes.get(run.name))}
    seeds = task.seeds[:1] if task.pruned else [seed for seed in runs if outcomes.get(runs[seed].name, "") is None]
    scores = [score for seed in seeds if (score := last_score(runs[seed])) is not None]
    config = work.plan.config_of(task.settings, task.seeds[0])
    last = [config, *stage_configs(config)][-1]
    return {
        "settings": task.settings,
        "state": "pruned" if task.pruned else "failed" if errors else "finished",
        "score": fmean(scores) if scores else None,
        "interval": seeds_interval(scores, last.evaluation.games) if scores else None,
        "scores": scores,
        "seeds": seeds,
        "runs": [str(runs[seed]) for seed in seeds],
        "errors": errors,
        "trial": task.trial,
        "opponent": last.evaluation.opponent,
        **provenance(last.make_game(), config.seed),
    }
