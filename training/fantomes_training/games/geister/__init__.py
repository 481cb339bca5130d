"""Geister's profile: its network, agents, opponents and figures. What needs torch is imported on first use."""

from __future__ import annotations

import warnings
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.geister.endgames import DEFAULT_GAMES, Endgame, is_exact
from fantomes.geister.game import Geister
from fantomes.match import Watcher
from fantomes_training.config import Config, NetworkConfig, Play, PoolConfig, PPOConfig
from fantomes_training.games.geister.evolution import StyleLeague, best_style
from fantomes_training.games.geister.figures import CHARTS, Bluff
from fantomes_training.games.profile import Compound, League, Profile

if TYPE_CHECKING:
    from torch import nn

    from fantomes_training.networks.inference import NetworkAgent
    from fantomes_training.networks.network import Network


def _search(game: Game[Any], agent: Agent, budget: int) -> Agent:
    from fantomes_training.games.geister.search import GeisterSearch

    return GeisterSearch(agent, game, budget)


def _adaptive(game: Game[Any], *networks: Agent) -> Agent:
    from fantomes_training.games.geister.adaptive import AdaptiveAgent

    return AdaptiveAgent(networks)


_endgame = lru_cache(maxsize=1)(Endgame)  # a run builds its tree once


class GeisterProfile(Profile):
    compounds: ClassVar = {
        "search": Compound(_search, "a search names one agent, as in search:geister", options={"budget": 720}),
        "adaptive": Compound(
            _adaptive,
            "adaptive: takes an agent, and at most one reserve",
            members=2,
            reserves={"geister": "geister-reserve"},
            goes_inside="search",
        ),
    }
    exploits: ClassVar = {"styles": best_style}
    charts = CHARTS
    recommended: ClassVar = {
        "against people": "adaptive:geister",
        "in a tournament": "adaptive:geister",
        "for export": "geister",
    }

    def network(self, game: Game[Any], config: NetworkConfig) -> Network:
        from fantomes_training.games.geister.network import GeisterNetwork

        return GeisterNetwork(game, config)

    def loss_weights(self, ppo: PPOConfig) -> dict[str, float]:
        return {"belief_loss": ppo.belief_coef}

    def agent(self, network: nn.Module, game: Game[Any], role: str | None, play: Play) -> NetworkAgent:
        from fantomes_training.games.geister.agent import GeisterAgent

        return GeisterAgent(network, game, play.temperature, play.hunch)

    def pool_member(self, agent: Agent, pool: PoolConfig) -> Agent:
        from fantomes_training.games.geister.agent import NoisyOpponent
        from fantomes_training.networks.inference import NetworkAgent

        return NoisyOpponent(agent, pool.whims) if pool.whims and isinstance(agent, NetworkAgent) else agent

    def league(self, game: Game[Any], learner: Agent, pool: PoolConfig) -> League | None:
        return StyleLeague(game, learner, pool.share * pool.styles) if pool.styles else None

    def watchers(self, game: Geister, agent: Agent, opponent: Agent) -> list[Watcher]:
        return [Bluff(game, agent)]

    def samples_exploitability(self, config: Config) -> bool:
        return bool(config.rules["endgame"] and (config.network.memory or config.hunch))

    def exploitability(self, game: Geister, agent: Agent, seed: int) -> dict[str, Any]:
        if game.deals is None or game.options.observability == "full":
            return {}
        try:
            endgame = _endgame(game.deals.text, game.options.max_plies)
        except FantomesError as error:
            warnings.warn(f"there is no exploitability, since {error}", stacklevel=1)
            return {}
        figure = round(endgame.exploitability(agent, DEFAULT_GAMES, seed), 6)
        return {"exploitability": figure, "sampled_games": None if is_exact(agent) else DEFAULT_GAMES}
