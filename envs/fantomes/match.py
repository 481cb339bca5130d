"""The match runner: two agents play many games, in batches."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fantomes.agents import Agent, act_by_row, can_finish, finish_by_row, first_game_number
from fantomes.errors import FantomesError, check_count
from fantomes.game import NOBODY, Game, States
from fantomes.layout import Array

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 4096
_COPIES_AT_ONCE = 256  # matches, each of which may need its own copy of an agent

MatchOf: TypeAlias = Callable[[Array], Array]  # from ids of `games`, which of several matches each belongs to


@dataclass(frozen=True)
class Match:
    sides: Array  # (games,) the first agent's side
    final: States
    length: int | None = None  # if the games form independent matches: that of each, but perhaps the last

    @property
    def results(self) -> Array:
        """+1, 0 or -1 for the first agent."""
        return np.where(self.final.winner == NOBODY, 0, np.where(self.final.winner == self.sides, 1, -1))


class Watcher:
    """Sees every move of a match, with nothing hidden, and may report figures at its end."""

    def watch(self, numbers: Array, states: Any, actions: Array, by_first: Array) -> None:
        """`actions` are about to be played in the games `numbers`; where `by_first`, by the first agent."""

    def figures(self, match: Match) -> dict[str, Any]:
        return {}


def tell_results(agent: Any, game: Game[Any], final: States, sides: Array, numbers: Array) -> None:
    """Call the `finish` of an agent that had `sides` in these games, with a row for each of its seats."""
    rows, seats = np.nonzero(game.sides == sides[:, None])
    if len(rows):
        observations, rewards = game.observe(final.select(rows), seats), game.rewards(final)[rows, seats]
        agent.finish(observations, rewards, numbers[rows] * len(game.agents) + seats)


class _Copies:
    def __init__(self, agent: Agent, count: int, match_of: MatchOf) -> None:
        try:
            self._copies, self._match_of = [copy.deepcopy(agent) for _ in range(count)], match_of
        except (TypeError, RuntimeError) as error:
            raise FantomesError(f"each match needs its own copy of {type(agent).__name__}: {error}") from None

    def act(self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Any = None) -> Array:
        return act_by_row(self._copies, self._match_of(games), observations, action_masks, rng, games)

    def finish(self, observations: Array, rewards: Array, games: Array) -> None:
        finish_by_row(self._copies, self._match_of(games), observations, rewards, games)


def for_matches(agent: Agent, count: int, match_of: MatchOf) -> Agent:
    """What plays `count` matches side by side, and carries nothing from one to another. `agent` is left as it is.

    Only an agent with `finish` can learn. It is copied for each match, unless its own `for_matches` does better.
    """
    if not can_finish(agent):
        return agent
    own = getattr(type(agent), "for_matches", _Copies)  # of the type: `__getattr__` would skip a user's wrapper
    return own(agent, count, match_of)


def play_match(
    game: Game[Any],
    first: Agent,
    second: Agent,
    side: int | None,
    count: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
    length: int | None = None,
) -> Match:
    """`first` takes `side`, or each side in turn. The deals depend on the seed alone.

    With a `length`, the games form independent matches of so many, in which each game ends before the next begins.
    """
    if check_count("games", count) > MAX_GAMES:
        raise FantomesError(f"a match has at most {MAX_GAMES:,} games")
    in_a_row = 1 if length is None else min(check_count("match_length", length), count)
    deal_rng, *rngs = np.random.default_rng(check_count("seed", seed, least=0)).spawn(3)
    sides = np.arange(count) % 2 if side is None else np.full(count, side)
    match, agents = Match(sides, game.deal(count, deal_rng), length and in_a_row), [first, second]
    limits = (getattr(agent, "games_at_once", _GAMES_AT_ONCE) for agent in agents)
    at_once, first_number = min(_COPIES_AT_ONCE if length else _GAMES_AT_ONCE, *limits), first_game_number()

    def match_of(ids: Array) -> Array:
        return (ids // len(game.agents) - first_number) // in_a_row % at_once

    for start in range(0, count, at_once * in_a_row):
        batch = np.arange(start, min(start + at_once * in_a_row, count))
        players = [for_matches(agent, len(batch[::in_a_row]), match_of) for agent in agents] if length else agents
        for turn in range(min(in_a_row, len(batch))):
            _play_games(game, players, rngs, match, batch[turn::in_a_row], first_number, watchers)
    return match


def _play_games(
    game: Game[Any],
    agents: Sequence[Agent],
    rngs: Sequence[np.random.Generator],
    match: Match,
    numbers: Array,
    first_number: int,
    watchers: Sequence[Watcher],
) -> None:
    """Play the games at `numbers` together, from their deals in `match.final`, and leave their ends there."""
    states = match.final.select(numbers)
    while len(numbers):
        observations, masks = game.observe(states), game.action_mask(states)
        by_first = game.sides[states.player] == match.sides[numbers]
        ids, actions = (first_number + numbers) * len(game.agents) + states.player, np.zeros(len(numbers), np.int64)
        for agent, rng, turn in zip(agents, rngs, (by_first, ~by_first), strict=True):
            if len(rows := np.flatnonzero(turn)):
                chosen = agent.act(observations[rows], masks[rows], rng, games=ids[rows])
                actions[rows] = game.check_actions(chosen, len(rows))
        for watcher in watchers:
            watcher.watch(numbers, states, actions, by_first)
        states = game.play(states, actions)
        if (over := states.ending != 0).any():
            final, ended = states.select(over), numbers[over]
            match.final.assign(ended, final)
            for agent, sides in zip(agents, (match.sides[ended], 1 - match.sides[ended]), strict=True):
                if can_finish(agent):
                    tell_results(agent, game, final, sides, first_number + ended)
            states, numbers = states.select(~over), numbers[~over]
