"""A network behind sb3-contrib's policy interface."""

from functools import cached_property
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution, MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from fantomes_training.agents.trained import build_network
from fantomes_training.config import load_config
from fantomes_training.games import profile_of
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.inference import run_network
from fantomes_training.networks.network import NetworkFactory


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
        self.config, self.bf16 = load_config(config), False
        self.network = (
            build_network(self.config.make_game(), self.config.network, factory) if network is None else network
        )
        self._learning_rate = lr_schedule(1)

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:  # type: ignore[override]
        """SB3 saves one. `train` has its own, and says there why this one is made late."""
        return torch.optim.Adam(self.parameters(), self._learning_rate)

    def as_agent(self) -> NetworkAgent:
        config = self.config
        return profile_of(config.game).agent(self.network.eval(), config.make_game(), config.role, config)

    def _distribution_and_values(self, obs: Any, action_masks: Any) -> tuple[MaskableDistribution, Tensor]:
        masks = torch.as_tensor(obs["action_mask"] if action_masks is None else action_masks).cpu().numpy()
        observations, masks = obs["observation"].cpu().numpy(), masks.reshape(obs["action_mask"].shape)
        policy, values, _ = run_network(self.network, observations, masks, self.bf16)
        logits = policy.dense(policy.logits, -1e8)
        return MaskableCategoricalDistribution(logits.shape[1]).proba_distribution(logits), values[:, None]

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
