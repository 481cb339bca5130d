"""Geister as a `Game`."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import Field

from fantomes.agents import Agent
from fantomes.game import Game, Options, position_words
from fantomes.geister import observation, position, rules
from fantomes.geister.players import Bluffer, Heuristic, Runner
from fantomes.geister.rules import ENDINGS, FIRST_SET_UP, NUM_ACTIONS, GeisterStates, new_games
from fantomes.layout import Array
from fantomes.schema import Whole

MOST_PLIES = 10_000


class GeisterOptions(Options):
    max_plies: Whole = Field(default=300, ge=1, le=MOST_PLIES)
    """The game is drawn after this many plies. The two set-ups are not plies."""
    observability: Literal["partial", "full"] = "partial"
    """`full` reveals the enemy's colours."""


class Geister(Game[GeisterStates]):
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
        self._clock = observation.make_clock(self.options.max_plies)
        self._time_is_up = self._clock[0] == 0
        self._all_visible = self.options.observability == "full"

    def deal(self, count: int, rng: np.random.Generator) -> GeisterStates:
        return new_games(count)

    def legal(self, states: GeisterStates) -> Array:
        return rules.legal(states)

    def step(self, states: GeisterStates, actions: Array) -> GeisterStates:
        return rules.step(states, actions, self._time_is_up)

    def observe(self, states: GeisterStates, agents: Array | None = None, *, reveal: bool = False) -> Array:
        return observation.observe(states, agents, self._clock, reveal or self._all_visible)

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
        return super().scripted_players() | {"heuristic": Heuristic, "runner": Runner, "bluffer": Bluffer}

    def hidden_seat(self, viewer: int | None) -> int | None:
        """The seat whose colours `viewer` cannot see, if any."""
        return None if viewer is None or self._all_visible else 1 - viewer
