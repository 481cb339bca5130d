"""`fantomes train`, `config`, `sweep`, `report` and `export`."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import fantomes_training  # its functions load on first use
from fantomes.errors import FantomesError, brief, known_name
from fantomes_training import shipped
from fantomes_training.cli import options
from fantomes_training.cli.printing import print_json, print_table
from fantomes_training.config import as_word, load_config, parse_assignments

_ITEM = re.compile(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'|[^,])+""")  # a comma in brackets or quotes stays
_AFTER_DECIMAL_COMMA = re.compile(r"0\d[\d_.e+-]*")  # the rest of 0,01 or 10,000, and no value of its own


def train(
    context: typer.Context,
    config: Annotated[str, typer.Argument(help="A YAML file, or a shipped name (see `fantomes config`).")],
    out: Annotated[Path | None, typer.Option(help="The run folder. By default runs/CONFIG.")] = None,
    overrides: options.Settings = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume from the run's last checkpoint.")] = False,
    stage: Annotated[
        int | None, typer.Option(min=1, help="Start a config's stages at this one, from the weights of init_from.")
    ] = None,
    network: options.TrainedNetworks = None,
    loss: options.Loss = None,
    ranks: Annotated[int, typer.Option(min=1, help="Data-parallel processes on this machine.")] = 1,
) -> None:
    """Train an agent by PPO, and print the run folder."""
    load_config(config, parse_assignments(overrides))  # a mistake shows before torch has loaded
    folder = fantomes_training.train(**options.arguments(context))
    if os.environ.get("RANK", "0") == "0":
        print(folder)


def config(name: Annotated[str | None, typer.Argument(help="A shipped config. Without it, list them.")] = None) -> None:
    """List the shipped configs, or print one to start from."""
    configs = shipped.configs()
    if name is None:
        print_table(["config", "trains"], ([k, p.read_text("utf-8").splitlines()[0][2:]] for k, p in configs.items()))
    else:
        sys.stdout.buffer.write(configs[known_name("shipped config", name, configs)].read_bytes())


def sweep(
    context: typer.Context,
    config: Annotated[str, typer.Argument(help="A YAML file, a shipped name, or the folder of a sweep to resume.")],
    seeds: Annotated[str | None, typer.Option(metavar="0,1,2", help="Train each setting with these seeds.")] = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Values to try, in every combination. May be repeated.")
    ] = None,
    search: Annotated[
        list[str] | None, typer.Option(metavar="KEY=LOW:HIGH", help="A range for Optuna to search. May be repeated.")
    ] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Settings that a search tries. By default 20.")] = None,
    overrides: options.Settings = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Parallel runs. By default as many as fit.")] = None,
    out: Annotated[Path | None, typer.Option(help="The sweep's folder. By default runs/CONFIG-sweep.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume the sweep, or join it as it runs.")] = False,
    network: options.TrainedNetworks = None,
    loss: options.Loss = None,
    as_json: options.Json = False,
) -> None:
    """Train many settings of a config, and rank them. Exits 1 if any run failed."""
    choices = _values(grid, "--grid", "key=a,b", _ITEM.findall)
    ranges = _values(search, "--search", "key=low:high", lambda text: text.split(":"))
    read: dict[str, Any] = {"seeds": _seeds(seeds), "grid": choices, "search": ranges}
    rows = fantomes_training.sweep(**options.arguments(context) | read)
    if as_json:
        print_json(rows)
    else:
        _print_ranking(rows)
    if errors := [f"error: {run}: {options.with_flags(error)}" for row in rows for run, error in row["errors"].items()]:
        print(*errors, sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run or sweep folders, or baselines/NAME.")],
    out: Annotated[Path, typer.Option(help="A folder, or the page's own name if it ends in .html.")] = Path("report"),
    format: Annotated[str, typer.Option(metavar="png|svg|pdf", help="The plots' file format.")] = "png",
    csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Compare and plot runs on one HTML page. Save each plot beside it, and print the page's path."""
    from fantomes_training.reports.page import write_report
    from fantomes_training.reports.table import as_csv, summarise

    if csv and as_json:
        raise FantomesError("give --csv or --json, not both")
    print(write_report(runs, out, format), file=sys.stderr if csv or as_json else sys.stdout)
    if csv:
        print(as_csv(summarise(runs)), end="")
    elif as_json:
        print_json(summarise(runs))


def export(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help="A shipped name, a run or a checkpoint.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="The file to write, such as agent.onnx.")],
    rules: options.Rules = None,
    network: options.Networks = None,
) -> None:
    """Write an agent's network as an ONNX file, and print its path."""
    print(fantomes_training.export(**options.arguments(context)))


def _seeds(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*\d{1,20}([,\s]+\d{1,20})*[,\s]*", text, re.ASCII):
        raise FantomesError(f"--seeds takes whole numbers with commas between them, such as 0,1,2; not {brief(text)}")
    if re.search(r"\d,0\d", text):
        raise FantomesError(f"--seeds {brief(text)} seems to have a comma within a number; write 1000, not 1,000")
    return list(map(int, re.findall(r"\d+", text)))


def _values(words: list[str] | None, flag: str, form: str, split: Callable[[str], list[str]]) -> dict[str, list[Any]]:
    """Each word's key, with its values read as `--set` reads one."""
    values = {}
    for word in words or ():
        key, _, text = (part.strip() for part in word.partition("="))
        if not key or not text:
            raise FantomesError(f"{flag} takes {form}, not {brief(word)}")
        if key in values:
            raise FantomesError(f"{flag} has {brief(key)} twice; give it once, as {form}")
        items = [item.strip() for item in split(text)]
        if any(map(_AFTER_DECIMAL_COMMA.fullmatch, items[1:])):
            raise FantomesError(
                f"{flag} {brief(word)} seems to have a comma within a number; "
                "write decimals with a point (0.01) and thousands as 10_000"
            )
        values[key] = [parse_assignments([f"{key}={item}"])[key] for item in items]
    return values


def _print_ranking(rows: list[dict[str, Any]]) -> None:
    first = ["test"] * (rows[-1]["test"] > 1) + ["rank"] + ["trial"] * (rows[0]["trial"] is not None)
    last = {"score": "score", "95% interval": "interval", "on fresh games": "fresh_score", "state": "state"}
    if any(row["exploitabilities"] for row in rows):
        last = {"exploitability": "exploitability", "95% interval": "exploitability_interval"}
        last |= {"score": "score", "state": "state"}
    cells = (
        [*map(row.get, first), *map(as_word, row["settings"].values()), len(row["seeds"]), *map(row.get, last.values())]
        for row in rows
    )
    print_table([*first, *rows[0]["settings"], "seeds", *last], cells)
