"""The games that agree with all that one player has seen and done. Nothing else of the true game is used."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from fantomes.agents import legal_pairs
from fantomes.game import PLAYING, Game, States
from fantomes.layout import Array
from fantomes.openspiel.chance import Chance

_AT_ONCE = 128  # games whose futures are listed together: a few moves of the others make a thousand of each
_NO_ACTION = -1  # pads the histories, which differ in length where a player cannot see that a decision was made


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


@dataclass(frozen=True)
class _Recalled:
    chance: Chance
    player: int
    turns: tuple[Turn, ...]
    observation: bytes
    possibilities: Possibilities


_recent: deque[_Recalled] = deque(maxlen=24)  # so that a game in progress is followed from its last turn


def recall(chance: Chance, player: int, turns: tuple[Turn, ...], observation: bytes) -> Possibilities:
    """Every distinct game in which `player`, having had `turns`, sees `observation`."""
    seen = [*(turn.observation for turn in turns), observation]
    known = [
        past
        for past in _recent
        if (past.chance, past.player) == (chance, player)
        and past.turns == turns[: len(past.turns)]
        and past.observation == seen[len(past.turns)]
    ]
    if known:
        latest = max(known, key=lambda past: len(past.turns))
        done, games = len(latest.turns), latest.possibilities
        if done == len(turns):
            return games
    else:
        deals = chance.candidates(np.frombuffer(seen[0], np.int8))
        dealt = Possibilities(chance.states(deals), deals.astype(np.int16))
        done, games = 0, _agreeing(chance.game, dealt, player, seen[0])
    for turn, later in zip(turns[done:], seen[done + 1 :], strict=True):
        if len(games):
            games = _agreeing(chance.game, games.play(chance.game, np.full(len(games), turn.action)), player, later)
    _recent.append(_Recalled(chance, player, turns, observation, games))
    return games


def _agreeing(game: Game[States], games: Possibilities, player: int, observation: bytes) -> Possibilities:
    """What the others can make of `games`, up to the player's next turn, that looks like `observation`."""
    found, wanted = [games.select(np.zeros(0, np.intp))], np.frombuffer(observation, np.int8)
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
    kind, steps = type(parts[0].states), max(part.histories.shape[1] for part in parts)
    states = kind(*(np.concatenate([getattr(p.states, field.name) for p in parts], axis=-1) for field in fields(kind)))
    padded = [
        np.pad(p.histories, [(0, 0), (0, steps - p.histories.shape[1])], constant_values=_NO_ACTION) for p in parts
    ]
    return Possibilities(states, np.concatenate(padded))
