"""A sweep's work, as tasks that any process on any machine may claim. They share nothing but the sweep's folder."""

import copy
import hashlib
import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, cast

import filelock
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import CONFIG, stage_folders
from fantomes_training.config import as_assignments, as_word
from fantomes_training.evaluation.seeds import SCORE, Evaluation, merit
from fantomes_training.output import write_atomically
from fantomes_training.runs.folder import stored_config
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.runs.origin import read_origin
from fantomes_training.sweeps.plan import Plan, Settings, continued, stages_of

PLAN, OUTCOMES, JOURNAL, LOCKS = "sweep.json", "outcomes.json", "search.journal", ".locks"
STUDY, TRIAL = "sweep", "trial-"
_MAX_BYTES = 64 * 2**20
_UNGUIDED_TRIALS = 4  # are drawn at random, and never pruned


class Task(NamedTuple):
    """The runs of one setting, for one job to train in turn."""

    settings: Settings
    seeds: list[int]
    trial: int | None = None

    @property
    def label(self) -> str:
        return "+".join(as_assignments(self.settings)) if self.trial is None else f"{TRIAL}{self.trial:03}"

    @property
    def runs(self) -> dict[int, str]:
        """Each seed's folder. A name that some file systems would refuse is cut, and told from others by a hash."""
        if (name := re.sub(r"[^a-z0-9_.=+-]+", "_", self.label.lower())[:100]) != self.label:
            name += "-" + hashlib.sha256(self.label.encode(errors="replace")).hexdigest()[:6]
        return {seed: f"{name}+seed={seed}".removeprefix("+") for seed in self.seeds}


class SweepFolder:
    """The plan, how each run ended, and the locks. The system releases a dead process's, so a kill leaves none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = filelock.FileLock(path / LOCKS / "sweep")  # held for a moment, to change a file that all share

    def plan(self) -> Plan | None:
        if not os.path.isfile(self.path / PLAN):  # noqa: PTH113 (Path raises on a long name)
            return None
        plan = Plan.parse(self._read(PLAN), str(self.path / PLAN))
        # In release 0.1.0, whose plans have no rules, keys under `pool` did not imply that opponent.
        return plan if plan.rules else plan.model_copy(update={"config": {"opponent": "self"} | plan.config})

    def begin(self, plan: Plan, resume: bool) -> Plan:
        """Store the plan, unless it is another experiment than the folder's. Returns it as stored."""
        if not self.plan():
            if plan.search and len({plan.test_of(plan.config_of(each, 0)) for each in plan.extremes()}) > 1:
                raise FantomesError(
                    "a search compares all its trials, so they must share their rules, role, evaluation.opponent and "
                    "budget; run a search for each value, or a grid without `search=`"
                )
            if self.path.exists() and not self.path.is_dir():
                raise FantomesError(f"{self.path} is a file; a sweep needs a folder")
            if any(not path.name.startswith(".") for path in self.path.glob("*")) and not self.plan():
                raise FantomesError(f"{self.path} is not empty and holds no sweep; choose another folder with `out=`")
        with self.lock:
            if then := self.plan():
                if not resume:
                    raise FantomesError(f"{self.path} already holds a sweep; add `resume=True`, or change `out=`")
                plan = continued(self.path, then if then.rules else self._with_what_runs_met(then), plan)
            self._write(PLAN, plan.model_dump(mode="json"))
            # A run that has failed, or was deleted, trains again.
            self._write(OUTCOMES, {run: None for run in sorted(self.finished()) if (self.path / run / CONFIG).exists()})
        return plan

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
        names = (name for settings in plan.combinations() for name in Task(settings, plan.seeds).runs.values())
        runs = sorted(self.path.glob(f"{TRIAL}*")) if plan.search else map(self.path.joinpath, names)
        return [run for run in runs if (run / CONFIG).exists()]

    def _with_what_runs_met(self, plan: Plan) -> Plan:
        """A plan of release 0.1.0 has neither the weights nor the rules."""
        stages = [stage for run in self.begun(plan) for stage in stage_folders(run) or [run]]
        met = {pair for stage in stages for pair in read_origin(stage).checkpoints.items()}
        if len(met) > len(dict(met)):
            raise FantomesError(f"the runs of {self.path} met different weights under one name; choose another `out=`")
        return plan.model_copy(update={"weights": dict(met), "rules": plan.rules_of(map(stored_config, stages))})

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


class Grid:
    """Every combination with every seed. Each run is a task."""

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        self.folder, self.plan, self.size = folder, plan, plan.size
        self.ended = 0  # tasks, of those seen so far
        self.elsewhere: list[Task] = []  # claimed by other commands, and ours if those die
        self._unseen = self._tasks()

    def experiments(self) -> list[Task]:
        """Each setting with all its seeds."""
        return [Task(settings, self.plan.seeds) for settings in self.plan.combinations()]

    def claim(self) -> tuple[Task, AbstractContextManager[Any]] | None:
        """The next task that is neither done nor taken, with its lock. A task comes once, even if it then fails."""
        with self.folder.lock:
            finished, again = self.folder.finished(), iter(self.elsewhere.copy())
            while task := next(again, None) or next(self._unseen, None):
                self.elsewhere = [other for other in self.elsewhere if other is not task]
                if self.is_pruned(task) or finished.issuperset(task.runs.values()):
                    self.close(task)
                    continue
                try:
                    return task, filelock.FileLock(self.folder.path / LOCKS / task.runs[task.seeds[0]]).acquire(0)
                except filelock.Timeout:
                    self.elsewhere.append(task)
        return None

    def evaluation(self, task: Task, seed: int) -> Evaluation | None:
        """The run's last within the sweep's budget, since a user may have trained it on."""
        run, last = self.folder.path / task.runs[seed], None
        config = stages_of(self.plan.config_of(task.settings, seed))[-1]
        for row in read_metrics([run, *stage_folders(run)][-1]):
            last = row if SCORE in row else last
            if config.spent(int(row["steps"]), row.get("time/seconds", 0)) >= 1:
                break
        return last

    def close(self, task: Task) -> None:
        self.ended += 1

    def is_pruned(self, task: Task) -> bool:
        return False

    def _tasks(self) -> Iterator[Task]:
        """Seed by seed, so that an early report has every setting."""
        return (Task(settings, [seed]) for seed in self.plan.seeds for settings in self.plan.combinations())


class Search(Grid):
    """Each trial of an Optuna study is a task, and the grid's values are among its choices.

    A trial whose run fails is left running. TPE ignores a failed trial but steers away from a running one, and only a
    running one can be resumed.
    """

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        super().__init__(folder, plan)
        pruner = _PrunerOfLastScores(_UNGUIDED_TRIALS, n_warmup_steps=2)  # a step is a tenth of the budget
        with folder.lock:
            if (journal := folder.path / JOURNAL).exists():
                os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)  # a full disk may have cut the last line
            # With our lock, because Optuna's own outlives a holder that is killed.
            self._storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal), cast(Any, folder.lock)))
            verbosity = optuna.logging.get_verbosity()
            optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce the study
            self._study = optuna.create_study(
                storage=self._storage, study_name=STUDY, direction="maximize", pruner=pruner, load_if_exists=True
            )
            optuna.logging.set_verbosity(verbosity)
        self.size = max(self.size, self._asked())

    def experiments(self) -> list[Task]:
        with self.folder.lock:
            return list(map(self._task, range(self._asked())))

    def close(self, task: Task) -> None:
        super().close(task)
        with self.folder.lock:
            trial = self._stored(task)
            if trial.state == TrialState.RUNNING and self.folder.finished().issuperset(task.runs.values()):
                evaluations = (self.evaluation(task, seed) for seed in task.seeds)
                self._study.tell(trial.number, fmean(merit(each) if each else -1 for each in evaluations))

    def is_pruned(self, task: Task) -> bool:
        return self._stored(task).state == TrialState.PRUNED

    def report(self, task: Task, share: float, score: float) -> None:
        """Note the first seed's `merit` after this share of its budget. Raises `TrialPruned` if it is too low."""
        if (stored := self._stored(task)).state != TrialState.RUNNING:
            return
        trial = optuna.Trial(self._study, stored.number)
        if (tenth := int(10 * share + 1e-9)) not in stored.intermediate_values:
            trial.report(score, tenth)
        if trial.should_prune():
            self._study.tell(trial, state=TrialState.PRUNED)
            raise optuna.TrialPruned

    def _asked(self) -> int:
        return len(self._study.get_trials(deepcopy=False))

    def _stored(self, task: Task) -> FrozenTrial:
        return self._storage.get_trial(cast(int, task.trial))  # in a journal of one study, its id is its number

    def _tasks(self) -> Iterator[Task]:
        for number in range(self.size):
            if number == self._asked():
                self._study.ask()
            yield self._task(number)

    def _task(self, number: int) -> Task:
        """Values are drawn once, from the earlier trials alone, so a resumed search goes on as it would have."""
        seed = (self.plan.seeds[0] * 100_003 + number) % 2**32
        self._study.sampler = _RoundingSampler(n_startup_trials=_UNGUIDED_TRIALS, constant_liar=True, seed=seed)
        trial, settings = optuna.Trial(self._study, number), {}
        for key, values in self.plan.grid.items():
            words = list(map(as_word, values))
            settings[key] = values[words.index(trial.suggest_categorical(key, words))]
        for key, (low, high) in self.plan.search.items():
            suggest: Any = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            settings[key] = suggest(key, low, high, log=low > 0 and high / low > 9.999)
        return Task(settings, self.plan.seeds, number)


class _PrunerOfLastScores(optuna.pruners.MedianPruner):
    """Optuna's own judges a trial by its best score so far, which spares one that has collapsed since."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        trial = copy.copy(trial)
        trial.intermediate_values = dict([max(trial.intermediate_values.items())])
        return super().prune(study, trial)


class _RoundingSampler(optuna.samplers.TPESampler):
    def sample_independent(self, study: optuna.Study, trial: FrozenTrial, name: str, space: BaseDistribution) -> Any:
        return _rounded(super().sample_independent(study, trial, name, space), space)

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, spaces: dict[str, BaseDistribution]) -> Settings:
        drawn = super().sample_relative(study, trial, spaces)
        return {key: _rounded(value, spaces[key]) for key, value in drawn.items()}


def _rounded(value: Any, space: BaseDistribution) -> Any:
    """Short enough for a legend: three digits, and more in a narrow range."""
    if not isinstance(space, FloatDistribution):
        return value
    digits = 3 + max(0, round(math.log10(max(abs(space.low), abs(space.high)) / (space.high - space.low))))
    return min(max(float(f"{value:.{digits}g}"), space.low), space.high)
