"""A source is an agent that has been found but not yet loaded. There is one class for each kind of agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from typing import Any, Self

from fantomes.agents import Agent, copy_of, fit_to, warn_of_other_rules
from fantomes.errors import FantomesError, errors_of
from fantomes.exported import OnnxAgent
from fantomes.game import Game
from fantomes.registry import GAMES
from fantomes.user_agents import as_agent
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.identity import Identity, identity_of
from fantomes_training.agents.own_networks import Networks
from fantomes_training.config import Play
from fantomes_training.games.profile import Compound


class Source(ABC):
    """What a command needs to know of an agent before it has chosen the game."""

    rules: Mapping[str, Any] = {}  # that it was made for
    option_keys: frozenset[str] = frozenset()  # the options that it or a member takes
    needs_network: bool = False  # whether it or a member is a checkpoint of a user's own network
    members: Sequence["Source"] = ()
    checkpoint: Checkpoint | None = None  # for `init_from` and rivals; None if it has options, which they would ignore
    existing_agent: Agent | None = None  # if the spec was an object, or code that made one
    has_default_game: bool = False  # whether it plays the first game that it can, unless told otherwise
    _is_isolated: bool = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.weights: dict[str, str] = {}  # the hash of each network in it, by name

    @abstractmethod
    def plays(self, game: str) -> bool:
        """Whether it can play the game of this name."""

    @abstractmethod
    def identity(self, game: str) -> Identity:
        """That of the agent that `load` gives."""

    @abstractmethod
    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent: ...

    def fingerprint(self, game: str) -> str:
        """A hash of its weights, options and members, whether the agent was named or passed as an object."""
        self.check_game(game)
        return self.identity(game).fingerprint()

    def check_game(self, game: str) -> None:
        if not self.plays(game):
            raise FantomesError(f"{self.name} plays {' or '.join(filter(self.plays, GAMES))}, not {game}")

    def load(self, game: Game[Any], overrides: Mapping[str, Any] | None = None) -> Agent:
        """The agent, ready for this game. `overrides` replace the spec's options, in every member that takes them."""
        self.check_game(game.name)
        agent = self._make(game, overrides or {})
        return copy_of(agent) if self._is_isolated and agent.learns else agent

    def isolated(self) -> Self:
        """The same source, except that each load copies an agent that learns, and leaves the original unchanged."""
        source = copy(self)
        source._is_isolated = True
        return source


class ScriptedSource(Source):
    """A scripted player of any game that has one of this name."""

    def plays(self, game: str) -> bool:
        return self.name in GAMES[game]().scripted_players()

    def identity(self, game: str) -> Identity:
        return Identity(kind=self.name)

    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent:
        return as_agent(game.scripted(self.name))


class CheckpointSource(Source):
    """Its options are the keys of `Play`, which say how a network picks its moves."""

    def __init__(self, name: str, checkpoint: Checkpoint, networks: Networks, options: Mapping[str, Any]) -> None:
        super().__init__(name)
        self._checkpoint = checkpoint
        self._networks = networks
        self._options = options
        self.rules = checkpoint.manifest.options
        self.weights = {name: checkpoint.hash}
        self.option_keys = frozenset(Play.model_fields)
        self.needs_network = checkpoint.manifest.network is None
        if not options:
            self.checkpoint = checkpoint

    def plays(self, game: str) -> bool:
        return game == self._checkpoint.manifest.game

    def check_game(self, game: str) -> None:
        if not self.plays(game):
            own = self._checkpoint.manifest.game
            raise FantomesError(f"{self.name} is a checkpoint for another game: {own}, not {game}")

    def identity(self, game: str) -> Identity:
        options = self._play({}).model_dump()
        return Identity(weights=self._checkpoint.hash, role=self._checkpoint.manifest.role, options=options)

    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent:
        from fantomes_training.agents.trained import checkpoint_agent  # imports torch

        warn_of_other_rules(self.rules, game, self.name)
        return checkpoint_agent(self._checkpoint, game, self._networks, self._play(overrides))

    def _play(self, overrides: Mapping[str, Any]) -> Play:
        """Its options, such as the temperature: the checkpoint's own, then the spec's, then `overrides`."""
        manifest = self._checkpoint.manifest
        values = manifest.model_dump(include=set(Play.model_fields)) | {**self._options, **overrides}
        with errors_of(self.name):
            play = Play.parse({key: values[key] for key in Play.model_fields}, "options")
            play.check(manifest.game, manifest.network)
        return play


class ObjectSource(Source):
    """An agent that exists already: a caller's, one from a module, or a loaded SB3 model."""

    existing_agent: Agent

    def __init__(self, name: str, agent: Agent) -> None:
        super().__init__(name)
        self.existing_agent = agent
        self.rules = agent.game.settings() if agent.game else {}
        self._identity = identity_of(agent)
        hashes = self._identity.all_weights()
        names = [name] if len(hashes) == 1 else [f"{name} {number + 1}" for number in range(len(hashes))]
        self.weights = dict(zip(names, hashes, strict=True))

    def plays(self, game: str) -> bool:
        return self.existing_agent.game is None or self.existing_agent.game.name == game

    def identity(self, game: str) -> Identity:
        return self._identity

    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent:
        return fit_to(self.existing_agent, game, self.name)


class ExportedSource(Source):
    """A `.onnx` file."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._agent = OnnxAgent.open(name)
        self.rules = self._agent.game.settings()
        self.weights = {name: self._agent.weights_hash}

    def plays(self, game: str) -> bool:
        return game == self._agent.game.name

    def identity(self, game: str) -> Identity:
        return identity_of(self._agent)

    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent:
        return deepcopy(fit_to(self._agent, game, self.name))  # each has a memory of its own


class CompoundSource(Source):
    """`PREFIX:SPEC,SPEC`."""

    has_default_game = True

    def __init__(
        self,
        name: str,
        prefix: str,
        compounds: Mapping[str, Compound],
        members: Sequence[Source],
        options: Mapping[str, Any],
    ) -> None:
        """`compounds` has what the prefix builds, by game."""
        super().__init__(name)
        self.members = members
        self._prefix = prefix
        self._compounds = compounds
        self._options = options
        shared_games = [game for game in compounds if all(member.plays(game) for member in members)]
        self._games = shared_games or list(compounds)  # with none, `load` names the member that does not fit
        self.rules = inherited_rules(members, self._games[0])
        self.weights = {name: weights for member in members for name, weights in member.weights.items()}
        own_keys = frozenset(compounds[self._games[0]].options)
        self.option_keys = own_keys.union(*(member.option_keys for member in members))
        self.needs_network = any(member.needs_network for member in members)

    def plays(self, game: str) -> bool:
        return game in self._games

    def identity(self, game: str) -> Identity:
        members = tuple(member.identity(game) for member in self.members)
        return Identity(kind=self._prefix, options=self._options_in(game, {}), members=members)

    def _make(self, game: Game[Any], overrides: Mapping[str, Any]) -> Agent:
        members = [member.load(game, overrides) for member in self.members]
        with errors_of(self.name):
            return self._compounds[game.name].build(game, *members, **self._options_in(game.name, overrides))

    def _options_in(self, game: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
        chosen = {**self._options, **overrides}
        return {key: chosen.get(key, default) for key, default in self._compounds[game].options.items()}


def inherited_rules(sources: Sequence[Source], game: str) -> Mapping[str, Any]:
    """The rules of the first source that has any for this game."""
    for source in sources:
        if source.rules and source.plays(game):
            return source.rules
    return {}
