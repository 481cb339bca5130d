"""From a spec to an agent, and to the game that it is to play.

`parse_spec` turns the text into a tree, `read_spec` finds the files that it names, and `Source.load` makes the agent.
"""

import os
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from fantomes.agents import Agent
from fantomes.documents import parse_yaml, user_path
from fantomes.errors import FantomesError, brief, unknown
from fantomes.exported import is_exported
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game, scripted_names
from fantomes.schema import lower_keys
from fantomes.user_agents import AgentLike, as_agent, original_of
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.locations import checkpoint_folder, pinned
from fantomes_training.agents.own_networks import Networks, import_agent, read_networks
from fantomes_training.agents.sources import (
    CheckpointSource,
    CompoundSource,
    ExportedSource,
    ObjectSource,
    ScriptedSource,
    Source,
    inherited_rules,
)
from fantomes_training.agents.spec_tree import SpecTree, compounds_of, is_our_name, parse_spec
from fantomes_training.config import IMPORT, Play
from fantomes_training.games import PROFILES
from fantomes_training.output import Table

__all__ = [
    "Source",
    "Spec",
    "choose_game",
    "list_agents",
    "load_agent",
    "load_for",
    "read_spec",
    "side_of",
]

Spec: TypeAlias = str | PathLike[str] | AgentLike | Source


def load_agent(spec: Spec, game: str | None = None, *, network: Networks = None, **options: Any) -> Any:
    """The agent that `spec` names, ready to play `game`.

    A spec is a shipped name, a run or checkpoint folder, a `.onnx` file, a scripted player, `search:SPEC`,
    `adaptive:SPEC`, `team:A,B`, a MaskablePPO `.zip` or `module:attribute`. The last two run code from the file or
    module. `network` is what `train` was given, if anything.

    `options` are the game's rules, such as `board="cross"`, and the agent's options, such as `temperature=0` or a
    search's `budget=200`. A spec can carry the agent's options itself: `search:geister@budget=200@temperature=0`.
    """
    source = read_spec(spec, network)
    agent_keys = _agent_option_keys()
    rules = {key: value for key, value in options.items() if key not in agent_keys}
    overrides = {key: value for key, value in options.items() if key in agent_keys and value is not None}
    unused = [key for key in overrides if key not in source.option_keys]
    if network is not None and not source.needs_network:
        unused.insert(0, "network")
    if unused:
        warnings.warn(f"{', '.join(unused)} has no effect on {source.name}", stacklevel=2)
    if game is None and not rules and source.existing_agent is not None:
        return original_of(source.existing_agent)
    return original_of(source.load(choose_game([source], game, rules), overrides))


def _agent_option_keys() -> set[str]:
    keys = set(Play.model_fields)
    for profile in PROFILES.values():
        for compound in profile.compounds.values():
            keys.update(compound.options)
    return keys


def list_agents() -> Table:
    """Every shipped and scripted agent. A role of None is either side, and `rules` has those that are no default."""
    manifests = {name: Checkpoint.open(folder).manifest for name, folder in shipped.checkpoints().items()}
    rows = []
    for game, kind in GAMES.items():
        defaults = kind().settings()
        for name, manifest in manifests.items():
            if manifest.game == game:
                rules = {key: value for key, value in manifest.options.items() if value != defaults[key]}
                rows.append({"agent": name, "kind": "trained", "game": game, "role": manifest.role, "rules": rules})
        for name in kind().scripted_players():
            rows.append({"agent": name, "kind": "scripted", "game": game, "role": None, "rules": None})
    return Table(rows)


def load_for(spec: Spec, game: Game[Any], networks: Networks = None) -> Agent:
    """The agent of a spec, for a game that has been chosen already. An environment's `opponent` is loaded by this."""
    return read_spec(spec, networks).load(game)


def read_spec(
    spec: Spec, networks: Networks = None, pins: Mapping[str, str] | None = None, *, in_config: bool = False
) -> Source:
    """Find what a spec names. `pins` has, by name, the hash of the weights that a checkpoint must have.

    A spec `in_config` may not run code.
    """
    reader = _Reader(read_networks(networks), pins or {}, in_config)
    if isinstance(spec, Source):
        return spec
    if isinstance(spec, PathLike):
        return reader.find(spec, {})
    if not isinstance(spec, str):
        agent = as_agent(spec)
        return ObjectSource(agent.class_name, agent)
    tree = parse_spec(spec)
    source = reader.read(tree)
    if tree.members or tree.options:
        source.name = spec  # results show it as it was typed
    return source


@dataclass(frozen=True)
class _Reader:
    networks: Networks
    pins: Mapping[str, str]
    in_config: bool

    def read(self, tree: SpecTree, outer_keys: frozenset[str] = frozenset()) -> Source:
        """`outer_keys` are the options of the prefixes around it, for the error that lists what may be set."""
        options = {key: parse_yaml(value, str(tree)) for key, value in tree.options}
        if tree.members:
            compounds = compounds_of(tree.name)
            keys = outer_keys.union(*(compound.options for compound in compounds.values()))
            members = [self.read(member, keys) for member in tree.members]
            return CompoundSource(str(tree), tree.name, compounds, members, options)
        source = self.find(tree.name, options)
        known = sorted(source.option_keys | outer_keys)
        for key in options:
            if key not in known:
                raise FantomesError(f"{source.name} has no option {brief(key)}; it takes {', '.join(known) or 'none'}")
        return source

    def find(self, name: str | PathLike[str], options: Mapping[str, Any]) -> Source:
        """The source at a leaf: a scripted player, a checkpoint, a `.onnx` file or code, looked for in that order.

        A `PathLike` is always a path. Only a checkpoint has options, and `read` refuses them for the others.
        A pinned name keeps meaning its weights, even if a later release gives that name to a scripted player.
        """
        text = str(name)
        if isinstance(name, str) and name in scripted_names() and name not in self.pins:
            return ScriptedSource(name)
        is_pinned = text in self.pins and not _runs_code(name)
        folder = checkpoint_folder(pinned(text, self.pins[text]) if is_pinned else name)
        if folder is not None:
            return CheckpointSource(text, Checkpoint.open(folder), self.networks, options)
        if is_exported(text):
            return ExportedSource(text)
        if not _runs_code(name):
            raise FantomesError(_why_not_found(name))
        if self.in_config:
            raise FantomesError(f"{brief(text)} would run code, which a config never does; use train(opponent=...)")
        model = _sb3_model(text)
        if model is None:
            return ObjectSource(text, import_agent(text))
        from fantomes_training.agents.sb3_models import load_zip  # imports torch

        return ObjectSource(text, load_zip(model))


def _runs_code(name: str | PathLike[str]) -> bool:
    """Whether it names `module:attribute` or a pickled SB3 model."""
    is_import = isinstance(name, str) and IMPORT.fullmatch(name) is not None
    return is_import or _sb3_model(str(name)) is not None


def _sb3_model(name: str) -> Path | None:
    """The file of a saved SB3 model. SB3 adds `.zip` to a name, unless the name has a dot."""
    if name.lower().endswith(".zip"):
        return user_path(name)
    if is_our_name(name) or os.path.isdir(user_path(name)):  # noqa: PTH112 (Path raises on a long name)
        return None
    for path in (user_path(name), user_path(f"{name}.zip")):
        if os.path.isfile(path) and zipfile.is_zipfile(path):  # noqa: PTH113
            return path
    return None


def _why_not_found(name: str | PathLike[str]) -> str:
    if os.path.isfile(user_path(name)):  # noqa: PTH113
        return f"{name} is a file; give the checkpoint's folder, {Path(name).parent}"
    if len(Path(name).parts) > 1 or not isinstance(name, str):
        return f"{name}: no such run or checkpoint folder"
    our_names = dict.fromkeys([*shipped.checkpoints(), *scripted_names()])
    return f"no such folder, and {unknown('agent', name, our_names)}"


def choose_game(
    players: Sequence[Source], name: str | None, rules: Mapping[str, Any] | None, role: str | None = None
) -> Game[Any]:
    """The game to play: the one that is named, or the only one that fits an agent, the rules or the role.

    The rules of the first agent that has any are the defaults, and `rules` override them.
    """
    rules = lower_keys({} if rules is None else rules, "rules")
    kind = game_class(name or _implied_game(players, rules, role))
    return make_game(kind.name, **kind.chosen(inherited_rules(players, kind.name)) | rules)


def _implied_game(players: Sequence[Source], rules: Mapping[str, Any], role: str | None) -> str:
    by_player = [[game for game in GAMES if player.plays(game)] for player in players]
    by_rules = [game for game in GAMES if rules.keys() <= GAMES[game]().settings().keys()]
    by_role = [game for game in GAMES if str(role).lower() in GAMES[game].roles]
    for games in (*by_player, by_rules, by_role):
        if len(games) == 1:
            return games[0]
    for player, games in zip(players, by_player, strict=True):
        if player.has_default_game:
            return games[0]
    raise FantomesError(f"{players[0].name} could play more than one game; name one with `game=`: {' or '.join(GAMES)}")


def side_of(game: Game[Any], role: str | None, agent: Agent | None, opponent: Agent | None) -> int | None:
    """The side that `agent` takes against `opponent`, or None if it takes both in turn."""
    asked = None if role is None else game.role(role)
    own = agent.role_in(game) if agent else None
    theirs = opponent.role_in(game) if opponent else None
    if asked and own and asked != own:
        raise FantomesError(f"this agent plays only {own}, not {asked}")
    role = asked or own
    if role and role == theirs:
        raise FantomesError(f"the agent and its opponent would both play {role}; choose an opponent for the other side")
    if role:
        return game.roles.index(role)
    return 1 - game.roles.index(theirs) if theirs else None
