"""Ludicitude as a `Game`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import position_words
from fantomes.layout import Array
from fantomes.ludicitude import position
from fantomes.ludicitude.board import LudicitudeOptions
from fantomes.ludicitude.deals import Dealer
from fantomes.ludicitude.observation import LAYOUT, Observer
from fantomes.ludicitude.players import Heuristic
from fantomes.ludicitude.rules import AGENTS, ENDINGS, NUM_ACTIONS, SIDES, LudicitudeStates, Rules
from fantomes.ludicitude.solver import Perfect
from fantomes.single import WordGame, WordRules
from fantomes.words import INTEGERS


def _word_rules(observer: Observer) -> WordRules:
    """A step makes nearly every field anew, so there is nothing to gain by stepping in place."""
    rules = observer.rules
    return WordRules(rules.legal, rules.step, rules.step, observer.observe)


class Ludicitude(WordGame[LudicitudeStates]):
    name = "ludicitude"
    rules_version = 0
    agents = AGENTS
    sides = SIDES
    roles = ("ghosts", "pacman")
    num_actions = NUM_ACTIONS
    layout = LAYOUT
    endings = ENDINGS
    options: LudicitudeOptions

    def __init__(self, /, **options: Any) -> None:
        self.options = LudicitudeOptions.parse(options, "ludicitude options")
        self.rules = Rules(self.options)
        self.board = self.rules.board
        integer_rules = Rules(self.options, INTEGERS)
        self.dealer = Dealer(self.rules, integer_rules)
        self.observer = Observer(self.rules)
        self.on_arrays = _word_rules(self.observer)
        self.on_integers = _word_rules(Observer(integer_rules))

    def deal(self, count: int, rng: np.random.Generator) -> LudicitudeStates:
        return self.dealer.deal(count, rng)

    def deal_single(self, rng: np.random.Generator) -> LudicitudeStates:
        return self.dealer.deal_single(rng)

    def start(self, count: int, rng: np.random.Generator, options: Mapping[str, Any] | None) -> LudicitudeStates:
        if options is None or options.get("objectives") is None:
            return super().start(count, rng, options)
        if options.get("position") is not None:
            raise FantomesError("a position has its own objectives; give either position or objectives")
        return self.dealer.deal(count, rng, self.dealer.check_objectives(options["objectives"]))

    def legal(self, states: LudicitudeStates) -> Array:
        return self.rules.legal(states)[None]

    def observation_mask(self, states: LudicitudeStates, agents: Array) -> Array:
        return self.observer.mask(states, agents)

    def parse_position(self, text: str) -> LudicitudeStates:
        with position_words(text) as words:
            return position.parse(self.rules, words)

    def position(self, state: LudicitudeStates, viewer: int | None = None) -> str:
        return " ".join(f"{name}={text}" for name, text in position.fields(self.observer, state, viewer).items())

    def describe(self, action: int) -> str:
        return position.describe(action)

    def draw_text(self, state: LudicitudeStates, viewer: int | None = None) -> str:
        return f"{position.draw(self.rules, position.fields(self.observer, state, viewer))}\n{self.status(state)}"

    def draw_image(self, state: LudicitudeStates, viewer: int | None = None) -> Array:
        from fantomes.ludicitude.drawing import draw

        return draw(self.observer, state, viewer, self.status(state))

    def scripted_players(self) -> dict[str, Callable[[], Agent]]:
        return super().scripted_players() | {"heuristic": partial(Heuristic, self), "perfect": partial(Perfect, self)}
