"""Saving the games of an evaluation as a replay file."""

import tempfile
from os import PathLike
from typing import Any

from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.game import Game, States
from fantomes.layout import Array
from fantomes.match import Watcher
from fantomes.replay import MAX_GAMES, Replay, dumps, read_replays
from fantomes_training.output.files import write_atomically


class Recording:
    """A replay file to come. Making one checks that `games` games can be saved there, before any is played."""

    def __init__(self, path: str | PathLike[str], games: int) -> None:
        self._path, self._recorders = user_path(path), list[_Recorder]()
        if games > MAX_GAMES:
            raise FantomesError(f"a replay file holds at most {MAX_GAMES:,} games, not {games:,}; lower --games")
        try:
            tempfile.TemporaryFile(dir=self._path.parent).close()
            if self._path.exists() and (not self._path.is_file() or self._path.stat().st_size):
                read_replays(self._path)
        except OSError as error:
            raise FantomesError(f"cannot write {path}: {error.strerror}; choose another --replays") from None
        except FantomesError:
            raise FantomesError(f"{path} exists and is not a readable replay; choose another --replays") from None

    def watcher(self, game: Game[Any], first: str, second: str) -> Watcher:
        """Records one match between the agents of these names."""
        self._recorders.append(_Recorder(game, [first, second]))
        return self._recorders[-1]

    def save(self) -> None:
        replays = [replay for recorder in self._recorders for replay in recorder.replays.values()]
        try:
            write_atomically(self._path, dumps(replays).encode())
        except OSError as error:
            raise FantomesError(f"cannot write {self._path}: {error.strerror}; the games are not saved") from None


class _Recorder(Watcher):
    def __init__(self, game: Game[Any], names: list[str]) -> None:
        self._game, self._names, self.replays = game, names, dict[int, Replay]()

    def watch(self, numbers: Array, states: States, actions: Array, by_first: Array) -> None:
        for row, (number, action) in enumerate(zip(numbers.tolist(), actions.tolist(), strict=True)):
            if number not in self.replays:
                first_is_side_0 = by_first[row] == (self._game.sides[states.player[row]] == 0)
                players = self._names[:: 1 if first_is_side_0 else -1]
                self.replays[number] = Replay(self._game, self._game.position(states.select(row)), [], players)
            self.replays[number].actions.append(action)
