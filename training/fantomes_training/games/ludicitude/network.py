"""The Ludicitude network: the built-in one on this game's features, with two more heads for `network.tactics`."""

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.observation import LAYOUT
from fantomes.ludicitude.rules import FIRST_KEY, KEYS, NUM_ACTIONS
from fantomes_training.config import NetworkConfig
from fantomes_training.games.ludicitude.features import (
    DICE_FEATURES,
    ENTRIES,
    FEATURES,
    TACTICS_FEATURES,
    TOP,
    Encoder,
    picks_key,
)
from fantomes_training.games.ludicitude.tactics import TRAITS
from fantomes_training.networks.arrays import Numbers, Tables, padded, rows_with
from fantomes_training.networks.network import Heads, Network
from fantomes_training.networks.recurrence import RecurrentState

_KEY_SHARPNESS = 8  # at first, the logits that a key gains for each unit of its value


class LudicitudeNetwork(Network):
    def __init__(self, game: Ludicitude, config: NetworkConfig) -> None:
        images = game.board.symmetries if config.symmetry else np.arange(CARDS)[None]
        inputs = FEATURES + config.tactics * TACTICS_FEATURES + config.dice * DICE_FEATURES
        super().__init__(game, config, inputs, images)
        self.fixed_rules = ("board", "teleport")
        if config.tactics:
            self.fixed_rules += ("capture", "view_radius")
            self.traits = nn.Linear(config.width, TRAITS)  # gives each trait of a card a logit
            nn.init.zeros_(self.traits.weight)
            nn.init.zeros_(self.traits.bias)
            self.key_trust = nn.Parameter(torch.ones(()))
        self._teleport = game.options.teleport
        self._encoder = Encoder(game, config, images)
        keys = np.tile(np.arange(FIRST_KEY, NUM_ACTIONS), (len(images), 1))  # no symmetry changes a key
        self.turns = Tables(actions=np.column_stack([images, keys]))

        picks = np.zeros((len(KEYS), LAYOUT.size), np.int8)  # what picking each key adds to an observation
        picks[:, ENTRIES["phase"]] = [0, -1, 1]
        picks[:, ENTRIES["key"]] = np.eye(len(KEYS))
        self._tables = Tables(picks=picks)

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """The inputs of `dice` come last, so they are either dropped, or added with weights of zero."""
        missing = self.embed.in_features - weights["embed.weight"].shape[1]
        if abs(missing) == DICE_FEATURES:
            weights = weights | {"embed.weight": nn.functional.pad(weights["embed.weight"], (0, missing))}
        return super().with_missing_parts(weights)

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        features, symmetry = self._encoder.encode(observations)
        return self.tensor(features) / TOP, symmetry

    def read(
        self, observations: Numbers, privileged: Numbers | None = None, recurrent: RecurrentState | None = None
    ) -> Heads:
        """With `tactics`, a card's logit also sums over its traits, and a key's follows its value."""
        if not self.config.tactics:
            return super().read(observations, privileged, recurrent)
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recurrent)
        traits = features.narrow(1, FEATURES, TACTICS_FEATURES).view(-1, TRAITS, CARDS)
        card_logits = (self.traits(hidden)[:, None] @ traits)[:, 0]
        key_logits = _KEY_SHARPNESS * self.key_trust * self._values_of_keys(observations)
        logits = self.policy(hidden) + torch.cat([card_logits, key_logits.to(card_logits)], dim=1)
        return Heads(logits, self.critic(hidden), symmetry)

    @torch.no_grad()
    def _values_of_keys(self, observations: Numbers) -> Tensor:
        """(batch, keys): where Pacman picks a key, the network's own value of the position that each gives."""
        values = self.key_trust.new_zeros(observations.shape[0], len(KEYS))
        picking = picks_key(observations)
        if not self._teleport or (not isinstance(picking, Tensor) and not picking.any()):
            return values
        rows = rows_with(picking)
        after = observations[rows, None] + self._tables.like(rows).picks * picking[rows, None, None]
        after = after.reshape(-1, LAYOUT.size)
        hidden = self.trunk(*self.features(padded(after)), None)[: after.shape[0]]
        values_after = self.bounded_value(self.critic(hidden)).view(-1, len(KEYS))
        return values.index_put((self.index(rows),), values_after * self.tensor(picking[rows, None]))
