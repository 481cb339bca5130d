"""The report's table: one row per experiment, each compared with the first that took the same test."""

import csv
import io
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from fantomes_training.config import as_word
from fantomes_training.evaluation.seeds import difference_interval, seeds_interval
from fantomes_training.output import as_text, provenance
from fantomes_training.reports.runs import Group, Runs, read_groups

_ENOUGH_SEEDS = 5  # with fewer, finding no difference says little

Row = dict[str, Any]


def summarise(runs: Runs) -> list[Row]:
    """One row per experiment, as `fantomes report --json` prints them."""
    return rows_of(read_groups(runs))


def rows_of(groups: Sequence[Group]) -> list[Row]:
    return [_row(number, group) | _comparison(group, groups[: number - 1]) for number, group in enumerate(groups, 1)]


def as_csv(rows: Sequence[Row]) -> str:
    cells = [_cells(row) for row in rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        ["" if cell is None else as_text(cell) for cell in line] for line in (cells[0], *map(dict.values, cells))
    )
    return text.getvalue()


def _row(number: int, group: Group) -> Row:
    config, scores = group.runs[0].config, group.finals("eval/score")
    return {
        "experiment": number,
        "name": group.name,
        "settings": group.differences,
        "runs": [str(run.folder) for run in group.runs],
        "seeds": [run.config.seed for run in group.runs],
        "steps": [run.steps for run in group.runs],
        "opponent": _opponent(group),
        "scores": scores,
        "score": fmean(scores) if scores else None,
        "interval": seeds_interval(scores, config.evaluation.games) if scores else None,
        **provenance(config.make_game(), config.seed),
    }


def _comparison(group: Group, earlier: Sequence[Group]) -> Row:
    scores = group.finals("eval/score")
    for number, other in enumerate(earlier, 1):
        if scores and (baseline := other.finals("eval/score")) and _test(other) == _test(group):
            games = min(each.runs[0].config.evaluation.games for each in (group, other))
            interval = difference_interval(scores, baseline, games)
            return {
                "compared_with": number,
                "difference": fmean(scores) - fmean(baseline),
                "difference_interval": interval,
                "verdict": _verdict(interval, min(len(scores), len(baseline))),
            }
    return dict.fromkeys(("compared_with", "difference", "difference_interval", "verdict"))


def _verdict(interval: list[float] | None, seeds: int) -> str:
    if interval is not None and interval[0] * interval[1] > 0:
        return "better" if interval[0] > 0 else "worse"
    return "too few seeds to tell" if seeds < _ENOUGH_SEEDS else "no clear difference"


def _opponent(group: Group) -> str:
    return str(group.runs[0].settings.get("given opponent", group.runs[0].config.evaluation.opponent))


def _test(group: Group) -> list[Any]:
    """Scores can be compared only where all of this is equal."""
    config, weights = group.runs[0].config, group.runs[0].settings.get(f"weights of {_opponent(group)}")
    return [config.game, config.make_game().settings(), config.role, _opponent(group), weights]


def _cells(row: Row) -> Row:
    def with_ends(name: str, interval: list[float] | None) -> Row:
        return dict(zip((name, f"{name}_low", f"{name}_high"), (row[name], *(interval or (None, None))), strict=True))

    return {
        **{name: row[name] for name in ("experiment", "name", "game")},
        "evaluated_against": row["opponent"],
        **{key: value if type(value) in (int, float) else as_word(value) for key, value in row["settings"].items()},
        "seeds": len(row["seeds"]),
        "steps": min(row["steps"]),
        **with_ends("score", row["interval"]),
        "compared_with": row["compared_with"],
        **with_ends("difference", row["difference_interval"]),
        "verdict": row["verdict"],
        "runs": "; ".join(row["runs"]),
    }
