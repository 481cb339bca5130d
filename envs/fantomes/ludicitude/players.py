"""Ludicitude's scripted players, and a team with a different agent for each ghost."""

from typing import Any

import numpy as np

from fantomes.actions import best_actions, legal_pairs
from fantomes.agents import Agent, AgentGroup
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS, members
from fantomes.ludicitude.observation import LAYOUT, rebuild
from fantomes.ludicitude.rules import (
    CARD,
    FIRST_KEY,
    GHOST_0,
    JUMP,
    MOVE_PACMAN,
    PACMAN,
    LudicitudeStates,
    cards_bearing,
)


class Heuristic(Agent):
    """Looks one move ahead: Pacman heads for an objective and keeps clear; the ghosts close in and guard."""

    spec_name = "heuristic"

    def __init__(self, game: Any) -> None:
        self.game, self.rules = game, game.rules
        self._distance = np.pad(game.board.distance, (0, 1), constant_values=4).astype(np.float32)
        # The distance from each card to the nearest of a set of cards, looked up eight cards at a time.
        thirds = members(np.arange(256) << np.array([[0], [8], [16]]))
        self._nearest = np.where(thirds[..., None], self._distance[:CARDS], np.inf).min(axis=2)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        states = rebuild(observations, self.rules.options.max_rounds)
        rows, actions = legal_pairs(action_masks)
        score = self._judge(states, rows, np.minimum(actions, CARDS))
        keys = np.flatnonzero(actions >= FIRST_KEY)
        if len(keys):  # the key with the most cards to jump to
            picking = states.select(rows[keys])
            score[keys] = np.bitwise_count(cards_bearing(picking, actions[keys] - FIRST_KEY) & ~picking.open)
        return best_actions(rows, actions, score + rng.random(len(rows)) * 0.6, action_masks.shape)

    def _judge(self, states: LudicitudeStates, rows: Array, card: Array) -> Array:
        is_pacman = states.player == PACMAN
        if np.count_nonzero(is_pacman) in (0, len(states)):
            return (self._pacman if is_pacman.any() else self._ghost)(states, rows, card)
        score, as_pacman = np.zeros(len(rows)), is_pacman.take(rows)
        for judge, pairs in ((self._pacman, as_pacman), (self._ghost, ~as_pacman)):
            score[pairs] = judge(states, rows[pairs], card[pairs])
        return score

    def _to_objective(self, objectives: Array, rows: Array, card: Array) -> Array:
        """Links from `card` to its game's nearest objective; 0 where none is known."""
        low, middle, high = (_cell(self._nearest[k], (objectives >> 8 * k) & 255, rows, card) for k in range(3))
        return np.where((objectives == 0).take(rows), 0, np.minimum(np.minimum(low, middle), high))

    def _pacman(self, states: LudicitudeStates, rows: Array, card: Array) -> Array:
        options, phase = self.rules.options, states.phase
        scores = ((states.open * (phase == MOVE_PACMAN)).take(rows) & CARD.take(card)) != 0
        wins = scores & (np.bitwise_count(states.placed) + 1 == options.target).take(rows)
        gap = np.minimum(*(_cell(self._distance, ghost, rows, card) for ghost in states.pawns[:PACMAN]))
        danger = (gap <= 1) * (50 if options.capture == "contact" else 1)
        keeps_jump = (phase == JUMP).take(rows) & (card == states.pawns[PACMAN].take(rows))
        to_go = self._to_objective(states.open, rows, card)
        return 100 * wins + 5 * scores - danger - to_go + 0.4 * np.minimum(gap, 4) + keeps_jump

    def _ghost(self, states: LudicitudeStates, rows: Array, card: Array) -> Array:
        first, second, pacman = states.pawns
        partner = np.where(states.player == GHOST_0, second, first)
        chase, guard = _cell(self._distance, pacman, rows, card), self._to_objective(states.open, rows, card)
        spread = np.minimum(_cell(self._distance, partner, rows, card), 3)
        score = 100 * (card == pacman.take(rows)) - chase - 0.5 * guard + 0.3 * spread
        if self.rules.options.capture == "trap":  # what counts is the room that he has left
            room = np.bitwise_count(self.rules.moves[MOVE_PACMAN, card, partner[rows], pacman[rows]])
            score += 3 * (room == 0) - 0.7 * room + 0.6 * (card != partner[rows]) * (chase <= 2)
        return score


def _cell(table: Array, lines: Array, rows: Array, card: Array) -> Array:
    """`table[lines[rows], card]`, in a third of the time."""
    return table.take((lines * table.shape[1]).take(rows) + card)


class GhostTeam(AgentGroup):
    """The three-player game. Two agents as one: each is shown only the turns of its own ghost."""

    spec_name = "team"
    role = "ghosts"

    def __init__(self, ghost_0: Agent, ghost_1: Agent) -> None:
        super().__init__([ghost_0, ghost_1])
        self.game = ghost_0.game or ghost_1.game

    @property
    def has_probabilities(self) -> bool:
        return all(member.has_probabilities for member in self.members)

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        chances = np.zeros(action_masks.shape)
        for member, rows in self.rows_by_member(observations, None):
            chances[rows] = member.probabilities(observations[rows], action_masks[rows])
        return chances

    def member_of(self, observations: Array, games: Array | None) -> Array:
        pawns = observations[:, LAYOUT.slices["agent"]].argmax(axis=1)
        if (pawns == PACMAN).any():
            raise FantomesError("a ghost team cannot play Pacman")
        return pawns
