"""The state and the rules of Ludicitude, on words. The numbers in docstrings are those of docs/ludicitude.md.

`fantomes.words` explains words. A set of cards is a word with bit k for card k.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from fantomes.game import COMMON_ENDINGS, MOVE_LIMIT, NOBODY, PLAYING, States, undecided
from fantomes.layout import Array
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
from fantomes.single import end_games
from fantomes.words import ARRAYS, EVERY_BYTE, Word, Words

SYMBOLS = ("triangle", "square", "cross", "circle", "target")
COLOURS = ("green", "blue", "yellow", "magenta", "black")
KEYS = (*SYMBOLS, *COLOURS)
FIRST_KEY = CARDS  # the action that picks the first of KEYS
NO_KEY = len(KEYS)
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


PLACES = CARDS + 1  # where a pawn can be: on a card, or NOWHERE
CARD = np.append(1 << np.arange(CARDS), np.zeros(NUM_ACTIONS - CARDS, np.int64))  # a place or an action, as a set


@dataclass
class LudicitudeStates(States):
    """`pawns`, `seen` and `seen_round` have a word for each agent, and so have shape (3, games) in a batch."""

    phase: Word  # an index into PHASES
    pawns: Any  # each agent's card, or NOWHERE
    open: Word  # the set of objectives whose die is still to place
    placed: Word  # the set of cards with a die on them
    round: Word  # rounds completed
    key: Word  # an index into KEYS, or NO_KEY
    key_cards: Word  # the set of cards that bear the key
    jumps: Word  # jumps left
    seen: Any  # the card on which its enemy last saw each pawn
    seen_round: Any  # the round in which it did
    faces: Any  # six words with one byte per card: 24 symbols, then 24 colours

    def symbols_and_colours(self) -> Array:
        """(games, 2, 24): indices into SYMBOLS and into COLOURS."""
        return np.ascontiguousarray(self.faces.T).view(np.uint8).reshape(-1, 2, CARDS)


def pack_faces(symbols: Array, colours: Array) -> Array:
    """`LudicitudeStates.faces`, from two arrays of shape (games, 24)."""
    return np.concatenate([symbols, colours], axis=1).astype(np.uint8, copy=False).view(np.int64).T.copy()


def new_games(faces: Array, objectives: Array, teleport: bool) -> LudicitudeStates:
    """From each card's face, as (games, 24), and each game's set of objectives."""
    count = len(objectives)
    return LudicitudeStates(
        np.zeros(count, np.int8),
        *undecided(count),
        phase=np.zeros(count, np.int64),
        pawns=np.full((3, count), NOWHERE),
        open=objectives,
        placed=np.zeros(count, np.int64),
        round=np.zeros(count, np.int64),
        key=np.full(count, NO_KEY, np.int8),
        key_cards=np.zeros(count, np.int64),
        jumps=np.full(count, JUMPS * teleport, np.int8),
        seen=np.full((3, count), NOWHERE, np.int8),
        seen_round=np.zeros((3, count), np.int16),
        faces=pack_faces(FACE_SYMBOL.take(faces), FACE_COLOUR.take(faces)),
    )


_WANTED = np.array([*range(len(SYMBOLS)), *range(len(COLOURS)), 5]) * EVERY_BYTE  # by key; no card has NO_KEY's 5
_GATHER = 0x0102040810204080  # times this, the lowest bits of a word's eight bytes line up in its highest byte


def cards_bearing(states: LudicitudeStates, keys: Array) -> Array:
    """For a batch, the set of cards that bear one key per game; empty for NO_KEY."""
    return _cards_bearing(ARRAYS, states.faces, keys)


def _cards_bearing(words: Words, faces: Any, key: Word) -> Word:
    wanted = words.table(_WANTED)[key]

    def among_eight(marks: Word) -> Word:
        matches = (8 * EVERY_BYTE - (marks ^ wanted)) >> 3 & EVERY_BYTE  # 8 keeps its bit only if 0 is taken from it
        return matches * _GATHER >> 56 & 0xFF

    low, middle, high = words.each(among_eight, words.where(key < len(SYMBOLS), faces[:3], faces[3:]))
    return low | middle << 8 | high << 16


@lru_cache(maxsize=8)
def move_table(board: Board, capture: str) -> Array:
    """2 to 4. The legal actions by [phase, ghost_0, ghost_1, pacman], wherever they depend on the pawns alone."""
    ghost_0, ghost_1, pacman = np.indices((PLACES,) * 3)
    ghosts = CARD[ghost_0] | CARD[ghost_1]
    one_step = board.neighbours[pacman] & ~ghosts
    two_steps = np.bitwise_or.reduce(members(one_step) * board.neighbours[:CARDS], axis=-1)
    barred_to_ghosts = CARD[pacman] if capture == "trap" else 0
    table = np.zeros((len(PHASES), *ghosts.shape), np.int64)
    table[PLACE_GHOST_0] = card_set(OUTER)
    table[PLACE_GHOST_1] = card_set(INNER)
    table[PICK_KEY] = card_set(range(FIRST_KEY, NUM_ACTIONS))
    table[MOVE_PACMAN] = (one_step | two_steps) & ~ghosts & ~CARD[pacman]
    table[JUMP] = CARD[pacman]  # naming his own card declines
    table[MOVE_GHOST_0] = board.neighbours[ghost_0] & ~barred_to_ghosts
    table[MOVE_GHOST_1] = board.neighbours[ghost_1] & ~barred_to_ghosts
    return table


@lru_cache(maxsize=16)
def _flat_move_tables(words: Words, board: Board, capture: str) -> tuple[Any, Any]:
    """`move_table` with one index; and by the three pawns alone, whether Pacman has no move."""
    moves = move_table(board, capture)
    return words.table(moves.ravel()), words.table(moves[MOVE_PACMAN].ravel() == 0)


@lru_cache(maxsize=16)
def _start_tables(words: Words, board: Board) -> Any:
    """Two tables, by a set of cards 0 to 11 and by one of cards 12 to 23: the middle cards that are not near it."""
    halves = np.arange(1 << 12) << np.array([[0], [12]])
    on_or_next_to = np.bitwise_or.reduce(members(halves) * board.within(1)[:CARDS], axis=-1)
    return [words.table(card_set(MIDDLE) & ~cards) for cards in on_or_next_to]


class _Phases:
    """The phases that a step asks about, as constants of one kind of word."""

    def __init__(self, words: Words) -> None:
        self.place_pacman = words.constant(PLACE_PACMAN, np.int64)
        self.pick_key = words.constant(PICK_KEY, np.int64)
        self.move_pacman = words.constant(MOVE_PACMAN, np.int64)
        self.jump = words.constant(JUMP, np.int64)
        self.move_ghost_0 = words.constant(MOVE_GHOST_0, np.int64)
        self.move_ghost_1 = words.constant(MOVE_GHOST_1, np.int64)


class Rules:
    """The rules on one kind of word."""

    def __init__(self, options: LudicitudeOptions, words: Words = ARRAYS) -> None:
        self.options = options
        self.words = words
        self.board = options.build_board()
        self.moves = move_table(self.board, options.capture)
        self.card = words.table(CARD)
        self._flat_moves, self._has_no_move = _flat_move_tables(words, self.board, options.capture)
        self._low_starts, self._high_starts = _start_tables(words, self.board)
        self._low_cards = words.constant(card_set(range(12)), np.int64)
        self._twelve = words.constant(12, np.int64)
        self._in_view = words.table(self.board.within(options.view_radius or CARDS))
        self._public = words.table(ALL_CARDS * (np.arange(len(PHASES)) < MOVE_PACMAN))  # by phase, cards that all see
        self._phases = _Phases(words)
        self._none = words.constant(0, np.int64)
        self._places = words.constant(PLACES, np.int64)
        self._phase_stride = words.constant(PLACES**3, np.int64)
        self._nowhere = words.constant(NOWHERE, np.int64)
        self._target = words.constant(options.target, np.uint8)
        self.max_rounds = words.constant(options.max_rounds, np.int64)
        self._key_of = words.table(np.arange(NUM_ACTIONS, dtype=np.int8) - FIRST_KEY)
        self._player_of = words.table(PLAYER_OF)
        next_phases = {
            PLACE_GHOST_0: PLACE_GHOST_1,
            PLACE_GHOST_1: PLACE_PACMAN,
            PLACE_PACMAN: PICK_KEY if options.teleport else MOVE_PACMAN,
            PICK_KEY: MOVE_PACMAN,
            MOVE_PACMAN: MOVE_GHOST_0,  # unless a jump is offered
            JUMP: MOVE_GHOST_0,
            MOVE_GHOST_0: MOVE_GHOST_1,
            MOVE_GHOST_1: MOVE_PACMAN,
        }
        self._next_phase = words.table(np.array(list(next_phases.values())))
        # By phase, whether the action names a card for each pawn.
        self._moves_ghost_0 = self._during(PLACE_GHOST_0, MOVE_GHOST_0)
        self._moves_ghost_1 = self._during(PLACE_GHOST_1, MOVE_GHOST_1)
        self._moves_pacman = self._during(PLACE_PACMAN, MOVE_PACMAN, JUMP)

    def _during(self, *phases: int) -> Any:
        return self.words.table(np.isin(np.arange(len(PHASES)), phases).astype(np.int64))

    def starts(self, objectives: Word) -> Word:
        """2. The cards that Pacman may start on: on the middle track, neither on nor next to an objective."""
        return self._low_starts[objectives & self._low_cards] & self._high_starts[objectives >> self._twelve]

    def legal(self, state: LudicitudeStates) -> Word:
        """The set of legal actions."""
        actions = self._flat_moves[state.phase * self._phase_stride + self._index_of(*state.pawns)]
        placing = state.phase == self._phases.place_pacman
        if self.words.anywhere(placing):
            actions |= self.starts(state.open) * placing
        if self.options.teleport:
            jumping = state.phase == self._phases.jump
            if self.words.anywhere(jumping):
                actions |= self._jump_targets(state) * jumping
        return actions

    def _index_of(self, ghost_0: Word, ghost_1: Word, pacman: Word) -> Word:
        return (ghost_0 * self._places + ghost_1) * self._places + pacman

    def step(self, state: LudicitudeStates, action: Word) -> LudicitudeStates:
        words = self.words
        phase = state.phase
        next_phase = self._next_phase[phase]

        # 2 and 3. The agent's pawn goes to the card that it names.
        card = words.minimum(action, self._nowhere)
        ghost_0, ghost_1, pacman = state.pawns
        ghost_0 = words.where(self._moves_ghost_0[phase], card, ghost_0)
        ghost_1 = words.where(self._moves_ghost_1[phase], card, ghost_1)
        pacman = words.where(self._moves_pacman[phase], card, pacman)
        pawns = (ghost_0, ghost_1, pacman)

        # 5. If Pacman ends a move on an objective, he places its die.
        die = (state.open & self.card[card]) * (phase == self._phases.move_pacman)
        round_ends = phase == self._phases.move_ghost_1
        rounds = state.round + round_ends
        after = LudicitudeStates(
            player=self._player_of[next_phase],
            ending=words.fill(state.ending, PLAYING),
            winner=words.fill(state.winner, NOBODY),
            phase=next_phase,
            pawns=words.stack(pawns, np.int64),
            open=state.open ^ die,
            placed=state.placed | die,
            round=rounds,
            key=words.copy(state.key),
            key_cards=words.copy(state.key_cards),
            jumps=words.copy(state.jumps),
            seen=words.stack(pawns, np.int8),
            seen_round=words.stack((rounds, rounds, rounds), np.int16),
            faces=words.copy(state.faces),
        )

        # 5 and 6. Pacman wins with enough dice. The ghosts win by stepping onto him, or by leaving him no move.
        scored = words.count_bits(after.placed) >= self._target
        caught = (phase >= self._phases.move_ghost_0) & (card == pacman)
        cornered = round_ends & self._has_no_move[self._index_of(ghost_0, ghost_1, pacman)]
        out_of_time = rounds >= self.max_rounds
        if words.anywhere(scored | caught | cornered | out_of_time):
            end_games(words, after, out_of_time, MOVE_LIMIT, NOBODY)  # first, since a win in the last round stands
            end_games(words, after, cornered, CORNERED, GHOST_SIDE)
            end_games(words, after, caught, CAUGHT, GHOST_SIDE)
            end_games(words, after, scored, OBJECTIVES, PACMAN_SIDE)

        if self.options.teleport:
            self._teleport(state, action, after)
        if self.options.view_radius:
            self._lose_sight(state, after)
        return after

    def _teleport(self, before: LudicitudeStates, action: Word, after: LudicitudeStates) -> None:
        """Pacman picks his key, uses up a jump, or is offered one."""
        words = self.words
        picks = (before.phase == self._phases.pick_key) & (action >= FIRST_KEY)
        if words.anywhere(picks):
            after.key = words.put(after.key, picks, self._key_of[action])
            after.key_cards |= words.only_where(picks, partial(_cards_bearing, words), after.faces, after.key)

        after.jumps -= (before.phase == self._phases.jump) & (action != before.pawns[PACMAN])

        arrives = (before.phase == self._phases.move_pacman) & (after.ending == PLAYING)
        if words.anywhere(arrives):
            offered = arrives & self.can_jump(after)
            after.phase = words.put(after.phase, offered, JUMP)
            after.player = words.put(after.player, offered, PACMAN)

    def can_jump(self, state: LudicitudeStates) -> Word:
        """Whether Pacman, arriving where he stands, is offered a jump."""
        on_key = state.key_cards & self.card[state.pawns[PACMAN]] != self._none
        return on_key & (state.jumps > 0) & (self._jump_targets(state) != self._none)

    def _jump_targets(self, state: LudicitudeStates) -> Word:
        ghost_0, ghost_1, pacman = state.pawns
        return state.key_cards & ~(state.open | self.card[ghost_0] | self.card[ghost_1] | self.card[pacman])

    def _lose_sight(self, before: LudicitudeStates, after: LudicitudeStates) -> None:
        """A pawn that its enemy cannot see keeps its last sighting. The set-up is public."""
        words = self.words
        watched = words.stack(self._sight(after, self._public[before.phase]), np.int64)
        unseen = words.each(self._is_outside, after.pawns, watched)
        after.seen = words.each(words.where, unseen, before.seen, after.seen)
        after.seen_round = words.each(words.where, unseen, before.seen_round, after.seen_round)

    def _is_outside(self, pawn: Word, cards: Word) -> Word:
        return self.card[pawn] & cards == self._none

    def watched(self, state: LudicitudeStates) -> tuple[Word, Word, Word]:
        """For each pawn, the set of cards on which its enemy would see it."""
        return self._sight(state, self._public[state.phase])

    def _sight(self, state: LudicitudeStates, public: Word) -> tuple[Word, Word, Word]:
        ghost_0, ghost_1, pacman = state.pawns
        by_pacman = public | self._in_view[pacman]
        if self.options.teleport:
            by_pacman |= (state.key_cards & ~state.open) * (state.phase == self._phases.jump)
        by_ghosts = public | self._in_view[ghost_0] | self._in_view[ghost_1]
        return by_pacman, by_pacman, by_ghosts
