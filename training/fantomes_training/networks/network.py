"""The built-in network, a residual MLP with two heads and an optional GRU; and a user's own network."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.arrays import Numbers, Tables, as_tensor, is_reduced, library, precision, whole

_LEAST_NOTICED = 64  # so that a small memory does not also get a narrow view of the position


def memory_size(network: nn.Module) -> int:
    return getattr(network, "memory_size", 0)


class Recall:
    """The past that a batch of decisions is read with. In play, that is one state for each decision.

    In training, the decisions lie along sequences, each of one seat in one game. They are laid out as in torch's
    `PackedSequence`: the first of each sequence, longest sequence first, then the second of each, and so on.
    """

    def __init__(
        self,
        before: Array | Tensor,
        counts: Sequence[int] | None = None,
        observations: Numbers | None = None,
        wanted: Array | None = None,
    ) -> None:
        """`before` has the state at the start of each sequence, and `counts` the sequences at each step.

        Where the batch skips some decisions, `observations` has them all, and `wanted` the places of the batch's own.
        """
        self.before, self.counts, self.observations, self.wanted = before, counts, observations, wanted
        self.last = as_tensor(before)

    @property
    def after(self) -> Array:
        """In play: the states once the network has run."""
        return self.last.cpu().numpy()

    def unroll(self, step: Callable[..., tuple[Tensor, ...]], *inputs: Tensor) -> list[Tensor]:
        """`step` maps a step's inputs and the state to outputs and the next state. Returns the batch's outputs."""
        state, outputs = as_tensor(self.before).to(inputs[0].device), []
        counts = list(self.counts or state.shape[:1])
        # Each step has another number of rows, and torch would compile and keep a bf16 kernel for each.
        with precision(state.device, bf16=False):
            steps = (torch.split(each[: sum(counts)], counts) for each in inputs)
            for parts in zip(*steps, strict=True):
                *output, state = step(*parts, state[: parts[0].shape[0]])
                outputs.append(output)
        self.last, joined = state, [torch.cat(each) for each in zip(*outputs, strict=True)]
        return joined if self.wanted is None else [each[as_tensor(self.wanted).to(each.device)] for each in joined]


class Recurrence(nn.Module):
    """A GRU on the features, whose output joins the input of the residual blocks.

    A network's standard orientation changes from move to move. So up to three quarters of the state are maps, with a
    unit for each place of the board, which are kept as the game lies and turned with each position.
    """

    order: Tensor
    inverse: Tensor

    def __init__(self, inputs: int, size: int, width: int, turned_places: Array) -> None:
        """`turned_places`, (symmetries, places), is where each symmetry takes each place."""
        super().__init__()
        self.notice = nn.Linear(inputs, max(size, _LEAST_NOTICED))
        self.cell, self.tell = nn.GRUCell(self.notice.out_features, size), nn.Linear(size, width)
        with torch.no_grad():  # the update gates start with spans from 2 to 20 turns
            self.cell.bias_hh[size : 2 * size] = 3 * torch.rand(size)
        symmetries, places = turned_places.shape
        turned = np.tile(np.arange(size), (symmetries, 1))
        for start in range(0, 3 * size // 4 - places + 1, places):
            turned[:, start : start + places] = start + turned_places
        self.register_buffer("order", torch.from_numpy(turned.argsort(axis=1)), persistent=False)
        self.register_buffer("inverse", torch.from_numpy(turned), persistent=False)

    def forward(self, features: Tensor, symmetry: Numbers, recall: Recall, rows: int) -> Tensor:
        """(rows, width), where `rows` counts any padding of the batch."""
        turns = as_tensor(symmetry).to(features.device, torch.int64)
        (states,) = recall.unroll(self._step, self.notice(features).relu_().float(), turns)
        return self.tell(nn.functional.pad(states, (0, 0, 0, rows - states.shape[0])))

    def _step(self, noticed: Tensor, turns: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        turned = self.cell(noticed, state.gather(1, self.order.index_select(0, turns)))
        return turned, turned.gather(1, self.inverse.index_select(0, turns))


# A user's network: called with the observation's size and the number of actions. Its module takes float
# observations of shape (batch, size), and returns logits (batch, actions) and values (batch,). With a
# `memory_size`, it also takes a state of shape (batch, memory_size), and returns the next one as a third.
NetworkFactory: TypeAlias = Callable[[int, int], nn.Module]

_NO_TURNS = np.zeros((1, 1), np.int64)


class Heads(NamedTuple):
    """A built-in network's outputs, for observations that it has each turned by one of its symmetries."""

    logits: Tensor
    critic: Tensor  # for `Network.bounded_value`
    symmetry: Numbers  # (batch,) a row of `Network.turns.actions`
    losses: Mapping[str, Tensor] = {}  # in training: those of a game's own heads, by name


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.first, self.second = nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, width)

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
        super().__init__()
        self.config, self.memory_size, width = config, config.memory, config.width
        self.turns = Tables(actions=np.arange(game.num_actions)[None])  # (symmetries, actions)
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
        if state is None and self.memory_size:
            raise FantomesError(f"this network has memory, so it needs a state of shape (batch, {self.memory_size})")
        recall = None if state is None else Recall(state)
        logits, critic, symmetry, _ = self.read(observations.to(self.embed.weight.device), recall=recall)
        logits, values = logits.gather(1, self.turns.like(symmetry).actions[symmetry]), self.bounded_value(critic)
        return (logits, values) if recall is None else (logits, values, recall.last)

    def read(self, observations: Numbers, privileged: Numbers | None = None, recall: Recall | None = None) -> Heads:
        """`privileged` is the state from `privileged_in`. It must never affect the logits or the memory."""
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recall)
        return Heads(self.policy(hidden), self.critic(hidden), symmetry)

    def privileged_in(self, states: Any) -> Array | None:
        """(games, entries) int8: what the mover cannot see, if `read` wants any of it in training."""
        return None

    def features(self, observations: Numbers) -> tuple[Tensor, Numbers]:
        """The trunk's input, and the symmetry that each position was turned by."""
        return self.tensor(observations), library(observations).zeros_like(whole(observations[:, 0]))

    def with_missing_parts(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Another network's `weights`, with the parts that only this one has set to change nothing until trained."""
        own = {name: tensor for name, tensor in self.state_dict().items() if name.startswith(("blocks.", "memory."))}
        return {
            name: tensor * (name.split(".")[-2] not in ("second", "tell")) for name, tensor in own.items()
        } | weights

    def trunk(self, features: Tensor, symmetry: Numbers, recall: Recall | None) -> Tensor:
        """Without `recall`, a memory starts blank."""
        embedded = self.embed(features)
        if self.memory is not None:
            recall = recall or Recall(features.new_zeros(features.shape[0], self.memory_size, dtype=torch.float32))
            seen = (features, symmetry) if recall.observations is None else self.features(recall.observations)
            embedded = embedded + self.memory(*seen, recall, features.shape[0])
        return self.norm(self.blocks(embedded))

    def bounded_value(self, critic: Tensor) -> Tensor:
        values = self.value(critic.relu()).float()[:, 0]
        return values if self.config.value_bound is None else torch.tanh(values) * self.config.value_bound

    def tensor(self, features: Numbers) -> Tensor:
        """Features on the network's device, in the precision that its first layer will use."""
        weight = self.embed.weight
        return as_tensor(features).to(weight.device, torch.bfloat16 if is_reduced(weight.device) else weight.dtype)

    def index(self, indices: Numbers) -> Tensor:
        return as_tensor(whole(indices, np.int64)).to(self.embed.weight.device)


def own_network(factory: NetworkFactory, game: Game[Any]) -> nn.Module:
    size, name = game.layout.size, getattr(factory, "__name__", type(factory).__name__)
    try:
        network = factory(size, game.num_actions)
    except TypeError as error:
        raise FantomesError(f"cannot make the network as {name}(observation_size, num_actions): {error}") from error
    if not isinstance(network, nn.Module) or not list(network.parameters()):
        raise FantomesError(f"{name} is not a network: it must return a torch.nn.Module with parameters")
    if not isinstance(remembered := memory_size(network), int) or remembered < 0:
        raise FantomesError(f"{name}.memory_size must be a whole number, not {brief(remembered)}")
    if not all(isinstance(value, Tensor) for value in network.state_dict().values()):
        raise FantomesError(f"{name}'s state_dict must hold tensors only, since a checkpoint runs no pickled code")
    state = [(2, remembered)] if remembered else []
    try:
        with torch.no_grad():
            output = network.eval()(torch.zeros(2, size), *map(torch.zeros, state))
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise FantomesError(f"{name} fails on {game.name} observations of shape (batch, {size}): {error}") from error
    shapes = [tuple(getattr(part, "shape", ())) for part in output] if isinstance(output, tuple) else []
    if shapes not in ([(2, game.num_actions), values, *state] for values in [(2,), (2, 1)]):
        third = f", then its state, (batch, {remembered})" if remembered else "; with a memory_size, also its state"
        raise FantomesError(
            f"a network returns (logits, values) of shapes (batch, {game.num_actions}) and (batch,){third}"
        )
    return network


def module_versions(network: nn.Module) -> dict[str, int]:
    """What torch keeps beside a `state_dict`, so that a module can convert the weights of its earlier versions."""
    return {name: module._version for name, module in network.named_modules()}


def load_weights(
    network: nn.Module, weights: Mapping[str, Tensor], source: object, versions: Mapping[str, int] | None = None
) -> None:
    """A module that is not in `versions` is taken to be unchanged."""
    state: Any = OrderedDict(weights)
    state._metadata = {
        name: {"version": each} for name, each in (module_versions(network) | {**(versions or {})}).items()
    }
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        wanted, given = ({k: list(v.shape) for k, v in each.items()} for each in (network.state_dict(), weights))
        name = next((name for name in sorted(wanted | given) if wanted.get(name) != given.get(name)), None)
        cause = f"{name} is {given.get(name, 'absent')} there and {wanted.get(name, 'absent')} here" if name else error
        raise FantomesError(f"{source}: its weights are for another network: {cause}") from None
