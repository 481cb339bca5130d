"""Our network behind Stable-Baselines3's policy interface, for callbacks. Saved models name this module."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution, MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.agents.trained import build_network
from fantomes_training.config import load_config
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent, run_network
from fantomes_training.networks.network import NetworkFactory
from fantomes_training.networks.recurrence import RecurrentState, memory_size


class NetworkPolicy(MaskableActorCriticPolicy):
    """What callbacks see of the learner. A `.zip` that one saves names this class and its arguments."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        config: dict[str, Any],
        factory: NetworkFactory | None,
        network: nn.Module | None = None,
    ) -> None:
        """Without `network`, one is built for SB3 to load weights into."""
        BasePolicy.__init__(self, observation_space, action_space)  # the parent would build networks of its own
        self.config = load_config(config)
        self.bf16 = False
        self._states: Array = np.zeros(1, np.float32)  # (environments, seats, memory), once `predict` has run
        if network is None:
            network = build_network(self.config.make_game(), self.config.network, factory)
        self.network = network
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1))  # SB3 saves one; `train` has its own

    def as_agent(self) -> NetworkAgent:
        config = self.config
        return profile_of(config.game).agent(self.network.eval(), config.make_game(), config.role, config)

    def _distribution_and_values(
        self, obs: Any, action_masks: Any, recurrent: RecurrentState | None = None
    ) -> tuple[MaskableDistribution, Tensor]:
        masks = torch.as_tensor(obs["action_mask"] if action_masks is None else action_masks).cpu().numpy()
        masks = masks.reshape(obs["action_mask"].shape)
        observations = obs["observation"].cpu().numpy()
        if recurrent is None and memory_size(self.network):
            raise FantomesError("this network has memory: ask it through `predict`, with `episode_start`")
        policy, values, _ = run_network(self.network, observations, masks, self.bf16, None, recurrent)
        logits = policy.dense(policy.logits, -1e8)
        return MaskableCategoricalDistribution(logits.shape[1]).proba_distribution(logits), values[:, None]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
        action_masks: Array | None = None,
    ) -> tuple[Array, Any]:
        """A recurrent state is carried for each environment and seat.

        It is also kept here, because sb3-contrib's `evaluate_policy` passes `episode_start` but drops the `state`.
        """
        size = memory_size(self.network)
        if not size or (state is None and episode_start is None):
            return super().predict(observation, state, episode_start, deterministic, action_masks)
        self.set_training_mode(False)
        obs: Any
        obs, is_batch = self.obs_to_tensor(observation)
        seen = obs["observation"].cpu().numpy()
        starts = np.asarray(episode_start, bool).reshape(-1, 1, 1)
        states = np.zeros((len(seen), len(GAMES[self.config.game].agents), size), np.float32)
        if not starts.all():
            states = np.where(starts, states, state[0] if state else self._states)
        movers = (np.arange(len(seen)), profile_of(self.config.game).seats(seen))
        recurrent = RecurrentState(states[movers])
        with torch.no_grad():
            distribution, _ = self._distribution_and_values(obs, action_masks, recurrent)
        states[movers] = recurrent.after
        self._states = states
        actions = distribution.get_actions(deterministic).cpu().numpy()
        return (actions if is_batch else actions[0]), (states,)

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._distribution_and_values(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> tuple[Tensor, Tensor, Any]:
        distribution, values = self._distribution_and_values(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self._distribution_and_values(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._distribution_and_values(obs, None)[1]
