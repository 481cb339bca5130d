"""Recorded games, and the JSON file that holds them. `docs/watching.md` gives the format."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictInt

from fantomes.documents import read_text
from fantomes.errors import FantomesError, errors_of
from fantomes.game import PLAYING, Game
from fantomes.registry import game_class
from fantomes.schema import Schema, readable_up_to

REPLAY_FORMAT = 2
MAX_GAMES = 10_000
MAX_BYTES = 32 * 1024 * 1024


@dataclass
class Replay:
    """One recorded game."""

    game: Game[Any]
    start: str  # position text, with nothing hidden
    actions: list[int]
    players: list[str]  # one name per side
    weights: list[list[str]] | None = None  # by side, the hashes of the networks that played; None if unknown

    def states(self) -> list[Any]:
        """Every position as a batch of one: the start, then one after each action."""
        states = [self.game.parse_position(self.start)]
        for action in self.actions:
            states.append(self.game.play(states[-1], [action]))
        return states

    def _repr_png_(self) -> bytes:
        return self.game.show(self.states()[-1])._repr_png_()


class _StoredGame(Schema):
    players: list[Annotated[str, Field(max_length=4096)]] = Field(min_length=2, max_length=2)
    weights: list[list[Annotated[str, Field(max_length=64)]]] | None = Field(default=None, min_length=2, max_length=2)
    start: str
    actions: list[StrictInt] = Field(fail_fast=True)


class _ReplayFile(Schema):
    format_version: Annotated[StrictInt, readable_up_to(REPLAY_FORMAT)]
    game: str
    rules_version: StrictInt
    options: dict[str, Any]
    games: list[_StoredGame] = Field(min_length=1, max_length=MAX_GAMES, fail_fast=True)


def dumps(replays: Sequence[Replay]) -> str:
    """The text of a replay file, one game to a line. All the games must have the same rules."""
    if not 1 <= len(replays) <= MAX_GAMES:
        raise FantomesError(f"a replay file holds 1 to {MAX_GAMES:,} games, not {len(replays):,}")
    game = replays[0].game
    if any(each.game is not game and each.game.settings() != game.settings() for each in replays):
        raise FantomesError("the games of one replay file must have the same rules; save them apart")
    head = {
        "format_version": REPLAY_FORMAT,
        "game": game.name,
        "rules_version": game.rules_version,
        "options": game.settings(),
    }
    games = [
        {"players": each.players, "weights": each.weights, "start": each.start, "actions": list(map(int, each.actions))}
        for each in replays
    ]
    keys = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
    lines = ",\n".join(f"    {json.dumps(each)}" for each in games)
    text = f'{{\n{keys}  "games": [\n{lines}\n  ]\n}}\n'
    if len(text) > MAX_BYTES:
        raise FantomesError(f"these games pass a replay file's limit of {MAX_BYTES // 2**20} MiB; save fewer")
    return text


def read_replays(path: str | PathLike[str]) -> list[Replay]:
    """The games of a replay file, each checked against the rules."""
    text = read_text(Path(path), MAX_BYTES)
    with errors_of(path):
        return loads(text)


def loads(text: str, check_options: Callable[[dict[str, Any]], None] | None = None) -> list[Replay]:
    """The games in a replay file's text. Its options may name a board file, which `check_options` can refuse."""
    try:
        data = json.loads(text)
    except RecursionError:
        raise FantomesError("not a replay: it is nested too deeply") from None
    except ValueError as error:
        raise FantomesError(f"not a replay: not valid JSON: {error}") from None
    if not isinstance(data, dict) or "games" not in data:
        raise FantomesError("not a replay: it has no key 'games'; `fantomes evaluate --replays FILE` writes one")
    stored = _ReplayFile.parse(data, "not a valid replay")
    kind = game_class(stored.game)
    if stored.rules_version != kind.rules_version:
        raise FantomesError(
            f"played under version {stored.rules_version} of the rules of {kind.name}, "
            f"and this fantomes has version {kind.rules_version}"
        )
    if check_options is not None:
        check_options(stored.options)
    game = kind(**stored.options)
    replays = [Replay(game, each.start, each.actions, each.players, each.weights) for each in stored.games]
    _check_moves(game, replays)
    return replays


def _check_moves(game: Game[Any], replays: Sequence[Replay]) -> None:
    """Play all the games as one batch. A game may stop before its end, but not go on after it."""
    states = game.deal(len(replays), np.random.default_rng(0))
    for row, replay in enumerate(replays):
        with errors_of(f"game {row + 1}"):
            states.assign(np.array([row]), game.parse_position(replay.start))
            if not all(0 <= action < game.num_actions for action in replay.actions):
                raise FantomesError(f"an action is outside the action space, 0 to {game.num_actions - 1}")
    lengths = np.array([len(replay.actions) for replay in replays])
    rows = np.arange(len(replays))
    for move in range(lengths.max()):
        going_on = lengths[rows] > move
        states = states.select(going_on)
        rows = rows[going_on]
        over = rows[states.ending != PLAYING]
        if len(over):
            raise FantomesError(f"game {over[0] + 1} is over after {move} actions, but has {lengths[over[0]]}")
        states = game.play(states, [replays[row].actions[move] for row in rows.tolist()])
