"""Ludicitude as PettingZoo environments: AEC for all three pawns, Parallel for the two ghosts."""

from typing import Any

from fantomes.adapters.pettingzoo import GameEnv, TeamEnv
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.players import GhostTeam
from fantomes.ludicitude.rules import GHOST_SIDE
from fantomes.versus import AgentSpec

__all__ = ["GhostTeam", "env", "layout", "parallel_env"]

layout = Ludicitude.layout


def env(*, render_mode: str | None = None, viewer: str | None = None, **options: Any) -> GameEnv:
    """Options: `board`, `target`, `teleport`, `capture`, `view_radius`, `hidden_objectives`, `max_rounds`,
    `on_illegal`. Drawings show what `viewer` sees, or everything."""
    return GameEnv(Ludicitude(**options), render_mode, viewer)


def parallel_env(
    opponent: AgentSpec = "heuristic", *, render_mode: str | None = None, viewer: str | None = None, **options: Any
) -> TeamEnv:
    """The two ghosts, choosing at once, against a Pacman: an agent or its spec. Options as in `env`."""
    return TeamEnv(Ludicitude(**options), GHOST_SIDE, opponent, render_mode, viewer)
