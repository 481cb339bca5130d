"""A search's tasks: the trials of an Optuna study, which is kept in the sweep's folder."""

import copy
import math
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any, cast

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from fantomes_training.config import as_word
from fantomes_training.evaluation.seeds import merit
from fantomes_training.sweeps.folder import SweepFolder, Task
from fantomes_training.sweeps.grid import TaskQueue
from fantomes_training.sweeps.plan import Plan

JOURNAL = "search.journal"
STUDY = "sweep"
_UNGUIDED_TRIALS = 4  # are drawn at random, and never pruned
_WORST_MERIT = -1


class SearchQueue(TaskQueue):
    """Each trial is a task. The grid's values are among a trial's choices.

    A trial whose run fails is left running. TPE ignores a failed trial but steers away from a running one, and only a
    running one can be resumed.
    """

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        super().__init__(folder, plan)
        self._space = _space_of(plan)
        journal = folder.path / JOURNAL
        pruner = _PrunerOfLastScores(_UNGUIDED_TRIALS, n_warmup_steps=2)  # a step is a tenth of the budget
        with folder.lock, _quiet():
            if journal.exists():
                os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)  # a full disk may have cut the last line
            # With our lock, because Optuna's own outlives a holder that is killed.
            self._storage = optuna.storages.JournalStorage(JournalFileBackend(str(journal), cast(Any, folder.lock)))
            self._study = optuna.create_study(
                storage=self._storage, study_name=STUDY, direction="maximize", pruner=pruner, load_if_exists=True
            )
        self.size = max(self.size, len(self._trials()))

    def settings(self) -> list[Task]:
        with self.folder.lock:
            return [self._task(number) for number in range(len(self._trials()))]

    def note_score(self, task: Task, share: float, merit: float) -> None:
        """Raises `TrialPruned` if the trial does too badly to go on."""
        stored = self._stored(task)
        if stored.state != TrialState.RUNNING:
            return
        trial = optuna.Trial(self._study, stored.number)
        tenth = int(10 * share + 1e-9)
        if tenth not in stored.intermediate_values:
            trial.report(merit, tenth)
        if trial.should_prune():
            self._study.tell(trial, state=TrialState.PRUNED)
            raise optuna.TrialPruned

    def note_ended(self, task: Task) -> None:
        super().note_ended(task)
        with self.folder.lock:
            trial = self._stored(task)
            if trial.state == TrialState.RUNNING and self.folder.finished().issuperset(task.runs.values()):
                evaluations = [self.evaluation(task, seed) for seed in task.seeds]
                self._study.tell(trial.number, fmean(merit(each) if each else _WORST_MERIT for each in evaluations))

    def is_pruned(self, task: Task) -> bool:
        return self._stored(task).state == TrialState.PRUNED

    def _trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)

    def _stored(self, task: Task) -> FrozenTrial:
        return self._storage.get_trial(cast(int, task.trial))  # in a journal of one study, its id is its number

    def _tasks(self) -> Iterator[Task]:
        for number in range(self.size):
            if number == len(self._trials()):
                self._study.ask()
            yield self._task(number)

    def _task(self, number: int) -> Task:
        """The task of a trial. Its values are drawn the first time that any process asks for it."""
        params = self._storage.get_trial(number).params
        if params.keys() != self._space.keys():
            params = self._untried_params(number) | params
            for key, space in self._space.items():
                self._storage.set_trial_param(number, key, space.to_internal_repr(params[key]), space)
        settings = {key: params[key] for key in self._space}
        for key, values in self.plan.grid.items():
            settings[key] = next(value for value in values if as_word(value) == params[key])
        return Task(settings, self.plan.seeds, number)

    def _untried_params(self, number: int) -> dict[str, Any]:
        """What TPE proposes, or a random setting if an earlier trial has that one, since it would train the same runs.

        The draw depends on the earlier trials alone, so a resumed search goes on as it would have.
        """
        seed = (self.plan.seeds[0] * 100_003 + number) % 2**32
        earlier = self._trials()[:number]
        sampler = optuna.samplers.TPESampler(n_startup_trials=_UNGUIDED_TRIALS, constant_liar=True, seed=seed)
        with _quiet():
            draft = optuna.create_study(direction="maximize", sampler=sampler)  # in memory
        draft.add_trials(earlier)
        params = {key: _rounded(value, self._space[key]) for key, value in draft.ask(self._space).params.items()}

        tried = [trial.params for trial in earlier]
        rng = random.Random(seed)
        while params in tried and number < self.plan.size:
            params = {key: _uniform(space, rng) for key, space in self._space.items()}
        return params


def _space_of(plan: Plan) -> dict[str, BaseDistribution]:
    """A range is on a log scale if it is positive and spans a factor of ten."""
    space: dict[str, BaseDistribution] = {}
    for key, values in plan.grid.items():
        space[key] = CategoricalDistribution([as_word(value) for value in values])
    for key, (low, high) in plan.search.items():
        kind: Any = IntDistribution if isinstance(low, int) else FloatDistribution
        space[key] = kind(low, high, log=low > 0 and high / low > 9.999)
    return space


def _rounded(value: Any, space: BaseDistribution) -> Any:
    """Short enough for a legend: three digits, and more in a narrow range."""
    if not isinstance(space, FloatDistribution):
        return value
    narrowness = max(abs(space.low), abs(space.high)) / (space.high - space.low)
    digits = 3 + max(0, round(math.log10(narrowness)))
    return min(max(float(f"{value:.{digits}g}"), space.low), space.high)


def _uniform(space: Any, rng: random.Random) -> Any:
    if isinstance(space, CategoricalDistribution):
        return rng.choice(space.choices)
    if isinstance(space, IntDistribution):
        return rng.randint(space.low, space.high)
    if space.log:
        return math.exp(rng.uniform(math.log(space.low), math.log(space.high)))
    return rng.uniform(space.low, space.high)


@contextmanager
def _quiet() -> Iterator[None]:
    """Optuna announces each study that it creates."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class _PrunerOfLastScores(optuna.pruners.MedianPruner):
    """Optuna's own judges a trial by its best score so far, which spares one that has collapsed since."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        last_step = max(trial.intermediate_values)
        trial = copy.copy(trial)
        trial.intermediate_values = {last_step: trial.intermediate_values[last_step]}
        return super().prune(study, trial)
