"""A sweep's folder: its plan, how each run ended, and the locks by which processes and machines share the work."""

import json
import warnings
from pathlib import Path
from typing import Any

import filelock

from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import CONFIG, stage_folders
from fantomes_training.output import write_atomically
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.sweeps.plan import TRIAL, Plan, run_name

PLAN, OUTCOMES, BEST, LOCKS = "sweep.json", "outcomes.json", "best.yaml", ".locks"
_MAX_BYTES = 64 * 2**20


def holds_a_sweep(folder: Path) -> bool:
    return (folder / PLAN).is_file()


def last_score(run: Path) -> float | None:
    rows = read_metrics([run, *stage_folders(run)][-1]).numbers()
    return next((row["eval/score"] for row in reversed(rows) if "eval/score" in row), None)


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = self.lock_of("sweep")  # held for a moment, by whoever changes a file that all share

    def lock_of(self, name: str) -> filelock.BaseFileLock:
        """The system releases it when its holder dies, so a kill leaves nothing claimed."""
        return filelock.FileLock(self.path / LOCKS / name)

    def make(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise FantomesError(f"{self.path} is a file; a sweep needs a folder")
        if any(not path.name.startswith(".") for path in self.path.glob("*")) and not holds_a_sweep(self.path):
            raise FantomesError(f"{self.path} is not empty and holds no sweep; choose another folder with --out")
        (self.path / LOCKS).mkdir(parents=True, exist_ok=True)

    def plan(self) -> Plan:
        return Plan.parse(self._read(PLAN), str(self.path / PLAN))

    def write_plan(self, plan: Plan) -> None:
        self._write(PLAN, plan.model_dump(mode="json"))

    def outcomes(self) -> dict[str, str | None]:
        """The error of each run that has ended, or None if it finished. A finished run that was deleted is left out."""
        ended = self._read(OUTCOMES) if (self.path / OUTCOMES).exists() else {}
        return {name: error for name, error in ended.items() if error or (self.path / name / CONFIG).exists()}

    def finished(self) -> set[str]:
        return {name for name, error in self.outcomes().items() if error is None}

    def record(self, name: str, error: str | None) -> None:
        with self.lock:
            self._write(OUTCOMES, self.outcomes() | {name: error})

    def forget(self, name: str) -> None:
        """The run starts again."""
        with self.lock:
            if (self.path / OUTCOMES).exists():
                self._write(OUTCOMES, {other: error for other, error in self.outcomes().items() if other != name})

    def runs(self) -> list[Path]:
        """Those with metrics, in the plan's order, but for the failed ones."""
        plan, outcomes = self.plan(), self.outcomes()
        names = [run_name(settings, seed) for settings in plan.combinations() for seed in plan.seeds]
        runs = sorted(self.path.glob(f"{TRIAL}*")) if plan.search else [self.path / name for name in names]
        if failed := [name for name, error in outcomes.items() if error]:
            warnings.warn(f"{self.path}: failed runs are left out: {', '.join(sorted(failed))}", stacklevel=2)
        runs = [run for run in runs if run.name not in failed and read_metrics([run, *stage_folders(run)][-1]).rows]
        if not runs:
            raise FantomesError(f"the sweep {self.path} has no run with metrics yet")
        return runs

    def _read(self, name: str) -> dict[str, Any]:
        try:
            data = json.loads(read_text(self.path / name, _MAX_BYTES))
        except (json.JSONDecodeError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise FantomesError(f"{self.path / name} is damaged: it is not a JSON object")
        return data

    def _write(self, name: str, data: dict[str, Any]) -> None:
        write_atomically(self.path / name, json.dumps(data, indent=1).encode() + b"\n")
