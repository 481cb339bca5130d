"""The built-in network, a residual MLP with two heads; a user's own network; and running either on observations."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from fantomes.agents import legal_pairs
from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.config import NetworkConfig
from fantomes_training.networks.legal_policy import LegalPolicy
from fantomes_training.networks.recurrence import Recall, Recurrence, memory_size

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

    def __init__(
        self, game: Game[Any], config: NetworkConfig, inputs: int | None = None, turned_places: Array = _NO_TURNS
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
        if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            raise FantomesError("this network computes its features in numpy, so a trace of it would be a constant")
        if state is None and self.memory_size:
            raise FantomesError(f"this network has memory, so it needs a state of shape (batch, {self.memory_size})")
        seen = observations.detach().to("cpu", torch.int8).contiguous().numpy()
        logits, critic, symmetry, _ = self.read(seen, recall=(recall := None if state is None else Recall(state)))
        logits, values = logits.gather(1, self.index(self.turned_actions[symmetry])), self.bounded_value(critic)
        return (logits, values) if recall is None else (logits, values, recall.last)

    def read(self, observations: Array, privileged: Array | None = None, recall: Recall | None = None) -> Heads:
        """`privileged` is the state from `privileged_in`. It must never affect the logits or the memory."""
        features, symmetry = self.features(observations)
        hidden = self.trunk(features, symmetry, recall)
        return Heads(self.policy(hidden), self.critic(hidden), symmetry)

    def privileged_in(self, states: Any) -> Array | None:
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
        return self.norm(self.blocks(embedded))

    def bounded_value(self, critic: Tensor) -> Tensor:
        values = self.value(critic.relu()).float()[:, 0]
        return values if self.config.value_bound is None else torch.tanh(values) * self.config.value_bound

    def tensor(self, features: Array) -> Tensor:
        """Features on the network's device, in the precision that its first layer will use."""
        weight = self.embed.weight
        reduced = torch.is_autocast_enabled(weight.device.type)
        return torch.from_numpy(features).to(weight.device, torch.bfloat16 if reduced else weight.dtype)

    def index(self, indices: Array) -> Tensor:
        return torch.from_numpy(indices).to(self.embed.weight.device)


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


class Prediction(NamedTuple):
    policy: LegalPolicy
    values: Tensor
    losses: Mapping[str, Tensor]


def run_network(
    network: nn.Module,
    observations: Array,
    masks: Array,
    bf16: bool,
    privileged: Array | None = None,
    recall: Recall | None = None,
    **per_row: Array,
) -> Prediction:
    """The results are float32. `per_row` has any further arguments of a game's own `Network.read`.

    A network with memory moves `recall` on. Without one, its memory starts blank.
    """
    device, (rows, actions) = next(network.parameters()).device, legal_pairs(masks)
    if bf16 and privileged is None and not torch.is_grad_enabled():
        observations, per_row = padded(observations), {name: padded(array) for name, array in per_row.items()}
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        if isinstance(network, Network):
            observations = np.require(observations, np.int8, ["C", "W"])
            logits, critic, symmetry, losses = network.read(observations, privileged, recall, **per_row)
            values = network.bounded_value(critic)
            columns = network.turned_actions.take(symmetry.astype(np.intp).take(rows) * masks.shape[1] + actions)
        else:
            logits, values = _run_own(network, observations, recall, device)
            columns, losses = actions, {}
    legal_logits = logits.reshape(-1).gather(0, torch.from_numpy(rows * masks.shape[1] + columns).to(device))
    policy = LegalPolicy(rows, actions, legal_logits.float(), masks.shape)
    return Prediction(policy, values.float().reshape(-1)[: len(masks)], losses)


def _run_own(network: nn.Module, observations: Array, recall: Recall | None, device: torch.device) -> list[Tensor]:
    if not (size := memory_size(network)):
        return list(network(torch.tensor(observations, device=device).float()))
    recall = recall or Recall(torch.zeros(len(observations), size))
    seen = observations if recall.observations is None else recall.observations
    return recall.unroll(network, torch.tensor(seen, device=device).float())


def padded(rows: Array) -> Array:
    """To one of eight sizes per doubling. Torch compiles and keeps a bf16 kernel for each batch size that it meets."""
    step = 1 << max(3, len(rows).bit_length() - 4)
    return np.resize(rows, (-(-len(rows) // step) * step, *np.shape(rows)[1:]))


def fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
