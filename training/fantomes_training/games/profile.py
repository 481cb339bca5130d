"""All that training knows of one game. Methods import torch when they are called, so that a config loads without it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.match import Watcher
from fantomes_training.games.charts import Chart
from fantomes_training.games.opponent import Opponent
from fantomes_training.games.tutor import Tutor

if TYPE_CHECKING:
    from torch import nn

    from fantomes_training.networks.agent import NetworkAgent
    from fantomes_training.networks.network import Network


@dataclass(frozen=True)
class Compound:
    """An agent made of others, which a spec names as `PREFIX:SPEC,SPEC`."""

    members: int
    usage: str  # for a spec with another number of members
    build: Callable[[Game[Any], Sequence[Agent], int | None], Agent]  # also given a search's budget, if one is set


# Finds a script that beats an agent, and says in sentences how it plays. Its last argument is told the progress.
ScriptSearch: TypeAlias = Callable[
    [Game[Any], Agent, np.random.Generator, Callable[[float], None]], tuple[Agent, list[str]]
]


class Profile:
    """These defaults serve any game. An argument named after a config's section is that section."""

    keys: ClassVar[tuple[str, ...]] = ()  # the dotted config keys that only this game reads
    exclusive_keys: ClassVar[tuple[str, ...]] = ()  # those of them that another game refuses
    network_keys: ClassVar[tuple[str, ...]] = ()  # those outside `network` that need its built-in network
    compounds: ClassVar[Mapping[str, Compound]] = {}  # by prefix
    exploits: ClassVar[Mapping[str, ScriptSearch]] = {}  # what `exploit --with` offers besides PPO
    charts: ClassVar[tuple[Chart, ...]] = ()  # its own plots in a report

    def network(self, game: Game[Any], network: Any) -> Network:
        from fantomes_training.networks.network import Network

        return Network(game, network)

    def loss_weights(self, ppo: Any) -> dict[str, float]:
        """The weight of each of its network's `Heads.losses`, and of its tutor's."""
        return {}

    def tutor(self, game: Any, ppo: Any, seed: int) -> Tutor:
        return Tutor(game)

    def check_play(self, play: Any, network: Any | None) -> None:
        """Refuse a way to play that the network does not allow. `network` is None for a user's own."""

    def agent(self, network: nn.Module, game: Game[Any], role: str | None, play: Any) -> NetworkAgent:
        from fantomes_training.networks.agent import NetworkAgent

        return NetworkAgent(network, game, role, play.temperature)

    def pool_member(self, agent: Agent, pool: Any) -> Opponent:
        """How a past self or a fixed agent plays in the pool."""
        return Opponent(agent)

    def own_opponent(self, game: Game[Any], learner: Agent, pool: Any) -> tuple[Opponent, float] | None:
        """An opponent of the game's own, if `pool` asks for one, and its share of the pool's games."""
        return None

    def watchers(self, game: Any, agent: Agent, opponent: Agent) -> list[Watcher]:
        """What adds the game's own figures to an evaluation of `agent`."""
        return []

    def rules_and_role(self, parts: Mapping[str, Array]) -> tuple[dict[str, Any], str | None]:
        """The options and the role that some unpacked observations of one environment give away."""
        return {}, None
