"""Two watchers that add no figure: one shows a progress bar, and one saves the games as replays."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from fantomes.game import Game, States
from fantomes.layout import Array
from fantomes.match import Watcher
from fantomes.records import Records
from fantomes.replay import Replay, dumps
from fantomes_training.output import ProgressBar, replay_path, write_atomically


class MatchProgress(ProgressBar, Watcher):
    """A bar over `games` games, which may be those of several pairs of agents."""

    def __init__(self, shown: bool, games: int) -> None:
        super().__init__(shown)
        self._games = games
        self._ended = 0

    def watch(self, indices: Array, states: States, actions: Array, by_first: Array) -> None:
        self.update(self._ended / self._games, f"{self._ended:,} of {self._games:,} games")

    def end(self, indices: Array) -> None:
        self._ended += len(indices)


class Recording:
    """A replay file to be written. Making one checks that `games` games can be saved there, before any is played."""

    def __init__(self, path: str | PathLike[str], games: int) -> None:
        self._path = replay_path(path, games)
        self._pairs: list[_PairRecording] = []

    def watcher(self, game: Game[Any], first: str, second: str, weights: Sequence[Mapping[str, str]] = ()) -> Watcher:
        """The watcher for the games of one more pair of agents, which have these names and `Source.weights`."""
        hashes = [list(each.values()) for each in weights]
        self._pairs.append(_PairRecording(game, [first, second], hashes))
        return self._pairs[-1]

    def save(self) -> None:
        replays = [replay for pair in self._pairs for replay in pair.in_order()]
        write_atomically(self._path, dumps(replays).encode())


class _PairRecording(Watcher):
    def __init__(self, game: Game[Any], players: list[str], weights: list[list[str]]) -> None:
        self._game = game
        self._players = players
        self._weights = weights
        self._replays: dict[int, Replay] = {}  # by index in the records
        self._places: dict[int, tuple[int, int]] = {}  # each game's match, and its number there

    def begin(self, records: Records, indices: Array) -> None:
        for index in indices.tolist():
            start = self._game.position(records.deals.select(index))
            by_side = slice(None, None, -1 if records.sides[index] else 1)
            self._replays[index] = Replay(self._game, start, [], self._players[by_side], self._weights[by_side] or None)
            self._places[index] = (records.matches[index], records.numbers[index])

    def watch(self, indices: Array, states: States, actions: Array, by_first: Array) -> None:
        for index, action in zip(indices.tolist(), actions.tolist(), strict=True):
            self._replays[index].actions.append(action)

    def in_order(self) -> list[Replay]:
        """Match by match, and within a match by number."""
        return [self._replays[index] for index in sorted(self._places, key=self._places.__getitem__)]
