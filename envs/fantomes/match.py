"""The match runner: two agents play many games, in batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fantomes.agents import Agent, first_game_number
from fantomes.errors import FantomesError, check_count
from fantomes.game import NOBODY, Game, States
from fantomes.layout import Array

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 4096


@dataclass(frozen=True)
class Match:
    sides: Array  # (games,) the first agent's side
    final: States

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


def play_match(
    game: Game[Any],
    first: Agent,
    second: Agent,
    side: int | None,
    count: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
) -> Match:
    """`first` takes `side`, or each side in turn. The deals depend on the seed alone."""
    if check_count("games", count) > MAX_GAMES:
        raise FantomesError(f"a match has at most {MAX_GAMES:,} games")
    deal_rng, *rngs = np.random.default_rng(check_count("seed", seed, least=0)).spawn(3)
    match = Match(np.arange(count) % 2 if side is None else np.full(count, side), game.deal(count, deal_rng))
    at_once = min(_GAMES_AT_ONCE, *(getattr(agent, "games_at_once", _GAMES_AT_ONCE) for agent in (first, second)))
    first_number = first_game_number()
    for start in range(0, count, at_once):
        numbers = np.arange(start, min(start + at_once, count))
        states = match.final.select(numbers)
        while len(numbers):
            observations, masks = game.observe(states), game.action_mask(states)
            by_first = game.sides[states.player] == match.sides[numbers]
            ids, actions = (first_number + numbers) * len(game.agents) + states.player, np.zeros(len(numbers), np.int64)
            for agent, rng, turn in zip((first, second), rngs, (by_first, ~by_first), strict=True):
                if len(rows := np.flatnonzero(turn)):
                    chosen = agent.act(observations[rows], masks[rows], rng, games=ids[rows])
                    actions[rows] = game.check_actions(chosen, len(rows))
            for watcher in watchers:
                watcher.watch(numbers, states, actions, by_first)
            states = game.play(states, actions)
            if (over := states.ending != 0).any():
                match.final.assign(numbers[over], states.select(over))
                states, numbers = states.select(~over), numbers[~over]
    return match
