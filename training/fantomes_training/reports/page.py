"""The report as one HTML page that loads nothing, with its plots as PNG files beside it."""

import base64
import json
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training.evaluation.scores import interval
from fantomes_training.output.files import write_atomically
from fantomes_training.reports.charts import all_charts
from fantomes_training.reports.plots import draw_plots
from fantomes_training.reports.runs import Group, mean_and_margin, read_groups

_SIGNATURE = b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="fantomes">'
_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()


def write_report(runs: Sequence[str | PathLike[str]], out: str | PathLike[str] = "report") -> Path:
    """Write the page and return its path. `out` is a folder, or the page itself if it ends in `.html`."""
    out = user_path(out)
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    groups = read_groups([user_path(run) for run in ([runs] if isinstance(runs, str | PathLike) else runs)])
    pictures = {chart.name: page.with_name(f"{page.stem}-{chart.name}.png") for chart in all_charts()}
    try:
        _make_room(page, pictures.values())
        plots = draw_plots(groups)
        html = _TEMPLATES.get_template("page.html").render(
            groups=groups, summary=_summary(groups), plots=plots, differences=_differences(groups)
        )
        write_atomically(page, html.encode(errors="replace"))
        for picture in pictures.values():
            picture.unlink(missing_ok=True)
        for chart, png in plots:
            write_atomically(pictures[chart.name], png)
    except OSError as error:
        raise FantomesError(f"cannot write {page}: {error.strerror}; mend that, or choose another --out") from None
    return page


def _make_room(page: Path, pictures: Iterable[Path]) -> None:
    """Only an earlier report is ever replaced."""
    if page.is_file() and _SIGNATURE.startswith(page.read_bytes()[: len(_SIGNATURE)]):  # whole, or cut by a full disk
        return
    for path in (page, *pictures):
        if path.exists():
            raise FantomesError(f"{path} exists and is not part of a report; choose another --out")
    page.parent.mkdir(parents=True, exist_ok=True)


def _summary(groups: Sequence[Group]) -> list[list[object]]:
    rows = []
    for number, group in enumerate(groups, 1):
        runs, config = group.runs, group.runs[0].config
        names, seeds = ", ".join(run.name for run in runs), ", ".join(str(run.config.seed) for run in runs)
        steps = " to ".join(f"{n:,}" for n in sorted({pick(run.steps for run in runs) for pick in (min, max)}))
        rows.append(
            [
                number,
                names,
                config.game,
                seeds,
                steps,
                runs[0].settings.get("given opponent", config.evaluation.opponent),
                *_score(group),
            ]
        )
    return rows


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


def _differences(groups: Sequence[Group]) -> list[list[str]]:
    configs = [group.runs[0].settings for group in groups]
    settings = {key: [config.get(key, "-") for config in configs] for some in configs for key in some}
    return [
        [key, *(value if isinstance(value, str) else json.dumps(value) for value in values)]
        for key, values in settings.items()
        if any(value != values[0] for value in values)
    ]
