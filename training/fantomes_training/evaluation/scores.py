"""How well an agent plays: `evaluate`, `solve`, and the measurement that a run and `exploit` share with them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from fantomes.agents import Agent
from fantomes.errors import FantomesError, check_count
from fantomes.game import Game
from fantomes.match import Watcher, play_match
from fantomes.records import Records
from fantomes_training.agents import specs
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.sources import ObjectSource
from fantomes_training.evaluation.figures import figures_of
from fantomes_training.evaluation.watchers import MatchProgress, Recording
from fantomes_training.games import profile_of
from fantomes_training.games.solving import solve_game
from fantomes_training.output import MAIN_FIGURES, Table, provenance

DEFAULT_OPPONENTS = ("random", "heuristic")
MATCH_LENGTH = 50  # games, by default, if an agent learns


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
    `match_length`, the games form independent matches of that many. If an agent learns, it is 50 by default.
    """
    agents = _as_list(agent, "agent")
    everyone = read_specs([*agents, *_as_list(against, "against")], network)
    sources = everyone[: len(agents)]
    opponent_sources = everyone[len(agents) :]
    seed = check_count("seed", seed, least=0)
    total = check_count("games", games) * len(sources) * len(opponent_sources)
    recording = None if replays is None else Recording(replays, total)

    # Load everything and settle the sides first, so that a mistake shows before any game is played.
    played = specs.choose_game([*sources, *opponent_sources], game, rules, role)
    players = [source.load(played) for source in sources]
    opponents = [source.load(played) for source in opponent_sources]
    sides = [[specs.side_of(played, role, player, opponent) for opponent in opponents] for player in players]

    results = []
    with MatchProgress(progress, total) as bar:
        for source, player, player_sides in zip(sources, players, sides, strict=True):
            exploitability = profile_of(played.name).exploitability(played, player, seed)
            for other, opponent, side in zip(opponent_sources, opponents, player_sides, strict=True):
                watchers: list[Watcher] = [bar]
                if recording:
                    watchers.append(recording.watcher(played, source.name, other.name, (source.weights, other.weights)))
                figures = measure(played, player, opponent, side, games, seed, watchers, match_length)
                names = {"agent": source.name, "opponent": other.name, "weights": source.weights | other.weights}
                results.append(names | provenance(played, seed) | figures | exploitability)
    if recording:
        recording.save()
    return Table(results, ("agent", "opponent", "score", "interval", *MAIN_FIGURES, "wins", "draws", "losses"))


def _as_list(given: Any, argument: str) -> list[specs.Spec]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given]
    if not given:
        raise FantomesError(f"`{argument}=` is empty; name at least one")
    return list(given)


def read_specs(given: Sequence[specs.Spec], network: Networks) -> list[specs.Source]:
    """A source for each spec. An object is named after its class, so objects that would share a name are numbered."""
    sources = [specs.read_spec(spec, network) for spec in given]
    objects: dict[str, dict[int, int]] = {}  # by name, then by `id`, each object's number
    for spec, source in zip(given, sources, strict=True):
        if not isinstance(spec, str | PathLike):
            numbers = objects.setdefault(source.name, {})
            numbers.setdefault(id(spec), len(numbers) + 1)
    for index, (spec, source) in enumerate(zip(given, sources, strict=True)):
        numbers = objects.get(source.name, {})
        if len(numbers) > 1 and id(spec) in numbers and source.existing_agent is not None:
            sources[index] = ObjectSource(f"{source.name} {numbers[id(spec)]}", source.existing_agent)
    return sources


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
    """Play the games, and return `agent`'s figures: those of the records, then the game's own and the watchers'."""
    watchers = [*watchers, *profile_of(game.name).watchers(game, agent, opponent)]
    records = play(game, agent, opponent, side, games, seed, watchers, match_length)
    figures = figures_of(game, records)
    for watcher in watchers:
        figures |= watcher.figures(records)
    return figures


def play(
    game: Game[Any],
    agent: Agent,
    opponent: Agent,
    side: int | None,
    games: int,
    seed: int,
    watchers: Sequence[Watcher],
    match_length: int | None,
) -> Records:
    """`play_match`, in matches of the default length if an agent learns and no length is given."""
    if match_length is None and (agent.learns or opponent.learns):
        match_length = MATCH_LENGTH
    return play_match(game, agent, opponent, side, games, seed, watchers, match_length)
