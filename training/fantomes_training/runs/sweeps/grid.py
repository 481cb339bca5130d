"""The work of a sweep, as tasks that any job on any machine may claim."""

from typing import NamedTuple

from fantomes_training.runs.sweeps.folder import SweepFolder
from fantomes_training.runs.sweeps.plan import Plan, Settings, run_name


class Task(NamedTuple):
    """The runs of one setting, for one job to train in turn."""

    settings: Settings
    seeds: list[int]
    trial: int | None = None
    pruned: bool = False

    @property
    def names(self) -> list[str]:
        return [run_name(self.settings, seed, self.trial) for seed in self.seeds]


class Grid:
    """Every combination with every seed. Each run is a task."""

    def __init__(self, folder: SweepFolder, plan: Plan) -> None:
        self.folder, self.plan = folder, plan

    def size(self) -> int:
        return len(self.plan.combinations()) * len(self.plan.seeds)

    def left(self) -> int:
        return len(self.open_tasks())

    def experiments(self) -> list[Task]:
        """Each setting with all its seeds."""
        return [Task(settings, self.plan.seeds) for settings in self.plan.combinations()]

    def open_tasks(self) -> list[Task]:
        """Seed by seed, so that an early report has every setting."""
        tasks = (Task(settings, [seed]) for seed in self.plan.seeds for settings in self.plan.combinations())
        finished = self.folder.finished()
        return [task for task in tasks if task.names[0] not in finished]

    def add_task(self) -> bool:
        """Whether there was one more to add."""
        return False

    def prunes(self, task: Task, share: float, score: float) -> bool:
        """Whether to stop a task whose first run has this score, after this share of its budget."""
        return False

    def close(self, task: Task, scores: list[float] | None) -> None:
        """`scores` is None if a run failed."""
