"""Fantômes (Geister) as a PettingZoo AEC environment."""

from typing import Any

from fantomes.adapters.aec import GameEnv
from fantomes.geister.colourings import sample_states
from fantomes.geister.game import Geister

__all__ = ["env", "layout", "sample_states"]

layout = Geister.layout


def env(*, render_mode: str | None = None, viewer: str | None = None, **options: Any) -> GameEnv:
    """Options: `max_plies`, `observability`, `on_illegal`. Drawings show what `viewer` sees, or everything."""
    return GameEnv(Geister(**options), render_mode, viewer)
