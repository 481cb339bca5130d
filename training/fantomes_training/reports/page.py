"""The report as one HTML page that loads nothing, with its plots as files beside it."""

import base64
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader

from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief
from fantomes_training.config import as_word
from fantomes_training.output import write_atomically
from fantomes_training.reports.plots import FORMATS, all_charts, draw_plots
from fantomes_training.reports.runs import Runs, read_groups
from fantomes_training.reports.table import rows_of

_SIGNATURE = b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="fantomes">'
_TEMPLATES = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
_TEMPLATES.filters["word"] = as_word


def write_report(runs: Runs, out: str | PathLike[str] = "report", format: str = "png") -> Path:
    """Write the page and return its path. `out` is a folder, or the page itself if it ends in `.html`."""
    if (format := str(format).lower()) not in FORMATS:
        raise FantomesError(f"a plot's format is one of {', '.join(FORMATS)}; not {brief(format)}")
    out, groups = user_path(out), read_groups(runs)
    page = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    pictures = {chart.name: page.with_name(f"{page.stem}-{chart.name}.{format}") for chart in all_charts()}
    try:
        _make_room(page, pictures.values())
        plots = draw_plots(groups, format)
        html = _TEMPLATES.get_template("page.html").render(groups=groups, rows=rows_of(groups), plots=plots)
        write_atomically(page, html.encode(errors="replace"))
        for picture in pictures.values():
            picture.unlink(missing_ok=True)
        for plot in plots:
            write_atomically(pictures[plot.chart.name], plot.file)
    except OSError as error:
        raise FantomesError(f"cannot write {page}: {error.strerror}; mend that, or choose another `out=`") from None
    return page


def _make_room(page: Path, pictures: Iterable[Path]) -> None:
    """Only an earlier report is ever replaced."""
    if page.is_file() and _SIGNATURE.startswith(page.read_bytes()[: len(_SIGNATURE)]):  # whole, or cut by a full disk
        return
    for path in (page, *pictures):
        if path.exists():
            raise FantomesError(f"{path} exists and is not part of a report; choose another `out=`")
    page.parent.mkdir(parents=True, exist_ok=True)
