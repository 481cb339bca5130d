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
from fantomes_training.games.ludicitude import exploitability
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
    exact_exploits: ClassVar = {"solver": exploitability.exact_response}

    def check_config(self, game: Ludicitude, config: Config) -> None:
        exploitability.check_config(game, config)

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

    def run_exploitability(self, game: Ludicitude, agent: Agent, config: Config) -> dict[str, Any]:
        return exploitability.run_exploitability(game, agent, config) if config.evaluation.solver_deals else {}

    def seats(self, observations: Array) -> Array:
        return observations[:, Ludicitude.layout.slices["agent"]].argmax(axis=1)

    def rules_and_role(self, parts: Mapping[str, Array]) -> tuple[dict[str, Any], str | None]:
        three_dice, teleport, trap, hidden = map(bool, parts["rules"][0])
        options: dict[str, Any] = {
            "board": _board_option(parts["colours"][0], parts["links"][0]),
            "target": 3 if three_dice else 2,
            "teleport": teleport,
            "capture": "trap" if trap else "contact",
            "hidden_objectives": hidden,
        }
        radius = int(pack_bits(parts["view_radius"][0]))
        if radius < 15:  # four bits show no wider one
            options["view_radius"] = radius or None
        side = Ludicitude.sides[parts["agent"][0].argmax()]
        return options, Ludicitude.roles[side]


def _board_option(colours: Array, neighbours: Array) -> str | dict[str, Any]:
    """The board that an observation shows, by its name if it has one. `neighbours` are those of its black cards."""
    black = np.flatnonzero(colours == COLOURS.index("black")).tolist()
    pairs = [(black[row], card) for row, card in np.argwhere(neighbours).tolist()]
    board = Board.of(black, [(start, end) for start, end in pairs if TRACK_OF[start] != TRACK_OF[end]])
    for name, named_board in BOARDS.items():
        if named_board == board:
            return name
    return {"black": black, "links": board.links}
