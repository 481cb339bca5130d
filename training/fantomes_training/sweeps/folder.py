"""A sweep's folder: its plan, its runs, how each of them ended, and the locks. Its processes share nothing else."""

import hashlib
import json
import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from fantomes.documents import read_text
from fantomes.errors import FantomesError, errors_of
from fantomes_training import migrations
from fantomes_training.agents.locations import CONFIG, stage_folders
from fantomes_training.config import as_assignments
from fantomes_training.output import write_atomically
from fantomes_training.runs.experiment import Experiment
from fantomes_training.runs.folder import newest_checkpoint
from fantomes_training.sweeps.plan import Plan, Settings

PLAN = "sweep.json"
OUTCOMES = "outcomes.json"
LOCKS = ".locks"
TRIAL = "trial-"
_MAX_BYTES = 64 * 2**20
_LONGEST_NAME = 100


class Task(NamedTuple):
    """One setting with some of its seeds. A job that claims it trains those runs in turn."""

    settings: Settings
    seeds: list[int]
    trial: int | None = None

    @property
    def label(self) -> str:
        return "+".join(as_assignments(self.settings)) if self.trial is None else f"{TRIAL}{self.trial:03}"

    @property
    def runs(self) -> dict[int, str]:
        """Each seed's folder. A name that some file systems would refuse is cut, and told from others by a hash."""
        name = re.sub(r"[^a-z0-9_.=+-]+", "_", self.label.lower())[:_LONGEST_NAME]
        if name != self.label:
            name += "-" + hashlib.sha256(self.label.encode(errors="replace")).hexdigest()[:6]
        return {seed: f"{name}+seed={seed}".removeprefix("+") for seed in self.seeds}


class SweepFolder:
    """The system releases the locks of a process that has died, so a kill leaves none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = filelock.FileLock(path / LOCKS / "sweep")  # held for a moment, to change a file that all share

    def plan(self) -> Plan | None:
        """None if this is no sweep's folder."""
        if not os.path.isfile(self.path / PLAN):  # noqa: PTH113 (Path raises on a long name)
            return None
        return Plan.parse(migrations.upgrade_plan(self._read(PLAN)), str(self.path / PLAN))

    def begin(self, plan: Plan, resume: bool) -> Plan:
        """Store the plan, unless the folder holds another experiment. Returns the plan as it is stored."""
        if not self.plan():
            self._check_can_start(plan)
        with self.lock:
            stored = self.plan()
            if stored:
                if not resume:
                    raise FantomesError(f"{self.path} already holds a sweep; add `resume=True`, or change `out=`")
                has_trained = any(map(newest_checkpoint, self.begun(stored)))
                plan = self._completed(stored).resumed_as(plan, self.path, has_trained)
            self._write(PLAN, plan.model_dump(mode="json"))
            # A run that has failed, or was deleted, trains again.
            self._write(OUTCOMES, {run: None for run in sorted(self.finished()) if (self.path / run / CONFIG).exists()})
        return plan

    def take(self, task: Task) -> AbstractContextManager[Any] | None:
        """The task's lock, already held, or None if another process has it."""
        try:
            return filelock.FileLock(self.path / LOCKS / task.runs[task.seeds[0]]).acquire(timeout=0)
        except filelock.Timeout:
            return None

    def outcomes(self) -> dict[str, str | None]:
        """The error of each run that has ended, or None if it finished."""
        return self._read(OUTCOMES) if (self.path / OUTCOMES).exists() else {}

    def finished(self) -> set[str]:
        return {run for run, error in self.outcomes().items() if error is None}

    def record(self, run: str, error: str | None) -> None:
        with self.lock:
            self._write(OUTCOMES, self.outcomes() | {run: error})

    def begun(self, plan: Plan) -> list[Path]:
        """The runs that have begun, in the plan's order."""
        if plan.search:
            runs = sorted(self.path.glob(f"{TRIAL}*"))
        else:
            tasks = [Task(settings, plan.seeds) for settings in plan.combinations()]
            runs = [self.path / name for task in tasks for name in task.runs.values()]
        return [run for run in runs if (run / CONFIG).exists()]

    def _check_can_start(self, plan: Plan) -> None:
        if plan.search and len({plan.test_of(plan.config_of(settings, 0)) for settings in plan.extremes()}) > 1:
            raise FantomesError(
                "a search compares all its trials, so they must share their rules, role, evaluation and budget, and be "
                "all exact or all sampled in exploitability; run a search for each value, or a grid without `search=`"
            )
        if self.path.exists() and not self.path.is_dir():
            raise FantomesError(f"{self.path} is a file; a sweep needs a folder")
        if any(self.path.glob("[!.]*")) and not self.plan():  # another command may have just begun it
            raise FantomesError(f"{self.path} is not empty and holds no sweep; choose another folder with `out=`")

    def _completed(self, plan: Plan) -> Plan:
        """The stored plan, with anything that its format left to its runs to record."""

        def read_runs() -> list[dict[str, Any]]:
            folders = [stage for run in self.begun(plan) for stage in stage_folders(run) or [run]]
            experiments = map(Experiment.read, folders)
            return [
                {"code": run.code, "weights": run.weights, "rules": plan.fixed_rules(run.config)} for run in experiments
            ]

        keys = plan.model_dump()
        with errors_of(self.path):
            return Plan.parse(keys | migrations.missing_from_plan(keys, read_runs), PLAN)

    def _read(self, name: str) -> dict[str, Any]:
        try:
            data = json.loads(read_text(self.path / name, _MAX_BYTES))
        except (json.JSONDecodeError, RecursionError):
            data = None
        if not isinstance(data, dict):
            raise FantomesError(f"{self.path / name} is damaged: it is not a JSON object")
        return data

    def _write(self, name: str, data: dict[str, Any]) -> None:
        text = json.dumps(data, indent=1 if name == PLAN else None, ensure_ascii=False)  # indenting is slow
        write_atomically(self.path / name, f"{text}\n".encode(errors="backslashreplace"))
