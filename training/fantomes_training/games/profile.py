"""All that training knows of one game. Methods import torch when they are called, so that scripts need none."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.match import Watcher
from fantomes.replay import Replay
from fantomes_training.config import Config, NetworkConfig, Play, PoolConfig, PPOConfig
from fantomes_training.games.charts import Chart

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fantomes_training.networks.inference import LegalPolicy, NetworkAgent, Prediction
    from fantomes_training.networks.network import Network


Figures: TypeAlias = dict[str, float]  # for the run's metrics, by column
Predict: TypeAlias = Callable[[Array, Array], "Prediction"]  # the learner's network, on observations and action masks


class League(Agent, ABC):
    """A game's own opponent in the pool, which changes as the run goes on."""

    is_stateless = False

    @abstractmethod
    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures: ...

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """All that `restore` needs for the run to go on exactly."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array]) -> None: ...


class Teacher(Protocol):
    """Adds losses of distillation. Each rank has its own."""

    @property
    def game(self) -> Game[Any]:
        """Training deals its games from this one."""

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        """`steps` and `rng` are this rank's."""

    def losses(self, observations: Array, policy: LegalPolicy, values: Tensor) -> dict[str, Tensor]:
        """By name, as `Profile.loss_weights` has them."""

    def state_dict(self) -> dict[str, Array]:
        """All that the run needs to go on exactly. It may be empty."""

    def load_state_dict(self, state: Mapping[str, Array]) -> None: ...


@dataclass(frozen=True)
class Compound:
    """An agent made of others, which a spec names as `PREFIX:SPEC,SPEC`."""

    build: Callable[..., Agent]  # given the game, each member, and each option by name
    usage: str  # the error for a spec with the wrong number of members
    members: int = 1
    options: Mapping[str, float] = field(default_factory=dict)  # with their defaults
    # If the last member is optional: its default, by the name of the first.
    reserves: Mapping[str, str] = field(default_factory=dict)
    goes_inside: str | None = None  # a prefix that is moved out of its first member, so that either order is one agent


# Finds a script that beats an agent, and says in sentences how it plays. Its last argument is told the progress.
ScriptSearch: TypeAlias = Callable[
    [Game[Any], Agent, np.random.Generator, Callable[[float], None]], tuple[Agent, list[str]]
]


class ExactResponse(NamedTuple):
    """What an exact best response to an agent finds."""

    figures: dict[str, Any]
    replays: list[Replay]  # the games that show the agent's mistakes; the caller names their players


# Computes that from a game, an agent, its side, a number of deals or None, a seed, and what is told the progress.
ExactSearch: TypeAlias = Callable[[Any, Agent, int, int | None, int, Callable[[float], None]], ExactResponse]


class Profile:
    """A game's own network, agents, figures and plots. The defaults serve any game."""

    compounds: ClassVar[Mapping[str, Compound]] = {}  # by prefix
    exploits: ClassVar[Mapping[str, ScriptSearch]] = {}  # what `exploit --with` offers besides PPO
    exact_exploits: ClassVar[Mapping[str, ExactSearch]] = {}  # its exact ones
    charts: ClassVar[tuple[Chart, ...]] = ()  # its own plots in a report
    recommended: ClassVar[Mapping[str, str]] = {}  # the spec of the shipped player to use, by purpose

    def check_config(self, game: Any, config: Config) -> None:
        """Refuse keys that this game cannot train with under the config's rules."""

    def network(self, game: Game[Any], config: NetworkConfig) -> Network:
        from fantomes_training.networks.network import Network

        return Network(game, config)

    def loss_weights(self, ppo: PPOConfig) -> dict[str, float]:
        """The weight of each of its network's `Heads.losses`, and of its teacher's."""
        return {}

    def teacher(self, game: Any, config: Config, predict: Predict) -> Teacher | None:
        return None

    def agent(self, network: nn.Module, game: Game[Any], role: str | None, play: Play) -> NetworkAgent:
        from fantomes_training.networks.inference import NetworkAgent

        return NetworkAgent(network, game, role, play.temperature)

    def pool_member(self, agent: Agent, pool: PoolConfig) -> Agent:
        """How a past self or a fixed agent plays in the pool."""
        return agent

    def league(self, game: Game[Any], learner: Agent, pool: PoolConfig) -> League | None:
        """The opponent of `pool.styles`."""
        return None

    def seats(self, observations: Array) -> Array:
        """Which agent each observation is of, where a side has several."""
        return np.zeros(len(observations), np.intp)

    def watchers(self, game: Any, agent: Agent, opponent: Agent) -> list[Watcher]:
        """The watchers that add the game's own figures to an evaluation of `agent`."""
        return []

    def exploitability(self, game: Any, agent: Agent, seed: int) -> dict[str, Any]:
        """Where a best response can be computed: `exploitability`, and `sampled_games` or None if it is exact."""
        return {}

    def run_exploitability(self, game: Any, agent: Agent, config: Config) -> dict[str, Any]:
        """The same in a run's evaluation, where the config may ask for more. The lowest picks `best/`."""
        return self.exploitability(game, agent, config.seed)

    def samples_exploitability(self, config: Config) -> bool:
        """Whether this config's agent can only be sampled, where another config's would be measured exactly."""
        return False

    def rules_and_role(self, parts: Mapping[str, Array]) -> tuple[dict[str, Any], str | None]:
        """The options and the role that can be read from some unpacked observations of one environment."""
        return {}, None
