"""`fantomes report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, as `fantomes train` writes.")],
    out: Annotated[Path, typer.Option(help="A folder, or the page's own name if it ends in .html.")] = Path("report"),
) -> None:
    """Plot runs on one self-contained HTML page, with the plots as PNG beside it, and print the page's path."""
    from fantomes_training.reports.page import write_report

    print(write_report(runs, out))
