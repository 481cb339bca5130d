"""Geister as a `Game`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fantomes.agents import Agent
from fantomes.errors import errors_of, known_name
from fantomes.game import Options, position_words
from fantomes.geister import observation, position, rules
from fantomes.geister.bitboards import ARRAY_BITS, INTEGER_BITS, Bitboards
from fantomes.geister.deals import NAMED_ENDGAMES, Deals
from fantomes.geister.players import Bluffer, Heuristic, Runner
from fantomes.geister.rules import ENDINGS, FIRST_SET_UP, NUM_ACTIONS, GeisterStates, new_games
from fantomes.geister.searcher import Searcher
from fantomes.layout import Array
from fantomes.schema import Whole
from fantomes.single import WordGame, WordRules

MOST_PLIES = 10_000
_NEW_GAME = new_games(1).as_single()


class GeisterOptions(Options):
    max_plies: Whole = Field(default=300, ge=1, le=MOST_PLIES)
    """The game is drawn after this many plies. The two set-ups are not plies."""
    observability: Literal["partial", "full"] = "partial"
    """`full` reveals the enemy's colours."""
    endgame: str | None = None
    """Start there, with colours dealt by chance: a position, or `small`, `medium` or `large`, which set `max_plies`."""

    @model_validator(mode="after")
    def _read_endgame(self) -> Self:
        if self.endgame is None:
            return self
        if "/" in self.endgame:
            object.__setattr__(self, "endgame", " ".join(self.endgame.split()))
            return self
        name = known_name("endgame", self.endgame, NAMED_ENDGAMES)
        object.__setattr__(self, "endgame", name)
        if "max_plies" not in self.model_fields_set:
            object.__setattr__(self, "max_plies", NAMED_ENDGAMES[name][1])
        return self


class Geister(WordGame[GeisterStates]):
    name = "geister"
    rules_version = 0
    agents = ("player_0", "player_1")
    sides = np.array([0, 1])
    num_actions = NUM_ACTIONS
    secret_actions = range(FIRST_SET_UP, NUM_ACTIONS)
    layout = observation.LAYOUT
    endings = ENDINGS
    options: GeisterOptions

    def __init__(self, /, **options: Any) -> None:
        self.options = GeisterOptions.parse(options, "geister options")
        self._all_visible = self.options.observability == "full"
        self.on_arrays = self._rules_on(ARRAY_BITS)
        self.on_integers = self._rules_on(INTEGER_BITS)
        endgame = self.options.endgame
        start = NAMED_ENDGAMES[endgame][0] if endgame in NAMED_ENDGAMES else endgame
        with errors_of("endgame"):
            self.deals = Deals(self, start) if start else None

    def _rules_on(self, bits: Bitboards) -> WordRules:
        on_bits = rules.Rules(bits, self.options.max_plies)
        observer = observation.Observer(bits, self.options.max_plies, self._all_visible)
        return WordRules(on_bits.legal, on_bits.step, on_bits.step_in_place, observer.observe)

    @classmethod
    def chosen(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        chosen = super().chosen(settings)
        named = NAMED_ENDGAMES.get(str(chosen.get("endgame")))
        if named and "max_plies" in settings:  # a named endgame has a default of its own
            chosen.pop("max_plies", None)
            if settings["max_plies"] != named[1]:
                chosen["max_plies"] = settings["max_plies"]
        return chosen

    def deal(self, count: int, rng: np.random.Generator) -> GeisterStates:
        return self.deals.states(*self.deals.draw(count, rng)) if self.deals else new_games(count)

    def deal_single(self, rng: np.random.Generator) -> GeisterStates:
        return super().deal_single(rng) if self.deals else _NEW_GAME

    def observation_mask(self, states: GeisterStates, agents: Array) -> Array:
        return observation.partial_mask(states, agents) | self._all_visible

    def parse_position(self, text: str) -> GeisterStates:
        with position_words(text) as words:
            return position.parse(words, self.options.max_plies)

    def position(self, state: GeisterStates, viewer: int | None = None) -> str:
        return position.write(state, self.hidden_seat(viewer))

    def describe(self, action: int) -> str:
        return position.describe(action)

    def name_move(self, state: GeisterStates, action: int) -> str:
        """An action of the player to move as people read it, such as `e1 to f1`."""
        return position.name_move(action, int(state.player[0]))

    def draw_text(self, state: GeisterStates, viewer: int | None = None) -> str:
        board = position.draw(state, viewer or 0, self.hidden_seat(viewer))
        return f"{board}\n{position.clock(state, self.options.max_plies)}: {self.status(state)}"

    def draw_image(self, state: GeisterStates, viewer: int | None = None) -> Array:
        from fantomes.geister.drawing import draw

        return draw(self, state, viewer or 0, self.hidden_seat(viewer), position.clock(state, self.options.max_plies))

    def scripted_players(self) -> dict[str, Callable[[], Agent]]:
        return super().scripted_players() | {
            "heuristic": Heuristic,
            "runner": Runner,
            "bluffer": Bluffer,
            "searcher": partial(Searcher, self),
        }

    def hidden_seat(self, viewer: int | None) -> int | None:
        """The seat whose colours `viewer` cannot see, if any."""
        return None if viewer is None or self._all_visible else 1 - viewer
