"""Making a user's network, and filling any network with weights, each with a check."""

from typing import Any

import torch
from torch import nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes_training.networks.network import NetworkFactory


def own_network(factory: NetworkFactory, game: Game[Any]) -> nn.Module:
    network = factory(game.layout.size, game.num_actions)
    with torch.no_grad():
        output = network.eval()(torch.zeros(2, game.layout.size))
    shapes = [tuple(part.shape) for part in output] if isinstance(output, tuple) else []
    if shapes not in ([(2, game.num_actions), (2,)], [(2, game.num_actions), (2, 1)]):
        raise FantomesError(f"a network returns (logits, values) of shapes (batch, {game.num_actions}) and (batch,)")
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
