"""The processes that train a sweep's runs.

They are loky's, since `multiprocessing` would run a caller's script again and could not take a notebook's network.
Each job has an executor of its own, because a process that dies breaks all of its executor.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

import loky
import optuna

from fantomes.errors import FantomesError
from fantomes_training.config import Config
from fantomes_training.config.idle import IdleKeyWarning
from fantomes_training.evaluation.seeds import SCORE, headline, merit
from fantomes_training.output import Interrupted, ProgressBar, TrainingError
from fantomes_training.runs.folder import RunFolder, holds_a_run
from fantomes_training.runs.machine import deferred_signals
from fantomes_training.runs.origin import Given
from fantomes_training.sweeps.plan import Plan
from fantomes_training.sweeps.tasks import Grid, Search, SweepFolder, Task

_TICK, _PATIENCE = 0.2, 5  # seconds
# No file in the working folder shadows a module, and a larger network is not taken for a leak.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_sweep: Connection  # in a job's process: its end of the pipe


def train_all(work: Grid, count: int, code: bytes, bar: ProgressBar) -> None:
    """Until every task has ended, here or on another machine. `code` is the networks and the loss, pickled."""
    wake, unit = threading.Event(), "trials" if work.plan.search else "runs"
    jobs = [_Job(work, code, bar, wake) for _ in range(count)]
    loops = [job.work_through() for job in jobs]
    with deferred_signals(bar.shown) as signals, bar:
        try:
            while not signals and any([next(loop, False) for loop in loops]):  # noqa: C419 (each has its turn)
                done = work.ended + sum(job.share for job in jobs)
                bar.update(done / work.size, f"{work.ended} of {work.size} {unit}")
                wake.wait(_TICK)
                wake.clear()
        finally:
            while training := [future for job in jobs if (future := job.ask_to_stop())]:
                wait(training, _TICK)
            for job, loop in zip(jobs, loops, strict=True):
                job.end()
                loop.close()  # releases its task
    if signals:
        raise Interrupted(signals[0], "the runs are saved; go on with `resume=True`")


class _Job:
    """Its generators yield whenever they have to wait, so that one thread drives all the jobs."""

    def __init__(self, work: Grid, code: bytes, bar: ProgressBar, wake: threading.Event) -> None:
        self._work, self._code, self._bar, self._wake = work, code, bar, wake
        self._future: Future[str | None] | None = None
        self._start()

    def _start(self) -> None:
        self.share, (self._pipe, theirs) = 0.0, Pipe()
        self._executor = loky.ProcessPoolExecutor(1, initializer=_prepare, initargs=(theirs,), env=_ENVIRONMENT)

    def end(self) -> None:
        """Loky does not wait for its queue's thread. Cut off by Python's exit, that one reports a leak."""
        queue = self._executor._call_queue
        self._executor.shutdown(kill_workers=True)
        if queue and queue._thread:
            queue._thread.join(_PATIENCE)

    def work_through(self) -> Generator[bool]:
        while (claim := self._work.claim()) or self._work.elsewhere:
            if claim is None:
                yield True
                continue
            with claim[1]:
                yield from self._train_task(claim[0])
                self._work.close(claim[0])
                self.share = 0.0

    def ask_to_stop(self) -> Future[str | None] | None:
        """The run to wait for, if it has not been saved yet."""
        if self._future is None or self._future.done():
            return None
        self._pipe.send(None)
        return self._future

    def _train_task(self, task: Task) -> Generator[bool]:
        folder = self._work.folder
        for seed, run in task.runs.items():
            if run in folder.finished():
                continue
            name = f"{task.label}+seed={seed}".removeprefix("+")
            try:
                error = yield from self._train_run(task, seed)
            except optuna.TrialPruned:
                return self._bar.say(f"{name}: pruned")
            folder.record(run, error)
            if error:
                return self._bar.say(f"{name}: failed: {error}")
            evaluation = self._work.evaluation(task, seed)
            self._bar.say(f"{name}: {headline(evaluation) if evaluation else 'finished'}")

    def _train_run(self, task: Task, seed: int) -> Generator[bool, None, str | None]:
        """Returns the run's error, if it fails. A process that dies is replaced once."""
        plan, folder = self._work.plan, self._work.folder.path
        order = (config := plan.config_of(task.settings, seed), plan.weights_of(config), folder, task, self._code)
        for _ in range(2):
            with suppress(BrokenExecutor):
                self._future = self._executor.submit(_train, *order)
                self._future.add_done_callback(lambda _: self._wake.set())
                while not self._future.done() or self._pipe.poll():
                    if not self._pipe.poll():
                        yield True
                    elif isinstance(news := self._pipe.recv(), str):
                        warnings.warn(news, stacklevel=1)
                    else:
                        self.share = (task.seeds.index(seed) + news) / len(task.seeds)
                return self._future.result()
            self.end()
            self._start()
        return "its process was killed twice, perhaps for lack of memory"


def _prepare(sweep: Connection) -> None:
    """The first thing that a job's process does. It sends the sweep its warnings, and each run's progress."""
    global _sweep
    _sweep = sweep

    def obey() -> None:
        with suppress(EOFError, OSError):
            while sweep.recv() is None:
                signal.raise_signal(signal.SIGTERM)  # `train` saves, then stops
        os._exit(0)  # the sweep's process has gone

    threading.Thread(target=obey, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    os.dup2(2, 1)  # what a user's network prints is no result
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: sweep.send(str(message))
    warnings.simplefilter("ignore", IdleKeyWarning)  # the sweep has warned of the keys that none of its runs reads


@cache
def _search(path: Path) -> Search:
    return Search(folder := SweepFolder(path), cast(Plan, folder.plan()))


def _train(config: Config, weights: dict[str, str], folder: Path, task: Task, code: bytes) -> str | None:
    from fantomes_training import train

    def monitor(share: float, row: dict[str, Any]) -> None:
        _sweep.send(share)
        if task.trial is not None and config.seed == task.seeds[0] and SCORE in row and share < 1:
            _search(folder).report(task, share, merit(row))

    try:
        run, (networks, loss) = folder / task.runs[config.seed], pickle.loads(code)
        if weights and not holds_a_run(run):  # a run meets the weights that its origin records
            run.mkdir(exist_ok=True)
            Given(networks, loss=loss).origin({}, 1).model_copy(update={"checkpoints": weights}).write(run)
            RunFolder(run, config).write_config()
        train(config, run, resume=True, network=networks, loss=loss, monitor=monitor, progress=False)
    except optuna.TrialPruned:
        raise
    except (FantomesError, TrainingError) as error:
        if isinstance(error.__cause__, OSError):  # the disk would fail every other run too
            raise
        return str(error)
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return None
