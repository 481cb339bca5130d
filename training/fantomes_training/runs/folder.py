"""A run's folder, written so that a kill at any moment leaves it resumable.

A checkpoint is written under a temporary name and then renamed into `checkpoints/`. `latest/` and `best/` are copies
of two of them, swapped in by renames, and made again on resume if a kill came in between.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import Checkpoint, is_intact
from fantomes_training.agents.locations import CHECKPOINTS, CONFIG, saved_checkpoints
from fantomes_training.config import Config, ConfigSource, config_path, load_config
from fantomes_training.output import PARTIAL, rename, write_folder
from fantomes_training.runs.metrics import METRICS

LOCK = ".lock"
ORIGIN = "origin.json"
_WORST_EXPLOITABILITY = 2
_WORST_SCORE = -1


def stored_config(run: Path) -> Config:
    """What a run was trained with. That is its newest checkpoint's config, since `config.yaml` may have been edited."""
    written = load_config(run / CONFIG) if (run / CONFIG).exists() else None
    if written is not None and written.stages:
        return written
    for folder in (*reversed(saved_checkpoints(run)), run / "latest"):
        with suppress(FantomesError):
            manifest = Checkpoint.open(folder).manifest
            name = {"network_name": manifest.network_name} if manifest.network_name else None
            return load_config(manifest.config, name)
    return written or load_config(run / CONFIG)


def holds_a_run(folder: Path) -> bool:
    return (folder / CONFIG).exists() or newest_checkpoint(folder) is not None


def newest_checkpoint(run: Path) -> Path | None:
    """`latest/` serves if the numbered checkpoints were deleted."""
    numbered = saved_checkpoints(run)
    if numbered:
        return numbered[-1]
    return run / "latest" if (run / "latest").exists() else None


def run_of(source: ConfigSource) -> Path | None:
    """The run whose own config this is, if any. A user's file may be named `config.yaml` too."""
    if isinstance(source, Config | Mapping) or not os.path.lexists(user_path(source)):
        return None
    path = config_path(source)
    folder = path.parent
    has_trained = (folder / METRICS).exists() or (folder / LOCK).exists() or newest_checkpoint(folder)
    return folder if path.name == CONFIG and has_trained else None


def default_name(source: ConfigSource, config: Config) -> str:
    """What a run's folder is called, unless the user names it."""
    if isinstance(source, Config | Mapping):
        return config.game
    return config_path(source).stem if os.path.lexists(user_path(source)) else str(source).lower()


@contextmanager
def claimed(path: Path, resume: bool) -> Iterator[None]:
    """Be the folder's only trainer, after checking that training there overwrites nothing."""
    if path.exists() and not path.is_dir():
        raise FantomesError(f"{path} is a file; a run needs a folder")
    if not holds_a_run(path) and any(file.name != ORIGIN for file in path.glob("[!.]*")):
        raise FantomesError(f"{path} is not empty and holds no run; choose another folder with `out=`")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise FantomesError(f"another trainer is using {path}; stop it, or choose another `out=`") from None
    with lock:
        if holds_a_run(path) and not resume:
            raise FantomesError(f"{path} already holds a run; add `resume=True`, or choose another `out=`")
        for unfinished in (*path.glob(f"{PARTIAL}*"), *path.glob(f"{CHECKPOINTS}/{PARTIAL}*")):
            if unfinished.is_dir():
                shutil.rmtree(unfinished)
            else:
                unfinished.unlink()
        yield


class Checkpoints:
    """The checkpoints of one run: the `keep` most recent, the best, and the copies `latest/` and `best/`."""

    def __init__(self, run: Path, keep: int) -> None:
        self._run = run
        self._keep = keep

    def save(self, steps: int, files: Mapping[str, bytes]) -> None:
        write_folder(self._numbered(steps), files)
        self.tidy()

    def repair(self) -> Checkpoint | None:
        """Restore a damaged checkpoint from its copy in `latest/` or `best/`, and return the one to resume from."""
        for copy, to_resume in ((self._run / "latest", True), (self._run / "best", False)):
            if is_intact(copy, to_resume):
                numbered = self._numbered(Checkpoint.open(copy).manifest.steps)
                if not is_intact(numbered, to_resume):
                    _copy(copy, numbered)
        newest = newest_checkpoint(self._run)
        return Checkpoint.open(newest) if newest else None

    def tidy(self) -> None:
        """Bring `latest/` and `best/` up to date, and delete the checkpoints that are neither recent nor the best."""
        saved = saved_checkpoints(self._run)
        if not saved:
            return
        merits = {folder: merit for folder in saved if (merit := _merit(folder))}
        best_first = sorted(merits, key=merits.__getitem__, reverse=True)
        alike = _measured_like_latest(list(merits))
        best = next((folder for folder in best_first if folder in alike and is_intact(folder)), saved[-1])
        best_of_the_others = next((folder for folder in best_first if folder not in alike), None)
        for copy, source in ((self._run / "latest", saved[-1]), (self._run / "best", best)):
            if _merit(copy) != merits[source] or not is_intact(copy):
                _copy(source, copy)
        for folder in saved[: -self._keep]:
            if folder not in (best, best_of_the_others):
                shutil.rmtree(rename(folder, folder.with_name(PARTIAL + folder.name)))

    def _numbered(self, steps: int) -> Path:
        return self._run / CHECKPOINTS / f"step-{steps:012}"


def _copy(source: Path, target: Path) -> None:
    write_folder(target, {file.name: file.read_bytes() for file in source.iterdir() if file.is_file()})


def _measured_like_latest(folders: list[Path]) -> list[Path]:
    """A resume may turn on or off a setting of play that makes exploitability sampled, and not exact."""
    manifests = {folder: Checkpoint.open(folder).manifest for folder in folders}
    if all(manifest.exploitability is None for manifest in manifests.values()):
        return folders
    is_sampled = {folder: bool(manifest.hunch) for folder, manifest in manifests.items()}
    return [folder for folder in folders if is_sampled[folder] == is_sampled[folders[-1]]]


def _merit(folder: Path) -> tuple[float, float, int] | None:
    """What makes a checkpoint the best: low exploitability, its score, then being later. None if it is unreadable."""
    try:
        manifest = Checkpoint.open(folder).manifest
    except FantomesError:
        return None
    exploitability = _WORST_EXPLOITABILITY if manifest.exploitability is None else manifest.exploitability
    score = _WORST_SCORE if manifest.score is None else manifest.score
    return -exploitability, score, manifest.steps
