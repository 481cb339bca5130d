"""`fantomes report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fantomes_training.cli.printing import print_json


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The folders of runs or of sweeps.")],
    out: Annotated[Path, typer.Option(help="A folder, or the page's own name if it ends in .html.")] = Path("report"),
    format: Annotated[str, typer.Option(metavar="png|svg|pdf", help="Of the plots beside the page.")] = "png",
    csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Compare and plot runs on one self-contained HTML page, with each plot beside it, and print the page's path."""
    from fantomes.errors import FantomesError
    from fantomes_training.reports.page import write_report
    from fantomes_training.reports.table import as_csv, summarise

    if csv and as_json:
        raise FantomesError("give --csv or --json, not both")
    print(write_report(runs, out, format), file=sys.stderr if csv or as_json else sys.stdout)
    if csv:
        print(as_csv(summarise(runs)), end="")
    elif as_json:
        print_json(summarise(runs))
