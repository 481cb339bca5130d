"""Ludicitude's profile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.solver import Perfect
from fantomes.ludicitude.team import GhostTeam
from fantomes.match import Watcher
from fantomes.traits import role_of
from fantomes_training.games.ludicitude.value_kept import ValueKept
from fantomes_training.games.profile import Compound, Profile
from fantomes_training.networks.shape import NetworkShape

if TYPE_CHECKING:
    from fantomes_training.networks.network import Network


def _team(game: Game[Any], members: Sequence[Agent], budget: int | None) -> Agent:
    if any(role_of(member, game) == "pacman" for member in members):
        raise FantomesError("a member of this team plays only pacman")
    return GhostTeam(*members)


class LudicitudeProfile(Profile):
    compounds: ClassVar = {
        "team": Compound(2, "a team names one agent for each ghost, as in team:ghosts,heuristic", _team)
    }

    def network(self, game: Any, network: NetworkShape) -> Network:
        from fantomes_training.games.ludicitude.network import LudicitudeNetwork

        return LudicitudeNetwork(game, network)

    def watchers(self, game: Ludicitude, agent: Agent, opponent: Agent) -> list[Watcher]:
        return [ValueKept(game)] if isinstance(opponent, Perfect) else []
