"""The report as one HTML page that loads nothing, with its plots as PNG files beside it."""

import base64
import json
from collections.abc import Iterable, Sequence
from html import escape
from operator import attrgetter
from os import PathLike
from pathlib import Path

import numpy as np

from fantomes.errors import FantomesError
from fantomes.schema import Schema
from fantomes_training.config import Config
from fantomes_training.evaluation import interval
from fantomes_training.reports.plots import PLOT_NAMES, Plot, draw_plots
from fantomes_training.reports.runs import Group, mean_and_margin, read_groups

_SIGNATURE = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="fantomes">'
_HEAD = """
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Training report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #212030; max-width: 1100px; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 2.5rem 0 0; font-size: 1.25rem; }
p { margin: 0.25rem 0 0.75rem; color: #55535e; max-width: 75ch; }
div { overflow-x: auto; }
img { width: 100%; min-width: 720px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 0.75rem; }
th, td { text-align: left; padding: 0.35rem 1.25rem 0.35rem 0; border-bottom: 1px solid #ddd; vertical-align: top; }
</style>
<h1>Training report</h1>
"""
_INTERVALS = (
    "<p>Runs that differ only in their seed are one row and one curve. Their interval, in the table and as a band, is "
    "Student's 95% interval over the seeds. A single run's is Wilson's, over the games of its last evaluation.</p>"
)


def write_report(runs: Sequence[str | PathLike[str]], out: str | PathLike[str] = "report") -> Path:
    """Write the page and return its path. `out` is a folder, or the page itself if it ends in `.html`."""
    page = Path(out) if Path(out).suffix.lower() == ".html" else Path(out, "report.html")
    groups = read_groups([Path(run) for run in ([runs] if isinstance(runs, str | PathLike) else runs)])
    pictures = {name: page.with_name(f"{page.stem}-{name}.png") for name in PLOT_NAMES}
    try:
        _make_room(page, pictures.values())
        plots = draw_plots(groups)
        parts = [_SIGNATURE, _HEAD, _summary(groups), _INTERVALS, *map(_section, plots), _differences(groups)]
        page.write_text("".join(parts) + "</html>\n", "utf-8", "replace", newline="\n")
        for picture in pictures.values():
            picture.unlink(missing_ok=True)
        for plot in plots:
            pictures[plot.name].write_bytes(plot.png)
    except OSError as error:
        raise FantomesError(f"cannot write {page}: {error.strerror}; choose another --out") from None
    return page


def _make_room(page: Path, pictures: Iterable[Path]) -> None:
    """Only an earlier report is ever replaced."""
    if page.is_file() and page.read_bytes().startswith(_SIGNATURE.encode()):
        return
    for path in (page, *pictures):
        if path.exists():
            raise FantomesError(f"{path} exists and is not part of a report; choose another --out")
    page.parent.mkdir(parents=True, exist_ok=True)


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(f"<th>{escape(column)}</th>" for column in columns)]
    lines += ["".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows]
    return "<div><table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>\n"


def _summary(groups: Sequence[Group]) -> str:
    rows = []
    for number, group in enumerate(groups, 1):
        runs, config = group.runs, group.runs[0].config
        names, seeds = ", ".join(run.name for run in runs), ", ".join(str(run.config.seed) for run in runs)
        steps = " to ".join(f"{n:,}" for n in sorted({pick(run.steps for run in runs) for pick in (min, max)}))
        rows.append([number, names, config.game, seeds, steps, config.evaluation.opponent, *_score(group)])
    return _table(["", "run", "game", "seed", "steps", "against", "last score", "95% interval"], rows)


def _score(group: Group) -> tuple[str, str]:
    scores = group.finals("eval/score")
    if not scores:
        return "not evaluated", ""
    if len(scores) == 1:
        low, high = interval(min(max(scores[0], 0), 1), max(1, group.runs[0].config.evaluation.games))
    else:
        mean, margin = mean_and_margin(np.array(scores))
        low, high = max(0, float(mean - margin)), min(1, float(mean + margin))
    return f"{np.mean(scores):.3f}", f"{low:.3f} to {high:.3f}"


def _differences(groups: Sequence[Group]) -> str:
    configs = [group.runs[0].config for group in groups]
    settings = {key: list(map(attrgetter(key), configs)) for key in Config.dotted_keys() if key != "seed"}
    rules = settings.pop("rules")
    settings |= {f"rules.{key}": [each.get(key, "-") for each in rules] for some in rules for key in some}
    rows = [
        [key, *(value if isinstance(value, str) else json.dumps(value) for value in values)]
        for key, values in settings.items()
        if not isinstance(values[0], Schema) and any(value != values[0] for value in values)
    ]
    columns = ["key", *(f"{number}. {group.name}" for number, group in enumerate(groups, 1))]
    return f"<h2>Settings that differ</h2>\n{_table(columns, rows)}" if rows else ""


def _section(plot: Plot) -> str:
    image = f'<img alt="Plot: {plot.title}" src="data:image/png;base64,{base64.b64encode(plot.png).decode()}">'
    return f'<h2 id="{plot.name}">{plot.title}</h2>\n<p>{escape(plot.caption)}</p>\n<div>{image}</div>\n'
