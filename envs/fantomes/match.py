"""The match runner: two agents play many games, in batches, and each game is recorded."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError, check_count
from fantomes.game import PLAYING, Game, States
from fantomes.game_ids import first_game_number, ids_of, numbers_of
from fantomes.layout import Array
from fantomes.records import Records
from fantomes.user_agents import AgentLike, as_agent

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 4096
_MATCHES_AT_ONCE = 256  # each may need its own copy of an agent
_NONE = -1  # the successor of a match's last game


class Watcher:
    """Sees every move, with nothing hidden, and may add figures. `indices` are the games' places in the records."""

    def begin(self, records: Records, indices: Array) -> None:
        """These games are about to begin."""

    def watch(self, indices: Array, states: Any, actions: Array, by_first: Array) -> None:
        """`actions` are about to be played in these games, by the first agent where `by_first` is true."""

    def end(self, indices: Array) -> None:
        """These games have just ended."""

    def figures(self, records: Records) -> dict[str, Any]:
        """What it adds to the result, once all the games are over."""
        return {}


def tell_results(agent: Agent, game: Game[Any], final: States, sides: Array, numbers: Array) -> None:
    """Call the `finish` of an agent that had `sides` in these games, with a row for each of its seats."""
    rows, seats = np.nonzero(game.sides == sides[:, None])
    if len(rows):
        observations = game.observe(final.select(rows), seats)
        rewards = game.rewards(final)[rows, seats]
        agent.finish(observations, rewards, ids_of(numbers[rows], seats, len(game.agents)))


def play_match(
    game: Game[Any],
    first: AgentLike,
    second: AgentLike,
    side: int | None,
    count: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
    length: int | None = None,
) -> Records:
    """Play `count` games. `first` takes `side`, or with None each side in turn. The deals depend on the seed alone.

    With a `length`, the games form matches of that many. An agent that can learn starts each match afresh, and plays
    its games one after another. If neither can learn, the games are exactly those that are played with no `length`.
    """
    if check_count("games", count) > MAX_GAMES:
        raise FantomesError(f"two agents play at most {MAX_GAMES:,} games; lower `games=`")
    if length is not None:
        length = min(check_count("match_length", length), count)
    deal_rng, *agent_rngs = np.random.default_rng(check_count("seed", seed, least=0)).spawn(3)
    agents = [as_agent(first), as_agent(second)]
    deals = game.deal(count, deal_rng)
    matches, numbers = _group(count, length or 1)
    records = Records(
        deals=deals,
        matches=matches,
        numbers=numbers,
        sides=np.arange(count) % 2 if side is None else np.full(count, side),
        final=deals.copy(),
        match_length=length,
        independent=length is None or not any(map(_can_learn, agents)),
    )
    referee = _Referee(game, records, agent_rngs, watchers)
    at_once = min(_GAMES_AT_ONCE, *(agent.games_at_once for agent in agents))
    if records.independent:
        for indices in _batches(count, at_once):
            referee.play(agents, indices)
    else:
        referee.play_in_matches(agents, min(at_once, _MATCHES_AT_ONCE))
    return records


def _group(count: int, length: int) -> tuple[Array, Array]:
    """The match of each game, and its number in that match.

    Sides alternate from game to game, so matches of an even length would all start from one side, and a game's number
    would tell its side. Every second one of those is therefore played backwards.
    """
    matches, numbers = np.divmod(np.arange(count), length)
    if length % 2:
        return matches, numbers
    backwards = np.bincount(matches)[matches] - 1 - numbers
    return matches, np.where(matches % 2, backwards, numbers)


def _successors(records: Records) -> Array:
    """For each game, the index of the game that must wait for its end, or _NONE."""
    successors = np.full(len(records), _NONE)
    if not records.independent:
        in_order = np.lexsort([records.numbers, records.matches])
        earlier, later = in_order[:-1], in_order[1:]
        successors[earlier] = np.where(records.numbers[later] > 0, later, _NONE)
    return successors


def _can_learn(agent: Agent) -> bool:
    return agent.for_matches(1, np.zeros_like) is not agent


def _batches(count: int, size: int) -> Iterator[Array]:
    for start in range(0, count, size):
        yield np.arange(start, min(start + size, count))


class _Referee:
    """Plays the games of `records` from their deals, and writes how each ended into `records.final`."""

    def __init__(
        self, game: Game[Any], records: Records, rngs: Sequence[np.random.Generator], watchers: Sequence[Watcher]
    ) -> None:
        self._game = game
        self._records = records
        self._rngs = rngs
        self._watchers = watchers
        self._first_number = first_game_number()
        self._successors = _successors(records)

    def play_in_matches(self, agents: Sequence[Agent], matches_at_once: int) -> None:
        """Play several matches side by side. None waits for another, since games differ widely in length."""
        records = self._records

        def match_of(ids: Array) -> Array:
            indices = numbers_of(ids, len(self._game.agents)) - self._first_number
            return records.matches[indices] % matches_at_once

        for matches in _batches(records.matches[-1] + 1, matches_at_once):
            players = [agent.for_matches(len(matches), match_of) for agent in agents]
            indices = np.arange(*np.searchsorted(records.matches, [matches[0], matches[-1] + 1]))
            self.play(players, indices[records.numbers[indices] == 0])

    def play(self, agents: Sequence[Agent], indices: Array) -> None:
        """Play these games together, to their ends. A game's successor takes its place as soon as it ends."""
        states = self._begin(indices)
        while len(indices):
            by_first = self._game.sides[states.player] == self._records.sides[indices]
            actions = self._ask(agents, indices, states, by_first)
            for watcher in self._watchers:
                watcher.watch(indices, states, actions, by_first)
            states = self._game.play(states, actions)
            over = states.ending != PLAYING
            if over.any():
                self._end(agents, indices[over], states.select(over))
                indices, states = self._replace(indices, states, over)

    def _begin(self, indices: Array) -> States:
        for watcher in self._watchers:
            watcher.begin(self._records, indices)
        deals: States = self._records.deals.select(indices)
        return deals

    def _replace(self, indices: Array, states: States, over: Array) -> tuple[Array, States]:
        """The batch with each game that is `over` replaced by its successor, or dropped if it has none."""
        indices = np.where(over, self._successors[indices], indices)
        stays = indices != _NONE
        indices = indices[stays]
        states = states.select(stays)
        new_rows = np.flatnonzero(over[stays])
        if len(new_rows):
            states.assign(new_rows, self._begin(indices[new_rows]))
        return indices, states

    def _ask(self, agents: Sequence[Agent], indices: Array, states: States, by_first: Array) -> Array:
        """An action for each game, from the agent whose turn it is."""
        game = self._game
        observations = game.observe(states)
        masks = game.action_mask(states)
        ids = ids_of(self._first_number + indices, states.player, len(game.agents))
        actions = np.zeros(len(indices), np.int64)
        for agent, rng, its_turn in zip(agents, self._rngs, (by_first, ~by_first), strict=True):
            rows = np.flatnonzero(its_turn)
            if len(rows):
                chosen = agent.act(observations[rows], masks[rows], rng, games=ids[rows])
                actions[rows] = game.check_actions(chosen, len(rows))
        return actions

    def _end(self, agents: Sequence[Agent], indices: Array, final: States) -> None:
        self._records.final.assign(indices, final)
        first_sides = self._records.sides[indices]
        for agent, sides in zip(agents, (first_sides, 1 - first_sides), strict=True):
            if agent.needs_finish:
                tell_results(agent, self._game, final, sides, self._first_number + indices)
        for watcher in self._watchers:
            watcher.end(indices)
