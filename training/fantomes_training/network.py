"""The built-in network: a residual MLP with a policy head and a value head."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import legal_pairs
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.choices import Choices
from fantomes_training.config import NetworkConfig

# A user's network: called with the observation's size and the number of actions. Its module takes float
# observations of shape (batch, size), and returns logits (batch, actions) and values (batch,).
NetworkFactory: TypeAlias = Callable[[int, int], nn.Module]


class Reading(NamedTuple):
    """What a network makes of observations, each turned by one of its symmetries."""

    logits: Tensor
    values: Tensor
    symmetry: Array  # (batch,) a row of `Network.turned_actions`
    belief_loss: Tensor | None = None


class Assessment(NamedTuple):
    choices: Choices
    values: Tensor
    belief_loss: Tensor | None


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.first, self.second = nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(self.norm(x)).relu_())
        return change.add_(x)


class Network(nn.Module):
    """Reads the observation as it is, so it fits any game. A game's own network adds features and symmetry."""

    reads_full_observations = False  # whether `read` wants them in training

    def __init__(self, game: Game[Any], config: NetworkConfig, inputs: int | None = None) -> None:
        super().__init__()
        self.config, width = config, config.width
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

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits, (batch, actions), and the value for the player to move, (batch,)."""
        logits, values, symmetry, _ = self.read(observations.detach().to("cpu", torch.int8).contiguous().numpy())
        return logits.gather(1, self.index(self.turned_actions[symmetry])), values

    def read(self, observations: Array, full: Array | None = None, hunches: Array | None = None) -> Reading:
        """`full` has the same observations with nothing blanked. It must never affect the logits.

        `hunches`, (batch, 8), lean Geister's network toward blue in its reading of each enemy ghost.
        """
        hidden = self.trunk(self.tensor(observations))
        return Reading(self.policy(hidden), self.judge(self.critic(hidden)), np.zeros(len(observations), np.int8))

    def trunk(self, features: Tensor) -> Tensor:
        hidden: Tensor = self.norm(self.blocks(self.embed(features)))
        return hidden

    def judge(self, critic: Tensor) -> Tensor:
        return torch.tanh(self.value(critic.relu()).float()[:, 0]) * self.config.value_bound

    def tensor(self, features: Array) -> Tensor:
        """Features on the network's device, in the precision that its first layer will use."""
        weight = self.embed.weight
        reduced = torch.is_autocast_enabled(weight.device.type)
        return torch.from_numpy(features).to(weight.device, torch.bfloat16 if reduced else weight.dtype)

    def index(self, indices: Array) -> Tensor:
        return torch.from_numpy(indices).to(self.embed.weight.device)


def assess(
    network: nn.Module,
    observations: Array,
    masks: Array,
    bf16: bool,
    full: Array | None = None,
    hunches: Array | None = None,
) -> Assessment:
    """Run a built-in or a user's network. The results are float32."""
    device, (rows, actions) = next(network.parameters()).device, legal_pairs(masks)
    if bf16 and full is None and not torch.is_grad_enabled():
        observations = np.resize(observations, (_rounded_up(len(masks)), observations.shape[1]))
        hunches = None if hunches is None else np.resize(hunches, (len(observations), hunches.shape[1]))
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        if isinstance(network, Network):
            observations = np.require(observations, np.int8, ["C", "W"])
            logits, values, symmetry, belief_loss = network.read(observations, full, hunches)
            columns = network.turned_actions[symmetry[rows], actions]
        else:
            logits, values = network(torch.tensor(observations, device=device).float())
            columns, belief_loss = actions, None
    legal_logits = logits.reshape(-1).gather(0, torch.from_numpy(rows * masks.shape[1] + columns).to(device))
    choices = Choices(rows, actions, legal_logits.float(), masks.shape)
    return Assessment(choices, values.float().reshape(-1)[: len(masks)], belief_loss)


def _rounded_up(count: int) -> int:
    """One of eight sizes per doubling. Torch compiles and keeps a bf16 kernel for each batch size that it meets."""
    step = 1 << max(3, count.bit_length() - 4)
    return -(-count // step) * step


def fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
