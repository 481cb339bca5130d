"""A run's progress, on standard error."""

from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


class ProgressBar:
    """A bar on a terminal. Messages are plain lines, so a log file gets those alone."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, soft_wrap=True)
        columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}"))
        self._bar = Progress(*columns, console=self._console, redirect_stdout=False, disable=not shown)
        self._task = self._bar.add_task("", total=1.0)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._bar.stop()

    def update(self, share: float, text: str) -> None:
        self._bar.update(self._task, completed=share, description=text)

    def say(self, text: str) -> None:
        self._console.print(text)
