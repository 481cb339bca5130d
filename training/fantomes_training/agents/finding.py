"""Where checkpoints lie: under a shipped name, in a folder of their own, or in a run."""

import os
from os import PathLike
from pathlib import Path

from fantomes.errors import FantomesError
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import MANIFEST

CONFIG, CHECKPOINTS = "config.yaml", "checkpoints"  # in a run's folder


def saved_checkpoints(run: Path) -> list[Path]:
    """A run's numbered checkpoints, oldest first."""
    return sorted((run / CHECKPOINTS).glob("step-*"))


def find_checkpoint(folder: Path) -> Path:
    """`folder` if it is a checkpoint; a run's latest otherwise."""
    for candidate in (folder, folder / "latest", *saved_checkpoints(folder)[-1:], folder / "best"):
        if (candidate / MANIFEST).exists():
            return candidate
    if (folder / CONFIG).exists():
        raise FantomesError(f"the run {folder} has no checkpoint yet")
    raise FantomesError(f"{folder} is neither a run nor a checkpoint: {MANIFEST} is missing")


def checkpoint_folder(spec: str | PathLike[str]) -> Path | None:
    """The checkpoint that a shipped name or a folder stands for. None if `spec` is neither."""
    if isinstance(spec, str) and spec in shipped.checkpoints():
        return shipped.checkpoints()[spec]
    return find_checkpoint(Path(spec)) if os.path.isdir(spec) else None  # noqa: PTH112 (Path raises on a long name)
