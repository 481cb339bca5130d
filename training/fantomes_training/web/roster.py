"""The agents that the page may pick, fixed when the server starts."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fantomes.agents import Agent
from fantomes.errors import FantomesError, unknown
from fantomes.game import Game
from fantomes.ludicitude.game import Ludicitude
from fantomes.registry import GAMES, make_game
from fantomes_training import shipped
from fantomes_training.agents import checkpoint
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.spec_tree import SpecTree
from fantomes_training.agents.specs import Spec, choose_game, load_for, read_spec
from fantomes_training.games import PROFILES
from fantomes_training.web.players import PERSON, tree_of

_SCRIPTED = ("perfect", "heuristic", "random")  # strongest first
_MINOR_OPTIONS = ("on_illegal", "max_plies", "max_rounds")  # an agent trained with other values still fits


class Judge(NamedTuple):
    """An agent that reviews one seat's play."""

    name: str
    agent: Agent
    stands_in: bool = False  # whether somebody else played


class Offer(NamedTuple):
    """An agent that the page lists for one game."""

    name: str
    spec: Spec
    game: str
    source: str  # yours, shipped or scripted
    role: str | None = None  # the only side that it plays, if any
    options: dict[str, Any] | None = None  # the rules that it was made for; None for any

    def fits(self, game: Game[Any]) -> bool:
        """Whether it was made for these rules."""
        made_for = self.options or {}
        rules = {key: value for key, value in game.settings().items() if key not in _MINOR_OPTIONS}
        return all(made_for.get(key, value) == value for key, value in rules.items())


class Roster:
    """The user's own agents, then the shipped checkpoints, then the scripted players."""

    def __init__(self, specs: Sequence[Spec] = (), game: str | None = None, networks: Networks = None) -> None:
        """Each of `specs` is loaded once, so that a mistake shows now. `game` is for those that imply none."""
        self._networks = networks
        own = [offer for spec in specs for offer in _own(spec, game, networks)]
        self._offers = [offer for offer in (*own, *_shipped()) if offer.name not in _SCRIPTED]

    def offers(self, game: Game[Any], seat: int) -> list[Offer]:
        """The agents that can take a seat. Those that fit the rules come first, and the very first is the default."""
        role = game.roles[game.sides[seat]] if game.roles else None
        offers: dict[str, Offer] = {}
        for offer in (*self._offers, *_scripted(game)):
            if offer.game == game.name and offer.role in (None, role):
                offers.setdefault(offer.name, offer)
        return sorted(offers.values(), key=lambda offer: not offer.fits(game))

    def describe(self, game: Game[Any]) -> list[list[dict[str, Any]]]:
        """The offers for each seat."""
        return [
            [
                {"name": offer.name, "source": offer.source, "fits": offer.fits(game)}
                for offer in self.offers(game, seat)
            ]
            for seat in range(len(game.agents))
        ]

    def load(self, name: str, game: Game[Any], seat: int) -> Agent:
        """A name from the page is only ever looked up here, never read as a spec."""
        offers = {offer.name: offer for offer in self.offers(game, seat)}
        if name not in offers:
            raise FantomesError(unknown("agent for this seat and these rules", name, offers))
        return load_for(offers[name].spec, game, self._networks)

    def adviser(self, game: Game[Any], seat: int) -> str:
        """The agent that gives hints: the solver if it can, else the best that comes with the package."""
        names = [
            offer.name
            for offer in self.offers(game, seat)
            if offer.source != "yours" and not tree_of(offer.name).members
        ]
        return "perfect" if "perfect" in names else names[0]

    def find(self, game: Game[Any], seat: int, player: str | None) -> str | None:
        """The offer that a replay's name for a player stands for, however its folder was spelled."""
        names = [offer.name for offer in self.offers(game, seat)]
        if player is None or player in names:
            return player
        return next((name for name in names if _plain_spelling(name) == _plain_spelling(player)), None)

    def has(self, game: Game[Any], player: str) -> bool:
        """Whether a replay's name for a player stands for an offer, in any seat."""
        return any(self.find(game, seat, player) for seat in range(len(game.agents)))

    def judge(self, game: Game[Any], seat: int, player: str | None, weights: Sequence[str] | None) -> Judge | None:
        """The agent called `player` if it has values, or else a stand-in: the network within it, or one that fits.

        `weights` has the hashes of the networks that played on its side, if they are known.
        """
        own = self.find(game, seat, player)
        agent = self._as_it_played(own, game, seat, weights) if own else None
        if agent and _can_judge(agent):
            return Judge(f"{own}, with the weights that it has now" if weights is None else str(own), agent)
        inner = self.find(game, seat, _first_network(player)) if player else None
        fitting = [offer.name for offer in self.offers(game, seat) if offer.source != "scripted" and offer.fits(game)]
        for name in filter(None, (own, inner, *fitting)):
            agent = self.load(name, game, seat)
            if _can_judge(agent):
                whom = "its earlier weights" if name == own else player or PERSON
                return Judge(f"{name}, standing in for {whom}", agent, stands_in=True)
        return None

    def _as_it_played(self, name: str, game: Game[Any], seat: int, weights: Sequence[str] | None) -> Agent | None:
        """An offer with these weights, which a run may have in an earlier checkpoint. None if they are gone."""
        spec = next(offer.spec for offer in self.offers(game, seat) if offer.name == name)
        source = read_spec(spec, self._networks)
        if weights is None or set(source.weights.values()) <= set(weights):
            return source.load(game)
        for candidate in weights[: len(game.agents)]:  # a replay may list any number, and each try reads the disk
            with suppress(FantomesError):
                earlier = read_spec(spec, self._networks, pins=dict.fromkeys(source.weights, candidate))
                if set(earlier.weights.values()) == {candidate}:
                    return earlier.load(game)
        return None

    def rules(self, game: str) -> dict[str, dict[str, Any]]:
        """By name, the rules that each agent was made for."""
        return {offer.name: offer.options for offer in self._offers if offer.game == game and offer.options}


def _can_judge(agent: Agent) -> bool:
    return agent.has_values and not agent.learns  # what it had learned by then is not recorded


def _first_network(player: str) -> str:
    """The spec of what the prefixes wrap. Of several members, each plays only some turns, so the first is taken."""
    return next(str(tree) for tree in tree_of(player).walk() if not tree.members)


def _plain_spelling(player: str) -> SpecTree:
    """A spec with each name as the one path that all its spellings lead to. A run stands for its `latest`."""
    tree = tree_of(player)
    paths = {}
    for name in tree.names():
        if not name.startswith(("\\\\", "//")):  # to resolve a share's path is to call its host
            with suppress(ValueError):
                run = re.sub(r"[/\\]latest[/\\]*$", "", os.path.expanduser(name))  # noqa: PTH111
                paths[name] = os.path.realpath(run)
    return tree.renamed(paths)


def _own(spec: Spec, chosen_game: str | None, networks: Networks) -> Iterator[Offer]:
    """An offer for each game that it plays. If it plays several and one was chosen, only for that one."""
    source = read_spec(spec, networks)
    game_names = list(filter(source.plays, GAMES))
    plays_several = len(game_names) > 1
    if plays_several and chosen_game:
        game_names = [chosen_game]
    for game_name in game_names:
        game = choose_game([source], game_name, None)
        made_for = None if plays_several and not source.rules else game.settings()
        yield Offer(source.name, spec, game_name, "yours", source.load(game).role_in(game), made_for)


def _shipped() -> Iterator[Offer]:
    for name, folder in shipped.checkpoints().items():
        manifest = checkpoint.Checkpoint.open(folder).manifest
        options = make_game(manifest.game, **manifest.options).settings()
        specs = _with_wrappers(name) if name == manifest.game else [name]
        for spec in specs:
            yield Offer(spec, spec, manifest.game, "shipped", manifest.role, options)


def _with_wrappers(game: str) -> list[str]:
    """The specs of the checkpoint that has a game's name. The first is the default opponent."""
    specs = [game, f"search:{game}"]
    if "adaptive" in PROFILES[game].compounds:
        specs.insert(0, f"adaptive:{game}")
    return specs


def _scripted(game: Game[Any]) -> list[Offer]:
    can_solve = isinstance(game, Ludicitude) and game.options.fully_visible
    return [Offer(name, name, game.name, "scripted") for name in _SCRIPTED if name != "perfect" or can_solve]
