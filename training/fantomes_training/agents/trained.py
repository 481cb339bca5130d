"""A checkpoint's network, and the checkpoint as an agent."""

import warnings
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes.game import Game
from fantomes_training.agents.checkpoint import CHECKPOINT_FORMAT, WEIGHTS, Checkpoint, Manifest, encode
from fantomes_training.agents.own_networks import Networks, flag_for, read_networks
from fantomes_training.agents.random_state import keeping_random_state
from fantomes_training.agents.weights import weights_file, weights_of
from fantomes_training.config import NetworkConfig, Play
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent
from fantomes_training.networks.network import Network, NetworkFactory, load_weights, own_network
from fantomes_training.output import write_folder


def build_network(game: Game[Any], config: NetworkConfig, factory: NetworkFactory | None) -> nn.Module:
    """The user's own network, or without one the built-in network of `config`."""
    return profile_of(game.name).network(game, config) if factory is None else own_network(factory, game)


def fill(network: nn.Module, checkpoint: Checkpoint) -> nn.Module:
    """Load a checkpoint's weights into `network`, and return it."""
    load_weights(network, checkpoint.tensors(WEIGHTS), checkpoint.folder, checkpoint.manifest.module_versions)
    return network


def network_maker(checkpoint: Checkpoint, game: Game[Any], networks: Networks) -> Callable[[], nn.Module]:
    """A function that builds a checkpoint's network, with fresh weights.

    A user's own network is the one of `networks` with the recorded name. Failing that, it is one that the weights fit
    and that may be the same under another name.
    """
    manifest = checkpoint.manifest
    if manifest.network is not None:
        return partial(build_network, game, manifest.network, None)
    name = manifest.network_name
    offered = [own for own in read_networks(networks) if own]
    for own in offered:
        if name and own.name == name:
            return partial(own_network, own.factory, game)
    for own in offered:
        if _may_be_the_same(name, own.name) and _fits(own.factory, checkpoint, game):
            if name and own.name:
                warnings.warn(f"{checkpoint.folder} was trained with {name}; taking {own.name} for it", stacklevel=2)
            return partial(own_network, own.factory, game)
    raise FantomesError(f"{checkpoint.folder} was trained with a network of its own; add {flag_for(name)}")


def _may_be_the_same(first: str | None, second: str | None) -> bool:
    """Whether either network has no name, or only their modules differ."""
    return not first or not second or first.partition(":")[2] == second.partition(":")[2]


def _fits(factory: NetworkFactory, checkpoint: Checkpoint, game: Game[Any]) -> bool:
    try:
        fill(own_network(factory, game), checkpoint)
    except FantomesError:
        return False
    return True


def checkpoint_agent(checkpoint: Checkpoint, game: Game[Any], networks: Networks, play: Play) -> NetworkAgent:
    """A checkpoint as an agent that plays by `play`."""
    manifest = checkpoint.manifest
    with keeping_random_state():  # a new network draws its first weights
        make_network = network_maker(checkpoint, game, networks)
        with errors_of(checkpoint.folder):
            network = make_network()
    agent = profile_of(game.name).agent(fill(network, checkpoint).eval(), game, manifest.role, play)
    agent.manifest = manifest
    agent.weight_names = list(network.state_dict())
    return agent


def save_agent(agent: Any, out: str | PathLike[str]) -> Path:
    """Save a loaded checkpoint in a new folder, with the weights that its network has now."""
    if not isinstance(agent, NetworkAgent) or agent.manifest is None:
        raise FantomesError(f"save_agent takes what load_agent made of a checkpoint, not a {type(agent).__name__}")
    folder = user_path(out)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FantomesError(f"{folder} exists and is not an empty folder; choose another `out=`")
    if agent.manifest.network:
        with keeping_random_state():
            as_described = build_network(agent.game, agent.manifest.network, None)
        load_weights(as_described, weights_of(agent), "a network whose shape was changed")
    changes = {
        "format_version": CHECKPOINT_FORMAT,
        "options": agent.game.settings(),
        "role": agent.role,
        "weights_in": None,
        **agent.spec_options(),
        **dict.fromkeys(Manifest.FIGURES),  # they were measured with other weights
    }
    manifest = Manifest.parse(agent.manifest.model_dump() | changes, "the agent")
    write_folder(folder.resolve(), encode(manifest, {WEIGHTS: weights_file(agent)}))
    return folder


def start_from(checkpoint: Checkpoint, network: nn.Module, name: str) -> None:
    """Give `network` its first weights from the checkpoint called `name`, as `init_from` asks."""
    if not isinstance(network, Network):
        fill(network, checkpoint)
    elif checkpoint.manifest.network is None:
        flag = flag_for(checkpoint.manifest.network_name)
        raise FantomesError(f"{name} was trained with a network of its own; train that, with {flag}")
    else:
        carry_over(checkpoint.tensors(WEIGHTS), checkpoint.manifest.network, network, name)


def carry_over(weights: dict[str, Tensor], old: NetworkConfig, network: Network, name: str) -> None:
    """Put the weights of one built-in network into another, unless they cannot survive the change."""
    new = network.config
    if old.symmetry and not new.symmetry:
        raise FantomesError(
            f"{name} has only seen positions in their standard orientation, so it needs network.symmetry: true"
        )
    if old.memory not in (0, new.memory):
        raise FantomesError(f"{name} has a memory of {old.memory}, so it needs network.memory: {old.memory}")
    before = old.model_dump()
    changed = [key for key, value in new.model_dump().items() if value != before[key]]
    try:
        load_weights(network, network.with_missing_parts(weights), name)
    except FantomesError as error:
        keys = ", ".join(f"network.{key}={before[key]}" for key in changed)
        raise FantomesError(f"{error}. It was trained with {keys}" if keys else str(error)) from None
    for key in changed:
        if before[key] is True or key in ("symmetry", "value_bound"):
            warning = f"{name} was trained with network.{key}={before[key]}; it will not start as it was"
            warnings.warn(warning, stacklevel=2)
