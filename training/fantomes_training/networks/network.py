"""The built-in network: a residual MLP with a policy head and a value head."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.networks.recurrence import Recall, Recurrence
from fantomes_training.networks.shape import NetworkShape

# A user's network: called with the observation's size and the number of actions. Its module takes float
# observations of shape (batch, size), and returns logits (batch, actions) and values (batch,). With a
# `memory_size`, it also takes a state of shape (batch, memory_size), and returns the next one as a third.
NetworkFactory: TypeAlias = Callable[[int, int], nn.Module]

_NO_TURNS = np.zeros((1, 1), np.int64)


class Heads(NamedTuple):
    """A built-in network's outputs, for observations that it has each turned by one of its symmetries."""

    logits: Tensor
    critic: Tensor  # for `Network.bounded_value`
    symmetry: Array  # (batch,) a row of `Network.turned_actions`
    losses: Mapping[str, Tensor] = {}  # in training: those of a game's own heads, by name


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.first, self.second = nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(self.norm(x)).relu_())
        return change.add_(x)


class Network(nn.Module):
    """Reads the observation as it is, so it fits any game. A game's own network adds features and symmetry."""

    is_frozen = False  # see `frozen.py`

    def __init__(
        self, game: Game[Any], config: NetworkShape, inputs: int | None = None, turned_places: Array = _NO_TURNS
    ) -> None:
        super().__init__()
        self.config, self.memory_size, width = config, config.memory, config.width
        self.turned_actions: Array = np.arange(game.num_actions)[None]  # (symmetries, actions)
        self.embed = nn.Linear(inputs or game.layout.size, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(config.blocks)))
        self.norm = nn.LayerNorm(width)
        self.policy, self.critic, self.value = (
            nn.Linear(width, game.num_actions),
            nn.Linear(width, 64),
            nn.Linear(64, 1),
        )
        with torch.no_grad():  # start close to even play and a value of 0
            self.policy.weight *= 0.01
            self.policy.bias.zero_()
            self.value.weight *= 0.1
        self.memory = Recurrence(self.embed.in_features, config.memory, width, turned_places) if config.memory else None

    def forward(self, observations: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        """Unmasked logits, (batch, actions), the mover's value, (batch,), and if it is given a `state`, the next."""
        seen = observations.detach().to("cpu", torch.int8).contiguous().numpy()
        logits, critic, symmetry, _ = self.read(seen, recall=(recall := None if state is None else Recall(state)))
        logits, values = logits.gather(1, self.index(self.turned_actions[symmetry])), self.bounded_value(critic)
        return (logits, values) if recall is None else (logits, values, recall.last)

    def read(self, observations: Array, secrets: Array | None = None, recall: Recall | None = None) -> Heads:
        """`secrets` are those of `secrets_in`. They must never affect the logits or the memory."""
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recall)
        return Heads(self.policy(hidden), self.critic(hidden), symmetry)

    def secrets_in(self, states: Any) -> Array | None:
        """(games, entries) int8: what the mover cannot see, if `read` wants any of it in training."""
        return None

    def features(self, observations: Array) -> tuple[Tensor, Array]:
        """The trunk's input, and the symmetry that each position was turned by."""
        return self.tensor(observations), np.zeros(len(observations), np.int8)

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Another network's `weights`, with the parts that only this one has set to change nothing until trained."""
        own = {name: tensor for name, tensor in self.state_dict().items() if name.startswith(("blocks.", "memory."))}
        return {
            name: tensor * (name.split(".")[-2] not in ("second", "tell")) for name, tensor in own.items()
        } | weights

    def trunk(self, features: Tensor, symmetry: Array, recall: Recall | None) -> Tensor:
        """Without `recall`, a memory starts blank."""
        embedded = self.embed(features)
        if self.memory is not None:
            recall = recall or Recall(torch.zeros(len(features), self.memory_size))
            seen = (features, symmetry) if recall.observations is None else self.features(recall.observations)
            embedded = embedded + self.memory(*seen, recall, len(features))
        hidden: Tensor = self.norm(self.blocks(embedded))
        return hidden

    def bounded_value(self, critic: Tensor) -> Tensor:
        return torch.tanh(self.value(critic.relu()).float()[:, 0]) * self.config.value_bound

    def tensor(self, features: Array) -> Tensor:
        """Features on the network's device, in the precision that its first layer will use."""
        weight = self.embed.weight
        reduced = torch.is_autocast_enabled(weight.device.type)
        return torch.from_numpy(features).to(weight.device, torch.bfloat16 if reduced else weight.dtype)

    def index(self, indices: Array) -> Tensor:
        return torch.from_numpy(indices).to(self.embed.weight.device)
