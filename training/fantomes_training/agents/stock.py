"""A stock MaskablePPO `.zip` as an agent. Loading one runs the pickled code in it."""

from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from fantomes.adapters.spaces import observation_space
from fantomes.agents import legal_pairs
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.registry import GAMES
from fantomes_training.networks.legal_policy import LegalPolicy


class StockAgent:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FantomesError(f"{path}: no such file")
        try:
            model = MaskablePPO.load(path, device="cpu")
        except Exception as error:  # SB3 and pickle raise nearly anything for a wrong file
            raise FantomesError(f"{path} is not a saved MaskablePPO model: {error}") from None
        game = next((game for game in GAMES.values() if observation_space(game()) == model.observation_space), None)
        if game is None:
            raise FantomesError(f"{path} was not trained on the observations of a fantomes environment")
        self.network, self.game, self.role = model.policy.eval(), game(), None
        if game.roles and isinstance(model._last_obs, dict):  # its last observation says which pawn it learned
            self.role = game.roles[game.sides[game.layout.unpack(model._last_obs)["agent"][0].argmax()]]

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        inputs = {"observation": torch.tensor(observations), "action_mask": torch.tensor(action_masks)}
        with torch.no_grad():
            distribution = self.network.get_distribution(inputs, action_masks != 0).distribution
        rows, actions = legal_pairs(action_masks)
        policy = LegalPolicy(rows, actions, distribution.logits[rows, actions], action_masks.shape)  # type: ignore[union-attr]
        chosen: Array = actions[policy.sample(rng)]
        return chosen
