"""A saved MaskablePPO model as an agent. Loading one runs the pickled code in its file."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from fantomes.actions import legal_pairs
from fantomes.adapters import observation_space
from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.agents.random_state import keeping_random_state
from fantomes_training.agents.sb3_policy import NetworkPolicy
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import LegalPolicy


class StockAgent(Agent):
    """A model with one of SB3's own policies, behind the `VecNormalize` that it was trained with, if any."""

    def __init__(self, model: MaskablePPO, game: Game[Any], role: str | None, normaliser: VecNormalize | None) -> None:
        self.network = model.policy.eval()
        self.game = game
        self.role = role
        self._normaliser = normaliser

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if not len(observations):
            return np.zeros(0, np.int64)
        logits = self._distribution(observations, action_masks).logits
        rows, actions = legal_pairs(action_masks)
        return actions[LegalPolicy(rows, actions, logits[rows, actions], action_masks.shape).sample(rng)]

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        if not len(observations):
            return np.zeros(action_masks.shape, np.float32)
        return self._distribution(observations, action_masks).probs.numpy()

    @torch.no_grad()
    def _distribution(self, observations: Array, action_masks: Array) -> Any:
        seen: Any = {"observation": observations, "action_mask": action_masks}
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        inputs = {key: torch.tensor(array) for key, array in seen.items()}
        return self.network.get_distribution(inputs, action_masks != 0).distribution


def load_zip(path: Path) -> Agent:
    """The agent in a model's file, with the game, rules and role that it was trained for."""
    if not path.is_file():
        raise FantomesError(f"{path}: no such file")
    try:
        with keeping_random_state():  # with a seed, SB3 would also reseed the GPUs and change cuDNN's settings
            model = MaskablePPO.load(path, device="cpu", seed=None)
    except Exception as error:  # SB3 and pickle raise nearly anything for a wrong file
        raise FantomesError(f"{path} is not a saved MaskablePPO model: {error}") from None
    if isinstance(model.policy, NetworkPolicy):  # a callback of `train` saved it
        return model.policy.as_agent()
    for kind in GAMES.values():
        if observation_space(kind()) == model.observation_space:
            normaliser = _load_normaliser(path, model) if _was_normalised(model) else None
            game, role = _trained_for(path, model, kind)
            return StockAgent(model, game, role, normaliser)
    raise FantomesError(f"{path} was not trained on the observations of a fantomes environment")


def _trained_for(path: Path, model: MaskablePPO, kind: type[Game[Any]]) -> tuple[Game[Any], str | None]:
    """The game and the role. Our environments note them in their observation space.

    The model's last observation, if it was kept, may show those of later training in another environment.
    """
    noted = vars(model.observation_space).get("made_for", {})
    options = noted.get("options", {})
    role = noted.get("role")
    last = model._last_obs if model._last_original_obs is None else model._last_original_obs
    if isinstance(last, dict):
        shown, role = profile_of(kind.name).rules_and_role(kind.layout.unpack(last))
        options = options | shown
    elif kind.roles and not noted:
        warnings.warn(f"{path} does not say which role and rules it learned; give `role=` and `rules=`", stacklevel=2)
    return kind(**options), role


def _was_normalised(model: MaskablePPO) -> bool:
    """SB3 keeps the raw observation apart only under `VecNormalize`, which may have scaled the rewards alone."""
    if model._last_original_obs is None:
        return False
    last = model._last_obs
    return not (isinstance(last, dict) and all(array.dtype == np.int8 for array in last.values()))


def _load_normaliser(path: Path, model: MaskablePPO) -> VecNormalize:
    """The one that lies beside the model, under the same name or as SB3's `CheckpointCallback` names it."""
    stem = re.sub(r"(?i)\.zip$", "", path.name)  # SB3 adds no suffix to a name with a dot
    callback_stem = re.sub(r"(_\d+_steps)$", r"_vecnormalize\1", stem)
    candidates = [path.with_name(f"{stem}.pkl"), path.with_name(f"{callback_stem}.pkl")]
    file = next(filter(Path.is_file, candidates), None)
    if file is None:
        raise FantomesError(
            f"{path} was trained under VecNormalize, and plays wrongly without its statistics; "
            f"save them beside it, with env.save({str(candidates[0])!r})"
        )
    try:
        normaliser = pickle.loads(file.read_bytes())
    except Exception as error:
        raise FantomesError(f"{file} is not a saved VecNormalize: {error}") from None
    if not isinstance(normaliser, VecNormalize) or normaliser.observation_space != model.observation_space:
        raise FantomesError(f"{file} is not the VecNormalize of {path}")
    return normaliser
