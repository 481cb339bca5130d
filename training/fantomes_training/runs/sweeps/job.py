"""One process that trains runs in turn, seen from the sweep.

It is no `multiprocessing` process, which would run a caller's script again, and could not take a notebook's network.
"""

import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fantomes_training.errors import Interrupted, TrainingError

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
