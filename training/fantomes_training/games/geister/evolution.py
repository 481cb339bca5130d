"""A genetic algorithm that finds styles which beat an agent, and a league of such styles to train against."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game
from fantomes.game_ids import BLOCK, game_numbers
from fantomes.layout import Array
from fantomes.match import play_match
from fantomes.registry import make_game
from fantomes_training.games.geister.styles import SET_UP, Styles, choose, crossed, describe, mutated, random_styles
from fantomes_training.games.profile import Figures, League

_HEAT_PLIES = 100  # *heats* are the games before the final. They are cut short, or a few long ones would dominate
_HEAT_POINTS = np.array([0, 0.25, 1])  # for a loss, a game cut short and a win: stalling until the cut earns little
_POINTS = np.array([0, 0.5, 1])
_MUTATION = 0.25  # the share of a child's genes that get noise


class Effort(NamedTuple):
    """The size of a search. A pair is two games, one from each seat."""

    generations: int = 26
    children: int = 192  # each plays one pair. A search from nothing starts with three times as many
    qualifiers: int = 40  # the best children, who play again beside their parents
    qualifier_pairs: int = 5
    parents: int = 12
    final_pairs: int = 60


class Ranking(NamedTuple):
    styles: Array  # (styles, STYLE_SIZE), best first
    scores: Array  # (styles,); the best is biased upward, since its style was selected by it


def best_style(
    game: Game[Any], agent: Agent, rng: np.random.Generator, progress: Callable[[float], None]
) -> tuple[Agent, list[str]]:
    """The style that does best against `agent`, and sentences that describe it."""
    best = evolve(game, agent, rng, Effort(), progress=progress).styles[0]
    return Styles(best), describe(best)


def evolve(
    game: Game[Any],
    agent: Agent,
    rng: np.random.Generator,
    effort: Effort,
    ancestors: Array | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Ranking:
    """Start from `ancestors`, or from random styles. `progress` is told the share of the search that is done."""
    settings = game.settings()
    heat = make_game(game.name, **settings | {"max_plies": min(settings["max_plies"], _HEAT_PLIES)})
    children = random_styles(3 * effort.children, rng) if ancestors is None else ancestors
    parents = children[:0]
    for generation in range(effort.generations):
        qualifiers = _rank(heat, children, agent, 1, _HEAT_POINTS, rng).styles[: effort.qualifiers]
        entrants = np.vstack([parents, qualifiers])
        parents = _rank(heat, entrants, agent, effort.qualifier_pairs, _HEAT_POINTS, rng).styles[: effort.parents]
        children = mutated(crossed(parents, effort.children, rng), _MUTATION, rng)
        progress((generation + 1) / (effort.generations + 1))
    # The parents' mean is free of the noise that each of them carries, and often beats them all.
    ranking = _rank(game, np.vstack([parents, parents.mean(axis=0)]), agent, effort.final_pairs, _POINTS, rng)
    progress(1.0)
    return ranking


def _rank(game: Game[Any], styles: Array, agent: Agent, pairs: int, points: Array, rng: np.random.Generator) -> Ranking:
    """Each style plays `pairs` pairs against `agent`, for these `points`."""
    match = play_match(game, Styles(styles), agent, None, 2 * pairs * len(styles), int(rng.integers(2**32)))
    scores = points[match.results + 1].reshape(pairs, len(styles), 2).mean(axis=(0, 2))
    order = np.argsort(-scores, kind="stable")
    return Ranking(styles[order], scores[order])


SEARCH_EVERY = 200_000  # steps of games against styles, so that a small share of them costs few searches
_EFFORT = Effort(generations=18, children=160, qualifiers=32, qualifier_pairs=4, parents=8, final_pairs=10)
_KEPT_PER_SEARCH = 6
_MOST_KEPT = 300

# A *line-up* is the styles that games take in turn. It has mutations of the latest winners and of earlier ones, and
# random styles. Its size is a prime, so that its cycle does not coincide with that of the pool's choices.
_LATEST = 90
_EARLIER = 90
_RANDOM = 71
_LINE_UP = _LATEST + _EARLIER + _RANDOM
_LINE_UP_MUTATION = 0.1


class StyleLeague(League):
    """Styles as training opponents. Each search brings a new line-up for the games that begin after it."""

    game: Game[Any]

    def __init__(self, game: Game[Any], learner: Agent, share: float) -> None:
        """`share` is that of all the learner's games."""
        self.game = game
        self.learner = learner
        self.search_every = round(SEARCH_EVERY / share)
        self.searches = 0
        self.line_ups = random_styles(_LINE_UP, np.random.default_rng(0))[None]  # those in play, oldest first
        self.winners = self.line_ups[0, :0]  # none yet
        self.first_games = np.zeros(1, np.int64)  # the number of the first game of each line-up
        self.next_game = 0  # above every number met so far
        self.oldest_game = BLOCK  # the lowest number met in this rollout
        self.next_search = 0

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        assert games is not None
        numbers = game_numbers(games, 2)
        self.next_game = max(self.next_game, int(numbers.max()) + 1)
        self.oldest_game = min(self.oldest_game, int(numbers.min()))
        return choose(self.styles_of(numbers), observations, action_masks, rng)

    def styles_of(self, numbers: Array) -> Array:
        return self.line_ups[self._line_up_of(numbers), numbers % _LINE_UP]

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        """Drop the line-ups that no game uses any more, and search if it is time to."""
        oldest = self._line_up_of(np.array(self.oldest_game))
        self.line_ups = self.line_ups[oldest:]
        self.first_games = self.first_games[oldest:]
        self.oldest_game = BLOCK
        if steps < self.next_search:
            return {}
        # A search from nothing finds new kinds of weakness, and one from earlier winners exploits known ones further.
        fresh = self.searches % 2 == 0
        found = evolve(self.game, self.learner, rng, _EFFORT, None if fresh else self.winners)
        latest = found.styles[:_KEPT_PER_SEARCH]
        self.winners = np.vstack([self.winners, latest])[-_MOST_KEPT:]
        self.line_ups = np.vstack([self.line_ups, self._draw_line_up(latest, rng)[None]])
        self.first_games = np.append(self.first_games, self.next_game)
        self.searches += 1
        self.next_search = steps + self.search_every
        return {"styles/fresh_score" if fresh else "styles/seeded_score": float(found.scores.mean())}

    def state(self) -> dict[str, Array]:
        counters = np.array([self.searches, self.next_search, self.next_game, self.oldest_game])
        return {
            "winners": self.winners,
            "line_ups": self.line_ups,
            "first_games": self.first_games,
            "counters": counters,
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.winners = state["winners"]
        self.line_ups = state["line_ups"]
        self.first_games = state["first_games"]
        self.searches, self.next_search, self.next_game, self.oldest_game = state["counters"].tolist()

    def _line_up_of(self, numbers: Array) -> Array:
        return np.searchsorted(self.first_games[1:], numbers, side="right")

    def _draw_line_up(self, latest: Array, rng: np.random.Generator) -> Array:
        chosen = np.vstack([rng.choice(latest, _LATEST), rng.choice(self.winners, _EARLIER)])
        proven = mutated(chosen, _LINE_UP_MUTATION, rng)
        # A third set up at random, or the learner would tell their colours from where they start.
        proven[::3, SET_UP] = 0
        return np.vstack([proven, random_styles(_RANDOM, rng)])
