"""The agents that the page may pick, fixed when the server starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from fantomes.agents import Agent
from fantomes.errors import FantomesError, unknown
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.registry import GAMES, make_game
from fantomes.traits import role_of
from fantomes_training import shipped
from fantomes_training.agents import checkpoint
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec, choose_game, load_for, read_spec
from fantomes_training.web.ludicitude import sharing_the_solver

_SCRIPTED = ("perfect", "heuristic", "random")  # strongest first
_MINOR_OPTIONS = ("on_illegal", "max_plies", "max_rounds")  # an agent trained with other values still fits


@runtime_checkable
class Judge(Protocol):
    """An agent that says what positions are worth."""

    def predict(self, observations: Array, action_masks: Array) -> tuple[Array, Array]:
        """Its policy, and the result that it expects for the player to move."""


@dataclass(frozen=True)
class Offer:
    name: str
    spec: Spec
    game: str
    source: str  # yours, shipped or scripted
    role: str | None = None  # the only side that it plays, if any
    options: dict[str, Any] | None = None  # the rules that it was made for; None for any

    def fits(self, game: Game[Any]) -> bool:
        made_for = self.options or {}
        return all(made_for.get(k, v) == v for k, v in game.settings().items() if k not in _MINOR_OPTIONS)


class Roster:
    """The user's own agents, then the shipped checkpoints, then the scripted players."""

    def __init__(self, specs: Sequence[Spec] = (), game: str | None = None, networks: Networks = None) -> None:
        """Each of `specs` is loaded once, so that a mistake shows now. `game` is for those that imply none."""
        self._networks = networks
        self._offers = [*(offer for spec in specs for offer in _own(spec, game, networks)), *_shipped()]

    def offers(self, game: Game[Any], seat: int) -> list[Offer]:
        """The agents that can take a seat. Those that fit the rules come first, and the very first is the default."""
        role = game.roles[game.sides[seat]] if game.roles else None
        can_solve = isinstance(game, Ludicitude) and game.options.fully_visible
        scripted = [Offer(name, name, game.name, "scripted") for name in _SCRIPTED if name != "perfect" or can_solve]
        named = (offer for offer in self._offers if offer.name not in _SCRIPTED)
        offers: dict[str, Offer] = {}
        for offer in (*named, *scripted):
            if offer.game == game.name and offer.role in (None, role):
                offers.setdefault(offer.name, offer)
        return sorted(offers.values(), key=lambda offer: not offer.fits(game))

    def load(self, name: str, game: Game[Any], seat: int) -> Agent:
        """A name from the page is only ever looked up here, never read as a spec."""
        offers = {offer.name: offer for offer in self.offers(game, seat)}
        if name not in offers:
            raise FantomesError(unknown("agent for this seat and these rules", name, offers))
        return sharing_the_solver(load_for(offers[name].spec, game, self._networks))

    def adviser(self, game: Game[Any], seat: int) -> str:
        """The agent that gives hints: the solver if it can, else the best that comes with the package."""
        names = [offer.name for offer in self.offers(game, seat) if offer.source != "yours"]
        return "perfect" if "perfect" in names else names[0]

    def judge(self, game: Game[Any], seat: int, player: str | None) -> tuple[str, Agent] | None:
        """A trained agent that is a `Judge`: the one behind the name `player`, or else the first that fits."""
        trained = [offer for offer in self.offers(game, seat) if offer.source != "scripted"]
        named = [offer.name for offer in trained if player in (offer.name, f"search:{offer.name}")]
        names = named + [offer.name for offer in trained if offer.fits(game)]
        agents = ((name, self.load(name, game, seat)) for name in names)
        return next(((name, agent) for name, agent in agents if isinstance(agent, Judge)), None)

    def rules(self, game: str) -> dict[str, dict[str, Any]]:
        """By name, the rules that each agent was made for."""
        return {offer.name: offer.options for offer in self._offers if offer.game == game and offer.options}


def _own(spec: Spec, name: str | None, networks: Networks) -> Iterator[Offer]:
    source = read_spec(spec, networks)
    if source.implied().game is None:
        games, options = [make_game(each) for each in ([name] if name else GAMES)], None
    else:
        games = [choose_game([source], None, None)]
        options = games[0].settings()
    for game in games:
        yield Offer(source.name, spec, game.name, "yours", role_of(source.load(game), game), options)


def _shipped() -> Iterator[Offer]:
    for name, folder in shipped.checkpoints().items():
        manifest = checkpoint.read_manifest(folder)
        options = make_game(manifest.game, **manifest.options).settings()
        for spec in (name, f"search:{name}") if name == manifest.game else (name,):
            yield Offer(spec, spec, manifest.game, "shipped", manifest.role, options)
