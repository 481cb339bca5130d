"""The exact best response to an agent whose move depends only on the position.

The opponent tries every move, ply by ply, and lines that reach the same position are merged. Since the agent's answer
to each position is fixed, the opponent can force any ending that this search reaches. The first ending that is worse
for the agent than the deal's exact result is the deal's shortest refutation.

An agent that mixes its moves is followed along all of them. If no line fails, it keeps the value for certain. Otherwise
it is refused, since the lines do not give the probability of a failure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fantomes.actions import legal_pairs
from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import NOBODY, PLAYING
from fantomes.game_ids import first_game_number
from fantomes.layout import Array
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.rules import LudicitudeStates
from fantomes_training.games.ludicitude.lines import Lines, exact_results, slices

_DEALS_AT_ONCE = 64
_MOST_LINES = 50_000  # a search with more is split between its deals, which bounds its memory


@dataclass(frozen=True)
class BestResponse:
    """What the search found, for each deal."""

    due: Array  # the agent's result under best play: 1, 0 or -1
    refutations: dict[int, list[int]]  # by deal, the actions of the shortest game in which the agent gets less
    positions: int  # in which the agent was asked for its move

    @property
    def kept(self) -> Array:
        """Whether no opponent can hold the agent below its due."""
        return ~np.isin(np.arange(len(self.due)), list(self.refutations))


def best_response(
    game: Ludicitude,
    agent: Agent,
    side: int,
    deals: LudicitudeStates,
    report: Callable[[float], None] = lambda share: None,
) -> BestResponse:
    """Search each deal that is not lost for `agent`, which plays `side`. `report` is told the share that is done."""
    if not agent.is_stateless:
        raise FantomesError(
            "the exact best response needs an agent whose move depends only on the position, "
            "and this one has memory or learns; set `method=` to ppo"
        )
    search = _Search(game, agent, side)
    due = np.zeros(len(deals), np.int64)
    refutations: dict[int, list[int]] = {}
    for start in range(0, len(deals), _DEALS_AT_ONCE):
        rows = np.arange(start, min(start + _DEALS_AT_ONCE, len(deals)))
        due[rows] = exact_results(game, deals.select(rows), side)
        found = search.refute(deals.select(rows), due[rows])
        refutations |= {start + deal: actions for deal, actions in found.items()}
        report((rows[-1] + 1) / len(deals))
    return BestResponse(due, refutations, search.positions)


class _Ply(NamedTuple):
    """How each line was reached: by an action, from a row of the ply before."""

    before: "_Ply | None"
    rows: Array
    actions: Array

    def select(self, rows: Array) -> "_Ply":
        return _Ply(self.before, self.rows[rows], self.actions[rows])

    def line_to(self, row: int) -> list[int]:
        actions = []
        ply = self
        while ply.before is not None:
            actions.append(int(ply.actions[row]))
            row = ply.rows[row]
            ply = ply.before
        return actions[::-1]


class _Search:
    def __init__(self, game: Ludicitude, agent: Agent, side: int) -> None:
        self._game = game
        self._agent = agent
        self._side = side
        self._rng = np.random.default_rng(0)
        self._has_mixed = False
        self.positions = 0

    def refute(self, deals: LudicitudeStates, due: Array) -> dict[int, list[int]]:
        """By deal, its shortest refutation, where it has one."""
        numbers = np.flatnonzero(due >= 0)
        refutations = {}
        waiting = [(Lines(deals.select(numbers), numbers), _Ply(None, numbers, numbers))]
        while waiting:
            lines, ply = waiting.pop()
            if not len(lines):
                continue
            if len(lines) > _MOST_LINES and lines.deals[0] != lines.deals[-1]:
                is_early = lines.deals <= (lines.deals[0] + lines.deals[-1]) // 2
                halves = np.flatnonzero(is_early), np.flatnonzero(~is_early)
                waiting += [(lines.select(half), ply.select(half)) for half in halves]
                continue

            rows, actions = legal_pairs(self._moves(lines))
            lines = lines.after(self._game, rows, actions)
            ply = _Ply(ply, rows.astype(np.int32), actions.astype(np.int8))

            is_over = lines.states.ending != PLAYING
            failures = np.flatnonzero(is_over & (self._results(lines.states) < due[lines.deals]))
            if len(failures) and self._has_mixed:
                raise _mixing_error()
            refuted, firsts = np.unique(lines.deals[failures], return_index=True)
            for deal, row in zip(refuted.tolist(), failures[firsts].tolist(), strict=True):
                refutations[deal] = ply.line_to(row)

            going_on = np.flatnonzero(~is_over & ~np.isin(lines.deals, refuted))
            keys = lines.keys(lines.states.round)[going_on]
            distinct = going_on[np.unique(keys, return_index=True)[1]]
            waiting.append((lines.select(distinct), ply.select(distinct)))
        return refutations

    def _results(self, states: LudicitudeStates) -> Array:
        return np.where(states.winner == self._side, 1, -1) * (states.winner != NOBODY)

    def _moves(self, lines: Lines) -> Array:
        """(lines, actions): every legal move of the opponent, and each move that the agent may make."""
        moves = self._game.action_mask(lines.states)
        for rows in slices(np.flatnonzero(lines.movers == self._side)):
            observations = self._game.observe(lines.states.select(rows))
            moves[rows] = self._agents_moves(observations, moves[rows])
            self.positions += len(rows)
        return moves

    def _agents_moves(self, observations: Array, masks: Array) -> Array:
        if self._agent.has_probabilities:
            moves = self._agent.probabilities(observations, masks) > 0
            self._has_mixed |= int(moves.sum()) > len(moves)
            return moves
        # Without probabilities, only asking twice can show that its moves are random.
        first, second = (self._act(observations, masks) for _ in range(2))
        if not np.array_equal(first, second):
            raise _mixing_error()
        return first[:, None] == np.arange(self._game.num_actions)

    def _act(self, observations: Array, masks: Array) -> Array:
        ids = first_game_number() + np.arange(len(observations))  # each position stands in a game of its own
        actions = self._agent.act(observations.copy(), masks.copy(), self._rng, games=ids)
        return self._game.check_actions(actions, len(observations))


def _mixing_error() -> FantomesError:
    return FantomesError(
        "this agent picks some of its moves at random, and the exact best response needs one move in each position. "
        "For a network, add @temperature=0 to its name, or give `load_agent` temperature=0"
    )
