"""Making a user's network, and filling any network with weights, each with a check."""

from typing import Any

import torch
from torch import nn

from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes_training.networks.network import NetworkFactory
from fantomes_training.networks.recurrence import memory_size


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


def load_weights(network: nn.Module, weights: dict[str, torch.Tensor], source: object) -> None:
    wanted = {name: list(tensor.shape) for name, tensor in network.state_dict().items()}
    given = {name: list(tensor.shape) for name, tensor in weights.items()}
    for name in sorted(wanted | given):
        if wanted.get(name) != given.get(name):
            raise FantomesError(
                f"{source}: its weights are for another network: "
                f"{name} is {given.get(name, 'absent')} there and {wanted.get(name, 'absent')} here"
            )
    network.load_state_dict(weights)
