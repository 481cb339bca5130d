"""One process that trains runs in turn, seen from the sweep.

It is no `multiprocessing` process, which would run a caller's script again, and could not take a notebook's network.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import filelock

from fantomes_training.errors import Interrupted, TrainingError
from fantomes_training.output import ProgressBar
from fantomes_training.runs.machine import deferred_signals
from fantomes_training.sweeps.folder import last_score
from fantomes_training.sweeps.grid import Grid, Task

STOPPED = "the runs are saved; go on with --resume"


class Job:
    def __init__(self, networks: bytes) -> None:
        self._networks, self._stopped = networks, False
        self._process: subprocess.Popen[bytes] | None = None

    def train(
        self, keys: dict[str, Any], overrides: dict[str, Any], run: Path, update: Callable[[float, float | None], bool]
    ) -> str | None:
        """The run's error, if it fails. `update` is `Watcher`'s `tell`. A process that dies is replaced once."""
        for _ in range(2):
            with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
                return self._converse((keys, overrides, str(run), self._networks), update)
            code = self.close()
            if self._stopped or -code in (signal.SIGINT, signal.SIGTERM):
                raise Interrupted(-code if code < 0 else signal.SIGTERM, STOPPED)
        return f"its process died twice ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"

    def stop(self) -> None:
        """From another thread. A run that has begun is saved."""
        self._stopped = True
        if (process := self._process) is not None:
            process.terminate()

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        process.communicate()
        return process.returncode

    def _converse(self, order: Any, update: Callable[[float, float | None], bool]) -> str | None:
        if self._process is None:
            command, pipe = [sys.executable, "-P", "-m", f"{__package__}.worker"], subprocess.PIPE
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        assert self._process.stdin is not None and self._process.stdout is not None
        while True:
            self._process.stdin.write(pickle.dumps(order))
            self._process.stdin.flush()
            kind, *content = pickle.load(self._process.stdout)
            if kind == "ended":
                return None if content[0] is None else str(content[0])
            if kind == "interrupted":
                raise Interrupted(content[0], STOPPED)
            if kind == "no disk":  # it would fail every other run too
                raise TrainingError(content[0])
            if kind == "warning":
                warnings.warn(content[0], stacklevel=1)
            order = kind == "update" and update(*content)


# This process's jobs at work on a sweep, under one progress display.


class Crew:
    def __init__(self, work: Grid, bar: ProgressBar) -> None:
        self._work, self._folder, self._bar, self._stop = work, work.folder, bar, threading.Event()
        self._taken: set[str] = set()  # by these jobs, so that a failed run is tried once
        self._shares: dict[Job, float] = {}  # of each job's task
        self._size, self._left = work.size(), work.left()

    def run(self, jobs: list[Job]) -> None:
        """Until every task has ended, here or on another machine."""
        with deferred_signals() as signals, self._bar, ThreadPoolExecutor(len(jobs)) as threads:
            futures = [threads.submit(self._keep_busy, job) for job in jobs]
            while (state := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
                if signals or any(future.exception() for future in state.done):
                    self._stop.set()
                    for job in jobs:
                        job.stop()
                    wait(futures, 0.2)
                self._show()
            self._show()
        errors = [error for future in futures if (error := future.exception())]
        if signals:
            raise Interrupted(signals[0], STOPPED)
        if errors:
            raise min(errors, key=lambda error: isinstance(error, Interrupted))

    def _show(self) -> None:
        done, shares = self._size - self._left, [*self._shares.values()]
        unit = "trials" if self._work.plan.search else "runs"
        self._bar.update((done + sum(shares)) / self._size, f"{done} of {self._size} {unit}, {len(shares)} training")

    def _keep_busy(self, job: Job) -> None:
        try:
            while not self._stop.is_set():
                with self._claim() as (task, others_are_busy):
                    if task is not None:
                        self._train(job, task)
                        del self._shares[job]
                    elif others_are_busy:  # their task is ours if they die
                        self._stop.wait(1)
                    else:
                        return
        finally:
            job.close()

    @contextmanager
    def _claim(self) -> Iterator[tuple[Task | None, bool]]:
        with self._folder.lock:
            self._size, self._left = self._work.size(), self._work.left()
            claim = self._free_task() or (self._free_task() if self._work.add_task() else None)
            others_are_busy = bool(self._untaken())
        try:
            yield claim[0] if claim else None, others_are_busy
        finally:
            if claim:
                claim[1].release()

    def _untaken(self) -> list[Task]:
        return [task for task in self._work.open_tasks() if task.names[0] not in self._taken]

    def _free_task(self) -> tuple[Task, filelock.BaseFileLock] | None:
        for task in self._untaken():
            with suppress(filelock.Timeout):
                (lock := self._folder.lock_of(task.names[0])).acquire(timeout=0)
                self._taken.add(task.names[0])
                return task, lock
        return None

    def _train(self, job: Job, task: Task) -> None:
        self._shares[job], pruned, scores = 0.0, False, []

        def update(place: int, share: float, score: float | None) -> bool:
            nonlocal pruned
            self._shares[job] = (place + share) / len(task.seeds)
            if not pruned and place == 0 and score is not None and share < 1:
                pruned = self._work.prunes(task, share, score)
            return pruned

        for place, (seed, name) in enumerate(zip(task.seeds, task.names, strict=True)):
            run, error = self._folder.path / name, None
            if name not in self._folder.finished():
                self._folder.forget(name)
                error = job.train(self._work.plan.config, task.settings | {"seed": seed}, run, partial(update, place))
                if pruned:
                    return self._bar.say(f"{name}: pruned")
                self._folder.record(name, error)
            if error:
                self._bar.say(f"{name}: failed: {error}")
                return self._work.close(task, None)
            scores += [] if (score := last_score(run)) is None else [score]
            self._bar.say(f"{name}: {'finished' if score is None else f'score {score:.3f}'}")
        self._work.close(task, scores)
