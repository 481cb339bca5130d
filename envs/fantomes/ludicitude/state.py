"""The state of a batch of Ludicitude games, and the numbering of faces, phases and actions."""

from dataclasses import dataclass

import numpy as np

from fantomes.game import COMMON_ENDINGS, NOBODY, States
from fantomes.layout import Array, pack_bits
from fantomes.ludicitude.board import CARDS, NOWHERE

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
