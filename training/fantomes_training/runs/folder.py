"""A run's folder, written so that a kill at any moment leaves it resumable.

A checkpoint is written under a temporary name and then renamed into `checkpoints/`. `latest/` and `best/` are copies
of two of them, swapped in by renames, and made again on resume if a kill came in between.
"""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import yaml

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import CHECKPOINTS, CONFIG, Checkpoint, is_intact, saved_checkpoints
from fantomes_training.config import Config, ConfigSource, Play, config_path, load_config
from fantomes_training.output import PARTIAL, rename, write_atomically, write_folder
from fantomes_training.runs.metrics import METRICS

_BUDGET, _MACHINE = ("total_steps", "minutes"), ("threads", "device", "precision")
MAY_CHANGE_ON_RESUME = (*_BUDGET, *_MACHINE, "checkpoint_every", "keep_checkpoints", *Play.model_fields)
LOCK, ORIGIN = ".lock", "origin.json"


def stored_config(run: Path) -> Config:
    """What a run was trained with: its newest checkpoint knows, since `config.yaml` may have been edited."""
    written = load_config(run / CONFIG) if (run / CONFIG).exists() else None
    if written is None or not written.stages:
        for folder in (*saved_checkpoints(run)[::-1], run / "latest"):
            with suppress(FantomesError):
                return load_config(Checkpoint.open(folder).manifest.config)
    return written or load_config(run / CONFIG)


def as_yaml(config: Config) -> bytes:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True).encode()


def holds_a_run(folder: Path) -> bool:
    return bool((folder / CONFIG).exists() or newest_checkpoint(folder))


def newest_checkpoint(run: Path) -> Path | None:
    """`latest/` serves if the numbered ones were deleted."""
    return next((path for path in (*saved_checkpoints(run)[-1:], run / "latest") if path.exists()), None)


def run_of(source: ConfigSource) -> Path | None:
    """The run whose own config this is. A user's file may be named `config.yaml` too."""
    if isinstance(source, Config | Mapping) or not os.path.lexists(user_path(source)):
        return None
    path = config_path(source)
    has_trained = any((path.parent / name).exists() for name in (METRICS, LOCK)) or newest_checkpoint(path.parent)
    return path.parent if path.name == CONFIG and has_trained else None


def default_name(source: ConfigSource, config: Config) -> str:
    if isinstance(source, Config | Mapping):
        return config.game
    return config_path(source).stem if os.path.lexists(user_path(source)) else str(source).lower()


class RunFolder:
    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config = path, config

    @contextmanager
    def claim(self, resume: bool, may_change: Collection[str] = ()) -> Iterator[None]:
        """Be the folder's only trainer, after checking that training there overwrites nothing."""
        if self.path.exists() and not self.path.is_dir():
            raise FantomesError(f"{self.path} is a file; a run needs a folder")
        if not holds_a_run(self.path) and any(path.name != ORIGIN for path in self.path.glob("[!.]*")):
            raise FantomesError(f"{self.path} is not empty and holds no run; choose another folder with `out=`")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise FantomesError(f"another trainer is using {self.path}; stop it, or choose another `out=`") from None
        with lock:
            if holds_a_run(self.path):
                if not resume:
                    raise FantomesError(f"{self.path} already holds a run; add `resume=True`, or choose another `out=`")
                self.check_same_config(may_change)
            for partial in (*self.path.glob(f"{PARTIAL}*"), *self.path.glob(f"{CHECKPOINTS}/{PARTIAL}*")):
                shutil.rmtree(partial) if partial.is_dir() else partial.unlink()
            yield

    def check_same_config(self, may_change: Collection[str]) -> None:
        stored, given = stored_config(self.path).dotted(), self.config.dotted()
        if bool(stored["stages"]) != bool(given["stages"]):
            raise FantomesError(f"{self.path} was started {'with' if stored['stages'] else 'without'} stages")
        for key in stored | given:
            if key not in (*MAY_CHANGE_ON_RESUME, *may_change) and stored.get(key) != given.get(key):
                raise FantomesError(
                    f"{self.path} was started with {key}={stored.get(key)}, not {given.get(key)}. To go on, "
                    f"use that value; to change it, start a new run with init_from={self.path}"
                )

    def write_config(self) -> None:
        write_atomically(self.path / CONFIG, as_yaml(self.config))

    def repair(self) -> Checkpoint | None:
        """Restore a damaged checkpoint from its copy in `latest/` or `best/`, and return the one to resume from."""
        for copy, to_resume in ((self.path / "latest", True), (self.path / "best", False)):
            numbered = is_intact(copy, to_resume) and self._numbered(Checkpoint.open(copy).manifest.steps)
            if numbered and not is_intact(numbered, to_resume):
                _copy(copy, numbered)
        return Checkpoint.open(newest) if (newest := newest_checkpoint(self.path)) else None

    def save(self, steps: int, files: Mapping[str, bytes]) -> None:
        write_folder(self._numbered(steps), files)
        self.tidy()

    def tidy(self) -> None:
        """Bring `latest/` and `best/` up to date, and delete the checkpoints that are neither recent nor the best."""
        if not (saved := saved_checkpoints(self.path)):
            return
        ranks = {folder: rank for folder in saved if (rank := _rank(folder))}
        best = next(filter(is_intact, sorted(ranks, key=ranks.__getitem__)[::-1]), saved[-1])
        for copy, source in ((self.path / "latest", saved[-1]), (self.path / "best", best)):
            if _rank(copy) != ranks[source] or not is_intact(copy):
                _copy(source, copy)
        for folder in saved[: -self.config.keep_checkpoints]:
            if folder != best:
                shutil.rmtree(rename(folder, folder.with_name(PARTIAL + folder.name)))

    def _numbered(self, steps: int) -> Path:
        return self.path / CHECKPOINTS / f"step-{steps:012}"


def _copy(source: Path, target: Path) -> None:
    write_folder(target, {file.name: file.read_bytes() for file in source.iterdir() if file.is_file()})


def _rank(folder: Path) -> tuple[float, float, int] | None:
    """What makes a checkpoint the best: low exploitability, its score, then being later. None if it is unreadable."""
    try:
        manifest = Checkpoint.open(folder).manifest
    except FantomesError:
        return None
    exploitability = 2 if manifest.exploitability is None else manifest.exploitability
    return -exploitability, -1 if manifest.score is None else manifest.score, manifest.steps
