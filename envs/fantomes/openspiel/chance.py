"""What OpenSpiel needs of a game besides its rules: the deal as a row of draws, each among equally likely outcomes."""

from collections.abc import Sequence
from itertools import product
from typing import Any, ClassVar, Protocol

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import Game, States
from fantomes.geister.endgames.positions import Deals
from fantomes.geister.game import Geister
from fantomes.geister.state import GeisterStates
from fantomes.geister.state import new_games as new_geister_games
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.position import FACES
from fantomes.ludicitude.rules import CARD, DICE
from fantomes.ludicitude.state import COLOURS, FACE_COLOUR, FACE_SYMBOL, JUMPS, LudicitudeStates, new_games, pack_faces


class Chance(Protocol):
    parameters: ClassVar[dict[str, Any]]  # defaults that add to, or replace, those of the game's options
    draws: int
    most_outcomes: int  # of any draw
    most_decisions: int  # in any game

    def __init__(self, /, **parameters: Any) -> None: ...

    @property
    def game(self) -> Game[Any]: ...

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        """Those of the next draw, in order."""

    def describe(self, draw: int, outcome: int) -> str:
        """An outcome in words."""

    def states(self, deals: Array) -> States:
        """New games, from outcomes of shape (games, draws)."""

    def candidates(self, observation: Array) -> Array:
        """Deals of shape (deals, draws), among which is every one that could lead to `observation`."""


# Geister's chance, one draw at a time: none in a whole game, and each side's colouring in an endgame.


class GeisterChance:
    parameters: ClassVar[dict[str, Any]] = {"endgame": ""}  # a position text

    def __init__(self, /, endgame: str = "", **options: Any) -> None:
        self.game = Geister(**options)
        self._deals = Deals(self.game, endgame) if endgame else None
        self._counts = self._deals.counts if self._deals else ()
        self.draws, self.most_outcomes = len(self._counts), max(self._counts, default=0)
        self.most_decisions = self.game.options.max_plies + (0 if endgame else 2)

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        return list(range(self._counts[len(drawn)]))

    def describe(self, draw: int, outcome: int) -> str:
        return f"colouring {outcome}"

    def states(self, deals: Array) -> GeisterStates:
        return self._deals.states(*deals.T) if self._deals else new_geister_games(len(deals))

    def candidates(self, observation: Array) -> Array:
        return np.array(list(np.ndindex(*self._counts)), np.intp)


# Ludicitude's deal, one draw at a time: the face of each card in turn, then one roll of the four dice.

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
