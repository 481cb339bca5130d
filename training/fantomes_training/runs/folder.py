"""A run's folder, written so that a kill at any moment leaves it resumable.

A checkpoint is written under a temporary name and then renamed into `checkpoints/`. `latest/` and `best/` are copies
of two of them, swapped in by renames, and made again on resume if a kill came in between.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock
import yaml

from fantomes.errors import FantomesError
from fantomes_training.agents.checkpoint import read_manifest
from fantomes_training.agents.finding import CHECKPOINTS, CONFIG, saved_checkpoints
from fantomes_training.config import Config, Play, load_config
from fantomes_training.output.files import PARTIAL, write_atomically, write_folder

MAY_CHANGE_ON_RESUME = (
    "total_steps",
    "minutes",
    "checkpoint_every",
    "keep_checkpoints",
    *Play.model_fields,
    "threads",
    "device",
    "precision",
)
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config = path, config

    @contextmanager
    def claim(self, resume: bool) -> Iterator[None]:
        """Be the folder's only trainer, after checking that training there overwrites nothing."""
        if self.path.exists() and not self.path.is_dir():
            raise FantomesError(f"{self.path} is a file; a run needs a folder")
        is_run = (self.path / CONFIG).exists()
        if not is_run and self.path.exists() and any(not path.name.startswith(".") for path in self.path.iterdir()):
            raise FantomesError(f"{self.path} is not empty and holds no run; choose another folder with --out")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(timeout=0)
        except filelock.Timeout:
            raise FantomesError(f"another trainer is using {self.path}; stop it, or choose another --out") from None
        with lock:
            if (self.path / CONFIG).exists():
                if not resume:
                    raise FantomesError(f"{self.path} already holds a run; add --resume, or choose another --out")
                self._check_same_config()
            for partial in (*self.path.glob(f"{PARTIAL}*"), *self.path.glob(f"{CHECKPOINTS}/{PARTIAL}*")):
                shutil.rmtree(partial) if partial.is_dir() else partial.unlink()
            yield

    def _check_same_config(self) -> None:
        stored, given = load_config(self.path / CONFIG).dotted(), self.config.dotted()
        for key in stored | given:
            if key not in MAY_CHANGE_ON_RESUME and stored.get(key) != given.get(key):
                raise FantomesError(
                    f"{self.path} was started with {key}={stored.get(key)}, not {given.get(key)}. To go on, give "
                    f"{self.path / CONFIG} as the config; to change it, start a new run with init_from={self.path}"
                )

    def write_config(self) -> None:
        text = yaml.safe_dump(self.config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        write_atomically(self.path / CONFIG, text.encode())

    def newest(self) -> Path | None:
        """The checkpoint to resume from. `latest/` serves if the numbered ones were deleted."""
        return next((p for p in (*saved_checkpoints(self.path)[-1:], self.path / "latest") if p.exists()), None)

    def save(self, steps: int, files: Mapping[str, bytes]) -> None:
        write_folder(self.path / CHECKPOINTS / f"step-{steps:012}", files)
        self.tidy()

    def tidy(self) -> None:
        """Bring `latest/` and `best/` up to date, and delete the checkpoints that are neither recent nor the best."""
        saved = saved_checkpoints(self.path)
        if not saved:
            return
        ranks = {folder: rank for folder in (self.path / "best", *saved) if (rank := _rank(folder))}
        best = max(reversed(ranks), key=lambda folder: ranks[folder])
        for name, source in (("latest", saved[-1]), ("best", best)):
            if _rank(self.path / name) != ranks[source]:
                write_folder(
                    self.path / name, {file.name: file.read_bytes() for file in source.iterdir() if file.is_file()}
                )
        for folder in saved[: -self.config.keep_checkpoints]:
            if folder != best:
                shutil.rmtree(folder.rename(folder.with_name(PARTIAL + folder.name)))


def _rank(folder: Path) -> tuple[float, int] | None:
    """What makes a checkpoint the best: its score, then being later. None if it is absent or unreadable."""
    try:
        manifest = read_manifest(folder)
    except FantomesError:
        return None
    return -1 if manifest.score is None else manifest.score, manifest.steps
