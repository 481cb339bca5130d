"""How well an agent plays: `evaluate`, with the replays of its games, and `solve`."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, check_count
from fantomes.game import ILLEGAL_MOVE, Game, States
from fantomes.layout import Array
from fantomes.match import Match, Watcher, play_match
from fantomes.replay import MAX_GAMES, Replay, dumps, read_replays
from fantomes_training.agents import specs
from fantomes_training.agents.own_networks import Networks
from fantomes_training.games import profile_of
from fantomes_training.games.solving import solve_game
from fantomes_training.output import provenance, write_atomically

DEFAULT_OPPONENTS = ("random", "heuristic")
Z_95 = 1.959964  # standard deviations in a 95% margin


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
    network: Networks = None,
) -> list[dict[str, Any]]:
    """One result per opponent, as `fantomes evaluate --json` prints them. Agents are specs or objects.

    `replays` names a file to save every game in. `network` is what `train` was given, or a list of those.
    """
    opponents = list(against) if isinstance(against, Sequence) and not isinstance(against, str) else [against]
    if not opponents:
        raise FantomesError("against is empty; name at least one opponent")
    recording = None if replays is None else Recording(replays, check_count("games", games) * len(opponents))
    ours, *theirs = (specs.read_spec(spec, network) for spec in (agent, *opponents))
    played = specs.choose_game([ours, *theirs], game, rules, role)
    player, *rivals = (source.load(played) for source in (ours, *theirs))
    sides = [specs.side_of(played, role, player, rival) for rival in rivals]
    results, exact = [], profile_of(played.name).exploitability(played, player, check_count("seed", seed, least=0))
    for source, rival, side in zip(theirs, rivals, sides, strict=True):
        watchers = [recording.watcher(played, ours.name, source.name)] if recording else []
        figures = measure(played, player, rival, side, games, seed, watchers)
        names = {"agent": ours.name, "opponent": source.name, "weights": ours.weights | source.weights}
        results.append(names | provenance(played, seed) | figures | exact)
    if recording:
        recording.save()
    return results


def solve(*, agent: specs.Spec | None = None, network: Networks = None, **flags: Any) -> dict[str, Any]:
    """What `fantomes solve --json` prints. The arguments are its flags, with `every_deal` for `--all`."""
    if agent is None:
        return {"agent": None, "weights": {}} | solve_game(None, **flags)
    source = specs.read_spec(agent, network)
    return {"agent": source.name, "weights": source.weights} | solve_game(source.load, **flags)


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
        **forfeits(match),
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


def forfeits(match: Match) -> dict[str, int]:
    """The games that each side lost by an illegal move."""
    results = match.results[match.final.ending == ILLEGAL_MOVE]
    return {"forfeits": int((results < 0).sum()), "opponent_forfeits": int((results > 0).sum())}


def interval(score: float, games: int) -> list[float]:
    """Wilson's 95% interval. Draws only lower the variance, so with draws it errs on the wide side."""
    centre = (score + Z_95**2 / (2 * games)) / (1 + Z_95**2 / games)
    margin = Z_95 * math.sqrt(score * (1 - score) / games + Z_95**2 / (4 * games**2)) / (1 + Z_95**2 / games)
    return [max(0.0, min(score, centre - margin)), min(1.0, max(score, centre + margin))]


class Recording(Watcher):
    """A replay file to come. Making one checks that `games` games can be saved there, before any is played."""

    def __init__(self, path: str | PathLike[str], games: int) -> None:
        self._path, self._matches = user_path(path), list[dict[int, Replay]]()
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
        """Start on the next match, between the agents of these names."""
        self._game, self._names = game, [first, second]
        self._matches.append({})
        return self

    def watch(self, numbers: Array, states: States, actions: Array, by_first: Array) -> None:
        replays = self._matches[-1]
        for row, (number, action) in enumerate(zip(numbers.tolist(), actions.tolist(), strict=True)):
            if number not in replays:
                first_is_side_0 = by_first[row] == (self._game.sides[states.player[row]] == 0)
                players = self._names[:: 1 if first_is_side_0 else -1]
                replays[number] = Replay(self._game, self._game.position(states.select(row)), [], players)
            replays[number].actions.append(action)

    def save(self) -> None:
        write_atomically(self._path, dumps([each for match in self._matches for each in match.values()]).encode())
