"""Games that are played on an endgame's tree, so that each decision has its information set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, check_count
from fantomes.game_ids import first_game_number, ids_of
from fantomes.geister.endgames.information_sets import BATCH_SIZE, NO_ACTION, InformationSets
from fantomes.geister.endgames.plans import REAL
from fantomes.geister.endgames.strategies import Strategy, from_counts, row_sums
from fantomes.geister.endgames.tree import NOWHERE
from fantomes.layout import Array

MOST_GAMES = 10_000_000

Report: TypeAlias = Callable[[float], None]  # is told the share of the work that is done


@dataclass(frozen=True)
class Decisions:
    """The decisions of some games, a row for each. A game's rows are together, in the order of play.

    A game stops as soon as nobody can win in time.
    """

    game: Array  # the game's number, from 0
    side: Array  # 0 for the first mover
    information_set: Array
    action: Array
    column: Array  # that action's in a strategy's array; -1 for an illegal move, which loses the game
    result: Array  # how the game ended for the side that decided: 1, 0 or -1

    def __len__(self) -> int:
        return len(self.game)


class _Ply(NamedTuple):
    """One ply of the games that are still being played."""

    side: int
    games: Array
    information_sets: Array
    actions: Array
    columns: Array
    results: Array  # what the mover wins at once


def check_games(games: int) -> None:
    if check_count("games", games) > MOST_GAMES:
        raise FantomesError(f"a sample has at most {MOST_GAMES:,} games")


def sample_games(sets: InformationSets, players: Sequence[Agent], games: int, rng: np.random.Generator) -> Decisions:
    check_games(games)
    plies = list(_play(sets, players, games, rng))
    first_mover_results = np.zeros(games, np.int8)
    for ply in plies:
        first_mover_results[ply.games] = -ply.results if ply.side else ply.results
    game = np.concatenate([ply.games for ply in plies])
    side = np.concatenate([np.full(len(ply.games), ply.side, np.int8) for ply in plies])
    unsorted = Decisions(
        game=game,
        side=side,
        information_set=np.concatenate([ply.information_sets for ply in plies]),
        action=np.concatenate([ply.actions for ply in plies]),
        column=np.concatenate([ply.columns for ply in plies]),
        result=first_mover_results[game] * (1 - 2 * side),
    )
    order = game.argsort(kind="stable")
    return Decisions(*(getattr(unsorted, field.name)[order] for field in fields(Decisions)))


def sample_strategy(
    sets: InformationSets, agent: Agent, sides: Sequence[int], games: int, seed: int, report: Report
) -> Strategy:
    """Count the agent's moves in whole games against random moves, so that memory and noise work as they do in play.

    An information set that no game reaches gets the same probability on each edge of the tree.
    """
    check_games(games)
    counts = np.zeros(sets.shape, REAL)
    forfeits = np.zeros(len(sets), REAL)
    for done, side in enumerate(sides):
        player = agent.for_matches(1, np.zeros_like) if agent.learns else agent  # the caller's must not learn from this
        players = [None, player] if side else [player, None]
        for ply in _play(sets, players, games, make_rng(seed)):
            if ply.side == side:
                is_legal = ply.columns != NO_ACTION
                np.add.at(counts, (ply.information_sets[is_legal], ply.columns[is_legal]), 1)
                np.add.at(forfeits, ply.information_sets[~is_legal], 1)
                report((done + ply.games[0] / games) / len(sides))
    report(1.0)
    unseen = row_sums(counts) + forfeits == 0
    counts[unseen] = sets.edge_fractions()[unseen]
    return from_counts(sets, counts, forfeits)


def _play(
    sets: InformationSets, players: Sequence[Agent | None], games: int, rng: np.random.Generator
) -> Iterator[_Ply]:
    """`players` has each side's agent, or None for a side that takes a random edge of the tree."""
    at_once = min(BATCH_SIZE, *(player.games_at_once for player in players if player is not None))
    first_number = first_game_number()
    for start in range(0, games, at_once):
        yield from _play_batch(sets, players, np.arange(start, min(start + at_once, games)), first_number, rng)


def _play_batch(
    sets: InformationSets, players: Sequence[Agent | None], games: Array, first_number: int, rng: np.random.Generator
) -> Iterator[_Ply]:
    deals = sets.tree.deals
    game = deals.game
    colourings = deals.draw(len(games), rng)
    states = deals.states(*colourings)
    nodes = np.zeros(len(games), np.intp)
    for turn in sets.turns:
        side = turn.ply % 2
        level = turn.level
        player = players[side]
        numbers = turn.numbers(nodes, colourings[side])
        if player is None:
            choices = np.diff(level.layer.bounds)[level.position[nodes]]
            actions = level.actions(level.first[nodes] + rng.integers(choices))
        elif isinstance(player, Strategy):
            actions = player.draw(numbers, rng)
        else:
            ids = ids_of(first_number + games, states.player, len(game.agents))
            chosen = player.act(game.observe(states), game.action_mask(states), rng, games=ids)
            actions = game.check_actions(chosen, len(games))

        is_action = sets.actions[numbers] == actions[:, None]
        is_legal = is_action.any(axis=1)
        edges = level.edges(nodes, actions)
        results = np.where(is_legal, level.layer.result[level.moves(edges), colourings[1 - side]], -1)
        yield _Ply(side, games, numbers, actions, np.where(is_legal, is_action.argmax(axis=1), NO_ACTION), results)

        if turn is sets.turns[-1]:
            return
        nodes = sets.tree.levels[turn.ply + 1].nodes_after(edges, colourings[1 - side])
        going = np.flatnonzero(is_legal & (nodes != NOWHERE))
        if not len(going):
            return
        states = game.step(states.select(going), actions[going])
        nodes = nodes[going]
        games = games[going]
        colourings = colourings[:, going]
