"""Styles as a training opponent, renewed by searches against the learner."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fantomes.agents import BLOCK, Agent
from fantomes.game import Game
from fantomes.layout import Array
from fantomes_training.games.geister.evolution import Effort, evolve
from fantomes_training.games.geister.styles import SET_UP, STYLE_SIZE, choose, game_numbers, mutated, random_styles
from fantomes_training.games.profile import Figures

SEARCH_EVERY = 200_000  # steps of games against styles, so that a small share of them costs few searches
_EFFORT = Effort(generations=18, children=160, qualifiers=32, qualifier_pairs=4, parents=8, final_pairs=10)
_KEPT_PER_SEARCH, _MOST_KEPT = 6, 300
_LATEST, _EARLIER, _RANDOM = 90, 90, 71  # a line-up; its size is a prime, to share no rhythm with the pool's choices
_LINE_UP = _LATEST + _EARLIER + _RANDOM
_MUTATION = 0.1


class StyleLeague:
    """Each search brings a new line-up of styles for the games that begin after it."""

    def __init__(self, game: Game[Any], learner: Agent, share: float) -> None:
        """`share` is that of all the learner's games."""
        self.game, self.learner, self.search_every = game, learner, round(SEARCH_EVERY / share)
        self.searches = 0
        self.winners = np.zeros((0, STYLE_SIZE), np.float32)
        self.line_ups = random_styles(_LINE_UP, np.random.default_rng(0))[None]  # those in play, oldest first
        self.first_games = np.zeros(1, np.int64)  # the number of the first game of each line-up
        self.next_game = 0  # above every number met so far
        self.oldest_game = BLOCK  # the lowest number met in this rollout
        self.next_search = 0

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        numbers = game_numbers(games)
        self.next_game = max(self.next_game, int(numbers.max()) + 1)
        self.oldest_game = min(self.oldest_game, int(numbers.min()))
        return choose(self.styles_of(numbers), observations, action_masks, rng)

    def styles_of(self, numbers: Array) -> Array:
        return self.line_ups[self._line_up_of(numbers), numbers % _LINE_UP]

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        """Search if it is time to."""
        oldest = self._line_up_of(np.array(self.oldest_game))
        self.line_ups, self.first_games, self.oldest_game = self.line_ups[oldest:], self.first_games[oldest:], BLOCK
        if steps < self.next_search:
            return {}
        # A search from nothing finds new kinds of hole, and one from earlier winners finds the deeper ones.
        fresh = self.searches % 2 == 0
        found = evolve(self.game, self.learner, rng, _EFFORT, None if fresh else self.winners)
        latest = found.styles[:_KEPT_PER_SEARCH]
        self.winners = np.vstack([self.winners, latest])[-_MOST_KEPT:]
        self.line_ups = np.vstack([self.line_ups, self._draw_line_up(latest, rng)[None]])
        self.first_games = np.append(self.first_games, self.next_game)
        self.searches, self.next_search = self.searches + 1, steps + self.search_every
        return {"styles/fresh_score" if fresh else "styles/seeded_score": float(found.scores.mean())}

    def state(self) -> dict[str, Array]:
        counters = np.array([self.searches, self.next_search, self.next_game, self.oldest_game])
        return {name: getattr(self, name) for name in ("winners", "line_ups", "first_games")} | {"counters": counters}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.winners, self.line_ups, self.first_games = state["winners"], state["line_ups"], state["first_games"]
        self.searches, self.next_search, self.next_game, self.oldest_game = state["counters"].tolist()

    def _line_up_of(self, numbers: Array) -> Array:
        return np.searchsorted(self.first_games[1:], numbers, side="right")

    def _draw_line_up(self, latest: Array, rng: np.random.Generator) -> Array:
        proven = mutated(np.vstack([rng.choice(latest, _LATEST), rng.choice(self.winners, _EARLIER)]), _MUTATION, rng)
        # A third set up at random, or the learner would tell their colours from where they start.
        proven[::3, SET_UP] = 0
        return np.vstack([proven, random_styles(_RANDOM, rng)])
