"""Where checkpoints lie: under a shipped name, in a folder of their own, or in a run."""

import os
import warnings
from os import PathLike
from pathlib import Path

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import MANIFEST, WEIGHTS, is_intact

CONFIG, CHECKPOINTS, STAGE = "config.yaml", "checkpoints", "stage-"  # in a run's folder


def saved_checkpoints(run: Path) -> list[Path]:
    """A run's numbered checkpoints, oldest first."""
    numbered = sorted(path for path in (run / CHECKPOINTS).glob("step-*") if path.name[5:].isdigit())
    return [*(path for stage in stage_folders(run) for path in saved_checkpoints(stage)), *numbered]


def stage_folders(run: Path) -> list[Path]:
    """In a run of stages, those that have begun, in order. Each is a run of its own."""
    begun = (path.parent for path in run.glob(f"{STAGE}*/{CONFIG}") if path.parent.name.removeprefix(STAGE).isdigit())
    return sorted(begun, key=stage_number)


def stage_number(folder: Path) -> int:
    return int(folder.name.removeprefix(STAGE))


def find_checkpoint(folder: Path) -> Path:
    """`folder` if it is a checkpoint; a run's latest otherwise."""
    latest, newest = folder / "latest", saved_checkpoints(folder)[-1:]
    if newest and latest.exists() and not is_intact(latest, [WEIGHTS]) and is_intact(newest[0], [WEIGHTS]):
        warnings.warn(f"{latest} is damaged; using its twin, {newest[0]}", stacklevel=2)
        return newest[0]
    for candidate in (folder, latest, *newest, folder / "best"):
        if (candidate / MANIFEST).exists():
            return candidate
    if (folder / CONFIG).exists():
        raise FantomesError(f"the run {folder} has no checkpoint yet")
    raise FantomesError(f"{folder} is neither a run nor a checkpoint: {MANIFEST} is missing")


def checkpoint_folder(spec: str | PathLike[str]) -> Path | None:
    """The checkpoint that a shipped name or a folder stands for. None if `spec` is neither."""
    if isinstance(spec, str) and spec in shipped.checkpoints():
        return shipped.checkpoints()[spec]
    return find_checkpoint(path) if os.path.isdir(path := user_path(spec)) else None  # noqa: PTH112 (Path raises on a long name)
