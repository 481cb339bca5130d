"""The search, by evolution, for styles that beat an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fantomes.agents import Agent, legal_pairs
from fantomes.game import Game
from fantomes.geister.game import Geister
from fantomes.geister.observation import COLOURINGS
from fantomes.geister.players import Heuristic
from fantomes.geister.state import FIRST_SET_UP, GeisterStates
from fantomes.layout import Array
from fantomes.match import Watcher, play_match
from fantomes.registry import make_game
from fantomes_training.games.geister.styles import (
    FEATURES,
    STYLE_SIZE,
    Moves,
    Styles,
    captures_to_change_plan,
    crossed,
    features_of,
    mutated,
    plans_of,
    random_styles,
)

# What a style does, in words. Its weights suggest a habit, and its games must bear that out.

_GAMES = 200
_FEWEST_CHANCES = 50
_MOST_LIKES, _MOST_DISLIKES, _MOST_CHANGES = 3, 2, 2
_COLOURS = ("reds", "blues")


def describe(style: Array, opponent: Agent | None = None, game: Game[Any] | None = None) -> list[str]:
    """Sentences about the style's games against `opponent`, by default `heuristic`."""
    game = game or Geister()
    tally = _Tally(game, int(captures_to_change_plan(style)))
    play_match(game, Styles(style), opponent or Heuristic(), None, _GAMES, 0, [tally])
    in_front, weights = tally.blues_in_front.argmax(), plans_of(style)
    share = tally.blues_in_front[in_front] / _GAMES
    sentences = [f"It starts with {in_front or 'none'} of its blues in the front row ({share:.0%} of its games)."]
    for colour, name in enumerate(_COLOURS):
        record = _Record(*tally.counts[:, :, colour].sum(axis=1))
        habits = _habits(record, weights[:, colour])
        sentences += [
            f"Its {name} {record.words(habit)} ({record.rate[habit]:.0%} of their chances)." for habit in habits
        ]
    return sentences + _changes(tally, weights)


@dataclass(frozen=True)
class _Record:
    """For one colour, by feature."""

    chances: Array  # turns that offered such a move
    taken: Array
    expected: Array  # what random play would have taken

    @property
    def rate(self) -> Array:
        return self.taken / np.maximum(self.chances, 1)

    @property
    def liked(self) -> Array:
        often = self.taken >= np.maximum(0.5 * self.chances, self.expected + 0.2 * self.chances)
        return often & (self.chances >= _FEWEST_CHANCES)

    @property
    def disliked(self) -> Array:
        seldom = self.taken <= np.minimum(0.1 * self.chances, self.expected / 3)
        return seldom & (self.chances >= _FEWEST_CHANCES)

    def most_marked(self, among: Array, count: int) -> list[int]:
        departure = abs(self.taken - self.expected) / np.sqrt(self.expected + 1)
        return [int(feature) for feature in np.argsort(-departure) if among[feature]][:count]

    def words(self, feature: int) -> str:
        return f"{'often' if self.liked[feature] else 'seldom'} {FEATURES[feature].words}"


class _Tally(Watcher):
    def __init__(self, game: Game[Any], captures: int) -> None:
        self.game, self.captures = game, captures
        self.counts = np.zeros((3, 2, 2, len(FEATURES)))  # a field of `_Record`, plan, colour, feature
        self.blues_in_front = np.zeros(5, np.int64)  # games, by that number

    def watch(self, numbers: Array, states: GeisterStates, actions: Array, by_first: Array) -> None:
        set_ups = actions[by_first & (actions >= FIRST_SET_UP)] - FIRST_SET_UP
        self.blues_in_front += np.bincount(COLOURINGS[set_ups, 4:].sum(axis=1), minlength=5)
        if (moving := by_first & (actions < FIRST_SET_UP)).any():
            self._count(states.select(moving), actions[moving])

    def _count(self, states: GeisterStates, chosen: Array) -> None:
        rows, actions = legal_pairs(self.game.action_mask(states))
        moves, options = Moves(self.game.observe(states), rows, actions), np.bincount(rows)
        holds = np.zeros((len(rows), 2, 2, len(FEATURES)), np.int8)
        holds[np.arange(len(rows)), 1 * (moves.ghosts_gone >= self.captures), moves.blue] = features_of(moves)
        offered = np.add.reduceat(holds, options.cumsum() - options)
        taken = holds[actions == chosen[rows]]
        self.counts += np.sum([offered > 0, taken, offered / options[:, None, None, None]], axis=1)


def _habits(record: _Record, weights: Array) -> list[int]:
    """The first feature is moving at all. Of ghosts that seldom move, no other dislike is worth a word."""
    moving, others = [0] * bool(record.liked[0] | record.disliked[0]), np.arange(len(FEATURES)) > 0
    likes = record.liked & others & (weights.max(axis=0) > 0)
    dislikes = record.disliked & others & (weights.min(axis=0) < 0) & ~record.disliked[0]
    return moving + record.most_marked(likes, _MOST_LIKES) + record.most_marked(dislikes, _MOST_DISLIKES)


def _changes(tally: _Tally, weights: Array) -> list[str]:
    when, sentences = "the first capture" if tally.captures == 1 else f"{tally.captures} captures", []
    for colour, name in enumerate(_COLOURS):
        before, after = (_Record(*tally.counts[:, plan, colour]) for plan in range(2))
        shift, meant = after.rate - before.rate, weights[1, colour] - weights[0, colour]
        marked = (after.liked & (shift > 0.3)) | (after.disliked & (shift < -0.3))
        for habit in after.most_marked(
            marked & (shift * meant > 0) & (before.chances >= _FEWEST_CHANCES), _MOST_CHANGES
        ):
            rates = f"{after.rate[habit]:.0%} of their chances, from {before.rate[habit]:.0%}"
            sentences.append(f"After {when}, its {name} {after.words(habit)} ({rates}).")
    return sentences


_HEAT_PLIES = 100  # heats are cut short, since a few long games would take most of the time
_HEAT_POINTS = np.array([0, 0.25, 1])  # for a loss, a game cut short and a win: stalling until the cut earns little
_POINTS = np.array([0, 0.5, 1])
_MUTATION = 0.25


@dataclass(frozen=True)
class Effort:
    """A pair is two games, one from each seat."""

    generations: int = 26
    children: int = 192  # each plays one pair. A search from nothing starts with three times as many
    qualifiers: int = 40  # the best children, who play again beside their parents
    qualifier_pairs: int = 5
    parents: int = 12
    final_pairs: int = 60


@dataclass(frozen=True)
class Ranking:
    styles: Array  # (styles, STYLE_SIZE), best first
    scores: Array  # (styles,). The best flatters its style, which was chosen by it


_FULL_EFFORT = Effort()


def best_style(
    game: Game[Any], agent: Agent, rng: np.random.Generator, progress: Callable[[float], None]
) -> tuple[Agent, list[str]]:
    best = evolve(game, agent, rng, _FULL_EFFORT, progress=progress).styles[0]
    return Styles(best), describe(best, agent, game)


def evolve(
    game: Game[Any],
    agent: Agent,
    rng: np.random.Generator,
    effort: Effort,
    ancestors: Array | None = None,
    progress: Callable[[float], None] | None = None,
) -> Ranking:
    """Start from `ancestors`, or from random styles. `progress` is told the share of the search that is done."""
    settings = game.settings()
    heat = make_game(game.name, **settings | {"max_plies": min(settings["max_plies"], _HEAT_PLIES)})
    parents = np.zeros((0, STYLE_SIZE), np.float32)
    children = random_styles(3 * effort.children, rng) if ancestors is None else ancestors
    for generation in range(effort.generations):
        qualifiers = _rank(heat, children, agent, 1, _HEAT_POINTS, rng).styles[: effort.qualifiers]
        field = np.vstack([parents, qualifiers])
        parents = _rank(heat, field, agent, effort.qualifier_pairs, _HEAT_POINTS, rng).styles[: effort.parents]
        children = mutated(crossed(parents, effort.children, rng), _MUTATION, rng)
        if progress:
            progress((generation + 1) / (effort.generations + 1))
    # The parents' mean is free of the noise that each of them carries, and often beats them all.
    ranking = _rank(game, np.vstack([parents, parents.mean(axis=0)]), agent, effort.final_pairs, _POINTS, rng)
    if progress:
        progress(1.0)
    return ranking


def _rank(game: Game[Any], styles: Array, agent: Agent, pairs: int, points: Array, rng: np.random.Generator) -> Ranking:
    match = play_match(game, Styles(styles), agent, None, 2 * pairs * len(styles), int(rng.integers(2**32)))
    scores = points[match.results + 1].reshape(pairs, len(styles), 2).mean(axis=(0, 2))
    order = np.argsort(-scores, kind="stable")
    return Ranking(styles[order], scores[order])
