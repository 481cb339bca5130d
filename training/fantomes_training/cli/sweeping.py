"""`fantomes sweep` and `fantomes report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fantomes_training.cli import options
from fantomes_training.cli.options import print_json, print_table


def sweep(
    config: Annotated[str, typer.Argument(help="A YAML file, a shipped name, or the folder of a sweep to resume.")],
    seeds: Annotated[str | None, typer.Option(metavar="0,1,2", help="Train each setting with these seeds.")] = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Values to try, in every combination. May be repeated.")
    ] = None,
    search: Annotated[
        list[str] | None, typer.Option(metavar="KEY=LOW:HIGH", help="A range for Optuna to search. May be repeated.")
    ] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Settings that a search tries. By default 20.")] = None,
    settings: options.Settings = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at a time. By default one for each core.")] = None,
    out: Annotated[Path | None, typer.Option(help="The sweep's folder. By default runs/CONFIG-sweep.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the sweep, or join it as it runs.")] = False,
    networks: options.TrainedNetworks = None,
    as_json: options.Json = False,
) -> None:
    """Train a config over seeds, a grid or a search, and rank the settings. Exits 1 if any run failed."""
    from fantomes_training import sweeps as words
    from fantomes_training.config import as_word, parse_assignments
    from fantomes_training.sweeps import sweep

    with options.exit_when_interrupted():
        rows = sweep(
            config,
            out,
            seeds=words.parse_seeds(seeds),
            grid=words.parse_grid(grid),
            search=words.parse_ranges(search),
            trials=trials,
            overrides=parse_assignments(settings),
            jobs=jobs,
            resume=resume,
            network=networks,
        )
    if as_json:
        print_json(rows)
    else:
        first = ["rank"] if rows[0]["trial"] is None else ["rank", "trial"]
        cells = (
            [
                *map(r.get, first),
                *map(as_word, r["settings"].values()),
                len(r["seeds"]),
                r["score"],
                r["interval"],
                r["state"],
            ]
            for r in rows
        )
        print_table([*first, *rows[0]["settings"], "seeds", "score", "95% interval", "state"], cells)
    if errors := [f"error: {run}: {error}" for row in rows for run, error in row["errors"].items()]:
        print(*errors, sep="\n", file=sys.stderr)
        raise typer.Exit(1)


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
