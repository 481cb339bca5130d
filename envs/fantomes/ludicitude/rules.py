"""The state and the rules of Ludicitude, over a batch of games."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from fantomes.errors import FantomesError, brief
from fantomes.game import COMMON_ENDINGS, MOVE_LIMIT, NOBODY, States, undecided
from fantomes.layout import Array, pack_bits
from fantomes.ludicitude.board import (
    ALL_CARDS,
    CARDS,
    INNER,
    MIDDLE,
    NOWHERE,
    OUTER,
    Board,
    LudicitudeOptions,
    card_set,
    members,
)

SYMBOLS = ("triangle", "square", "cross", "circle", "target")
COLOURS = ("green", "blue", "yellow", "magenta", "black")
KEYS = (*SYMBOLS, *COLOURS)
FIRST_KEY, NO_KEY = CARDS, len(KEYS)
NUM_ACTIONS = FIRST_KEY + len(KEYS)
JUMPS = 2
# Faces 0 to 19 are the coloured ones, five to a colour; 20 to 23 are black, and none of those is a target.
FACE_COLOUR, FACE_SYMBOL = np.divmod(np.arange(CARDS, dtype=np.uint8), 5)
DICE = np.array([[*range(5 * k, 5 * k + 5), 20 + k] for k in range(4)])  # die k: colour k's faces, and black face k

AGENTS = ("ghost_0", "ghost_1", "pacman_0")
GHOST_0, GHOST_1, PACMAN = range(3)
GHOST_SIDE, PACMAN_SIDE = range(2)
SIDES = np.array([GHOST_SIDE, GHOST_SIDE, PACMAN_SIDE])

PHASES = ("place_ghost_0", "place_ghost_1", "place_pacman", "key", "pacman", "jump", "ghost_0", "ghost_1")
PLACE_GHOST_0, PLACE_GHOST_1, PLACE_PACMAN, PICK_KEY, MOVE_PACMAN, JUMP, MOVE_GHOST_0, MOVE_GHOST_1 = range(8)
PLAYER_OF = np.array([GHOST_0, GHOST_1, PACMAN, PACMAN, PACMAN, PACMAN, GHOST_0, GHOST_1], np.int8)

ENDINGS = (*COMMON_ENDINGS, "objectives", "caught", "cornered")
OBJECTIVES, CAUGHT, CORNERED = range(3, 6)


@dataclass
class LudicitudeStates(States):
    phase: Array  # (games,) an index into PHASES
    pawns: Array  # (3, games) each agent's card, or NOWHERE
    open: Array  # (games,) the set of objectives whose die is still to place
    placed: Array  # (games,) the set of cards with a die on them
    round: Array  # (games,) rounds completed
    key: Array  # (games,) an index into KEYS, or NO_KEY
    key_cards: Array  # (games,) the set of cards that bear the key
    jumps: Array  # (games,) jumps left
    seen: Array  # (3, games) the card on which its enemy last saw each pawn
    seen_round: Array  # (3, games) the round in which it did
    faces: Array  # (6, games) one byte per card, eight to a word: 24 symbols, then 24 colours

    def symbols_and_colours(self) -> Array:
        """(games, 2, 24): indices into SYMBOLS and into COLOURS."""
        return np.ascontiguousarray(self.faces.T).view(np.uint8).reshape(-1, 2, CARDS)


def pack_faces(symbols: Array, colours: Array) -> Array:
    """`LudicitudeStates.faces`, from two arrays of shape (games, 24)."""
    return np.concatenate([symbols, colours], axis=1).astype(np.uint8, copy=False).view(np.int64).T.copy()


def cards_bearing(states: LudicitudeStates, keys: Array) -> Array:
    """The set of cards that bear one key per game; empty for NO_KEY."""
    faces = states.symbols_and_colours()
    return pack_bits((faces[:, 0] == keys[:, None]) | (faces[:, 1] + len(SYMBOLS) == keys[:, None]))


def new_games(faces: Array, objectives: Array, teleport: bool) -> LudicitudeStates:
    """From each card's face, as (games, 24), and each game's set of objectives."""
    count = len(objectives)
    phase, placed, rounds, key_cards = np.zeros((4, count), np.int64)
    return LudicitudeStates(
        player=np.zeros(count, np.int8),
        ending=np.zeros(count, np.int8),
        winner=np.full(count, NOBODY, np.int8),
        phase=phase,
        pawns=np.full((3, count), NOWHERE),
        open=objectives,
        placed=placed,
        round=rounds,
        key=np.full(count, NO_KEY, np.int8),
        key_cards=key_cards,
        jumps=np.full(count, JUMPS * teleport, np.int8),
        seen=np.full((3, count), NOWHERE, np.int8),
        seen_round=np.zeros((3, count), np.int16),
        faces=pack_faces(FACE_SYMBOL.take(faces), FACE_COLOUR.take(faces)),
    )


PLACES = CARDS + 1
CARD = np.append(1 << np.arange(CARDS), np.zeros(NUM_ACTIONS - CARDS, np.int64))  # a place or an action, as a set
_MOVES_PAWN = (np.arange(3)[:, None] == PLAYER_OF) * np.where(np.arange(len(PHASES)) == PICK_KEY, 0, 1)  # by phase
_MIDDLE = card_set(MIDDLE)
_PHASE_STRIDE, _PAWN_STRIDES = np.array(PLACES**3), PLACES ** np.arange(3)[::-1]  # in `move_table`
_DIE, _MAX_ROLLS = np.arange(4), 1000


@lru_cache(maxsize=8)
def move_table(board: Board, capture: str) -> Array:
    """The legal actions by [phase, ghost_0, ghost_1, pacman], wherever they depend on the pawns alone."""
    ghost_0, ghost_1, pacman = np.indices((PLACES,) * 3)
    ghosts = CARD[ghost_0] | CARD[ghost_1]
    one_step = board.neighbours[pacman] & ~ghosts
    two_steps = np.bitwise_or.reduce(members(one_step) * board.neighbours[:CARDS], axis=-1)
    barred_to_ghosts = CARD[pacman] if capture == "trap" else 0
    table = np.zeros((len(PHASES), *ghosts.shape), np.int64)
    table[PLACE_GHOST_0], table[PLACE_GHOST_1] = card_set(OUTER), card_set(INNER)
    table[PICK_KEY] = card_set(range(FIRST_KEY, NUM_ACTIONS))
    table[MOVE_PACMAN] = (one_step | two_steps) & ~ghosts & ~CARD[pacman]
    table[JUMP] = CARD[pacman]  # naming his own card declines
    table[MOVE_GHOST_0] = board.neighbours[ghost_0] & ~barred_to_ghosts
    table[MOVE_GHOST_1] = board.neighbours[ghost_1] & ~barred_to_ghosts
    return table


class Rules:
    def __init__(self, options: LudicitudeOptions) -> None:
        self.options, self.board = options, options.build_board()
        self.moves = move_table(self.board, options.capture)
        self._in_view = self.board.within(options.view_radius or CARDS)
        # The cards on or next to any set of cards, looked up twelve cards at a time.
        halves = np.arange(1 << 12) << np.array([[0], [12]])
        self._close_to = np.bitwise_or.reduce(members(halves) * self.board.within(1)[:CARDS], axis=-1)
        self._is_black = np.isin(np.arange(CARDS), self.board.black)
        after_placing = PICK_KEY if options.teleport else MOVE_PACMAN
        order = [PLACE_GHOST_1, PLACE_PACMAN, after_placing, MOVE_PACMAN, MOVE_GHOST_0, MOVE_GHOST_0, MOVE_GHOST_1]
        self._next_phase = np.array([*order, MOVE_PACMAN])

    def deal(self, count: int, rng: np.random.Generator, objectives: int | None = None) -> LudicitudeStates:
        # Sorting random numbers shuffles; adding 1 for the black cards sends them last, where the black faces are.
        cards = (rng.random((count, CARDS)) + self._is_black).argsort(axis=1)  # the card that each face lies on
        faces = np.empty((count, CARDS), np.uint8)
        faces[np.arange(count)[:, None], cards] = np.arange(CARDS)
        rolled = self._roll(cards, rng) if objectives is None else np.full(count, objectives)
        return new_games(faces, rolled, self.options.teleport)

    def _roll(self, cards: Array, rng: np.random.Generator) -> Array:
        """Roll the four dice, and again wherever they leave Pacman no start."""
        objectives, rows = np.zeros(len(cards), np.int64), np.arange(len(cards))
        for _ in range(_MAX_ROLLS):
            shown = DICE[_DIE, (rng.random((len(rows), 4)) * 6).astype(np.intp)]
            objectives[rows] = rolled = CARD.take(cards[rows[:, None], shown]).sum(axis=1)
            rows = rows[self.starts(rolled) == 0]
            if not len(rows):
                return objectives
        raise FantomesError(f"on this board, {_MAX_ROLLS} rolls of the dice left Pacman no start; use fewer links")

    def check_objectives(self, objectives: Any) -> int:
        """A user's four cards, as a set."""
        cards = list(objectives) if isinstance(objectives, list | tuple | set | frozenset | range | np.ndarray) else []
        whole = all(isinstance(card, int | np.integer) and not isinstance(card, bool) for card in cards)
        if not whole or len(cards) != 4 or len(set(cards)) != 4 or not all(0 <= card < CARDS for card in cards):
            raise FantomesError(f"objectives are four different cards from 0 to 23, not {brief(objectives)}")
        if not self.starts(np.array(card_set(cards))):
            raise FantomesError(
                f"objectives {sorted(map(int, cards))} leave Pacman no start: "
                "every card of the middle track is on or next to one of them"
            )
        return card_set(cards)

    def starts(self, objectives: Array) -> Array:
        """The cards that Pacman may start on: on the middle track, neither on nor next to an objective."""
        return ~(self._close_to[0][objectives & 0xFFF] | self._close_to[1][objectives >> 12]) & _MIDDLE

    def legal(self, states: LudicitudeStates) -> Array:
        actions = self._moves(states.phase, states.pawns)
        placing = (states.phase == PLACE_PACMAN).nonzero()[0]
        if len(placing):
            actions[placing] = self.starts(states.open[placing])
        if self.options.teleport:
            actions |= _jump_targets(states) * (states.phase == JUMP)
        return actions

    def _moves(self, phase: Array, pawns: Array) -> Array:
        return self.moves.take(phase * _PHASE_STRIDE + _PAWN_STRIDES @ pawns)

    def step(self, states: LudicitudeStates, actions: Array) -> LudicitudeStates:
        phase, count = states.phase, len(actions)
        card = np.minimum(actions, NOWHERE)
        pawns = states.pawns + (card - states.pawns) * _MOVES_PAWN.take(phase, axis=1)
        die = (states.open & CARD.take(card)) * (phase == MOVE_PACMAN)
        round_ends, next_phase = phase == MOVE_GHOST_1, self._next_phase.take(phase)
        ending, winner = undecided(count)
        after = LudicitudeStates(
            player=PLAYER_OF.take(next_phase),
            ending=ending,
            winner=winner,
            phase=next_phase,
            pawns=pawns,
            open=states.open ^ die,
            placed=states.placed | die,
            round=states.round + round_ends,
            key=states.key.copy(),
            key_cards=states.key_cards.copy(),
            jumps=states.jumps.copy(),
            seen=pawns.astype(np.int8),
            seen_round=np.empty((3, count), np.int16),
            faces=states.faces.copy(),
        )
        after.seen_round[:] = after.round

        scored = np.bitwise_count(after.placed) >= self.options.target
        caught = (phase >= MOVE_GHOST_0) & (card == pawns[PACMAN])
        cornered = round_ends & (self._moves(next_phase, pawns) == 0)
        over = (scored | caught | cornered | (after.round >= self.options.max_rounds)).nonzero()[0]
        if len(over):
            scored, caught, cornered = scored[over], caught[over], cornered[over]
            after.ending[over] = np.where(scored, OBJECTIVES, np.where(caught, CAUGHT, CORNERED))
            after.winner[over] = np.where(scored, PACMAN_SIDE, GHOST_SIDE)
            drawn = over[~(scored | caught | cornered)]
            after.ending[drawn], after.winner[drawn] = MOVE_LIMIT, NOBODY
        if self.options.teleport:
            self._teleport(states, actions, after)
        if self.options.view_radius:
            self._lose_sight(states, after)
        return after

    def _teleport(self, before: LudicitudeStates, actions: Array, after: LudicitudeStates) -> None:
        picking = ((before.phase == PICK_KEY) & (actions >= FIRST_KEY)).nonzero()[0]
        if len(picking):
            after.key[picking] = actions[picking] - FIRST_KEY
            after.key_cards[picking] = cards_bearing(before.select(picking), after.key[picking])
        after.jumps -= (before.phase == JUMP) & (after.pawns[PACMAN] != before.pawns[PACMAN])
        offered = (before.phase == MOVE_PACMAN) & (after.ending == 0) & can_jump(after)
        after.phase[offered], after.player[offered] = JUMP, PACMAN

    def _lose_sight(self, before: LudicitudeStates, after: LudicitudeStates) -> None:
        """A pawn that its enemy cannot see keeps its last sighting. The set-up is public."""
        unseen = ((self.watched(after) & CARD.take(after.pawns)) == 0) & (before.phase >= MOVE_PACMAN)
        np.copyto(after.seen, before.seen, where=unseen)
        np.copyto(after.seen_round, before.seen_round, where=unseen)

    def watched(self, states: LudicitudeStates) -> Array:
        """(3, games): for each pawn, the set of cards on which its enemy would see it."""
        around = self._in_view.take(states.pawns)
        by_pacman = around[PACMAN] | (states.key_cards & ~states.open) * (states.phase == JUMP)
        watched = np.array([by_pacman, by_pacman, around[GHOST_0] | around[GHOST_1]])
        watched |= ALL_CARDS * (states.phase < MOVE_PACMAN)
        return watched


def _jump_targets(states: LudicitudeStates) -> Array:
    return states.key_cards & ~states.open & ~np.bitwise_or.reduce(CARD.take(states.pawns))


def can_jump(states: LudicitudeStates) -> Array:
    """Whether Pacman, arriving where he stands, is offered a jump."""
    on_key = (states.key_cards & CARD.take(states.pawns[PACMAN])) != 0
    return on_key & (states.jumps > 0) & (_jump_targets(states) != 0)
