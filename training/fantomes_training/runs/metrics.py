"""A run's `metrics.csv`: its one reader, and its writer."""

import csv
import io
import math
from pathlib import Path
from typing import NamedTuple

from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes_training.output.files import write_atomically

METRICS = "metrics.csv"
_MAX_BYTES = 256 * 1024 * 1024


class Metrics(NamedTuple):
    columns: list[str]
    rows: list[dict[str, str]]

    def numbers(self) -> list[dict[str, float]]:
        """Each row's finite numbers, in the order of the steps."""
        rows = [{key: n for key, cell in row.items() if math.isfinite(n := _number(cell))} for row in self.rows]
        return sorted((row for row in rows if "steps" in row), key=lambda row: row["steps"])


def _number(cell: str) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def read_metrics(run: Path) -> Metrics:
    """Every whole line. A run that is still going, or was killed, can end in half a line."""
    path = run / METRICS
    text = read_text(path, _MAX_BYTES) if path.exists() else "steps\n"
    reader = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]), restval="")
    try:
        if "steps" not in (reader.fieldnames or []):
            raise csv.Error("it has no column 'steps'")
        return Metrics(list(reader.fieldnames or []), list(reader))
    except csv.Error as error:
        raise FantomesError(f"{path} is not a run's metrics: {error}") from None


class MetricsWriter:
    """Goes on from `steps`, without the rows that came later."""

    def __init__(self, run: Path, steps: int) -> None:
        self._run = run
        self._columns, rows = read_metrics(run)
        self._rewrite([row for row in rows if _number(row["steps"]) <= steps])

    def append(self, row: dict[str, str]) -> None:
        if new := [key for key in row if key not in self._columns]:
            self._columns += new
            self._rewrite(read_metrics(self._run).rows)
        with (self._run / METRICS).open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)

    def _rewrite(self, rows: list[dict[str, str]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self._run / METRICS, text.getvalue().encode())
