"""From the name of an agent to the agent, and to the game that it is to play."""

import os
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief, unknown
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game
from fantomes.schema import lower_keys
from fantomes.traits import role_of
from fantomes_training import shipped
from fantomes_training.agents import sources
from fantomes_training.agents.checkpoint import checkpoint_folder
from fantomes_training.agents.imports import IMPORT
from fantomes_training.agents.own_networks import Networks, read_network
from fantomes_training.agents.sources import Checkpoint, Loading, Source
from fantomes_training.games import PROFILES

if TYPE_CHECKING:
    from fantomes_training.networks.network import NetworkFactory

Spec: TypeAlias = str | PathLike[str] | Agent


def load_agent(
    spec: Spec,
    game: str | None = None,
    *,
    network: "NetworkFactory | str | None" = None,
    temperature: float | None = None,
    hunch: float | None = None,
    budget: int | None = None,
    **options: Any,
) -> Any:
    """The agent that `spec` names, ready to play `game` under `options`.

    A spec is a shipped name, a run or checkpoint folder, a scripted player, `search:SPEC`, `team:SPEC,SPEC`, a
    MaskablePPO `.zip` or `module:attribute`. The last two run code from the file or module. `network` is what `train`
    was given, if anything. The next two replace a checkpoint's own, and `budget` is a search's positions per move.
    """
    source = read_spec(spec)
    play = {key: value for key, value in (("temperature", temperature), ("hunch", hunch)) if value is not None}
    chosen = {"network": network, "budget": budget, **play}
    if idle := [name for name, value in chosen.items() if value is not None and name not in source.takes()]:
        warnings.warn(f"{', '.join(idle)} has no effect on {source.name}", stacklevel=2)
    if game is None and not options and isinstance(source, sources.Ready):
        return source.agent
    own = None if network is None else read_network(network)
    return source.load(choose_game([source], game, options), Loading(own.factory if own else None, play, budget))


def load_for(spec: Spec, game: Game[Any], networks: Networks = None) -> Agent:
    return read_spec(spec, networks).load(game)


def is_our_name(spec: Spec) -> bool:
    """Spelt our way, such a name comes before a path. In another letter case it comes after."""
    return isinstance(spec, str) and (spec in _scripted_names() or spec in shipped.checkpoints())


def read_spec(spec: Spec, networks: Networks = None) -> Source:
    if not isinstance(spec, str | PathLike):
        if not isinstance(spec, Agent):
            raise FantomesError(f"an agent is a name, a path or an object with an `act` method, not {brief(spec)}")
        return sources.Given(spec)
    text, named, scripted = str(spec), isinstance(spec, str), _scripted_names()
    if named and text in scripted:
        return sources.Scripted(text, scripted[text])
    if (folder := checkpoint_folder(spec)) is not None:
        return Checkpoint(text, folder)
    if named and is_our_name(text.lower()) and not os.path.lexists(text):
        return read_spec(text.lower())
    if named and (compounded := _read_compound(text)):
        return compounded
    if text.lower().endswith(".zip"):
        return sources.Zip(text)
    if named and IMPORT.fullmatch(text):
        return sources.Imported(text)
    if os.path.isfile(user_path(text)):  # noqa: PTH113 (Path raises on a long name)
        raise FantomesError(f"{text} is a file; give the checkpoint's folder, {Path(text).parent}")
    if len(Path(text).parts) > 1 or not named:
        raise FantomesError(f"{text}: no such run or checkpoint folder")
    raise FantomesError(f"no such folder, and {unknown('agent', text, [*shipped.checkpoints(), *scripted])}")


def _scripted_names() -> dict[str, list[str]]:
    """Each scripted player's name, with the games that have it."""
    names: dict[str, list[str]] = {}
    for name, game in GAMES.items():
        for player in game().scripted_players():
            names.setdefault(player, []).append(name)
    return names


def _read_compound(text: str) -> Source | None:
    prefix, colon, rest = text.partition(":")
    prefix = prefix.lower()
    games = [game for game, profile in PROFILES.items() if colon and prefix in profile.compounds]
    if not games:
        return None
    compound = PROFILES[games[0]].compounds[prefix]
    members = [each.strip() for each in rest.split(",")] if compound.members > 1 else [rest]
    if rest.lower().startswith(f"{prefix}:"):
        raise FantomesError(f"{brief(text)}: write {prefix}: once")
    if len(members) != compound.members:
        raise FantomesError(f"{compound.usage}; not {brief(text)}")
    return sources.Compounded(text, games, prefix, list(map(read_spec, members)))


def open_checkpoint(spec: str | PathLike[str], game: str | None = None) -> Checkpoint:
    """A shipped name, a run or a checkpoint."""
    source = read_spec(spec)
    if not isinstance(source, Checkpoint):
        raise FantomesError(f"{spec} is not a checkpoint, a run or a shipped name")
    source.check_game(game or source.manifest.game)
    return source


def choose_game(players: Sequence[Source], name: str | None, options: Mapping[str, Any] | None) -> Game[Any]:
    """The game to play: the options of the first that has any are the defaults, and `options` override."""
    implied = [player.implied() for player in players]
    name = name or next((each.game for each in implied if each.game), None)
    name = name or next((each.fallback for each in implied if each.fallback), None)
    if name is None:
        games = " or ".join(GAMES)
        raise FantomesError(f"{players[0].name} could play more than one game; name one with --game: {games}")
    kind = game_class(name)
    inherited, defaults = next((e.options for e in implied if e.options and e.game == kind.name), {}), kind().settings()
    return make_game(
        name,
        **{
            **{k: v for k, v in inherited.items() if v != defaults.get(k)},
            **lower_keys({} if options is None else options, "rules"),
        },
    )


def side_of(game: Game[Any], role: str | None, agent: Agent | None, opponent: Agent | None) -> int | None:
    """The side that `agent` takes against `opponent`; None if it takes both in turn."""
    role = None if role is None else game.role(role)
    own, theirs = role_of(agent, game), role_of(opponent, game)
    if role and own and role != own:
        raise FantomesError(f"this agent plays only {own}, not {role}")
    role = role or own
    if role and role == theirs:
        raise FantomesError(f"the agent and its opponent would both play {role}; choose an opponent for the other side")
    return game.roles.index(role) if role else 1 - game.roles.index(theirs) if theirs else None
