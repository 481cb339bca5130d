"""Fantômes (Geister) and Ludicitude as reinforcement-learning environments."""

import importlib
from typing import Any

from fantomes import geister_v0, ludicitude_v0
from fantomes.adapters.gymnasium import register_environments
from fantomes.agents import Agent
from fantomes.batch import make_batch
from fantomes.errors import FantomesError, IllegalMoveError
from fantomes.forks import limit_torch_threads_after_fork
from fantomes.registry import make_game

__version__ = "0.3.0"
__all__ = ["Agent", "FantomesError", "IllegalMoveError", "geister_v0", "ludicitude_v0", "make_batch", "make_game"]

register_environments()
limit_torch_threads_after_fork()


def __getattr__(name: str) -> Any:
    if name == "sb3":  # it imports torch, so only on demand
        return importlib.import_module("fantomes.sb3")
    raise AttributeError(f"module 'fantomes' has no attribute {name!r}")
