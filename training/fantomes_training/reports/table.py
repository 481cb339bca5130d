"""The report's table: one row for each experiment, compared with the first that was evaluated in the same way."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import fantomes
from fantomes_training.config import as_word
from fantomes_training.evaluation.seeds import EXPLOITABILITY, SCORE, main_metric, method_of, over_seeds, sample_of
from fantomes_training.intervals import difference_interval
from fantomes_training.output import Table, as_text
from fantomes_training.reports.groups import Group, read_groups
from fantomes_training.reports.runs import Runs

_ENOUGH_SEEDS = 5  # with fewer, finding no difference says little
_NO_COMPARISON = dict.fromkeys(("compared_with", "compared_at", "difference", "difference_interval", "verdict"))

Row = dict[str, Any]


def summarise(runs: Runs) -> list[Row]:
    """One row for each experiment, as `fantomes report --json` prints them."""
    return Table(rows_of(read_groups(runs)), ("name", "score", "interval", "exploitability", "difference", "verdict"))


def rows_of(groups: Sequence[Group]) -> list[Row]:
    return [_row(number, group) | _comparison(group, groups[: number - 1]) for number, group in enumerate(groups, 1)]


def _row(number: int, group: Group) -> Row:
    runs = group.furthest
    counted = {run.folder for run in runs}
    return {
        "experiment": number,
        "name": group.name,
        "settings": group.differences,
        "runs": [str(run.folder) for run in runs],
        "seeds": [run.seed for run in runs],
        "steps": [run.steps for run in runs],
        "behind": [str(run.folder) for run in group.runs if run.folder not in counted],
        "opponent": group.first.opponent,
        "weights": group.first.weights,
        **over_seeds(group.evaluations(), group.first.evaluation_games),
        "game": group.first.game,
        "rules": group.first.rules,
        "seed": runs[0].seed,
        "version": fantomes.__version__,
    }


def _comparison(group: Group, earlier: Sequence[Group]) -> Row:
    """With the first earlier group that allows one. If none does, `not_compared` says what stands in the way."""
    obstacles = [_obstacle(group, other) for other in earlier]
    if None not in obstacles:
        return _NO_COMPARISON | {"not_compared": "; ".join(dict.fromkeys(filter(None, obstacles))) or None}
    index = obstacles.index(None)
    other = earlier[index]
    step = None if _end_together(group, other) else max(_shared_steps(group, other))
    metric = main_metric(group.evaluations(step)[0])
    sample = sample_of(group.evaluations(step), metric, group.first.evaluation_games)
    baseline = sample_of(other.evaluations(step), metric, other.first.evaluation_games)
    interval = difference_interval(sample, baseline)
    seeds = min(len(sample.values), len(baseline.values))
    return {
        "compared_with": index + 1,
        "compared_at": step,
        "difference": sample.mean - baseline.mean,
        "difference_interval": interval,
        "verdict": _verdict(interval, seeds, lower_is_better=metric == EXPLOITABILITY),
        "not_compared": None,
    }


def _obstacle(group: Group, other: Group) -> str | None:
    """Why the figures of two groups cannot be compared, or None if they can."""
    ours = group.first
    theirs = other.first
    if not all(run.evaluations for run in group.furthest + other.furthest):
        return "no evaluation"
    if (ours.game, ours.rules, ours.role) != (theirs.game, theirs.rules, theirs.role):
        return "another game, rules or role"
    if ours.budgets[:-1] != theirs.budgets[:-1]:
        return "another stage"
    shared_steps = _shared_steps(group, other)
    if not shared_steps and not _end_together(group, other):
        return "no evaluation at the same step"
    step = None if _end_together(group, other) else max(shared_steps)
    evaluations = group.evaluations(step) + other.evaluations(step)
    methods = dict.fromkeys(map(method_of, evaluations))
    if len(methods) > 1:
        return f"different measures ({' and '.join(methods)})"
    if main_metric(evaluations[0]) == SCORE and ours.opponent_identity != theirs.opponent_identity:
        return "another opponent" if ours.opponent != theirs.opponent else "the opponent had other weights or code"
    return None


def _end_together(group: Group, other: Group) -> bool:
    """Whether both have spent the same budget, so that their last evaluations compare even at different steps."""
    both_finished = group.furthest[0].is_finished and other.furthest[0].is_finished
    return both_finished and group.first.budgets == other.first.budgets


def _shared_steps(group: Group, other: Group) -> set[int]:
    return set.intersection(*(set(run.evaluations) for run in group.furthest + other.furthest))


def _verdict(interval: list[float] | None, seeds: int, lower_is_better: bool) -> str:
    if interval is None or interval[0] <= 0 <= interval[1]:
        return "too few seeds to tell" if seeds < _ENOUGH_SEEDS else "no clear difference"
    is_lower = interval[1] < 0
    return "better" if is_lower == lower_is_better else "worse"


def as_csv(rows: Sequence[Row]) -> str:
    has_exploitability = any(row["exploitabilities"] for row in rows)
    keys = list(dict.fromkeys(key for row in rows for key in row["settings"]))
    lines = [_cells(row, keys, has_exploitability) for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, lines[0]))
    for line in lines:
        writer.writerow("" if cell is None else as_text(cell) for cell in line.values())
    return text.getvalue()


def _cells(row: Row, keys: Sequence[str], has_exploitability: bool) -> Row:
    """One line of the CSV table, by column. `keys` are the settings that get a column."""
    cells = {key: row[key] for key in ("experiment", "name", "game")}
    cells["evaluated_against"] = row["opponent"]
    for key in keys:
        cells.setdefault(key, _setting_cell(row["settings"][key]) if key in row["settings"] else None)
    cells["seeds"] = len(row["seeds"])
    cells["steps"] = min(row["steps"])
    cells |= _with_interval("score", row["score"], row["interval"])
    if has_exploitability:
        cells |= _with_interval("exploitability", row["exploitability"], row["exploitability_interval"])
    cells["compared_with"] = row["compared_with"]
    cells["compared_at"] = row["compared_at"]
    cells |= _with_interval("difference", row["difference"], row["difference_interval"])
    cells["verdict"] = row["verdict"]
    cells["runs"] = "; ".join(row["runs"])
    cells["not_compared"] = row["not_compared"]
    if has_exploitability:
        cells["sampled_games"] = row["sampled_games"]
    return cells


def _setting_cell(value: Any) -> Any:
    """A number stays one, so that a negative one is not taken for a formula."""
    return value if type(value) in (int, float) else as_word(value)


def _with_interval(name: str, value: float | None, interval: list[float] | None) -> Row:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}
