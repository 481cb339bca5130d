"""How anything leaves the package: files that are never seen half written, progress, results, and a run's early end."""

import html
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from numbers import Number
from pathlib import Path
from typing import Any, Self

import yaml
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

import fantomes
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.replay import MAX_GAMES, read_replays

PARTIAL = ".partial-"  # starts the name of whatever is still being written
MAIN_FIGURES = ("value_kept", "exploitability")  # beside the score; a result has at most one
# The numbers of any result that count its games.
COUNTS = (
    "games",
    "effective_games",
    "sampled_games",
    "exploitability_deals",
    "match_length",
    "wins",
    "draws",
    "losses",
    "forfeits",
    "opponent_forfeits",
)
_LOG_EVERY = 20  # seconds
_REDRAW_EVERY = 0.2  # seconds, in a notebook
_RENAME_TRIES = 50


def write_atomically(path: Path, data: bytes) -> None:
    """If it fails, an earlier file is intact, nothing else is left, and the error names `path`."""
    partial = path.with_name(PARTIAL + path.name[-100:])
    try:
        _write_durably(partial, data)
        rename(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Create or replace a folder. Under its own name it is never seen half written."""
    partial = folder.with_name(f"{PARTIAL}new-{folder.name}")
    old = folder.with_name(f"{PARTIAL}old-{folder.name}")
    try:
        partial.mkdir(parents=True)
        for name, data in files.items():
            _write_durably(partial / name, data)
        if folder.exists():
            rename(folder, old)
        rename(partial, folder)
        _sync_folder(folder.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def rename(source: Path, target: Path) -> Path:
    """Replace `target`. Windows refuses while another program has either file open, so there it tries for 5 s."""
    for _ in range(_RENAME_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(0.1)
    return source.replace(target)


def _write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replay_path(name: str | os.PathLike[str], games: int) -> Path:
    """The path of a replay file, after checking that `games` games can be saved there with nothing else lost."""
    if games > MAX_GAMES:
        raise FantomesError(f"a replay file holds at most {MAX_GAMES:,} games, not {games:,}; lower `games=`")
    path = user_path(name)
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.exists() and (not path.is_file() or path.stat().st_size):
            read_replays(path)
    except OSError as error:
        raise FantomesError(f"cannot write {name}: {error.strerror}; choose another `replays=`") from None
    except FantomesError:
        raise FantomesError(f"{name} exists and is not a readable replay; choose another `replays=`") from None
    return path


class ProgressBar:
    """A live bar in a terminal, on standard error, or in a notebook. A log file gets a line now and then."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self._console = Console(stderr=True, quiet=not shown, markup=False, emoji=False, highlight=False)
        is_live = shown and self._console.is_interactive and not self._console.is_jupyter
        self._bar = Progress(
            BarColumn(24),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not is_live,
        )
        self._task = self._bar.add_task("", total=1.0)
        self._shown_at = time.monotonic()
        self._cell: Any = None  # in a notebook, the output that shows the bar

    def __enter__(self) -> Self:
        if self._console.is_jupyter and self.shown:  # Rich's own bar would need ipywidgets
            self._cell = import_module("IPython.display").display({"text/html": ""}, raw=True, display_id=True)
        self._bar.start()
        return self

    def __exit__(self, *details: object) -> None:
        if self._cell:
            self._cell.update({"text/html": ""}, raw=True)
        if not self._bar.disable:
            self._bar.stop()

    def update(self, share: float, text: str) -> None:
        self._bar.update(self._task, completed=share, description=text)
        period = _REDRAW_EVERY if self._cell else _LOG_EVERY
        if not self._bar.disable or time.monotonic() - self._shown_at <= period:
            return
        self._shown_at = time.monotonic()
        words = f"{share:.0%} {text}"
        if self._cell:
            bar = f'<progress value="{share:.3f}"></progress> {html.escape(words)}'
            self._cell.update({"text/html": bar}, raw=True)
        else:
            self.say(words)

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)


class Table(list[dict[str, Any]]):
    """A list of results. A notebook shows it as a table of the `columns` that its rows have, or of them all."""

    def __init__(self, rows: Iterable[dict[str, Any]] = (), columns: Sequence[str] = ()) -> None:
        super().__init__(rows)
        if self and not columns:
            columns = list(self[0])
        self.columns = [key for key in columns if any(key in row for row in self)]

    def _repr_html_(self) -> str:
        rows = [_html_row("th", (key.replace("_", " ") for key in self.columns))]
        rows += [_html_row("td", (cell(row.get(key)) for key in self.columns)) for row in self]
        return f"<table>{''.join(rows)}</table>"


def _html_row(tag: str, texts: Iterable[str]) -> str:
    cells = "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
    return f"<tr>{cells}</tr>"


yaml.SafeDumper.add_representer(Table, yaml.SafeDumper.represent_list)


def cell(value: Any) -> str:
    """A result's value as people read it. A list is an interval."""
    if isinstance(value, list):
        return " to ".join(map(cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={each if isinstance(each, str) else json.dumps(each)}" for key, each in value.items())
    if isinstance(value, float):
        return f"{value:z.3f}"
    return "-" if value is None else str(value)


def provenance(game: Game[Any], seed: int) -> dict[str, Any]:
    """What every result records of how it was made."""
    return {"game": game.name, "rules": game.settings(), "seed": int(seed), "version": fantomes.__version__}


def as_text(value: object) -> str:
    """A cell that a spreadsheet shows as it is. Text that would start a formula gets a leading apostrophe."""
    text = str(value)
    is_formula = text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r")
    return f"'{text}" if is_formula and not isinstance(value, Number) else text


class TrainingError(RuntimeError):
    """A run that had to stop. Its last checkpoint is intact."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run. It is raised after the run is saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.signal_number, str(self))
