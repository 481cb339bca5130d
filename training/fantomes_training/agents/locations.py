"""Where checkpoints are: under a shipped name, in a folder of their own, or in a run."""

import os
import warnings
from contextlib import suppress
from os import PathLike
from pathlib import Path

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.exported import OnnxAgent, is_exported
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import MANIFEST, Checkpoint, is_intact
from fantomes_training.config import STAGE

# In a run's folder.
CONFIG = "config.yaml"
CHECKPOINTS = "checkpoints"
_STEP = "step-"


def saved_checkpoints(run: Path) -> list[Path]:
    """A run's numbered checkpoints, oldest first, including those of its stages."""
    of_stages = [path for stage in stage_folders(run) for path in saved_checkpoints(stage)]
    own = [path for path in (run / CHECKPOINTS).glob(f"{_STEP}*") if path.name.removeprefix(_STEP).isdigit()]
    return of_stages + sorted(own)


def stage_folders(run: Path) -> list[Path]:
    """In a run of stages, those that have begun, in order. Each is a run of its own."""
    begun = [config.parent for config in run.glob(f"{STAGE}*/{CONFIG}")]
    return sorted((folder for folder in begun if folder.name.removeprefix(STAGE).isdigit()), key=stage_number)


def stage_number(folder: Path) -> int:
    return int(folder.name.removeprefix(STAGE))


def find_checkpoint(folder: Path) -> Path:
    """`folder` if it is a checkpoint, and a run's latest checkpoint otherwise."""
    latest = folder / "latest"
    newest = saved_checkpoints(folder)[-1:]  # a copy of `latest`, if there is one
    if newest and latest.exists() and not is_intact(latest) and is_intact(newest[0]):
        warnings.warn(f"{latest} is damaged; using its copy, {newest[0]}", stacklevel=2)
        return newest[0]
    for candidate in (folder, latest, *newest, folder / "best"):
        if (candidate / MANIFEST).exists():
            return candidate
    if (folder / CONFIG).exists():
        raise FantomesError(f"the run {folder} has no checkpoint yet")
    raise FantomesError(f"{folder} is neither a run nor a checkpoint: {MANIFEST} is missing")


def checkpoint_folder(name: str | PathLike[str]) -> Path | None:
    """The checkpoint that a shipped name or a folder stands for. None if `name` is neither."""
    ours = shipped.checkpoints(retired=True)
    if isinstance(name, str) and name in ours:
        return ours[name]
    path = user_path(name)
    return find_checkpoint(path) if os.path.isdir(path) else None  # noqa: PTH112 (Path raises on a long name)


def pinned(name: str, weights: str) -> str:
    """The name that has these weights today, given the name that once had them."""
    if is_exported(name) and OnnxAgent.open(name).weights_hash == weights:
        return name
    for candidate in (name, *_earlier_versions(name)):
        with suppress(FantomesError):
            folder = checkpoint_folder(candidate)
            if folder and Checkpoint.open(folder).hash == weights:
                return candidate
    raise FantomesError(
        f"{name} no longer has the weights that it had at the start ({weights}); put them back, "
        "or start a new run against today's, with init_from"
    )


def _earlier_versions(name: str) -> list[str]:
    """Where a name's earlier weights may be: under another shipped name of the same role, or elsewhere in its run."""
    ours = shipped.checkpoints(retired=True)
    if name in ours:
        roles = {other: Checkpoint.open(folder).manifest.role for other, folder in ours.items()}
        return [other for other, role in roles.items() if role == roles[name]]
    path = user_path(name)
    runs = [path, path.parent]  # it may be a run, or a run's `latest` or `best`
    return [str(folder) for run in runs for folder in (*saved_checkpoints(run), run / "best")]
