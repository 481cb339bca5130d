"""Ludicitude's deal, one draw at a time: the face of each card in turn, then one roll of the four dice."""

from collections.abc import Sequence
from itertools import product
from typing import Any, ClassVar

import numpy as np

from fantomes.errors import FantomesError
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.dealing import DICE
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.position import FACES
from fantomes.ludicitude.rules import CARD
from fantomes.ludicitude.state import COLOURS, FACE_COLOUR, FACE_SYMBOL, JUMPS, LudicitudeStates, new_games, pack_faces

_ROLLS = np.array(list(product(*DICE)))  # (1296, 4) faces
_IS_BLACK = np.equal(FACE_COLOUR, COLOURS.index("black"))


class LudicitudeChance:
    parameters: ClassVar[dict[str, Any]] = {"target": 0}  # its default depends on `teleport`
    draws, most_outcomes = CARDS + 1, len(_ROLLS)

    def __init__(self, /, **options: Any) -> None:
        self.game = Ludicitude(**options)
        self.most_decisions = (3 + self.game.options.teleport) * (1 + self.game.options.max_rounds)

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        if len(drawn) < CARDS:
            black = len(drawn) in self.game.board.black
            return [face for face in range(CARDS) if _IS_BLACK[face] == black and face not in drawn]
        rolls = np.flatnonzero(self.game.rules.starts(CARD[np.argsort(drawn)[_ROLLS]].sum(axis=1)))
        if not len(rolls):
            raise FantomesError("on this board, no roll of the dice leaves Pacman a start; use fewer links")
        return [int(roll) for roll in rolls]

    def describe(self, draw: int, outcome: int) -> str:
        if draw < CARDS:
            return f"card {draw} is {FACES[outcome]}"
        return f"roll {','.join(FACES[face] for face in _ROLLS[outcome])}"

    def states(self, deals: Array) -> LudicitudeStates:
        faces, rolls = deals[:, :CARDS], deals[:, CARDS]
        objectives = CARD[np.take_along_axis(faces.argsort(axis=1), _ROLLS[rolls], axis=1)].sum(axis=1)
        return new_games(
            pack_faces(FACE_SYMBOL[faces], FACE_COLOUR[faces]), objectives, JUMPS * self.game.options.teleport
        )

    def candidates(self, observation: Array) -> Array:
        """The faces are always in view; the roll may not be."""
        parts = self.game.layout.unpack(observation)
        shows = (parts["symbols"][:, None] == FACE_SYMBOL) & (parts["colours"][:, None] == FACE_COLOUR)
        faces = shows.argmax(axis=1).tolist()
        rolls = np.array(self.outcomes(faces))
        if parts["open"].any() and not parts["placed"].any():
            rolls = rolls[parts["open"][np.argsort(faces)[_ROLLS[rolls]]].all(axis=1)]
        return np.column_stack([np.tile(faces, (len(rolls), 1)), rolls])
