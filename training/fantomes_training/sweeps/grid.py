"""The queue of a sweep's tasks, which any process on any machine may claim."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any

from fantomes_training.agents.locations import stage_folders
from fantomes_training.config import stages_of
from fantomes_training.evaluation.seeds import SCORE, Evaluation
from fantomes_training.runs.metrics import read_metrics
from fantomes_training.sweeps.folder import SweepFolder, Task
from fantomes_training.sweeps.plan import Plan


class TaskQueue:
    """The tasks of a grid: one for each combination and seed. `SearchQueue` has those of a search."""

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        self.folder = folder
        self.plan = plan
        self.size = plan.size  # tasks
        self.ended = 0  # tasks, of those that this process has seen so far
        self.elsewhere: list[Task] = []  # held by other processes, and claimed here if those die
        self._unseen = self._tasks()

    def settings(self) -> list[Task]:
        """Each setting with all its seeds, for the ranking."""
        return [Task(settings, self.plan.seeds) for settings in self.plan.combinations()]

    def claim(self) -> tuple[Task, AbstractContextManager[Any]] | None:
        """The next task that has not ended and that no other process holds, with its lock."""
        with self.folder.lock:
            outcomes = self.folder.outcomes()
            for task in chain(self.elsewhere.copy(), self._unseen):
                self.elsewhere = [other for other in self.elsewhere if other is not task]
                if self._task_has_ended(task, outcomes):
                    self.note_ended(task)
                    continue
                lock = self.folder.take(task)
                if lock:
                    return task, lock
                self.elsewhere.append(task)
        return None

    def has_ended(self) -> bool:
        """Whether every task has, so that no job needs to start.

        It finds out by claiming one and releasing it. That moves this queue on, and in a search may create a trial.
        """
        claim = self.claim()
        if claim is None:
            return not self.elsewhere
        _, lock = claim
        with lock:  # leaving this releases it for a job
            return False

    def evaluation(self, task: Task, seed: int) -> Evaluation | None:
        """The run's last evaluation within the sweep's budget, since a user may have trained it on."""
        run = self.folder.path / task.runs[seed]
        last_stage = stages_of(self.plan.config_of(task.settings, seed))[-1]
        evaluation = None
        for row in read_metrics([run, *stage_folders(run)][-1]):
            if SCORE in row:
                evaluation = row
            if last_stage.spent(int(row["steps"]), row.get("time/seconds", 0)) >= 1:
                break
        return evaluation

    def note_score(self, task: Task, share: float, merit: float) -> None:
        """Note how the task's first seed does after this share of its budget. Only a search reads that."""

    def note_ended(self, task: Task) -> None:
        """Note that the task has ended."""
        self.ended += 1

    def is_pruned(self, task: Task) -> bool:
        return False

    def _task_has_ended(self, task: Task, outcomes: dict[str, str | None]) -> bool:
        has_failed = any(outcomes.get(run) for run in task.runs.values())
        return has_failed or all(run in outcomes for run in task.runs.values()) or self.is_pruned(task)

    def _tasks(self) -> Iterator[Task]:
        """Seed by seed, so that an early report has every setting."""
        return (Task(settings, [seed]) for seed in self.plan.seeds for settings in self.plan.combinations())
