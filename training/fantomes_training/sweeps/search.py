"""A search over ranges, by Optuna. Its journal file is all that the machines of one search need to share."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any, cast

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from fantomes_training.config import as_word
from fantomes_training.sweeps.folder import SweepFolder
from fantomes_training.sweeps.grid import Grid, Task
from fantomes_training.sweeps.plan import Plan

JOURNAL, STUDY = "search.journal", "sweep"
_UNGUIDED_TRIALS = 4  # are drawn at random, and never pruned
_PRUNER = optuna.pruners.MedianPruner(_UNGUIDED_TRIALS, n_warmup_steps=2)  # a step is a tenth of the budget


class Search(Grid):
    """A trial is a task, and the grid's values are among its choices. Each change to the study is one journal line."""

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        super().__init__(folder, plan)
        self._choices = {key: {as_word(value): value for value in values} for key, values in plan.grid.items()}
        self._space: dict[str, BaseDistribution] = {
            **{key: CategoricalDistribution(list(words)) for key, words in self._choices.items()},
            **{key: _distribution(*ends) for key, ends in plan.search.items()},
        }
        with self._alone():
            if (journal := folder.path / JOURNAL).exists():
                os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)  # a full disk may have cut the last line
            # Optuna's own lock outlives a holder that is killed.
            self._storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal), cast(Any, folder.lock)))
            self._study = optuna.create_study(
                storage=self._storage, study_name=STUDY, direction="maximize", load_if_exists=True
            )

    def size(self) -> int:
        return max(self.plan.trials or 0, len(self._trials()))

    def left(self) -> int:
        return self.size() - sum(trial.state.is_finished() for trial in self._trials())

    def experiments(self) -> list[Task]:
        return list(map(self._task, self._trials()))

    def open_tasks(self) -> list[Task]:
        return [self._task(trial) for trial in self._trials() if trial.state == TrialState.RUNNING]

    def add_task(self) -> bool:
        """The draw depends on the earlier trials alone, so a resumed search goes on as it would have."""
        with self._alone():
            if len(trials := self._trials()) >= self.size():
                return False
            seed = (self.plan.seeds[0] * 100_003 + len(trials)) % 2**32
            sampler = optuna.samplers.TPESampler(n_startup_trials=_UNGUIDED_TRIALS, seed=seed)
            draft = optuna.create_study(direction="maximize", sampler=sampler)
            draft.add_trials(trials)
            drawn = draft.ask(self._space).params
            drawn |= {key: _rounded(drawn[key], *ends) for key, ends in self.plan.search.items()}
            self._study.add_trial(
                optuna.create_trial(state=TrialState.RUNNING, params=drawn, distributions=self._space)
            )
        return True

    def prunes(self, task: Task, share: float, score: float) -> bool:
        assert task.trial is not None
        with self._alone():
            if (tenth := int(10 * share + 1e-9)) not in self._trials()[task.trial].intermediate_values:
                study = self._storage.get_study_id_from_name(STUDY)
                trial = self._storage.get_trial_id_from_study_id_trial_number(study, task.trial)
                self._storage.set_trial_intermediate_value(trial, tenth, score)
            if prunes := _PRUNER.prune(self._study, self._trials()[task.trial]):
                self._study.tell(task.trial, state=TrialState.PRUNED)
        return bool(prunes)

    def close(self, task: Task, scores: list[float] | None) -> None:
        assert task.trial is not None
        with self._alone():
            self._study.tell(task.trial, fmean(scores) if scores else None, None if scores else TrialState.FAIL)

    def _trials(self) -> list[FrozenTrial]:
        with self.folder.lock:
            return self._study.get_trials(deepcopy=False)

    def _task(self, trial: FrozenTrial) -> Task:
        settings = {key: choices[trial.params[key]] for key, choices in self._choices.items()}
        settings |= {key: trial.params[key] for key in self.plan.search}
        return Task(settings, self.plan.seeds, trial.number, trial.state == TrialState.PRUNED)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """With no other job at the study, and without Optuna's own progress lines."""
        with self.folder.lock:
            verbosity = optuna.logging.get_verbosity()
            optuna.logging.set_verbosity(optuna.logging.WARNING)
            try:
                yield
            finally:
                optuna.logging.set_verbosity(verbosity)


def _distribution(low: float, high: float) -> BaseDistribution:
    log = low > 0 and high / low > 9.999
    return IntDistribution(low, int(high), log) if isinstance(low, int) else FloatDistribution(low, high, log)


def _rounded(value: float, low: float, high: float) -> float:
    """Short enough for a legend: three digits, and more in a narrow range."""
    digits = 3 + max(0, round(math.log10(max(abs(low), abs(high)) / (high - low))))
    return value if isinstance(low, int) else min(max(float(f"{value:.{digits}g}"), low), high)
