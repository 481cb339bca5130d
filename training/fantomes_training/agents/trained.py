"""A checkpoint's network, and the checkpoint as an agent."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes_training.agents.checkpoint import Manifest, read_tensors
from fantomes_training.agents.own_networks import NetworkNotNamed, flag_for, offered
from fantomes_training.config import NetworkConfig, Play
from fantomes_training.games import profile_of
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.networks.network import Network, NetworkFactory, load_weights, own_network


def build_network(game: Game[Any], config: NetworkConfig, factory: NetworkFactory | None) -> nn.Module:
    """The user's own network, or without one the built-in network of `config`."""
    return profile_of(game.name).network(game, config) if factory is None else own_network(factory, game)


def network_maker(
    folder: Path, manifest: Manifest, game: Game[Any], factory: NetworkFactory | None = None
) -> Callable[[], nn.Module]:
    """What builds a checkpoint's network, with fresh weights. A user's own is `factory`, or one of those offered."""
    if manifest.network is not None:
        return partial(build_network, game, manifest.network, None)
    return partial(own_network, factory or _offered_for(folder, manifest, game), game)


def _offered_for(folder: Path, manifest: Manifest, game: Game[Any]) -> NetworkFactory:
    """The network of the recorded name. Failing that, one that fits, if there is no name or its module moved."""
    name = manifest.network_name
    for own in offered():
        if name is not None and own.name == name:
            return own.factory
    for own in offered():
        if name is None or name.partition(":")[2] == (own.name or "").partition(":")[2]:
            try:
                load_weights(own_network(own.factory, game), read_tensors(folder, manifest), folder)
            except FantomesError:
                continue
            if name is not None:
                warnings.warn(f"{folder} was trained with {name}; taking {own.name} for it", stacklevel=2)
            return own.factory
    raise NetworkNotNamed(f"{folder} was trained with a network of its own; add {flag_for(name)}")


def checkpoint_agent(
    folder: Path, manifest: Manifest, game: Game[Any], factory: NetworkFactory | None, changes: Mapping[str, Any]
) -> NetworkAgent:
    """`changes` replace keys of the checkpoint's own `Play`."""
    make_network = network_maker(folder, manifest, game, factory)
    try:
        play = Play.parse(manifest.model_dump(include=set(Play.model_fields)) | dict(changes), "load_agent")
        play.check(game.name, manifest.network)
        network = make_network()
    except FantomesError as error:
        raise FantomesError(f"{folder}: {error}") from None
    load_weights(network, read_tensors(folder, manifest), folder)
    return profile_of(game.name).agent(network.eval(), game, manifest.role, play)


def carry_over(weights: dict[str, Tensor], old: NetworkConfig, network: Network, new: NetworkConfig, name: str) -> None:
    """Put the weights of one built-in network into another, unless they cannot survive the change."""
    if old.symmetry and not new.symmetry:
        raise FantomesError(
            f"{name} has only seen positions in their standard orientation, so it needs network.symmetry: true"
        )
    if old.memory not in (0, new.memory):
        raise FantomesError(f"{name} has a memory of {old.memory}, so it needs network.memory: {old.memory}")
    before, after = old.model_dump(), new.model_dump()
    changed = [key for key in after if before[key] != after[key]]
    try:
        load_weights(network, network.with_missing_parts(weights), name)
    except FantomesError as error:
        keys = ", ".join(f"network.{key}={before[key]}" for key in changed)
        raise FantomesError(f"{error}. It was trained with {keys}" if keys else str(error)) from None
    for key in changed:
        if before[key] is True or key in ("symmetry", "value_bound"):
            warning = f"{name} was trained with network.{key}={before[key]}; it will not start as it was"
            warnings.warn(warning, stacklevel=2)
