"""Ludicitude's scripted players, and a team with a different agent for each ghost."""

from typing import Any

import numpy as np

from fantomes.agents import Agent, AgentGroup
from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.legal_moves import LegalMoves, legal_moves
from fantomes.ludicitude.board import ALL_CARDS, CARDS, NOWHERE
from fantomes.ludicitude.observation import LAST_SEEN, LAYOUT, PICKING_KEY, PLAYING_ROUNDS, only_member
from fantomes.ludicitude.rules import FIRST_KEY, GHOST_0, MOVE_PACMAN, NUM_ACTIONS, PACMAN, PLACES, SYMBOLS, Rules
from fantomes.words import Word, Words

_CARD_OF = np.minimum(np.arange(NUM_ACTIONS), NOWHERE)  # by action; a key names no card
_GUARDING = np.array(0.5)  # what a ghost pays for each link to the nearest objective
_LUCK = np.array(0.6)  # the most that is added to a score at random
_PAWN_PAIRS = np.divmod(np.arange(PLACES**2)[:, None], PLACES)  # the places of two pawns, by a table's line


class Heuristic(Agent):
    """Looks one move ahead: Pacman heads for an objective and keeps clear; the ghosts close in and guard.

    Its tables have a column for each action.
    """

    spec_name = "heuristic"

    def __init__(self, game: Any) -> None:
        self.game = game
        self.rules: Rules = game.rules
        self._is_trap = self.rules.options.capture == "trap"
        # A pawn that is not on the board counts as four links from every card.
        distance = np.pad(self.rules.board.distance, (0, 1), constant_values=4)[:, _CARD_OF]
        self._to_low_cards = _distance_to_nearest(distance[:12])
        self._to_high_cards = _distance_to_nearest(distance[12:CARDS])
        first, second = _PAWN_PAIRS
        to_first = distance[first[:, 0]].astype(np.float32)
        to_second = distance[second[:, 0]].astype(np.float32)

        # Pacman's table, by the places of the two ghosts.
        gap = np.minimum(to_first, to_second)
        danger = (gap <= 1) * (1 if self._is_trap else 50)
        self._safety = 0.4 * np.minimum(gap, 4) - danger

        # A ghost's tables, by the places of its partner and of Pacman. Under `trap`, what counts is his room to move.
        self._chase = 100 * (second == _CARD_OF) - to_second + 0.3 * np.minimum(to_first, 3)
        room = np.bitwise_count(self.rules.moves[MOVE_PACMAN, _CARD_OF, first, second])
        self._squeeze = 3 * (room == 0) - 0.7 * room + 0.6 * (first != _CARD_OF) * (to_second <= 2)

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        moves = legal_moves(LAYOUT, observations, action_masks)
        words = moves.words
        agent, objectives, ghost_0, ghost_1, pacman = moves.flags("agent", "open", *LAST_SEEN)
        is_pacman = agent == 1 << PACMAN
        to_objective = self._to_objective(moves, objectives)
        if not words.anywhere(is_pacman):
            scores = self._ghost_scores(moves, agent, ghost_0, ghost_1, pacman, to_objective)
        else:
            scores = self._pacman_scores(moves, objectives, ghost_0, ghost_1, pacman, to_objective)
            if words.anywhere(agent != 1 << PACMAN):
                ghost_scores = self._ghost_scores(moves, agent, ghost_0, ghost_1, pacman, to_objective)
                scores = np.where(moves.per_move(is_pacman), scores, ghost_scores)
        return moves.best(scores + rng.random(len(scores)) * _LUCK)

    def _to_objective(self, moves: LegalMoves, objectives: Word) -> Array:
        """The links from each move's card to the nearest objective; 0 where none is known."""
        targets = objectives | ALL_CARDS * (objectives == 0)
        low = moves.look_up(self._to_low_cards, targets & 0xFFF, moves.actions)
        high = moves.look_up(self._to_high_cards, targets >> 12, moves.actions)
        return np.minimum(low, high)

    def _ghost_scores(
        self, moves: LegalMoves, agent: Word, ghost_0: Word, ghost_1: Word, pacman: Word, to_objective: Array
    ) -> Array:
        partner = moves.words.where(agent == 1 << GHOST_0, ghost_1, ghost_0)
        line = _line_of(moves.words, partner, pacman)
        scores = moves.look_up(self._chase, line, moves.actions) - _GUARDING * to_objective
        if self._is_trap:
            scores += moves.look_up(self._squeeze, line, moves.actions)
        return scores

    def _pacman_scores(
        self, moves: LegalMoves, objectives: Word, ghost_0: Word, ghost_1: Word, pacman: Word, to_objective: Array
    ) -> Array:
        words = moves.words
        options = self.rules.options
        stage, jump_offered, placed = moves.flags("phase", "jump_offered", "placed")
        scores = moves.look_up(self._safety, _line_of(words, ghost_0, ghost_1), moves.actions) - to_objective

        is_moving = (stage == 1 << PLAYING_ROUNDS) & (jump_offered == 0)
        would_win = words.count_bits(placed) + 1 == options.target
        worth_of_a_die = (5 + 100 * would_win) * is_moving
        scores += moves.has_bit(objectives, moves.actions) * moves.per_move(worth_of_a_die)

        if words.anywhere(jump_offered):  # to decline keeps the jump for later
            scores += moves.has_bit(pacman * jump_offered, moves.actions)
        if words.anywhere(stage == 1 << PICKING_KEY):
            picks = (moves.actions >= FIRST_KEY).nonzero()[0]
            scores[picks] = _cards_to_jump_to(moves.observations[moves.rows[picks]], moves.actions[picks] - FIRST_KEY)
        return scores


def _distance_to_nearest(distances: Array) -> Array:
    """From some cards' distances, a table by each set of those cards. Each card doubles it: without, then with."""
    table = np.full((1, NUM_ACTIONS), np.inf)
    for distance in distances:
        table = np.concatenate([table, np.minimum(table, distance)])
    return table


def _line_of(words: Words, first: Word, second: Word) -> Word:
    """A table's line for two pawns, each given as a set of one card or none."""
    return only_member(first, CARDS, words) * words.constant(PLACES, np.intp) + only_member(second, CARDS, words)


def _cards_to_jump_to(observations: Array, keys: Array) -> Array:
    """For each observation, the number of cards that bear its key and are no objective."""
    symbols, colours, objectives = (observations[:, LAYOUT.slices[name]] for name in ("symbols", "colours", "open"))
    bears_key = (symbols == keys[:, None]) | (colours + len(SYMBOLS) == keys[:, None])
    return (bears_key & (objectives == 0)).sum(axis=1)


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
