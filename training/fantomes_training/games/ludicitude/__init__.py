"""What training and evaluation know of Ludicitude in particular."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array, pack_bits
from fantomes.ludicitude.board import BOARDS, TRACK_OF, Board
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.players import GhostTeam
from fantomes.ludicitude.rules import COLOURS
from fantomes.ludicitude.solver import Perfect
from fantomes.match import Watcher
from fantomes_training.config import Config, NetworkConfig, PPOConfig
from fantomes_training.games.ludicitude.figures import CHARTS, ValueKept
from fantomes_training.games.profile import Compound, Predict, Profile, Teacher

if TYPE_CHECKING:
    from fantomes_training.networks.network import Network


def _team(game: Game[Any], *ghosts: Agent) -> Agent:
    if any(ghost.role_in(game) == "pacman" for ghost in ghosts):
        raise FantomesError("a member of this team plays only pacman")
    return GhostTeam(*ghosts)


def _search(game: Ludicitude, agent: Agent, budget: int) -> Agent:
    from fantomes_training.games.ludicitude.search import LudicitudeSearch

    return LudicitudeSearch(agent, game, budget)


class LudicitudeProfile(Profile):
    compounds: ClassVar = {
        "team": Compound(_team, "a team names one agent for each ghost, as in team:ghosts,heuristic", members=2),
        "search": Compound(_search, "a search names one agent, as in search:pacman", options={"budget": 40_000}),
    }
    charts = CHARTS

    def network(self, game: Any, config: NetworkConfig) -> Network:
        from fantomes_training.games.ludicitude.network import LudicitudeNetwork

        return LudicitudeNetwork(game, config)

    def loss_weights(self, ppo: PPOConfig) -> dict[str, float]:
        return {"solver_loss": ppo.solver_coef, "refutation_loss": ppo.refutation_coef}

    def teacher(self, game: Ludicitude, config: Config, predict: Predict) -> Teacher | None:
        from fantomes_training.games.ludicitude.distillation import SolverTeacher

        is_taught = config.ppo.solver_coef or config.ppo.refutation_coef
        return SolverTeacher(game, config, predict) if is_taught else None

    def watchers(self, game: Ludicitude, agent: Agent, opponent: Agent) -> list[Watcher]:
        return [ValueKept(game)] if isinstance(opponent, Perfect) else []

    def seats(self, observations: Array) -> Array:
        return observations[:, Ludicitude.layout.slices["agent"]].argmax(axis=1)

    def rules_and_role(self, parts: Mapping[str, Array]) -> tuple[dict[str, Any], str | None]:
        three_dice, teleport, trap, hidden = map(bool, parts["rules"][0])
        black = np.flatnonzero(parts["colours"][0] == COLOURS.index("black")).tolist()
        links = [(black[k], b) for k, b in np.argwhere(parts["links"][0]).tolist() if TRACK_OF[black[k]] != TRACK_OF[b]]
        board = Board.of(black, links)
        options: dict[str, Any] = {
            "board": next((name for name in BOARDS if BOARDS[name] == board), {"black": black, "links": board.links}),
            "target": 2 + three_dice,
            "teleport": teleport,
            "capture": "trap" if trap else "contact",
            "hidden_objectives": hidden,
        }
        if (radius := int(pack_bits(parts["view_radius"][0]))) < 15:  # four bits show no wider one
            options["view_radius"] = radius or None
        return options, Ludicitude.roles[Ludicitude.sides[parts["agent"][0].argmax()]]
