"""Agents, training and evaluation for the games of `fantomes`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fantomes_training.best_response import exploit
    from fantomes_training.evaluation import evaluate
    from fantomes_training.ludicitude.census import solve
    from fantomes_training.round_robin import tournament
    from fantomes_training.specs import load_agent
    from fantomes_training.trainer import train

__all__ = ["evaluate", "exploit", "load_agent", "solve", "tournament", "train"]

# Imported on first use, because torch takes seconds to load and `fantomes --help` should not.
_HOMES = {
    "evaluate": "evaluation",
    "exploit": "best_response",
    "solve": "ludicitude.census",
    "tournament": "round_robin",
    "load_agent": "specs",
    "train": "trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
