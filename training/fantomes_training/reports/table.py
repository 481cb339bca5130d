"""The report's table: one row per experiment, each compared with the first that took the same test."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Any

from fantomes_training.config import as_word
from fantomes_training.evaluation.seeds import EXPLOITABILITY, main_metric, method_of, over_seeds, sample_of
from fantomes_training.intervals import difference_interval
from fantomes_training.output import Table, as_text, provenance
from fantomes_training.reports.runs import Group, Runs, read_groups

_ENOUGH_SEEDS = 5  # with fewer, finding no difference says little
_COMPARISON = ("compared_with", "compared_at", "difference", "difference_interval", "verdict")

Row = dict[str, Any]


def summarise(runs: Runs) -> list[Row]:
    """One row per experiment, as `fantomes report --json` prints them."""
    return Table(rows_of(read_groups(runs)), ("name", "score", "interval", "exploitability", "difference", "verdict"))


def rows_of(groups: Sequence[Group]) -> list[Row]:
    return [_row(number, group) | _comparison(group, groups[: number - 1]) for number, group in enumerate(groups, 1)]


def as_csv(rows: Sequence[Row]) -> str:
    cells = [_cells(row, any(each["exploitabilities"] for each in rows)) for row in rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        ["" if cell is None else as_text(cell) for cell in line] for line in (cells[0], *map(dict.values, cells))
    )
    return text.getvalue()


def _row(number: int, group: Group) -> Row:
    runs = group.furthest
    last = [run.evaluations[max(run.evaluations)] for run in runs if run.evaluations]
    return {
        "experiment": number,
        "name": group.name,
        "settings": group.differences,
        "runs": [str(run.folder) for run in runs],
        "seeds": [run.config.seed for run in runs],
        "steps": [max(run.evaluations, default=run.steps) for run in runs],
        "behind": [str(run.folder) for run in group.runs if run.reached < runs[0].reached],
        "opponent": runs[0].settings.get("given opponent", runs[0].config.evaluation.opponent),
        "weights": runs[0].weights,
        **over_seeds(last, runs[0].config.evaluation.games),
        **provenance(runs[0].config.make_game(), runs[0].config.seed),
    }


def _comparison(group: Group, earlier: Sequence[Group]) -> Row:
    """At the end of equal budgets, or else at the last step at which all the runs have a score."""
    for number, other in enumerate(earlier, 1):
        ours, theirs = group.furthest, other.furthest
        if ours[0].test != theirs[0].test or not all(run.evaluations for run in ours + theirs):
            continue
        shared = set.intersection(*(set(run.evaluations) for run in ours + theirs))
        at_the_end = ours[0].reached == theirs[0].reached == math.inf and ours[0].budgets == theirs[0].budgets
        if at_the_end or shared:
            step = None if at_the_end else max(shared)
            last = [run.evaluations[step or max(run.evaluations)] for run in ours + theirs]
            if len(set(map(method_of, last))) > 1:
                continue
            metric = main_metric(last[0])
            sample = sample_of(last[: len(ours)], metric, ours[0].config.evaluation.games)
            baseline = sample_of(last[len(ours) :], metric, theirs[0].config.evaluation.games)
            interval = difference_interval(sample, baseline)
            verdict = _verdict(interval, min(len(ours), len(theirs)), lower_is_better=metric == EXPLOITABILITY)
            difference = sample.mean - baseline.mean
            return dict(zip(_COMPARISON, (number, step, difference, interval, verdict), strict=True))
    return dict.fromkeys(_COMPARISON)


def _verdict(interval: list[float] | None, seeds: int, lower_is_better: bool) -> str:
    if interval is not None and interval[0] * interval[1] > 0:
        return "better" if (interval[0] < 0) == lower_is_better else "worse"
    return "too few seeds to tell" if seeds < _ENOUGH_SEEDS else "no clear difference"


def _cells(row: Row, exact: bool) -> Row:
    def with_ends(name: str, interval: list[float] | None) -> Row:
        return dict(zip((name, f"{name}_low", f"{name}_high"), (row[name], *(interval or (None, None))), strict=True))

    return {
        **{name: row[name] for name in ("experiment", "name", "game")},
        "evaluated_against": row["opponent"],
        **{key: value if type(value) in (int, float) else as_word(value) for key, value in row["settings"].items()},
        "seeds": len(row["seeds"]),
        "steps": min(row["steps"]),
        **with_ends("score", row["interval"]),
        **(with_ends("exploitability", row["exploitability_interval"]) if exact else {}),
        **{name: row[name] for name in ("compared_with", "compared_at")},
        **with_ends("difference", row["difference_interval"]),
        "verdict": row["verdict"],
        "runs": "; ".join(row["runs"]),
    }
