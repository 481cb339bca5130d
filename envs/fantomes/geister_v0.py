"""Fantômes (Geister) as a PettingZoo AEC environment."""

from typing import Any

from fantomes.adapters.pettingzoo import GameEnv
from fantomes.geister.game import Geister
from fantomes.geister.observation import sample_states

__all__ = ["env", "layout", "sample_states"]

layout = Geister.layout


def env(*, render_mode: str | None = None, viewer: str | None = None, **options: Any) -> GameEnv:
    """Options: `max_plies`, `observability`, `endgame`, `on_illegal`. Drawings show what `viewer` sees, or all."""
    return GameEnv(Geister(**options), render_mode, viewer)
