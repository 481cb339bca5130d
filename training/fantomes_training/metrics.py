"""A run's metrics, as CSV and for TensorBoard, through SB3's logger. Both go on from a checkpoint without a repeat."""

import csv
import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from fantomes_training.run_folder import METRICS, TENSORBOARD, write_atomically
from fantomes_training.tables import as_text


class _CsvWriter(KVWriter):
    """SB3's own CSV writer empties the file when it opens it, and rewrites it in place for a new column."""

    def __init__(self, path: Path, steps: int) -> None:
        self.path, self.columns = path, ["steps"]
        rows = [row for row in self._read() if row["steps"].isdigit() and int(row["steps"]) <= steps]
        self._rewrite(rows)

    def _read(self) -> list[dict[str, str]]:
        data = self.path.read_bytes() if self.path.exists() else b""
        whole_lines = data[: data.rfind(b"\n") + 1]  # a kill can cut the last one
        reader = csv.DictReader(io.StringIO(whole_lines.decode("utf-8-sig", "replace")), restval="")
        if "steps" not in (reader.fieldnames or []):
            return []
        self.columns = list(dict.fromkeys([*(reader.fieldnames or []), *self.columns]))
        return list(reader)

    def _rewrite(self, rows: list[dict[str, str]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.path, text.getvalue().encode())

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        row = {"steps": str(step)}
        for key, value in key_values.items():
            if "csv" not in (key_excluded.get(key) or ()):
                row[as_text(key)] = f"{value:.6g}" if isinstance(value, float) else as_text(value)
        if new := [key for key in row if key not in self.columns]:
            self.columns += new
            self._rewrite(self._read())
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self.columns, lineterminator="\n").writerow(row)

    def close(self) -> None:
        pass


class _TensorBoardWriter(TensorBoardOutputFormat):
    def __init__(self, folder: Path, steps: int) -> None:
        self.writer = SummaryWriter(str(folder), purge_step=steps + 1)  # hides what was logged after the checkpoint
        self._is_closed = False


def open_logger(run: Path, steps: int) -> Logger:
    """A logger that goes on from `steps`."""
    return Logger(str(run), [_CsvWriter(run / METRICS, steps), _TensorBoardWriter(run / TENSORBOARD, steps)])
