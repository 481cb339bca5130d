"""The report as one HTML page that loads nothing, with its plots as files beside it."""

import base64
import re
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader

from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief
from fantomes_training.config import as_word
from fantomes_training.output import write_atomically
from fantomes_training.reports.charts import all_charts
from fantomes_training.reports.groups import read_groups
from fantomes_training.reports.plots import FORMATS, draw_plots
from fantomes_training.reports.runs import Runs
from fantomes_training.reports.table import rows_of

_SIGNATURE = b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="fantomes">'
_LIST_OF_PLOTS = re.compile(rb'<meta name="plots" content="([-a-z. ]*)">')
_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
_TEMPLATES.filters["word"] = as_word


def write_report(runs: Runs, out: str | PathLike[str] = "report", format: str = "png") -> Path:
    """Write the page and return its path. `out` is a folder, or the page itself if it ends in `.html`."""
    format = str(format).lower()
    if format not in FORMATS:
        raise FantomesError(f"a plot's format is one of {', '.join(FORMATS)}; not {brief(format)}")
    out = user_path(out)
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    groups = read_groups(runs)
    try:
        earlier_plots = _plots_of_earlier_report(page)
        plots = draw_plots(groups, format)
        files = {f"{plot.chart.name}.{format}": plot.file for plot in plots}
        for name in files:
            if name not in earlier_plots and _beside(page, name).exists():
                raise _in_the_way(_beside(page, name))
        html = _TEMPLATES.get_template("page.html").render(
            groups=groups,
            rows=rows_of(groups),
            keys=dict.fromkeys(key for group in groups for key in group.differences),
            plots=plots,
            files=files,
        )

        # In this order, the page lists every plot that lies beside it, wherever the writing stops.
        page.parent.mkdir(parents=True, exist_ok=True)
        for name in earlier_plots:
            _beside(page, name).unlink(missing_ok=True)
        write_atomically(page, html.encode(errors="replace"))
        for name, data in files.items():
            write_atomically(_beside(page, name), data)
    except OSError as error:
        raise FantomesError(f"cannot write {page}: {error.strerror}; mend that, or choose another `out=`") from None
    return page


def _plots_of_earlier_report(page: Path) -> list[str]:
    """The plots that the report in `page` lists as its own. Any other file of that name is refused."""
    if not page.exists():
        return []
    if not page.is_file():
        raise _in_the_way(page)
    html = page.read_bytes()
    if not _SIGNATURE.startswith(html[: len(_SIGNATURE)]):  # a full disk may have cut it shorter than that
        raise _in_the_way(page)
    listed = _LIST_OF_PLOTS.search(html)
    if listed:
        return listed[1].decode().split()
    return [f"{chart.name}.{format}" for chart in all_charts() for format in FORMATS]


def _beside(page: Path, name: str) -> Path:
    return page.with_name(f"{page.stem}-{name}")


def _in_the_way(path: Path) -> FantomesError:
    return FantomesError(f"{path} exists and is not part of a report; choose another `out=`")
