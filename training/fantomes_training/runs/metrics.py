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

RECORD, METRICS = "metrics.jsonl", "metrics.csv"

Row: TypeAlias = dict[str, Any]


def read_metrics(run: str | PathLike[str]) -> list[dict[str, float]]:
    """Each row's finite numbers, in the order of the steps."""
    rows = _read_rows(user_path(run))
    return [{k: v for k, v in row.items() if isinstance(v, int | float) and math.isfinite(v)} for row in rows]


def _read_rows(run: Path) -> list[Row]:
    if not (path := run / RECORD).exists():
        return migrations.metrics_from_csv(run / METRICS) if (run / METRICS).exists() else []
    try:
        # A kill, or a run that is still going, may have cut the last line.
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
    except ValueError:
        raise FantomesError(f"{path} is damaged; delete it, and {METRICS} is read in its place") from None


class MetricsWriter:
    """Goes on from `steps`, without the rows that came later."""

    def __init__(self, run: Path, steps: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._run, rows = run, _read_rows(run)
        self._columns: list[str] = []
        self._exported: tuple[int, int] | None = None  # the CSV file's size and time, as we left it
        if steps and not rows:
            warnings.warn(f"{run / METRICS} is missing; its rows start again at step {steps:,}", stacklevel=2)
        self._keep_edits(rows)
        write_atomically(run / RECORD, b"".join(_as_line(row) for row in rows if row["steps"] <= steps))
        self._export()
        self.tensorboard = SummaryWriter(str(run / "tensorboard"), purge_step=steps + 1)

    def write(self, steps: int, figures: Row) -> None:
        self.append(steps, figures)
        for name, value in figures.items():
            self.tensorboard.add_scalar(name, value, steps)
        self.tensorboard.flush()

    def append(self, steps: int, figures: Row) -> None:
        """To the record and the CSV file."""
        row, is_ours = {"steps": steps} | figures, self._exported == self._stamp()
        if not is_ours:
            self._keep_edits(_read_rows(self._run))
        with (self._run / RECORD).open("ab") as file:
            file.write(_as_line(row))
        with suppress(PermissionError):  # on Windows a spreadsheet locks the file; a later export catches up
            self._exported = None
            if not is_ours or row.keys() - set(self._columns):
                return self._export()
            with (self._run / METRICS).open("ab") as file:
                file.write(_as_csv([row], self._columns, header=False))
            self._exported = self._stamp()

    def _export(self) -> None:
        rows = _read_rows(self._run)
        self._columns = _columns_of(rows)
        write_atomically(self._run / METRICS, _as_csv(rows, self._columns))
        self._exported = self._stamp()

    def _keep_edits(self, rows: list[Row]) -> None:
        """A file that another program has saved stays beside ours, since it may hold a user's work."""
        saved = (self._run / METRICS).read_bytes() if (self._run / METRICS).exists() else b""
        lines = rows[: max(0, saved.count(b"\n") - 1)]
        if not _as_csv(rows, _columns_of(rows)).startswith(saved) and saved != _as_csv(lines, _columns_of(lines)):
            write_atomically(self._run / f"metrics-{hashlib.sha256(saved).hexdigest()[:8]}.csv", saved)

    def _stamp(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            return (status := (self._run / METRICS).stat()).st_size, status.st_mtime_ns
        return 0, 0


def _as_line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _columns_of(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(["steps", *(name for row in rows for name in row)]))


def _as_csv(rows: list[Row], columns: list[str], header: bool = True) -> bytes:
    cells = (
        [f"{v:.6g}" if isinstance(v := row.get(name, ""), float) else as_text(v) for name in columns] for row in rows
    )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*[map(as_text, columns)] * header, *cells])
    return text.getvalue().encode(errors="replace")
