"""Stable-Baselines3 models: our network behind its policy interface, and a saved MaskablePPO as an agent."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution, MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from fantomes.actions import legal_pairs
from fantomes.adapters import observation_space
from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.agents.random_state import keeping_random_state
from fantomes_training.agents.trained import build_network
from fantomes_training.config import load_config
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import LegalPolicy, NetworkAgent, run_network
from fantomes_training.networks.network import NetworkFactory, Recall, memory_size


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
        self._states: Array = np.zeros(1, np.float32)
        self.network = (
            build_network(self.config.make_game(), self.config.network, factory) if network is None else network
        )
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1))  # SB3 saves one; `train` has its own

    def as_agent(self) -> NetworkAgent:
        config = self.config
        return profile_of(config.game).agent(self.network.eval(), config.make_game(), config.role, config)

    def _distribution_and_values(
        self, obs: Any, action_masks: Any, recall: Recall | None = None
    ) -> tuple[MaskableDistribution, Tensor]:
        masks = torch.as_tensor(obs["action_mask"] if action_masks is None else action_masks).cpu().numpy()
        observations, masks = obs["observation"].cpu().numpy(), masks.reshape(obs["action_mask"].shape)
        if recall is None and memory_size(self.network):
            raise FantomesError("this network has memory: ask it through `predict`, with `episode_start`")
        policy, values, _ = run_network(self.network, observations, masks, self.bf16, None, recall)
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
        """A memory is carried for each environment and seat. It is kept here too, for a caller that only passes
        `episode_start`: sb3-contrib's `evaluate_policy` drops the `state` that it is given."""
        if not (size := memory_size(self.network)) or (state is None and episode_start is None):
            return super().predict(observation, state, episode_start, deterministic, action_masks)
        self.set_training_mode(False)
        obs: Any
        obs, is_batch = self.obs_to_tensor(observation)
        seen, starts = obs["observation"].cpu().numpy(), np.asarray(episode_start, bool).reshape(-1, 1, 1)
        blank = np.zeros((len(seen), len(GAMES[self.config.game].agents), size), np.float32)
        states = self._states = blank if starts.all() else np.where(starts, blank, state[0] if state else self._states)
        places = np.arange(len(seen)), profile_of(self.config.game).seats(seen)
        with torch.no_grad():
            distribution = self._distribution_and_values(obs, action_masks, recall := Recall(states[places]))[0]
        states[places], actions = recall.after, distribution.get_actions(deterministic).cpu().numpy()
        return actions if is_batch else actions[0], (states,)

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


class StockAgent(Agent):
    def __init__(self, model: MaskablePPO, game: Game[Any], role: str | None, normaliser: VecNormalize | None) -> None:
        self.network, self.game, self.role, self._normaliser = model.policy.eval(), game, role, normaliser

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits, (rows, actions) = self._distribution(observations, action_masks).logits, legal_pairs(action_masks)
        return actions[LegalPolicy(rows, actions, logits[rows, actions], action_masks.shape).sample(rng)]

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        return self._distribution(observations, action_masks).probs.numpy()

    def _distribution(self, observations: Array, action_masks: Array) -> Any:
        seen: Any = {"observation": observations, "action_mask": action_masks}
        seen = seen if self._normaliser is None else self._normaliser.normalize_obs(seen)
        with torch.no_grad():
            inputs = {key: torch.tensor(array) for key, array in seen.items()}
            return self.network.get_distribution(inputs, action_masks != 0).distribution


def load_zip(path: Path) -> Agent:
    """This runs the pickled code in the file, and in its normaliser."""
    if not path.is_file():
        raise FantomesError(f"{path}: no such file")
    try:
        with keeping_random_state():  # with a seed, SB3 would also reseed the GPUs and change cuDNN's settings
            model = MaskablePPO.load(path, device="cpu", seed=None)
    except Exception as error:  # SB3 and pickle raise nearly anything for a wrong file
        raise FantomesError(f"{path} is not a saved MaskablePPO model: {error}") from None
    if isinstance(model.policy, NetworkPolicy):  # a callback of `train` saved it
        return model.policy.as_agent()
    kind = next((game for game in GAMES.values() if observation_space(game()) == model.observation_space), None)
    if kind is None:
        raise FantomesError(f"{path} was not trained on the observations of a fantomes environment")
    normaliser = _normaliser(path, model)
    return StockAgent(model, *_trained_for(path, model, kind), normaliser)


def _trained_for(path: Path, model: MaskablePPO, kind: type[Game[Any]]) -> tuple[Game[Any], str | None]:
    """Our environments stamp their observation space. The last observation, if it is kept, may be more recent."""
    stamp = vars(model.observation_space).get("made_for", {})
    options, role = stamp.get("options", {}), stamp.get("role")
    last = model._last_obs if model._last_original_obs is None else model._last_original_obs
    if isinstance(last, dict):
        shown, role = profile_of(kind.name).rules_and_role(kind.layout.unpack(last))
        options = options | shown
    elif kind.roles and not stamp:
        warnings.warn(f"{path} does not say which role and rules it learned; give `role=` and `rules=`", stacklevel=2)
    return kind(**options), role


def _normaliser(path: Path, model: MaskablePPO) -> VecNormalize | None:
    """SB3 keeps the raw observation apart only under `VecNormalize`, which may have scaled the rewards alone."""
    last = model._last_obs
    if model._last_original_obs is None or (isinstance(last, dict) and all(a.dtype == np.int8 for a in last.values())):
        return None
    stem = re.sub(r"(?i)\.zip$", "", path.name)  # SB3 adds no suffix to a name with a dot
    as_callbacks_name_it = re.sub(r"(_\d+_steps)$", r"_vecnormalize\1", stem)
    for file in (path.with_name(f"{stem}.pkl"), path.with_name(f"{as_callbacks_name_it}.pkl")):
        if file.is_file():
            try:
                normaliser = pickle.loads(file.read_bytes())
            except Exception as error:
                raise FantomesError(f"{file} is not a saved VecNormalize: {error}") from None
            if not isinstance(normaliser, VecNormalize) or normaliser.observation_space != model.observation_space:
                raise FantomesError(f"{file} is not the VecNormalize of {path}")
            return normaliser
    raise FantomesError(
        f"{path} was trained under VecNormalize, and plays wrongly without its statistics; "
        f"save them beside it, with env.save({str(path.with_name(f'{stem}.pkl'))!r})"
    )
