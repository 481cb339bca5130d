"""`solve`: tell from the arguments which game is meant, and call that game's solver."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, check_count
from fantomes.game import Game
from fantomes.geister.endgames import DEFAULT_GAMES, DEFAULT_GAP, check_games, is_exact
from fantomes.geister.game import Geister
from fantomes.ludicitude.game import Ludicitude
from fantomes.registry import game_class, game_of_position
from fantomes.schema import lower_keys
from fantomes_training.games.geister.solving import average, choose_endgames, is_endgame_name, solve_endgames
from fantomes_training.games.ludicitude.solving import solve_every_deal, solve_position, solve_sample
from fantomes_training.output import provenance

_SOLVED = ("ludicitude", "geister")  # the first is the default


def solve_game(
    load_agent: Callable[[Game[Any]], Agent] | None,
    *,
    game: str | None = None,
    position: str | None = None,
    objectives: Sequence[int] | None = None,
    deals: int | None = None,
    every_deal: bool = False,
    plies: int | None = None,
    shipped: bool = False,
    gap: float | None = None,
    games: int | None = None,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    report: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """The arguments are the flags of `fantomes solve`, and `report` is told the share of the work that is done."""
    seed = check_count("seed", seed, least=0)
    rules = lower_keys({} if rules is None else rules, "rules")
    own_flags: dict[str, dict[str, object]] = {
        "ludicitude": {"objectives": objectives, "deals": deals, "every_deal": every_deal or None},
        "geister": {"plies": plies, "shipped": shipped or None, "gap": gap, "agent": load_agent, "games": games},
    }

    if _game_meant(game, own_flags, rules, position) == "ludicitude":
        if sum(choice is not None for choice in (position, *own_flags["ludicitude"].values())) > 1:
            raise FantomesError("choose one of `objectives=`, `position=`, `deals=` and `every_deal=True`")
        played = Ludicitude(**rules)
        if every_deal:
            result = solve_every_deal(played, make_rng(seed), report)
        elif deals is not None:
            result = solve_sample(played, deals, make_rng(seed), report)
        else:
            result = solve_position(played, position, objectives, make_rng(seed))
        return provenance(played, seed) | result

    if games is not None and load_agent is None:
        raise FantomesError("`games=` is the size of an agent's sample; name one with `agent=`")
    games = DEFAULT_GAMES if games is None else games
    check_games(games)
    endgames = choose_endgames(position, plies, shipped, rules)
    agent = None if load_agent is None else load_agent(Geister())
    results = solve_endgames(endgames, DEFAULT_GAP if gap is None else gap, agent, games, seed, report)
    result = average(results) if shipped else results[0]
    if agent is not None:
        result["sampled_games"] = None if is_exact(agent) else int(games)
    return provenance(Geister(), seed) | result


def _game_meant(
    game: str | None, own_flags: Mapping[str, Mapping[str, object]], rules: Mapping[str, Any], position: str | None
) -> str:
    """The game that is named, or else the one whose position, flags or rules are given. Another game's are refused."""
    owners: dict[str, str] = {}  # of each argument that only one game takes
    for name, flags in own_flags.items():
        owners |= {f"`{flag}=`": name for flag, value in flags.items() if value is not None}
    for rule in rules:
        having = [name for name in _SOLVED if rule in game_class(name)().settings()]
        if len(having) == 1:
            owners[f"the rule {rule}"] = having[0]
    if position is not None:
        try:
            owner = "geister" if is_endgame_name(position) else game_of_position(position)
        except FantomesError:
            if game is None and not owners:  # otherwise the game that is meant reads it, under the given rules
                raise
        else:
            owners = {"this position": owner} | owners

    meant = next(iter(owners.values()), _SOLVED[0]) if game is None else game_class(game).name
    if meant not in _SOLVED:
        raise FantomesError(f"{meant} has no solver; choose from {', '.join(_SOLVED)}")
    for argument, owner in owners.items():
        if owner != meant:
            raise FantomesError(f"{argument} does not apply to {meant}, only to {owner}")
    return meant
