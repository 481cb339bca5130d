"""The chance in a game, as OpenSpiel needs it: the deal as a row of draws, and the games that a player can be in."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from cachetools import LRUCache

from fantomes.actions import legal_pairs
from fantomes.documents import parse_yaml
from fantomes.errors import FantomesError
from fantomes.game import PLAYING, Game, States
from fantomes.geister.deals import Deals
from fantomes.geister.game import Geister
from fantomes.geister.position import name_square
from fantomes.layout import Array
from fantomes.ludicitude.board import CARDS
from fantomes.ludicitude.game import Ludicitude
from fantomes.ludicitude.position import FACES
from fantomes.ludicitude.rules import CARD, COLOURS, DICE, FACE_COLOUR, FACE_SYMBOL, new_games
from fantomes.single import SingleGame

_ROLLS = np.array(list(product(*DICE)))  # (1296, 4) faces
_IS_BLACK = np.equal(FACE_COLOUR, COLOURS.index("black"))
_AT_ONCE = 128  # games whose futures are listed together: a few moves of the others make a thousand of each
_NO_ACTION = -1  # pads the histories, which differ in length where a player cannot see that a decision was made


class Chance(ABC):
    """A game, made from OpenSpiel's parameters. Each draw of its deal is among equally likely outcomes."""

    defaults: ClassVar[dict[str, Any]]  # parameters that add to, or replace, the game's options
    game: Game[Any]
    names: Sequence[Sequence[str]]  # by draw, each outcome in words
    most_decisions: int  # in any game
    rewritten: dict[str, Any]  # parameters as OpenSpiel is to store them: with no `,` or `=`, and needing no file

    @cached_property
    def single(self) -> SingleGame[Any]:
        return SingleGame(self.game)

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        """Those of the next draw, in order."""
        return list(range(len(self.names[len(drawn)])))

    @abstractmethod
    def states(self, deals: Array) -> States:
        """New games, from outcomes of shape (games, draws)."""

    def candidates(self, observation: Array) -> Array:
        """Deals of shape (deals, draws), among which is every one that could lead to `observation`."""
        return np.array(list(np.ndindex(*map(len, self.names))), np.intp)

    def text(self, state: Any, viewer: int | None = None) -> str:
        """The position, with all that its future depends on."""
        return self.game.position(state, viewer)


class GeisterChance(Chance):
    """No draw in a whole game, and each side's colouring in an endgame."""

    game: Geister
    defaults: ClassVar[dict[str, Any]] = {"endgame": ""}

    def __init__(self, /, **options: Any) -> None:
        self.game = Geister(**options)
        self._deals = self.game.deals
        self.names = [_name_colourings(self._deals, side) for side in range(2)] if self._deals else []
        self.most_decisions = self.game.options.max_plies + (0 if self._deals else 2)
        endgame = " ".join((self.game.options.endgame or "").split()[:2])
        self.rewritten = {"endgame": endgame, "max_plies": self.game.options.max_plies}

    def states(self, deals: Array) -> States:
        return self._deals.states(*deals.T) if self._deals else self.game.deal(len(deals), np.random.default_rng(0))

    def text(self, state: Any, viewer: int | None = None) -> str:
        return super().text(state, viewer) + (f" ply={state.ply[0]}" if state.ply[0] >= 0 else "")


def _name_colourings(deals: Deals, side: int) -> list[str]:
    seat = deals.seat ^ side
    names = []
    for colouring in range(deals.counts[side]):
        squares = [name_square(square, seat) for square in deals.blue_squares(side, colouring)]
        names.append(f"player_{seat} has blues on {', '.join(squares)}")
    return names


class LudicitudeChance(Chance):
    """The face of each card in turn, then one roll of the four dice."""

    game: Ludicitude
    defaults: ClassVar[dict[str, Any]] = {"target": 0}  # its default depends on `teleport`
    names = (
        *[[f"next card is {face}" for face in FACES]] * CARDS,
        [f"roll {','.join(FACES[face] for face in roll)}" for roll in _ROLLS],
    )

    def __init__(self, /, **options: Any) -> None:
        if re.search(r"""links["']? *:""", options.get("board", "")):  # a parameter can be text, but not a mapping
            options["board"] = parse_yaml(options["board"].replace(";", ","), "board")
        self.game = Ludicitude(**options)
        self.most_decisions = (3 + self.game.options.teleport) * (1 + self.game.options.max_rounds)
        self.rewritten = {"board": str(self.game.settings()["board"]).replace(",", ";").replace("'", "")}

    def outcomes(self, drawn: Sequence[int]) -> list[int]:
        if len(drawn) < CARDS:
            black = len(drawn) in self.game.board.black
            return [face for face in range(CARDS) if _IS_BLACK[face] == black and face not in drawn]
        rolls = np.flatnonzero(self.game.rules.starts(CARD[np.argsort(drawn)[_ROLLS]].sum(axis=1)))
        if not len(rolls):
            raise FantomesError("on this board, no roll of the dice leaves Pacman a start; use fewer links")
        return rolls.tolist()

    def states(self, deals: Array) -> States:
        faces = deals[:, :CARDS]
        rolls = deals[:, CARDS]
        objectives = CARD[np.take_along_axis(faces.argsort(axis=1), _ROLLS[rolls], axis=1)].sum(axis=1)
        return new_games(faces, objectives, self.game.options.teleport)

    def candidates(self, observation: Array) -> Array:
        """The faces are always in view; the roll may not be."""
        parts = self.game.layout.unpack(observation)
        shows = (parts["symbols"][:, None] == FACE_SYMBOL) & (parts["colours"][:, None] == FACE_COLOUR)
        faces = shows.argmax(axis=1).tolist()
        rolls = np.array(self.outcomes(faces))
        if parts["open"].any() and not parts["placed"].any():
            rolls = rolls[parts["open"][np.argsort(faces)[_ROLLS[rolls]]].all(axis=1)]
        return np.column_stack([np.tile(faces, (len(rolls), 1)), rolls])


class Turn(NamedTuple):
    observation: bytes
    action: int


@dataclass(frozen=True)
class Possibilities:
    """Games, each with one history that leads to it."""

    states: States
    histories: Array  # (games, steps) the draws, then the actions

    def __len__(self) -> int:
        return len(self.histories)

    def history(self, row: int) -> list[int]:
        return [action for action in self.histories[row].tolist() if action != _NO_ACTION]

    def select(self, rows: Array) -> Self:
        return type(self)(self.states.select(rows), self.histories[rows])

    def play(self, game: Game[States], actions: Array) -> Self:
        return type(self)(game.step(self.states, actions), np.column_stack([self.histories, actions.astype(np.int16)]))


_recent: LRUCache[tuple[Any, ...], Possibilities] = LRUCache(24)  # so that a game is followed from its last turn


def recall(chance: Chance, player: int, turns: tuple[Turn, ...], observation: bytes) -> Possibilities:
    """Every distinct game in which `player`, having had `turns`, sees `observation`. It never reads the true game."""
    seen = [*(turn.observation for turn in turns), observation]
    for done in reversed(range(len(seen))):
        games = _recent.get((chance, player, turns[:done], seen[done]))
        if games is not None:
            break
    else:
        deals = chance.candidates(np.frombuffer(seen[0], np.int8))
        dealt = Possibilities(chance.states(deals), deals.astype(np.int16))
        games = _agreeing(chance.game, dealt, player, seen[0])
    for turn, later in zip(turns[done:], seen[done + 1 :], strict=True):
        if len(games):
            games = _agreeing(chance.game, games.play(chance.game, np.full(len(games), turn.action)), player, later)
    _recent[chance, player, turns, observation] = games
    return games


def _agreeing(game: Game[States], games: Possibilities, player: int, observation: bytes) -> Possibilities:
    """What the others can make of `games`, up to the player's next turn, that looks like `observation`."""
    wanted = np.frombuffer(observation, np.int8)
    found = [games.select(np.zeros(0, np.intp))]
    for rows in np.array_split(np.arange(len(games)), 1 + len(games) // _AT_ONCE):
        for future in _futures(game, games.select(rows), player):
            agrees = (game.observe(future.states, np.full(len(future), player)) == wanted).all(axis=1)
            found.append(future.select(agrees))
    games = _joined(found)
    if not len(games):
        return games
    revealed = game.observe(games.states, np.full(len(games), player), reveal=True)
    return games.select(np.unique(revealed.view(f"V{game.layout.size}")[:, 0], return_index=True)[1])


def _futures(game: Game[States], games: Possibilities, player: int) -> Iterator[Possibilities]:
    while True:
        yield games
        games = games.select((games.states.ending == PLAYING) & (games.states.player != player))
        if not len(games):
            return
        rows, actions = legal_pairs(game.action_mask(games.states))
        games = games.select(rows).play(game, actions)


def _joined(parts: list[Possibilities]) -> Possibilities:
    kind = type(parts[0].states)
    arrays = [np.concatenate([getattr(part.states, field.name) for part in parts], axis=-1) for field in fields(kind)]
    steps = max(part.histories.shape[1] for part in parts)
    histories = []
    for part in parts:
        missing = steps - part.histories.shape[1]
        histories.append(np.pad(part.histories, [(0, 0), (0, missing)], constant_values=_NO_ACTION))
    return Possibilities(kind(*arrays), np.concatenate(histories))
