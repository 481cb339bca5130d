"""How anything leaves the package: files that are never seen half written, progress, results, and a run's early end."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from numbers import Number
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.replay import MAX_GAMES, read_replays

PARTIAL = ".partial-"  # starts the name of whatever is still being written


def write_atomically(path: Path, data: bytes) -> None:
    """If it fails, an earlier file is intact, nothing else is left, and the error names `path`."""
    partial = path.with_name(PARTIAL + path.name[-100:])
    try:
        _write_durably(partial, data)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Create or replace a folder. Under its own name it is never seen half written."""
    partial, old = (folder.with_name(f"{PARTIAL}{kind}-{folder.name}") for kind in ("new", "old"))
    try:
        partial.mkdir(parents=True)
        for name, data in files.items():
            _write_durably(partial / name, data)
        if folder.exists():
            folder.rename(old)
        partial.rename(folder)
        _sync_folder(folder.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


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
    """Check that so many games can be saved there, before any is played."""
    if games > MAX_GAMES:
        raise FantomesError(f"a replay file holds at most {MAX_GAMES:,} games, not {games:,}; lower --games")
    path = user_path(name)
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.exists() and (not path.is_file() or path.stat().st_size):
            read_replays(path)
    except OSError as error:
        raise FantomesError(f"cannot write {name}: {error.strerror}; choose another --replays") from None
    except FantomesError:
        raise FantomesError(f"{name} exists and is not a readable replay; choose another --replays") from None
    return path


class ProgressBar:
    """A bar on standard error, if that is a terminal. Messages are plain lines, so a log file gets those alone."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        columns = (
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
        )
        self._bar = Progress(*columns, console=self._console, redirect_stdout=False, disable=not shown)
        self._task = self._bar.add_task("", total=1.0)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._bar.stop()

    def update(self, share: float, text: str) -> None:
        self._bar.update(self._task, completed=share, description=text)

    def say(self, text: str) -> None:
        self._console.print(text)


def provenance(game: Any, seed: int) -> dict[str, Any]:
    """What every result records of how it was made."""
    return {"game": game.name, "rules": game.settings(), "seed": int(seed), "version": version("fantomes")}


def as_text(value: object) -> str:
    """A cell that a spreadsheet shows as it is. Text that would start a formula gets a leading apostrophe."""
    text = str(value)
    is_formula = text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r")
    return f"'{text}" if is_formula and not isinstance(value, Number) else text


class TrainingError(RuntimeError):
    """A run that had to stop. Its last checkpoint is intact."""


class Interrupted(KeyboardInterrupt):
    """A run that a signal stopped, raised once it is saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.signal_number, str(self))
