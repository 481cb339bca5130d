"""A run's metrics. `metrics.jsonl` is the record; `metrics.csv` and TensorBoard's files are copies for people."""

import csv
import hashlib
import io
import json
import math
import warnings
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training import migrations
from fantomes_training.output import as_text, write_atomically

RECORD = "metrics.jsonl"
METRICS = "metrics.csv"

Row: TypeAlias = dict[str, Any]


def read_metrics(run: str | PathLike[str]) -> list[dict[str, float]]:
    """Each row's finite numbers, in the order of the steps."""
    rows = _read_rows(user_path(run))
    return [{name: value for name, value in row.items() if _is_finite_number(value)} for row in rows]


class MetricsWriter:
    """Writes a run's metrics from step `steps` on. Rows that were logged after that step are dropped."""

    def __init__(self, run: Path, steps: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._run = run
        self._columns: list[str] = []  # of the CSV file; empty while that file lacks some rows
        rows = _read_rows(run)
        if steps and not rows:
            warnings.warn(f"{run / METRICS} is missing; its rows start again at step {steps:,}", stacklevel=2)
        _keep_edited_csv(run, rows)
        kept = [row for row in rows if row["steps"] <= steps]
        write_atomically(run / RECORD, b"".join(map(_as_line, kept)))
        self._write_csv(kept)
        self.tensorboard = SummaryWriter(str(run / "tensorboard"), purge_step=steps + 1)

    def write(self, steps: int, figures: Row) -> None:
        self.append(steps, figures)
        for name, value in figures.items():
            self.tensorboard.add_scalar(name, value, steps)
        self.tensorboard.flush()

    def append(self, steps: int, figures: Row) -> None:
        """Add a row to the record and to the CSV file, but not to TensorBoard."""
        row = {"steps": steps} | figures
        with (self._run / RECORD).open("ab") as file:
            file.write(_as_line(row))
        try:
            if row.keys() <= set(self._columns) and (self._run / METRICS).exists():
                with (self._run / METRICS).open("ab") as file:
                    file.write(_as_csv([_cells(row, self._columns)]))
            else:
                self._rewrite_csv()
        except PermissionError:  # on Windows a spreadsheet locks the file; a later row catches up
            self._columns = []

    def close(self) -> None:
        self.tensorboard.close()
        with suppress(OSError):  # the record is whole, and a resume writes the copy again
            self._rewrite_csv()

    def _rewrite_csv(self) -> None:
        rows = _read_rows(self._run)
        _keep_edited_csv(self._run, rows)
        self._write_csv(rows)

    def _write_csv(self, rows: list[Row]) -> None:
        write_atomically(self._run / METRICS, _as_table(rows))
        self._columns = _columns_of(rows)


def _read_rows(run: Path) -> list[Row]:
    path = run / RECORD
    if not path.exists():
        return migrations.metrics_from_csv(run / METRICS) if (run / METRICS).exists() else []
    *lines, _ = path.read_bytes().split(b"\n")  # a kill, or a run that is still going, may have cut the last line
    try:
        return [json.loads(line) for line in lines]
    except ValueError:
        raise FantomesError(f"{path} is damaged; delete it, and {METRICS} is read in its place") from None


def _keep_edited_csv(run: Path, rows: list[Row]) -> None:
    """Set a copy of the CSV file aside unless we wrote it, since another program's version may hold a user's work."""
    saved = (run / METRICS).read_bytes() if (run / METRICS).exists() else b""
    whole_rows = max(0, saved.count(b"\n") - 1)
    is_ours = _as_table(rows).startswith(saved) or saved == _as_table(rows[:whole_rows])
    if not is_ours:
        write_atomically(run / f"metrics-{hashlib.sha256(saved).hexdigest()[:8]}.csv", saved)


def _is_finite_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _as_line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _columns_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(["steps", *(name for row in rows for name in row)]))


def _as_table(rows: list[Row]) -> bytes:
    columns = _columns_of(rows)
    header = [as_text(name) for name in columns]
    return _as_csv([header, *(_cells(row, columns) for row in rows)])


def _cells(row: Row, columns: list[str]) -> list[str]:
    values = [row.get(name, "") for name in columns]
    return [f"{value:.6g}" if isinstance(value, float) else as_text(value) for value in values]


def _as_csv(lines: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().encode(errors="replace")
