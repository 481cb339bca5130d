"""A sweep's result: one row for each setting, ranked among those that were evaluated in the same way."""

from pathlib import Path
from typing import Any

from fantomes_training.agents.own_networks import Networks
from fantomes_training.config import Config, stages_of
from fantomes_training.evaluation.scores import evaluate
from fantomes_training.evaluation.seeds import Evaluation, merit, method_of, over_seeds
from fantomes_training.intervals import Sample, seeds_interval
from fantomes_training.output import provenance
from fantomes_training.sweeps.folder import Task
from fantomes_training.sweeps.grid import TaskQueue

_FRESH = 2**32  # added to a run's seed, this gives games that no run was evaluated on

Row = dict[str, Any]


def ranked(queue: TaskQueue) -> list[Row]:
    """The rows, test by test, and within a test from best to worst.

    A test is one way to evaluate: the rules, role, opponent and budget, and the method of measuring. Only a finished
    setting has a rank. The others come after those that have.
    """
    outcomes = queue.folder.outcomes()
    tests: dict[tuple[str, str], list[tuple[Row, list[Evaluation]]]] = {}
    unmeasured = []
    for task in queue.settings():
        config = queue.plan.config_of(task.settings, task.seeds[0])
        row, evaluations = _row(queue, task, config, outcomes)
        if evaluations:
            tests.setdefault((queue.plan.test_of(config), method_of(evaluations[0])), []).append((row, evaluations))
        else:
            unmeasured.append((queue.plan.test_of(config), row))
    for conditions, row in unmeasured:  # it has no method, so it joins the first test of its conditions
        test = next((test for test in tests if test[0] == conditions), (conditions, ""))
        tests.setdefault(test, []).append((row, []))

    rows = []
    for number, settings in enumerate(tests.values(), 1):
        finished = [(row, evaluations) for row, evaluations in settings if row["state"] == "finished" and evaluations]
        finished.sort(key=lambda setting: -sum(map(merit, setting[1])))
        for rank, (row, _) in enumerate(finished, 1):
            row["rank"] = rank
        rows += [row | {"test": number} for row, _ in finished]
        rows += [row | {"test": number} for row, _ in settings if row["rank"] is None]
    return rows


def _row(queue: TaskQueue, task: Task, config: Config, outcomes: dict[str, str | None]) -> tuple[Row, list[Evaluation]]:
    """A setting's row, and the last evaluation of each of its seeds."""
    folder = queue.folder.path
    errors = {str(folder / run): outcomes[run] for run in task.runs.values() if outcomes.get(run)}
    seeds = [seed for seed, run in task.runs.items() if run in outcomes and outcomes[run] is None]
    if queue.is_pruned(task):
        state = "pruned"
        seeds = task.seeds[:1]
    elif errors:
        state = "failed"
    else:
        state = "finished" if seeds == task.seeds else "running"
    evaluations = list(filter(None, (queue.evaluation(task, seed) for seed in seeds)))
    last_stage = stages_of(config)[-1]
    row = {
        "rank": None,
        "settings": task.settings,
        "state": state,
        **over_seeds(evaluations, last_stage.evaluation.games),
        "fresh_score": None,
        "fresh_interval": None,
        "seeds": seeds,
        "runs": [str(folder / task.runs[seed]) for seed in seeds],
        "errors": errors,
        "trial": task.trial,
        "opponent": last_stage.evaluation.opponent,
        "weights": queue.plan.weights_of(config),
        **provenance(last_stage.make_game(), config.seed),
    }
    return row, evaluations


def best_config_name(winner: Row, rows: list[Row]) -> str:
    """Winners of different tests cannot be compared, so none of them is `best.yaml`."""
    return "best.yaml" if rows[-1]["test"] == 1 else f"best-{winner['test']}.yaml"


def fresh_figures(winner: Row, config: Config, networks: Networks, progress: bool) -> Row:
    """The winner's score on new games. Its score on the games that chose it is biased upward."""
    if winner["exploitabilities"]:  # it was not chosen by its score
        return {}
    last_stage = stages_of(config)[-1]
    results: list[Row] = []
    for run, seed in zip(winner["runs"], winner["seeds"], strict=True):
        results += evaluate(
            Path(run),
            last_stage.evaluation.opponent,
            role=last_stage.role,
            games=last_stage.evaluation.games,
            seed=seed + _FRESH,
            network=networks,
            progress=progress,
        )
    scores = Sample([result["score"] for result in results], sum(result["effective_games"] for result in results))
    return {"fresh_score": scores.mean, "fresh_interval": seeds_interval(scores)}
