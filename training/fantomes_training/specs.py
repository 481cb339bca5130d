"""From the name of an agent to the agent."""

import importlib
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from fantomes.agents import Agent
from fantomes.errors import FantomesError, brief, unknown
from fantomes.game import Game
from fantomes.ludicitude.team import GhostTeam
from fantomes.registry import GAMES, game_class, make_game
from fantomes_training import checkpoint, shipped
from fantomes_training.run_folder import find_checkpoint

if TYPE_CHECKING:
    from fantomes_training.network import NetworkFactory

Spec: TypeAlias = str | PathLike[str] | Agent
_SEARCH, _TEAM = "search:", "team:"
_IMPORT = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load_agent(
    spec: Spec,
    game: str | None = None,
    *,
    network: "NetworkFactory | None" = None,
    temperature: float | None = None,
    hunch: float | None = None,
    budget: int | None = None,
    **options: Any,
) -> Any:
    """The agent that `spec` names, ready to play `game` under `options`.

    A spec is a shipped name, a run or checkpoint folder, a scripted player, `search:SPEC`, `team:SPEC,SPEC`, a
    MaskablePPO `.zip` or `module:attribute`. The last two run code from the file or module. `network` is what `train`
    was given, if anything. `temperature` and `hunch` replace a checkpoint's own, and `budget` is a search's positions
    per move.
    """
    if game is None and not options and not _implied(spec).games:
        return _load_without_game(spec)
    played = choose_game([spec], game, options)
    return load_for(spec, played, network=network, temperature=temperature, hunch=hunch, budget=budget)


def name_of(spec: Spec) -> str:
    return str(spec) if isinstance(spec, str | PathLike) else type(spec).__name__


def _scripted_names() -> dict[str, list[str]]:
    """Each scripted player's name, with the games that have it."""
    names: dict[str, list[str]] = {}
    for name, game in GAMES.items():
        for player in game().scripted_players():
            names.setdefault(player, []).append(name)
    return names


def _kind(spec: Spec) -> str:
    if not isinstance(spec, str | PathLike):
        if not isinstance(spec, Agent):
            raise FantomesError(f"an agent is a name, a path or an object with an `act` method, not {brief(spec)}")
        return "object"
    text, named = str(spec), isinstance(spec, str)
    if named and text in _scripted_names():
        return "scripted"
    if (named and text in shipped.checkpoints()) or os.path.isdir(text):  # noqa: PTH112 (Path raises on a long name)
        return "checkpoint"
    if named and text.startswith((_SEARCH, _TEAM)):
        if text.startswith(_SEARCH * 2):
            raise FantomesError(f"{brief(text)}: write {_SEARCH} once")
        return text.partition(":")[0]
    if text.lower().endswith(".zip"):
        return "zip"
    if named and _IMPORT.fullmatch(text):
        return "import"
    if os.path.isfile(text):  # noqa: PTH113
        raise FantomesError(f"{text} is a file; give the checkpoint's folder, {Path(text).parent}")
    if len(Path(text).parts) > 1 or not named:
        raise FantomesError(f"{text}: no such run or checkpoint folder")
    raise FantomesError(f"no such folder, and {unknown('agent', text, [*shipped.checkpoints(), *_scripted_names()])}")


def open_checkpoint(spec: str | PathLike[str], game: str | None = None) -> tuple[Path, checkpoint.Manifest]:
    """The folder and manifest of a shipped name, a run or a checkpoint."""
    if _kind(spec) != "checkpoint":
        raise FantomesError(f"{spec} is not a checkpoint, a run or a shipped name")
    folder = (shipped.checkpoints().get(spec) if isinstance(spec, str) else None) or find_checkpoint(Path(spec))
    manifest = checkpoint.read_manifest(folder)
    if game not in (None, manifest.game):
        raise FantomesError(f"{spec} is a checkpoint for another game: {manifest.game}, not {game}")
    return folder, manifest


@dataclass
class _Implied:
    games: list[str] = field(default_factory=list)  # empty if it could be any
    options: dict[str, Any] | None = None


def _implied(spec: Spec) -> _Implied:
    kind, text = _kind(spec), name_of(spec)
    if kind == "checkpoint" and not isinstance(spec, Agent):
        manifest = open_checkpoint(spec)[1]
        return _Implied([manifest.game], manifest.options)
    if kind == "scripted" and len(games := _scripted_names()[text]) == 1:
        return _Implied(games)
    if kind == "search":
        return _Implied(["geister"], _implied(text.removeprefix(_SEARCH)).options)
    if kind == "team":
        return _Implied(["ludicitude"], next(filter(None, (_implied(m).options for m in _members(text))), None))
    if kind == "zip":
        from fantomes_training.stock_agent import StockAgent

        return _Implied([StockAgent(Path(text)).game_name])
    made_for = getattr(spec, "game", None)
    return _Implied([made_for.name], made_for.settings()) if isinstance(made_for, Game) else _Implied()


def choose_game(specs: Sequence[Spec], name: str | None, options: Mapping[str, Any] | None) -> Game[Any]:
    """The game that `specs` are to play: the first checkpoint's options are the defaults, and `options` override."""
    implied = [_implied(spec) for spec in specs]
    name = name or next((each.games[0] for each in implied if each.games), None)
    if name is None:
        raise _which_game(specs[0])
    defaults = game_class(name)().settings()
    inherited = next((each.options for each in implied if each.options and each.games == [name]), {})
    return make_game(name, **{**{k: v for k, v in inherited.items() if v != defaults.get(k)}, **(options or {})})


def _which_game(spec: Spec) -> FantomesError:
    return FantomesError(f"{name_of(spec)} could play more than one game; name one with --game: {' or '.join(GAMES)}")


def _load_without_game(spec: Spec) -> Agent:
    if isinstance(spec, Agent):
        return spec
    if _kind(spec) != "import":
        raise _which_game(spec)
    return _import_agent(str(spec))


def load_for(
    spec: Spec,
    game: Game[Any],
    *,
    network: "NetworkFactory | None" = None,
    temperature: float | None = None,
    hunch: float | None = None,
    budget: int | None = None,
) -> Agent:
    kind, text = _kind(spec), name_of(spec)
    if kind == "checkpoint" and not isinstance(spec, Agent):
        return _load_checkpoint(spec, game, network, temperature, hunch)
    if (games := _implied(spec).games) not in ([], [game.name]):
        raise FantomesError(f"{text} plays {games[0]}, not {game.name}")
    if isinstance(spec, Agent):
        return spec
    if kind == "scripted":
        return game.scripted(text)
    if kind == "import":
        return _import_agent(text)
    if kind == "zip":
        from fantomes_training.stock_agent import StockAgent

        return StockAgent(Path(text))
    if kind == "team":
        ghosts = [load_for(member, game, network=network) for member in _members(text)]
        if any(getattr(ghost, "role", None) == "pacman" for ghost in ghosts):
            raise FantomesError(f"{text}: a member of this team plays only pacman")
        return GhostTeam(*ghosts)
    from fantomes_training.geister.search import DEFAULT_BUDGET, Search

    agent = load_for(text.removeprefix(_SEARCH), game, network=network, temperature=temperature, hunch=hunch)
    return Search(agent, game, DEFAULT_BUDGET if budget is None else budget)


def runs_code(spec: str) -> bool:
    """Whether loading `spec` would import a module or unpickle a file."""
    kind = _kind(spec)
    inner = [spec.removeprefix(_SEARCH)] if kind == "search" else _members(spec) if kind == "team" else []
    return kind in ("import", "zip") or any(map(runs_code, inner))


def _members(text: str) -> list[str]:
    members = text.removeprefix(_TEAM).split(",")
    if len(members) != 2:
        raise FantomesError(f"a team names one agent for each ghost, as in team:ghosts,heuristic; not {brief(text)}")
    return members


def _load_checkpoint(
    spec: str | PathLike[str],
    game: Game[Any],
    factory: "NetworkFactory | None",
    temperature: float | None,
    hunch: float | None,
) -> Agent:
    from fantomes_training.config import NetworkConfig
    from fantomes_training.network_agent import NetworkAgent
    from fantomes_training.networks import build_network, load_weights

    folder, manifest = open_checkpoint(spec, game.name)
    if manifest.network is None and factory is None:
        raise FantomesError(f"{spec} was trained with a network of its own; pass it as load_agent(..., network=...)")
    temperature = manifest.temperature if temperature is None else temperature
    hunch = manifest.hunch if hunch is None else hunch
    for name, value in (("temperature", temperature), ("hunch", hunch)):
        if not 0 <= value <= 100:
            raise FantomesError(f"{name} should be from 0 to 100, not {value}")
    if hunch and not (game.name == "geister" and manifest.network and manifest.network.history):
        raise FantomesError(f"{spec} cannot have a hunch: that needs the Geister network with history")
    changed = [f"{k}={manifest.options.get(k)}" for k, v in game.settings().items() if v != manifest.options.get(k, v)]
    if changed:
        warnings.warn(
            f"{spec} was trained with {', '.join(changed)}; it may play badly under other rules", stacklevel=4
        )
    weights = checkpoint.read_tensors(folder, manifest)
    network = build_network(game, manifest.network or NetworkConfig(), None if manifest.network else factory)
    load_weights(network, weights, folder)
    return NetworkAgent(network.eval(), game, manifest.role, temperature, hunch)


def _import_agent(text: str) -> Agent:
    """`module:attribute`: an agent, or a class or function that makes one with no arguments."""
    module, _, attribute = text.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Any = importlib.import_module(module)
        for name in attribute.split("."):
            found = getattr(found, name)
    except (ImportError, AttributeError) as error:
        raise FantomesError(f"cannot load the agent {text}: {error}") from None
    if callable(found) and (isinstance(found, type) or not isinstance(found, Agent)):
        try:
            found = found()
        except TypeError as error:
            raise FantomesError(f"cannot make the agent {text} with no arguments: {error}") from None
    if not isinstance(found, Agent):
        raise FantomesError(f"{text} is not an agent: it has no method act(observations, action_masks, rng, games)")
    return found


def side_of(game: Game[Any], role: str | None, agent: Agent | None, opponent: Agent) -> int | None:
    """The side that `agent` takes against `opponent`; None if it takes both in turn."""
    if role is not None and role not in game.roles:
        raise FantomesError(unknown("role", role, game.roles) if game.roles else f"{game.name} has no roles")
    own, theirs = (r if (r := getattr(a, "role", None)) in game.roles else None for a in (agent, opponent))
    if role and own and role != own:
        raise FantomesError(f"this agent plays only {own}, not {role}")
    role = role or own
    if role and role == theirs:
        raise FantomesError(f"the agent and its opponent would both play {role}; choose an opponent for the other side")
    return game.roles.index(role) if role else 1 - game.roles.index(theirs) if theirs else None
