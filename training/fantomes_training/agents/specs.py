"""From the name of an agent to the agent, and to the game that it is to play."""

import os
import re
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.agents import Agent, check_fit, warn_of_other_rules
from fantomes.documents import parse_yaml, user_path
from fantomes.errors import FantomesError, brief, errors_of, unknown
from fantomes.exported import OnnxAgent, is_exported
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game, scripted_names
from fantomes.schema import lower_keys
from fantomes.user_agents import AgentLike, as_agent, is_agent_like, original_of
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import Checkpoint, checkpoint_folder, pinned, weights_in
from fantomes_training.agents.own_networks import Networks, import_named, read_networks
from fantomes_training.config import IMPORT, Play
from fantomes_training.games import PROFILES
from fantomes_training.output import Table

_OPTION = re.compile(r"(.+)@(\w+)=([^@/\\]+)")


@dataclass(frozen=True)
class Source:
    """A spec that has been read."""

    name: str
    make: Callable[[Game[Any], Mapping[str, Any]], Agent]  # also given the choices of `load_agent`
    plays: Callable[[str], bool]  # whether it can play the game of this name
    rules: Mapping[str, Any] = field(default_factory=dict)  # that it was made for
    weights: dict[str, str] = field(default_factory=dict)  # the hash of each network in it, by name
    takes: frozenset[str] = frozenset()  # the arguments of `load_agent` that have an effect on it
    checkpoint: Checkpoint | None = None  # if it is just that
    agent: Agent | None = None  # if it exists whatever the game
    has_default_game: bool = False  # whether it plays the first game that it can, unless told

    def check_game(self, game: str) -> None:
        if not self.plays(game):
            kind = "is a checkpoint for another game:" if self.checkpoint else "plays"
            raise FantomesError(f"{self.name} {kind} {' or '.join(filter(self.plays, GAMES))}, not {game}")

    def load(self, game: Game[Any], choices: Mapping[str, Any] | None = None) -> Agent:
        self.check_game(game.name)
        return as_agent(self.make(game, choices or {}))


Spec: TypeAlias = str | PathLike[str] | AgentLike | Source


def load_agent(
    spec: Spec,
    game: str | None = None,
    *,
    network: Networks = None,
    temperature: float | None = None,
    hunch: float | None = None,
    budget: int | None = None,
    **options: Any,
) -> Any:
    """The agent that `spec` names, ready to play `game` under `options`.

    A spec is a shipped name, a run or checkpoint folder, a `.onnx` file, a script, `search:SPEC`, `team:A,B`, a
    MaskablePPO `.zip` or `module:attribute`. The last two run code from the file or module. `network` is what `train`
    was given, if anything. The next two replace a checkpoint's own, and `budget` is a search's positions per move.
    A spec can carry these three itself, as in `search:geister@budget=200@temperature=0`.
    """
    source = read_spec(spec, network)
    arguments = {"network": network, "temperature": temperature, "hunch": hunch, "budget": budget}
    choices = {name: value for name, value in arguments.items() if value is not None}
    if idle := [name for name in choices if name not in source.takes]:
        warnings.warn(f"{', '.join(idle)} has no effect on {source.name}", stacklevel=2)
    if game is None and not options and source.agent is not None:
        agent = source.agent
    else:
        agent = source.load(choose_game([source], game, options), choices)
    return original_of(agent)


def list_agents() -> Table:
    """Every shipped and scripted agent. A role of None is either side, and `rules` has those that are no default."""
    rows = []
    for game, kind in GAMES.items():
        usual = kind().settings()
        for name, folder in shipped.checkpoints().items():
            if (manifest := Checkpoint.open(folder).manifest).game == game:
                rules = {key: value for key, value in manifest.options.items() if value != usual[key]}
                rows.append({"agent": name, "kind": "trained", "game": game, "role": manifest.role, "rules": rules})
        scripted = {"kind": "scripted", "game": game, "role": None, "rules": None}
        rows += [{"agent": name} | scripted for name in kind().scripted_players()]
    return Table(rows)


def load_for(spec: Spec, game: Game[Any], networks: Networks = None) -> Agent:
    return read_spec(spec, networks).load(game)


def read_spec(
    spec: Spec, networks: Networks = None, pins: Mapping[str, str] | None = None, *, in_config: bool = False
) -> Source:
    """`pins` has, by name, the weights that a checkpoint must have. A spec `in_config` may not run code."""
    networks = read_networks(networks)
    if isinstance(spec, Source):
        return spec
    if not isinstance(spec, str | PathLike):
        agent = as_agent(spec)
        return _ready(agent.class_name, agent)
    text, named = str(spec), isinstance(spec, str)
    if named and text in scripted_names():
        return Source(text, lambda game, _: game.scripted(text), lambda game: text in GAMES[game]().scripted_players())
    if (folder := checkpoint_folder(pinned(text, pins[text]) if pins and text in pins else spec)) is not None:
        return _checkpoint(text, Checkpoint.open(folder), networks)
    prefix = text.partition(":")[0].lower()
    of_a_member = any(kind.members > 1 for each in PROFILES.values() if (kind := each.compounds.get(prefix)))
    if named and not of_a_member and (option := _OPTION.fullmatch(text)) and not os.path.lexists(user_path(text)):
        return _with_option(text, read_spec(option[1], networks, pins, in_config=in_config), option[2], option[3])
    if named and is_our_name(text.lower()) and not os.path.lexists(text):
        return read_spec(text.lower(), networks, pins)
    if named and (compound := _compound(text, lambda member: read_spec(member, networks, pins, in_config=in_config))):
        return compound
    if is_exported(text):
        return _exported(text, OnnxAgent.open(text))
    zips = (path for path in map(user_path, (text, f"{text}.zip")) if os.path.isfile(path))  # noqa: PTH113 (Path raises on a long name)
    model = user_path(text) if text.lower().endswith(".zip") else next(filter(zipfile.is_zipfile, zips), None)
    if in_config and (model or IMPORT.fullmatch(text)):
        raise FantomesError(f"{brief(text)} would run code, which a config never does; use train(opponent=...)")
    if model:
        from fantomes_training.agents.sb3_policy import load_zip

        return _ready(text, load_zip(model))
    if named and IMPORT.fullmatch(text):
        return _ready(text, _import_agent(text))
    if os.path.isfile(user_path(text)):  # noqa: PTH113
        raise FantomesError(f"{text} is a file; give the checkpoint's folder, {Path(text).parent}")
    if len(Path(text).parts) > 1 or not named:
        raise FantomesError(f"{text}: no such run or checkpoint folder")
    names = dict.fromkeys([*shipped.checkpoints(), *scripted_names()])
    raise FantomesError(f"no such folder, and {unknown('agent', text, names)}")


def is_our_name(spec: Spec) -> bool:
    """Spelt our way, such a name comes before a path. In another letter case it comes after."""
    return isinstance(spec, str) and (spec in shipped.checkpoints(retired=True) or spec in scripted_names())


def _checkpoint(name: str, checkpoint: Checkpoint, networks: Networks) -> Source:
    manifest = checkpoint.manifest

    def make(game: Game[Any], choices: Mapping[str, Any]) -> Agent:
        from fantomes_training.agents.trained import checkpoint_agent

        warn_of_other_rules(manifest.options, game, name)
        return checkpoint_agent(checkpoint, game, networks, choices)

    takes = frozenset([*Play.model_fields, *([] if manifest.network else ["network"])])
    return Source(name, make, manifest.game.__eq__, manifest.options, {name: checkpoint.hash}, takes, checkpoint)


def _with_option(name: str, source: Source, key: str, text: str) -> Source:
    """`SPEC@key=value`. An argument of `load_agent` still comes first."""
    if (key := key.lower()) not in (known := sorted(source.takes - {"network"})):
        raise FantomesError(f"{source.name} has no option {brief(key)}; it takes {', '.join(known) or 'none'}")
    value = parse_yaml(text, name)

    def make(game: Game[Any], choices: Mapping[str, Any]) -> Agent:
        with errors_of(name):
            return source.make(game, {key: value, **choices})

    return replace(source, name=name, make=make, checkpoint=None)


def _exported(name: str, agent: OnnxAgent) -> Source:
    def make(game: Game[Any], choices: Mapping[str, Any]) -> Agent:
        check_fit(agent, game, name)
        return deepcopy(agent)  # each with a memory of its own

    return Source(name, make, agent.game.name.__eq__, agent.game.settings(), {name: agent.weights_hash})


def _ready(name: str, agent: Agent) -> Source:
    """An agent that exists already can only be asked what it was made for."""

    def make(game: Game[Any], choices: Mapping[str, Any]) -> Agent:
        check_fit(agent, game, name)
        return agent

    own, weights = agent.game, weights_in(agent, name)
    rules = own.settings() if own else {}
    return Source(name, make, lambda game: own is None or own.name == game, rules, weights, agent=agent)


def _import_agent(text: str) -> Agent:
    """An agent, or a class or function that makes one with no arguments."""
    found = import_named(text, "agent")
    if callable(found) and not is_agent_like(found):
        try:
            found = found()
        except TypeError as error:
            raise FantomesError(f"cannot make the agent {text} with no arguments: {error}") from None
    if not is_agent_like(found):
        raise FantomesError(f"{text} is not an agent: it has no method act(observations, action_masks, rng, games)")
    return as_agent(found)


def _compound(text: str, read: Callable[[str], Source]) -> Source | None:
    """`PREFIX:SPEC,SPEC`, which the profile of each game that has the prefix builds."""
    prefix, colon, rest = text.partition(":")
    kinds = {game: kind for game in PROFILES if colon and (kind := PROFILES[game].compounds.get(prefix.lower()))}
    if (kind := next(iter(kinds.values()), None)) is None:
        return None
    specs = [each.strip() for each in rest.split(",")] if kind.members > 1 else [rest]
    if rest.lower().startswith(f"{prefix.lower()}:"):
        raise FantomesError(f"{brief(text)}: write {prefix.lower()}: once")
    if not kind.members - bool(kind.reserves) <= len(specs) <= kind.members:
        raise FantomesError(f"{kind.usage}; not {brief(text)}")
    members = list(map(read, specs))
    if kind.reserves and len(members) < kind.members:
        members += [read(reserve) for name, reserve in kind.reserves.items() if name in members[0].weights]

    def make(game: Game[Any], choices: Mapping[str, Any]) -> Agent:
        agents = [member.load(game, choices) for member in members]
        with errors_of(text):
            return kinds[game.name].build(game, agents, choices.get("budget"))

    games = [game for game in kinds if all(member.plays(game) for member in members)] or list(kinds)
    return Source(
        text,
        make,
        games.__contains__,
        next((member.rules for member in members if member.rules and member.plays(games[0])), {}),
        {name: weights for member in members for name, weights in member.weights.items()},
        frozenset(["budget"]).union(*(member.takes for member in members)),
        has_default_game=True,
    )


def choose_game(
    players: Sequence[Source], name: str | None, options: Mapping[str, Any] | None, role: str | None = None
) -> Game[Any]:
    """The game to play: the one that is named, or the only one that fits an agent, the options or the role.

    The options of the first agent that has any are the defaults, and `options` override them.
    """
    options = lower_keys({} if options is None else options, "rules")
    if not name:
        fits = [list(filter(player.plays, GAMES)) for player in players]
        defaults = [games for games, player in zip(fits, players, strict=True) if player.has_default_game]
        fits.append([game for game in GAMES if options.keys() <= GAMES[game]().settings().keys()])
        fits.append([game for game in GAMES if str(role).lower() in GAMES[game].roles])
        if not (implied := [games for games in fits if len(games) == 1] + defaults):
            choice = f"name one with `game=`: {' or '.join(GAMES)}"
            raise FantomesError(f"{players[0].name} could play more than one game; {choice}")
        name = implied[0][0]
    kind = game_class(name)
    inherited = next((p.rules for p in players if p.rules and p.plays(kind.name)), {})
    return make_game(name, **kind.chosen(inherited) | options)


def side_of(game: Game[Any], role: str | None, agent: Agent | None, opponent: Agent | None) -> int | None:
    """The side that `agent` takes against `opponent`; None if it takes both in turn."""
    role = None if role is None else game.role(role)
    own = agent.role_in(game) if agent else None
    theirs = opponent.role_in(game) if opponent else None
    if role and own and role != own:
        raise FantomesError(f"this agent plays only {own}, not {role}")
    role = role or own
    if role and role == theirs:
        raise FantomesError(f"the agent and its opponent would both play {role}; choose an opponent for the other side")
    return game.roles.index(role) if role else 1 - game.roles.index(theirs) if theirs else None
