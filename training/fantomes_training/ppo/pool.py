"""The learner's past selves, any fixed agents and any rivals, as one opponent."""

import copy
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from fantomes.agents import BLOCK, Agent, act_by_row
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import PoolConfig
from fantomes_training.geister.whims import Whimsical
from fantomes_training.network_agent import NetworkAgent
from fantomes_training.ppo.rival import Rival


class Pool(NetworkAgent):
    """One past self, drawn evenly, plays for a whole rollout: a single batch is much faster than several."""

    def __init__(
        self, learner: nn.Module, game: Game[Any], config: PoolConfig, agents: Sequence[Agent], rivals: Sequence[Rival]
    ) -> None:
        super().__init__(copy.deepcopy(learner).eval(), game)
        self.config, self.agents, self.rivals = config, agents, rivals
        self.members: deque[dict[str, Tensor]] = deque(maxlen=config.size)
        self.next_addition = 0
        self.turns = 0  # of practice, taken so far by all rivals

    def prepare_rollout(self, learner: nn.Module, steps: int, rng: np.random.Generator) -> None:
        if steps >= self.next_addition:
            self.members.append(copy.deepcopy(learner.state_dict()))
            self.next_addition = steps + self.config.every
        self.network.load_state_dict(self.members[int(rng.integers(len(self.members)))])
        for rival in self.rivals:
            rival.decisions.clear()

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        players: list[Any] = [super(), *self.agents]
        if whims := self.config.whims:
            players = [Whimsical(one, whims) if isinstance(one, NetworkAgent) else one for one in (self, *self.agents)]
        numbers = games // len(self.game.agents) % BLOCK  # so the choice is the same for a whole game
        choice = numbers % len(players)
        if self.rivals:
            choice = np.where(numbers % 2, len(players) + numbers // 2 % len(self.rivals), numbers // 2 % len(players))
        return act_by_row([*players, *self.rivals], choice, observations, action_masks, rng, games)
