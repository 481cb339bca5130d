"""What `train` was asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from fantomes_training.agents.specs import Spec
from fantomes_training.config import Config
from fantomes_training.runs.user_code import UserCode

Monitor: TypeAlias = Callable[[float, dict[str, float]], None]


@dataclass(frozen=True)
class Request:
    """The arguments of `train`, once they are read. Each stage of a run gets a request of its own.

    A pin is the hash of the weights that a checkpoint's name must have. With it, a run goes on against the same
    weights after the name has been given others.
    """

    config: Config
    path: Path
    code: UserCode
    resume: bool = False
    opponent: Spec | None = None  # it joins `code` once `pins` are known
    pins: Mapping[str, str] = field(default_factory=dict)  # by checkpoint name
    first_stage: int | None = None
    is_stage: bool = False
    callbacks: Sequence[Any] = ()
    monitor: Monitor | None = None
    progress: bool = False
