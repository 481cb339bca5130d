"""What a caller gives `train` in code: a network, a reward, a loss or an opponent."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from fantomes.errors import FantomesError, brief, errors_of, unknown
from fantomes.user_agents import original_of
from fantomes_training.agents.own_networks import Networks, OwnNetwork, read_loss, read_networks
from fantomes_training.agents.specs import Source, read_spec
from fantomes_training.config import CODE_KEYS, Config
from fantomes_training.ppo.rewards import Reward
from fantomes_training.runs.fingerprints import Fingerprint, fingerprint_of, is_ours, unwrapped

if TYPE_CHECKING:
    from torch import nn

    from fantomes_training.ppo.losses import Loss

UNNAMED = "module:attribute"  # stands for the name of a network that no command line could name


@dataclass(frozen=True)
class UserCode:
    networks: list[OwnNetwork | None]  # the first is trained, and None is the built-in one
    reward: Reward | None
    loss: Any
    opponent: Source | None
    fingerprints: dict[str, Fingerprint]  # by argument of `train`, taken before the code has run

    @classmethod
    def read(cls, network: Networks = None, reward: Reward | None = None, loss: Any = None) -> Self:
        if reward is not None and not callable(reward):
            raise FantomesError(f"reward is a function of a Transition, not {brief(reward)}")
        networks = read_networks(network)
        loss = read_loss(loss)
        given = {"network": networks[0] and networks[0].factory, "reward": reward, "loss": loss}
        fingerprints = {argument: fingerprint_of(code) for argument, code in given.items() if code is not None}
        return cls(networks, reward, loss, None, fingerprints)

    def against(self, opponent: Source, game: str) -> Self:
        fingerprints = self.fingerprints | {"opponent": _of_agent(opponent, game)}
        return replace(self, opponent=opponent, fingerprints=fingerprints)

    @property
    def network(self) -> OwnNetwork | None:
        """The network to train, if it is the user's own."""
        return self.networks[0]

    def read_agents(self, config: Config, pins: Mapping[str, str]) -> dict[str, Source]:
        """By spec, the agents of the config that the run will use. `pins` has the weights that a name must have."""
        agents = {}
        for key, spec in config.named_agents():
            if key == "init_from" or not self.opponent:
                with errors_of(key):
                    agents[spec] = read_spec(spec, self.networks, pins, in_config=True)
        return agents

    def weights_met(self, agents: Mapping[str, Source]) -> dict[str, str]:
        """The hash of each checkpoint that these agents or the opponent name."""
        weights: dict[str, str] = {}
        for source in (*agents.values(), self.opponent):
            if source is not None and source.existing_agent is None:  # an object's weights are in its fingerprint
                weights |= source.weights
        return weights

    def check_is_given(self, config: Config) -> None:
        """Refuse a config that was made for code which is missing here."""
        for argument, key in CODE_KEYS.items():
            name = getattr(config, key)
            if name and argument not in self.fingerprints:
                raise FantomesError(
                    f"this config is for your own {argument}; add {how_to_give(argument, name)}, "
                    f"or set {key} to null to train without it"
                )

    def named_in(self, config: Config) -> Config:
        """The config with the names of this code, so that it is never trained without it by mistake."""
        names = {CODE_KEYS[argument]: each.name for argument, each in self.fingerprints.items()}
        if self.network:
            names["network_name"] = self.network.name or UNNAMED
        return config.model_copy(update=names)

    def with_loss_keywords(self, config: Config) -> Config:
        """The config with a partial's plain keywords among its `loss_options`, where a command line finds them."""
        keywords = self.loss.keywords if isinstance(self.loss, partial) else {}
        plain = {key.lower(): value for key, value in keywords.items() if isinstance(value, str | int | float)}
        return config.model_copy(update={"loss_options": plain | config.loss_options}) if plain else config

    def make_loss(self, network: "nn.Module", options: Mapping[str, Any]) -> "Loss | None":
        """The loss of one run. A class is made from the network, and anything else is called for each minibatch."""
        from torch import nn

        from fantomes_training.ppo.losses import with_options

        if self.loss is None:
            return None
        keywords = self.check_loss_options(options)
        is_class = isinstance(unwrapped(self.loss), type)
        loss = self.loss(network, **keywords) if is_class else with_options(self.loss, keywords)
        return loss.to(next(network.parameters()).device) if isinstance(loss, nn.Module) else loss

    def check_loss_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Refuse options that the loss cannot take, and return them with their names spelt as the loss spells them."""
        if self.loss is None:
            if options:
                raise FantomesError("loss_options is for a loss of your own; add `loss='module:attribute'`")
            return {}
        target = unwrapped(self.loss)
        is_class = isinstance(target, type)
        called = self.loss if is_class else getattr(self.loss, "forward", self.loss)
        signature = inspect.signature(called)
        positional = [None] * (1 if is_class else 2)  # the network, or the minibatch and the outputs
        parameters = list(signature.parameters.values())[len(positional) :]
        spellings = {parameter.name.lower(): parameter.name for parameter in parameters}
        keywords = {spellings.get(key, key): value for key, value in options.items()}

        name = self.fingerprints["loss"].name
        takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        fixed = self.loss.keywords if isinstance(self.loss, partial) else {}
        for key, value in keywords.items():
            if not spellings and not takes_any:
                raise FantomesError(f"loss_options: the loss {name} takes no options, so remove {key}")
            if key not in spellings.values() and not takes_any:
                raise FantomesError(f"loss_options: the loss {name} has an {unknown('option', key, spellings)}")
            if key in fixed and fixed[key] != value:
                raise FantomesError(f"loss_options.{key} is {value}, but the loss was given {fixed[key]}; keep one")
        try:
            signature.bind(*positional, **keywords)
        except TypeError as error:
            call = f"{name}(network, **loss_options)" if is_class else f"{name}(batch, outputs, **loss_options)"
            raise FantomesError(f"cannot call the loss as {call}: {error}") from None
        return keywords


def how_to_give(argument: str, name: str | None) -> str:
    """For an error: the argument of `train`, in backticks if the command has a flag for it."""
    if argument == "network":
        return f"`network='{name or UNNAMED}'`"
    way = "`loss=`" if argument == "loss" else f"train({argument}=...)"
    return f"{way} for {name}" if name else way


def _of_agent(source: Source, game: str) -> Fingerprint:
    policy = source.fingerprint(game)
    if source.existing_agent is None or is_ours(original_of(source.existing_agent)):
        return Fingerprint(name=source.name, fingerprint=policy, policy=policy)
    return fingerprint_of(original_of(source.existing_agent)).model_copy(update={"name": source.name, "policy": policy})
