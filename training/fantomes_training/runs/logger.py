"""A run's metrics, as CSV and for TensorBoard, through SB3's logger. Both go on from a checkpoint without a repeat."""

from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from fantomes_training.output import as_text
from fantomes_training.runs.metrics import MetricsWriter


class _CsvWriter(KVWriter):
    """SB3's own CSV writer empties the file when it opens it, and rewrites it in place for a new column."""

    def __init__(self, run: Path, steps: int) -> None:
        self._file = MetricsWriter(run, steps)

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        row = {"steps": str(step)}
        for key, value in key_values.items():
            if "csv" not in (key_excluded.get(key) or ()):
                row[as_text(key)] = f"{value:.6g}" if isinstance(value, float) else as_text(value)
        self._file.append(row)

    def close(self) -> None:
        pass


class _TensorBoardWriter(TensorBoardOutputFormat):
    def __init__(self, folder: Path, steps: int) -> None:
        self.writer = SummaryWriter(str(folder), purge_step=steps + 1)  # hides what was logged after the checkpoint
        self._is_closed = False


def open_logger(run: Path, steps: int) -> Logger:
    """A logger that goes on from `steps`."""
    return Logger(str(run), [_CsvWriter(run, steps), _TensorBoardWriter(run / "tensorboard", steps)])
