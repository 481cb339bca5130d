"""Agents, training and evaluation for the games of `fantomes`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fantomes_training.agents.export import export
    from fantomes_training.agents.specs import list_agents, load_agent
    from fantomes_training.agents.trained import save_agent
    from fantomes_training.evaluation.ratings import tournament
    from fantomes_training.evaluation.scores import evaluate, solve
    from fantomes_training.runs.exploit import exploit
    from fantomes_training.runs.metrics import read_metrics
    from fantomes_training.runs.recording import record
    from fantomes_training.runs.training import train
    from fantomes_training.sweeps import sweep

__all__ = ["evaluate", "exploit", "solve", "sweep", "tournament", "train"]
__all__ += ["export", "list_agents", "load_agent", "read_metrics", "record", "save_agent"]

# Imported on first use, because torch takes seconds to load and `fantomes --help` should not.
_HOMES = {
    "evaluate": "evaluation.scores",
    "exploit": "runs.exploit",
    "export": "agents.export",
    "solve": "evaluation.scores",
    "sweep": "sweeps",
    "tournament": "evaluation.ratings",
    "load_agent": "agents.specs",
    "list_agents": "agents.specs",
    "save_agent": "agents.trained",
    "read_metrics": "runs.metrics",
    "record": "runs.recording",
    "train": "runs.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
