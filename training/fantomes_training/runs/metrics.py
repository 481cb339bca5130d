"""A run's `metrics.csv`: its one reader, and its writer."""

import csv
import hashlib
import io
import math
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from fantomes.documents import read_text
from fantomes.errors import FantomesError, brief
from fantomes_training.output import write_atomically

METRICS = "metrics.csv"
_MAX_BYTES = 256 * 1024 * 1024
_OURS = ("steps", "time/", "train/", "games/", "eval/", "rivals/", "styles/")  # a callback's columns may hold text
_HEADER = re.compile(r'^(.*[,;\t|])? *"?steps"? *([,;\t|].*)?$', re.IGNORECASE | re.MULTILINE)
_SPREADSHEET_NUMBER = re.compile(r"-?\d[\d.,'\s]*([eE][-+]?\d+)?%?")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|[\d.\s]+,(\d{1,2}|\d{4,})|\d+,\d+[eE][-+]?\d+)%?")  # 1,024 could be either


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
    """The file as we write it, or as a spreadsheet has saved it since. Numbers come back as we write them."""
    path = run / METRICS
    text = read_text(path, _MAX_BYTES) if path.exists() else ""
    if not text.strip():
        return Metrics(["steps"], [])
    header = _HEADER.search(text)
    if header is None:
        raise FantomesError(f"{path} is not a run's metrics: it has no column 'steps'")
    delimiter = max(",;\t|", key=header[0].count)
    try:
        names, *lines = csv.reader(io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise FantomesError(f"{path} is not a run's metrics: {error}") from None
    if lines and not text.endswith("\n") and len(lines[-1]) < len(names):
        lines.pop()  # a kill, or a run that is still going, has cut it
    columns = [name.strip().lower() if name.strip().lower().startswith(_OURS) else name.strip() for name in names]
    cells = [[cell.strip() for cell in line] for line in lines]
    has_decimal_commas = any(_DECIMAL_COMMA.fullmatch(cell) for line in cells for cell in line)
    rows = [
        {name: _plain(cell, has_decimal_commas) for name, cell in zip(columns, line, strict=False) if name}
        for line in cells
        if any(line) and line != [name.strip() for name in names]
    ]
    for name, cell in ((name, cell) for row in rows for name, cell in row.items() if name.startswith(_OURS)):
        if (cell or name == "steps") and cell != "nan" and math.isnan(_number(cell)):
            warnings.warn(
                f"{path}: cells that are not numbers are left out, such as {brief(cell)} under {name}", stacklevel=2
            )
            break
    return Metrics(list(dict.fromkeys(filter(None, columns))), rows)


def _plain(cell: str, has_decimal_commas: bool) -> str:
    """A number with a decimal point and no grouping; any other text as it is."""
    if not _SPREADSHEET_NUMBER.fullmatch(cell):
        return cell
    grouping, mark = (".", ",") if has_decimal_commas else (",", ".")
    is_grouped = re.fullmatch(rf"-?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d+)?%?", cell)
    number = re.sub(rf"[\s'{grouping if is_grouped else ''}]", "", cell).replace(",", ".")
    return f"{_number(number[:-1]) / 100:.6g}" if number.endswith("%") else number


class MetricsWriter:
    """Goes on from `steps`, without the rows that came later."""

    def __init__(self, run: Path, steps: int) -> None:
        self._path, self._size = run / METRICS, 0
        if steps and not self._path.exists():
            warnings.warn(f"{self._path} is missing; its rows start again at step {steps:,}", stacklevel=2)
        self._rewrite([], steps)

    def append(self, row: dict[str, str]) -> None:
        edited = not self._path.exists() or self._path.stat().st_size != self._size
        if edited or row.keys() - set(self._columns):
            self._rewrite(list(row), math.inf)
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)
        self._size = self._path.stat().st_size

    def _rewrite(self, new_columns: list[str], last_step: float) -> None:
        """A file that another program has saved is kept beside it, since it may hold more than we read."""
        columns, rows = read_metrics(self._path.parent)
        saved = self._path.read_bytes() if self._path.exists() else b""
        if saved and not saved.startswith(_as_csv(columns, rows)):
            write_atomically(self._path.with_name(f"metrics-{hashlib.sha256(saved).hexdigest()[:8]}.csv"), saved)
        self._columns = list(dict.fromkeys([*columns, *new_columns]))
        rows = sorted((r for r in rows if _number(r.get("steps", "")) <= last_step), key=lambda r: _number(r["steps"]))
        write_atomically(self._path, data := _as_csv(self._columns, rows))
        self._size = len(data)


def _as_csv(columns: list[str], rows: list[dict[str, str]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
