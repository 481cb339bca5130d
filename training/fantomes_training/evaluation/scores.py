"""How well an agent plays, and the replays of the games that show it."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import check_count
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.game import Game, States
from fantomes.layout import Array
from fantomes.match import Watcher, play_match
from fantomes.replay import MAX_GAMES, Replay, dumps, read_replays
from fantomes_training.agents import specs
from fantomes_training.evaluation.ratings import Z_95
from fantomes_training.games import profile_of
from fantomes_training.output import provenance, write_atomically

# Saving the games of an evaluation as a replay file.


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


# How well an agent plays.

DEFAULT_OPPONENTS = ("random", "heuristic")


def evaluate(
    agent: specs.Spec,
    against: specs.Spec | Sequence[specs.Spec] = DEFAULT_OPPONENTS,
    *,
    game: str | None = None,
    role: str | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int = 1000,
    seed: int = 0,
    replays: str | PathLike[str] | None = None,
) -> list[dict[str, Any]]:
    """One result per opponent, as `fantomes evaluate --json` prints them. Agents are specs or objects.

    `replays` names a file to save every game in.
    """
    opponents = list(against) if isinstance(against, Sequence) and not isinstance(against, str) else [against]
    if not opponents:
        raise FantomesError("against is empty; name at least one opponent")
    recording = None if replays is None else Recording(replays, check_count("games", games) * len(opponents))
    ours, *theirs = map(specs.read_spec, (agent, *opponents))
    played = specs.choose_game([ours, *theirs], game, rules)
    player, *rivals = (source.load(played) for source in (ours, *theirs))
    sides = [specs.side_of(played, role, player, rival) for rival in rivals]
    results = []
    for source, rival, side in zip(theirs, rivals, sides, strict=True):
        watchers = [recording.watcher(played, ours.name, source.name)] if recording else []
        figures = measure(played, player, rival, side, games, seed, watchers)
        results.append({"agent": ours.name, "opponent": source.name, **provenance(played, seed), **figures})
    if recording:
        recording.save()
    return results


def measure(
    game: Game[Any],
    agent: Agent,
    opponent: Agent,
    side: int | None,
    games: int,
    seed: int,
    watchers: Sequence[Watcher] = (),
) -> dict[str, Any]:
    watchers = [*watchers, *profile_of(game.name).watchers(game, agent, opponent)]
    match = play_match(game, agent, opponent, side, games, seed, watchers)
    results, points = match.results, (match.results + 1) / 2
    outcomes = {"wins": results > 0, "draws": results == 0, "losses": results < 0}
    names = game.roles or game.agents
    figures = {
        "games": len(results),
        **{name: int(rows.sum()) for name, rows in outcomes.items()},
        "score": float(points.mean()),
        "interval": interval(float(points.mean()), len(results)),
        "score_as": {names[side]: float(points[match.sides == side].mean()) for side in np.unique(match.sides)},
        "endings": {
            name: {game.endings[e]: int(n) for e, n in enumerate(np.bincount(match.final.ending[rows])) if n}
            for name, rows in outcomes.items()
        },
    }
    for watcher in watchers:
        figures |= watcher.figures(match)
    return figures


def interval(score: float, games: int) -> list[float]:
    """Wilson's 95% interval. Draws only lower the variance, so with draws it errs on the wide side."""
    centre = (score + Z_95**2 / (2 * games)) / (1 + Z_95**2 / games)
    margin = Z_95 * math.sqrt(score * (1 - score) / games + Z_95**2 / (4 * games**2)) / (1 + Z_95**2 / games)
    return [max(0.0, min(score, centre - margin)), min(1.0, max(score, centre + margin))]
