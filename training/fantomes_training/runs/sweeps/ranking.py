"""A sweep's settings from best to worst, and the config of the best."""

from statistics import fmean
from typing import Any

from fantomes_training.config import stage_configs
from fantomes_training.evaluation.seeds import seeds_interval
from fantomes_training.output.files import write_atomically
from fantomes_training.output.provenance import provenance
from fantomes_training.runs.folder import as_yaml
from fantomes_training.runs.sweeps.folder import BEST, last_score
from fantomes_training.runs.sweeps.grid import Grid, Task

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
