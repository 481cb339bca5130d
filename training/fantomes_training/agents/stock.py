"""A MaskablePPO `.zip` as an agent. Loading one, or its normaliser, runs the pickled code in it."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from fantomes.adapters.spaces import observation_space
from fantomes.agents import Agent, legal_pairs
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.agents.sb3_policy import NetworkPolicy
from fantomes_training.games import profile_of
from fantomes_training.networks.legal_policy import LegalPolicy


class StockAgent:
    def __init__(self, model: MaskablePPO, game: Game[Any], role: str | None, normaliser: VecNormalize | None) -> None:
        self.network, self.game, self.role, self._normaliser = model.policy.eval(), game, role, normaliser

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits, (rows, actions) = self._distribution(observations, action_masks).logits, legal_pairs(action_masks)
        chosen: Array = actions[LegalPolicy(rows, actions, logits[rows, actions], action_masks.shape).sample(rng)]
        return chosen

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        shares: Array = self._distribution(observations, action_masks).probs.numpy()
        return shares

    def _distribution(self, observations: Array, action_masks: Array) -> Any:
        seen: Any = {"observation": observations, "action_mask": action_masks}
        seen = seen if self._normaliser is None else self._normaliser.normalize_obs(seen)
        with torch.no_grad():
            inputs = {key: torch.tensor(array) for key, array in seen.items()}
            return self.network.get_distribution(inputs, action_masks != 0).distribution


def load_zip(path: Path) -> Agent:
    if not path.is_file():
        raise FantomesError(f"{path}: no such file")
    try:
        model = MaskablePPO.load(path, device="cpu")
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
        warnings.warn(f"{path} does not say which role and rules it learned; give --role and --rule", stacklevel=2)
    return kind(**options), role


def _normaliser(path: Path, model: MaskablePPO) -> VecNormalize | None:
    """SB3 keeps the raw observation apart only under `VecNormalize`, which may have scaled the rewards alone."""
    last = model._last_obs
    if model._last_original_obs is None or (isinstance(last, dict) and all(a.dtype == np.int8 for a in last.values())):
        return None
    as_callbacks_name_it = re.sub(r"(_\d+_steps)$", r"_vecnormalize\1", path.stem)
    for file in (path.with_suffix(".pkl"), path.with_name(f"{as_callbacks_name_it}.pkl")):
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
        f"save them beside it, with env.save({str(path.with_suffix('.pkl'))!r})"
    )
