"""The built-in network, a residual MLP with two heads and an optional GRU; and a user's own network."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.arrays import Numbers, Tables, as_int, as_tensor, is_autocasting, library
from fantomes_training.networks.recurrence import Recurrence, RecurrentState, memory_size

# A user's network: called with the observation's size and the number of actions. Its module takes float
# observations of shape (batch, size), and returns logits (batch, actions) and values (batch,). With a
# `memory_size`, it also takes a state of shape (batch, memory_size), and returns the next one as a third.
NetworkFactory: TypeAlias = Callable[[int, int], nn.Module]

_NO_TURNS = np.zeros((1, 1), np.int64)  # `turned_places` of a game without symmetry
_CRITIC_WIDTH = 64


class Heads(NamedTuple):
    """A built-in network's outputs, for observations that it has each turned by one of its symmetries."""

    logits: Tensor
    critic: Tensor  # the value head's hidden layer, for `Network.bounded_value`
    symmetry: Numbers  # (batch,) a row of `Network.turns.actions`
    losses: Mapping[str, Tensor] = {}  # in training: those of a game's own heads, by name


class Block(nn.Module):
    """A residual block with layer normalisation first."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(self.norm(x)).relu_())
        return change.add_(x)


class Network(nn.Module):
    """Reads the observation as it is, so it fits any game. A game's own network adds features and symmetry.

    Observations are int8 arrays or any tensors, and the features are computed in the library that they come in.
    """

    fixed_rules: tuple[str, ...] = ()  # the game options that its tables were built from

    def __init__(
        self, game: Game[Any], config: NetworkConfig, inputs: int | None = None, turned_places: Array = _NO_TURNS
    ) -> None:
        """A game's own network gives its number of features, and where each symmetry takes each place of its board."""
        super().__init__()
        self.config = config
        self.memory_size = config.memory
        width = config.width
        self.turns = Tables(actions=np.arange(game.num_actions)[None])  # where each symmetry takes each action
        self.embed = nn.Linear(inputs or game.layout.size, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(config.blocks)))
        self.norm = nn.LayerNorm(width)
        self.policy = nn.Linear(width, game.num_actions)
        self.critic = nn.Linear(width, _CRITIC_WIDTH)
        self.value = nn.Linear(_CRITIC_WIDTH, 1)
        with torch.no_grad():  # start close to a uniform policy and a value of 0
            self.policy.weight *= 0.01
            self.policy.bias.zero_()
            self.value.weight *= 0.1
        self.memory = Recurrence(self.embed.in_features, config.memory, width, turned_places) if config.memory else None

    def forward(self, observations: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        """Unmasked logits, (batch, actions), the mover's value, (batch,), and if it is given a `state`, the next."""
        if state is None and self.memory_size:
            raise FantomesError(f"this network has memory, so it needs a state of shape (batch, {self.memory_size})")
        recurrent = None if state is None else RecurrentState(state)
        logits, critic, symmetry, _ = self.read(observations.to(self.embed.weight.device), recurrent=recurrent)
        logits = logits.gather(1, self.turns.like(symmetry).actions[symmetry])
        values = self.bounded_value(critic)
        return (logits, values) if recurrent is None else (logits, values, recurrent.last)

    def read(
        self, observations: Numbers, privileged: Numbers | None = None, recurrent: RecurrentState | None = None
    ) -> Heads:
        """`privileged` is the state from `privileged_in`. It must never affect the logits or the memory."""
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recurrent)
        return Heads(self.policy(hidden), self.critic(hidden), symmetry)

    def privileged_in(self, states: Any) -> Array | None:
        """(games, entries) int8: what the mover cannot see, if `read` wants any of it in training."""
        return None

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        """The trunk's input, and the symmetry that each position was turned by."""
        return self.tensor(observations), library(observations).zeros_like(as_int(observations[:, 0]))

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Another network's `weights`, with the parts that only this one has set to change nothing until trained."""
        added = {}
        for name, tensor in self.state_dict().items():
            if name.startswith(("blocks.", "memory.")):
                is_output_layer = name.split(".")[-2] in ("second", "tell")
                added[name] = tensor * (not is_output_layer)
        return added | weights

    def trunk(self, features: Tensor, symmetry: Numbers, recurrent: RecurrentState | None) -> Tensor:
        """The hidden layer that the heads read. Without `recurrent`, a memory starts at zeros."""
        embedded = self.embed(features)
        if self.memory is not None:
            rows = features.shape[0]
            if recurrent is None:
                recurrent = RecurrentState(features.new_zeros(rows, self.memory_size, dtype=torch.float32))
            if recurrent.observations is not None:  # the memory also reads the decisions that the batch skips
                features, symmetry = self.features(recurrent.observations)
            embedded = embedded + self.memory(features, symmetry, recurrent, rows)
        return self.norm(self.blocks(embedded))

    def bounded_value(self, critic: Tensor) -> Tensor:
        """(batch,): the values, squashed into `network.value_bound` if that is set."""
        values = self.value(critic.relu()).float()[:, 0]
        return values if self.config.value_bound is None else torch.tanh(values) * self.config.value_bound

    def tensor(self, features: Numbers) -> Tensor:
        """Features on the network's device, in the precision that its first layer will use."""
        weight = self.embed.weight
        dtype = torch.bfloat16 if is_autocasting(weight.device) else weight.dtype
        return as_tensor(features).to(weight.device, dtype)

    def index(self, indices: Numbers) -> Tensor:
        """Indices as an int64 tensor on the network's device."""
        return as_tensor(as_int(indices, np.int64)).to(self.embed.weight.device)


def own_network(factory: NetworkFactory, game: Game[Any]) -> nn.Module:
    """Build a user's network, and check that it can be trained and saved."""
    name = getattr(factory, "__name__", type(factory).__name__)
    try:
        network = factory(game.layout.size, game.num_actions)
    except TypeError as error:
        raise FantomesError(f"cannot make the network as {name}(observation_size, num_actions): {error}") from error
    if not isinstance(network, nn.Module) or not list(network.parameters()):
        raise FantomesError(f"{name} is not a network: it must return a torch.nn.Module with parameters")
    state_size = memory_size(network)
    if not isinstance(state_size, int) or state_size < 0:
        raise FantomesError(f"{name}.memory_size must be a whole number, not {brief(state_size)}")
    if not all(isinstance(value, Tensor) for value in network.state_dict().values()):
        raise FantomesError(f"{name}'s state_dict must hold tensors only, since a checkpoint runs no pickled code")
    _check_outputs(network, game, name)
    return network


def _check_outputs(network: nn.Module, game: Game[Any], name: str) -> None:
    """Run it on a batch of two blank observations."""
    size = game.layout.size
    state_size = memory_size(network)
    state_shapes = [(2, state_size)] if state_size else []
    try:
        with torch.no_grad():
            outputs = network.eval()(torch.zeros(2, size), *map(torch.zeros, state_shapes))
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise FantomesError(f"{name} fails on {game.name} observations of shape (batch, {size}): {error}") from error
    shapes = [tuple(getattr(output, "shape", ())) for output in outputs] if isinstance(outputs, tuple) else []
    accepted = [[(2, game.num_actions), value_shape, *state_shapes] for value_shape in ((2,), (2, 1))]
    if shapes not in accepted:
        state = f", then its state, (batch, {state_size})" if state_size else "; with a memory_size, also its state"
        raise FantomesError(
            f"a network returns (logits, values) of shapes (batch, {game.num_actions}) and (batch,){state}"
        )


def module_versions(network: nn.Module) -> dict[str, int]:
    """What torch keeps beside a `state_dict`, so that a module can convert the weights of its earlier versions."""
    return {name: module._version for name, module in network.named_modules()}


def load_weights(
    network: nn.Module, weights: Mapping[str, Tensor], source: object, versions: Mapping[str, int] | None = None
) -> None:
    """`versions` are the `module_versions` of the weights. A module that is not in them is taken to be unchanged."""
    stored_versions = module_versions(network) | dict(versions or {})
    state: Any = OrderedDict(weights)
    state._metadata = {name: {"version": version} for name, version in stored_versions.items()}
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        cause = _first_mismatch(weights, network.state_dict()) or error
        raise FantomesError(f"{source}: its weights are for another network: {cause}") from None


def _first_mismatch(stored: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> str | None:
    for name in sorted({*stored, *wanted}):
        there = list(stored[name].shape) if name in stored else "absent"
        here = list(wanted[name].shape) if name in wanted else "absent"
        if there != here:
            return f"{name} is {there} there and {here} here"
    return None
