"""The processes that train a sweep's runs.

A job claims tasks from the sweep's folder and trains them until none is left, just as a job on another machine does.
The sweep's own process only shows what the jobs tell it, passes Ctrl-C on, and replaces a job that dies.
"""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import optuna

from fantomes.errors import FantomesError
from fantomes_training.config.idle import IdleKeyWarning
from fantomes_training.evaluation.seeds import SCORE, headline, merit
from fantomes_training.output import Interrupted, ProgressBar, TrainingError
from fantomes_training.runs.machine import deferred_signals, start_process
from fantomes_training.runs.request import Request
from fantomes_training.sweeps.folder import SweepFolder, Task
from fantomes_training.sweeps.grid import TaskQueue
from fantomes_training.sweeps.plan import Plan
from fantomes_training.sweeps.search import SearchQueue

_TICK = 0.2  # seconds


class _Status(NamedTuple):
    """What a job is doing. Its other messages are a line to print, a warning, or an error that ends the sweep."""

    ended: int = 0  # tasks, as far as this job knows
    share: float = 0.0  # of its own task
    run: str | None = None  # the one that it is training


class _Job:
    """The sweep's handle on one process."""

    def __init__(self, queue: TaskQueue, pickled_code: bytes) -> None:
        self.status = _Status()
        self.pipe, theirs = Pipe()
        self.process = start_process(_job_main, (theirs, queue.folder.path, queue.plan, pickled_code), {})
        theirs.close()  # so that reading from `pipe` ends when the process does

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self.pipe.send(None)


def queue_of(folder: SweepFolder, plan: Plan) -> TaskQueue:
    return SearchQueue(folder, plan) if plan.search else TaskQueue(folder, plan)


def train_all(queue: TaskQueue, count: int, pickled_code: bytes, bar: ProgressBar) -> None:
    """Run `count` jobs until every task has ended, here or on another machine."""
    if queue.has_ended():
        return
    unit = "trials" if queue.plan.search else "runs"
    deaths: Counter[str | None] = Counter()
    with deferred_signals(bar.shown) as signals, bar:
        jobs = [_Job(queue, pickled_code) for _ in range(count)]
        try:
            while jobs and not signals:
                ready = wait([job.pipe for job in jobs], _TICK)
                for job in [job for job in jobs if job.pipe in ready]:
                    if _listen(job, bar):
                        continue
                    jobs.remove(job)
                    if job.process.exitcode and not signals:
                        _note_death(job, deaths, queue.folder, bar)
                        jobs.append(_Job(queue, pickled_code))
                ended = max((job.status.ended for job in jobs), default=queue.size)
                done = ended + sum(job.status.share for job in jobs)
                bar.update(done / queue.size, f"{ended} of {queue.size} {unit}")
        finally:
            _stop(jobs, bar)
    if signals:
        raise Interrupted(signals[0], "the runs are saved; go on with `resume=True`")


def _listen(job: _Job, bar: ProgressBar) -> bool:
    """Handle the job's next message. Returns False if it has ended instead."""
    try:
        message = job.pipe.recv()
    except (EOFError, OSError):
        job.process.join()
        job.pipe.close()
        return False
    if isinstance(message, _Status):
        job.status = message
    elif isinstance(message, str):
        bar.say(message)
    elif isinstance(message, Warning):
        warnings.warn(message, stacklevel=1)
    else:
        raise message
    return True


def _note_death(job: _Job, deaths: Counter[str | None], folder: SweepFolder, bar: ProgressBar) -> None:
    """A run gets a second try in a new process, and then counts as failed."""
    run = job.status.run
    deaths[run] += 1
    if deaths[run] < 2:
        return
    if run is None:
        raise TrainingError(
            f"the sweep's jobs end before they train (exit code {job.process.exitcode}); see their errors above"
        )
    error = "its process was killed twice, perhaps for lack of memory"
    folder.record(run, error)
    bar.say(f"{run}: failed: {error}")


def _stop(jobs: list[_Job], bar: ProgressBar) -> None:
    """Wait until each job has saved its run and ended."""
    while jobs:
        for job in jobs:
            job.ask_to_stop()  # again each time, since a run that was finishing takes the request for itself
        ready = wait([job.pipe for job in jobs], _TICK)
        for job in [job for job in jobs if job.pipe in ready]:
            with suppress(Exception, Interrupted):  # the sweep is ending for an earlier cause
                if not _listen(job, bar):
                    jobs.remove(job)


def _job_main(pipe: Connection, folder: Path, plan: Plan, pickled_code: bytes) -> None:
    """All that a job's process does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    threading.Thread(target=_watch_pipe, args=(pipe,), daemon=True).start()
    os.dup2(2, 1)  # what a user's network prints is no result
    sys.stdout = sys.stderr
    warnings.showwarning = lambda message, *_, **__: pipe.send(UserWarning(str(message)))
    warnings.simplefilter("ignore", IdleKeyWarning)  # the sweep has warned of the keys that none of its runs reads
    try:
        _TaskTrainer(pipe, queue_of(SweepFolder(folder), plan), pickled_code).train_tasks()
    except (FantomesError, TrainingError, OSError, Interrupted) as error:
        pipe.send(error)
    sys.stderr.flush()
    os._exit(0)  # everything is saved, and unloading torch takes a second


def _watch_pipe(pipe: Connection) -> None:
    """A thread of a job. Any message asks it to stop, and it ends at once if the sweep's process has gone."""
    with suppress(EOFError, OSError):
        while True:
            pipe.recv()
            signal.raise_signal(signal.SIGTERM)  # a run that is training saves first
    os._exit(0)


class _TaskTrainer:
    """Within a job's process: claims tasks and trains them, and reports through the pipe."""

    def __init__(self, pipe: Connection, queue: TaskQueue, pickled_code: bytes) -> None:
        self._pipe = pipe
        self._queue = queue
        self._pickled_code = pickled_code

    def train_tasks(self) -> None:
        queue = self._queue
        while True:
            claim = queue.claim()
            self._pipe.send(_Status(queue.ended))
            if claim:
                task, lock = claim
                with lock:
                    self._train_task(task)
                    queue.note_ended(task)
            elif queue.elsewhere:
                time.sleep(_TICK)
            else:
                return

    def _train_task(self, task: Task) -> None:
        folder = self._queue.folder
        for seed, run in task.runs.items():
            if run in folder.finished():
                continue
            name = f"{task.label}+seed={seed}".removeprefix("+")
            try:
                error = self._error_of_run(task, seed)
            except optuna.TrialPruned:
                self._pipe.send(f"{name}: pruned")
                return
            folder.record(run, error)
            if error:
                self._pipe.send(f"{name}: failed: {error}")
                return
            evaluation = self._queue.evaluation(task, seed)
            self._pipe.send(f"{name}: {headline(evaluation) if evaluation else 'finished'}")

    def _error_of_run(self, task: Task, seed: int) -> str | None:
        """Train one run, and return its error if it fails."""
        try:
            self._train_run(task, seed)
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

    def _train_run(self, task: Task, seed: int) -> None:
        queue = self._queue
        run = task.runs[seed]

        def show(share: float) -> None:
            self._pipe.send(_Status(queue.ended, (task.seeds.index(seed) + share) / len(task.seeds), run))

        def monitor(share: float, row: dict[str, Any]) -> None:
            show(share)
            if seed == task.seeds[0] and SCORE in row and share < 1:
                queue.note_score(task, share, merit(row))

        show(0)
        from fantomes_training.ppo.ranks import Ranks  # only now, since a job may find nothing to train
        from fantomes_training.runs.training import carry_out

        config = queue.plan.config_of(task.settings, seed)
        code = replace(pickle.loads(self._pickled_code), fingerprints=queue.plan.code)  # each run gets a fresh copy
        pins = queue.plan.weights_of(config)
        carry_out(
            Request(config, queue.folder.path / run, code, resume=True, pins=pins, monitor=monitor), Ranks.alone()
        )
