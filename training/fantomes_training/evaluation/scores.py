"""How well an agent plays: `evaluate`, with the replays of its games, and `solve`."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import scipy

from fantomes.agents import Agent
from fantomes.errors import FantomesError, check_count
from fantomes.game import ILLEGAL_MOVE, Game, States
from fantomes.layout import Array
from fantomes.match import Match, Watcher, play_match
from fantomes.memory import learns
from fantomes.replay import Replay, dumps
from fantomes_training.agents import specs
from fantomes_training.agents.own_networks import Networks
from fantomes_training.games import profile_of
from fantomes_training.games.solving import solve_game
from fantomes_training.output import MAIN_FIGURES, ProgressBar, Table, provenance, replay_path, write_atomically

DEFAULT_OPPONENTS = ("random", "heuristic")
MATCH_LENGTH = 50  # games, if an agent learns
Z_95 = 1.959964  # standard deviations in a 95% margin


def evaluate(
    agent: specs.Spec | Sequence[specs.Spec],
    against: specs.Spec | Sequence[specs.Spec] = DEFAULT_OPPONENTS,
    *,
    game: str | None = None,
    role: str | None = None,
    rules: Mapping[str, Any] | None = None,
    games: int = 1000,
    match_length: int | None = None,
    seed: int = 0,
    replays: str | PathLike[str] | None = None,
    network: Networks = None,
    progress: bool = True,
) -> Table:
    """One result per agent and opponent, as `fantomes evaluate --json` prints them. Agents are specs or objects.

    `replays` names a file to save every game in. `network` is what `train` was given, or a list of those. With a
    `match_length`, the games form independent matches of so many in a row. That is the default if an agent learns.
    """
    ours, theirs = _sources(agent, "agent", network), _sources(against, "against", network)
    total = check_count("games", games) * len(ours) * len(theirs)
    recording = None if replays is None else Recording(replays, total)
    played, results = specs.choose_game([*ours, *theirs], game, rules, role), []
    players, rivals = ([source.load(played) for source in sources] for sources in (ours, theirs))
    sides = [[specs.side_of(played, role, player, rival) for rival in rivals] for player in players]
    with MatchProgress(progress, total) as bar:
        for own, player, own_sides in zip(ours, players, sides, strict=True):
            exact = profile_of(played.name).exploitability(played, player, check_count("seed", seed, least=0))
            for source, rival, side in zip(theirs, rivals, own_sides, strict=True):
                watchers = [bar, recording.watcher(played, own.name, source.name)] if recording else [bar]
                figures = measure(played, player, rival, side, games, seed, watchers, match_length)
                names = {"agent": own.name, "opponent": source.name, "weights": own.weights | source.weights}
                results.append(names | provenance(played, seed) | figures | exact)
    if recording:
        recording.save()
    return Table(results, ("agent", "opponent", "score", "interval", *MAIN_FIGURES, "wins", "draws", "losses"))


def _sources(given: Any, argument: str, network: Networks) -> list[specs.Source]:
    several = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if not several:
        raise FantomesError(f"`{argument}=` is empty; name at least one")
    return [specs.read_spec(spec, network) for spec in several]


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
    match_length: int | None = None,
) -> dict[str, Any]:
    watchers = [*watchers, *profile_of(game.name).watchers(game, agent, opponent)]
    match = play_match(game, agent, opponent, side, games, seed, watchers, length_for(match_length, agent, opponent))
    results, points = match.results, (match.results + 1) / 2
    outcomes = {"wins": results > 0, "draws": results == 0, "losses": results < 0}
    names = game.roles or game.agents
    figures = {
        "games": len(results),
        **{name: int(rows.sum()) for name, rows in outcomes.items()},
        **forfeits(match),
        "score": float(points.mean()),
        "interval": interval(float(points.mean()), effective_games(match)),
        "score_as": {names[side]: float(points[match.sides == side].mean()) for side in np.unique(match.sides)},
        "endings": {
            name: {game.endings[e]: int(n) for e, n in enumerate(np.bincount(match.final.ending[rows])) if n}
            for name, rows in outcomes.items()
        },
    }
    if match.length:
        figures |= {"match_length": match.length, "score_by_game": score_by_game(match).tolist()}
    for watcher in watchers:
        figures |= watcher.figures(match)
    return figures


def length_for(asked: int | None, *agents: Agent) -> int | None:
    return MATCH_LENGTH if asked is None and any(map(learns, agents)) else asked


def score_by_game(match: Match) -> Array:
    """The first agent's mean score in the first game of each match, in the second, and so on."""
    places = np.arange(len(match.sides)) % (match.length or 1)
    return np.bincount(places, (match.results + 1) / 2) / np.bincount(places)


def effective_games(match: Match) -> float:
    """How many independent games would say as much, by the spread of the matches' scores (Korn and Graubard)."""
    points = (match.results + 1) / 2
    if not match.length:
        return len(points)
    score, games = points.mean(), len(points)
    deviations = np.bincount(np.arange(games) // match.length, points - score)
    if not (freedom := len(deviations) - 1):
        return 1
    variance = (deviations**2).sum() / games**2 * len(deviations) / freedom
    worth = min(games, score * (1 - score) / variance) if variance else games
    return max(1.0, float(worth * (Z_95 / scipy.special.stdtrit(freedom, 0.975)) ** 2))


def forfeits(match: Match) -> dict[str, int]:
    """The games that each side lost by an illegal move."""
    results = match.results[match.final.ending == ILLEGAL_MOVE]
    return {"forfeits": int((results < 0).sum()), "opponent_forfeits": int((results > 0).sum())}


def interval(score: float, games: float) -> list[float]:
    """Wilson's 95% interval. Draws only lower the variance, so with draws it errs on the wide side."""
    centre = (score + Z_95**2 / (2 * games)) / (1 + Z_95**2 / games)
    margin = Z_95 * math.sqrt(score * (1 - score) / games + Z_95**2 / (4 * games**2)) / (1 + Z_95**2 / games)
    return [max(0.0, min(score, centre - margin)), min(1.0, max(score, centre + margin))]


class MatchProgress(ProgressBar, Watcher):
    """A bar over so many games, in one match or in several."""

    def __init__(self, shown: bool, games: int) -> None:
        super().__init__(shown)
        self._games, self._over, self._playing = games, 0, np.zeros(0, np.int64)

    def watch(self, numbers: Array, states: States, actions: Array, by_first: Array) -> None:
        goes_on = len(numbers) <= len(self._playing) and numbers[0] in self._playing
        self._over += len(self._playing) - goes_on * len(numbers)
        self._playing = numbers
        self.update(self._over / self._games, f"{self._over:,} of {self._games:,} games")

    def figures(self, match: Match) -> dict[str, Any]:
        self._over, self._playing = self._over + len(self._playing), self._playing[:0]
        return {}


class Recording(Watcher):
    """A replay file to come. Making one checks that `games` games can be saved there, before any is played."""

    def __init__(self, path: str | PathLike[str], games: int) -> None:
        self._path, self._matches = replay_path(path, games), list[dict[int, Replay]]()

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
        write_atomically(self._path, dumps([match[key] for match in self._matches for key in sorted(match)]).encode())
