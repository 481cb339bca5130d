"""Short Geister endgames, with exact values and best responses. See `docs/endgames.md` and `docs/strategies.md`.

From the bottom up: `positions` and `tree` build the game tree, and `plans` has the passes over it. `information_sets`
numbers the decisions, and `strategies` computes with arrays over them. `histories` lets a strategy play as an agent,
`sampling` plays games on the tree, and `equilibrium` is the solver.
"""

import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.batch import make_rng
from fantomes.documents import read_yaml
from fantomes.errors import FantomesError, brief, check_count
from fantomes.geister.endgames import strategies
from fantomes.geister.endgames.equilibrium import Equilibrium, check_gap, find_equilibrium
from fantomes.geister.endgames.information_sets import InformationSets
from fantomes.geister.endgames.plans import REAL
from fantomes.geister.endgames.positions import check_size
from fantomes.geister.endgames.sampling import Decisions, Report, check_games, sample_games, sample_strategy
from fantomes.geister.endgames.strategies import Analysis, Strategy
from fantomes.geister.endgames.tree import Tree
from fantomes.geister.game import MOST_PLIES, Geister
from fantomes.layout import Array
from fantomes.user_agents import AgentLike, as_agent, is_agent_like

__all__ = [
    "Analysis",
    "Decisions",
    "Endgame",
    "Equilibrium",
    "InformationSets",
    "Strategy",
    "check_games",
    "is_exact",
    "shipped_endgames",
]

DEFAULT_GAP = 0.001
DEFAULT_GAMES = 100_000

Player: TypeAlias = AgentLike | Array  # a policy function, an agent, a `Strategy`, or a strategy's array


def _silent(share: float) -> None:
    pass


class Endgame:
    """A position's squares and each side's numbers of blues and reds, drawn after `plies` plies.

    Chance deals each side's colours evenly over its ghosts, and each player knows only its own. An endgame that is too
    large to solve is refused here. The tree and its observations are built on first use, and kept.

    A *player* is a policy function, an agent, a `Strategy`, or a strategy's array. A policy function maps observations
    and action masks to probabilities of the masks' shape.
    """

    def __init__(self, position: str, plies: int | None = None) -> None:
        """`position` may be `small`, `medium` or `large`, which have their own `plies`."""
        if plies is not None and check_count("plies", plies) > MOST_PLIES:
            raise FantomesError(f"a game has at most {MOST_PLIES:,} plies, and few endgames of more than 8 fit")
        length = {} if plies is None else {"max_plies": int(plies)}
        dealt = Geister(endgame=position, **length)
        if dealt.deals is None:
            raise FantomesError(f"a position is text, not {brief(position)}")
        self._deals = dealt.deals
        self.position = dealt.deals.text
        self.plies = dealt.options.max_plies
        self.game = Geister(max_plies=self.plies)
        check_size(self._deals, self.plies)

    def __repr__(self) -> str:
        return f"Endgame({self.position!r}, {self.plies})"

    def _repr_png_(self) -> bytes:
        return self.game.show(self.game.parse_position(self.position))._repr_png_()

    @cached_property
    def information_sets(self) -> InformationSets:
        """Those of both sides in which somebody can still win in time: the rows of a strategy's array."""
        return InformationSets(Tree(self._deals), self.plies)

    def deal(self, rng: np.random.Generator) -> str:
        """The position with colours dealt by chance."""
        first, second = rng.integers(self._deals.counts)
        return self._deals.position(first, second)

    def solve(self, gap: float = DEFAULT_GAP, report: Report = _silent) -> Equilibrium:
        """Best play for both sides, to within `gap`. `report` is told the share of the work that is done."""
        check_gap(gap)
        return find_equilibrium(self.information_sets, gap, report)

    def strategy(self, player: Player, games: int | None = None, seed: int = 0) -> Strategy:
        """Any player as a `Strategy`. The other methods call this, so keep the result to read a player only once.

        It is exact, unless an agent has no `probabilities`. That one is sampled in `games` games for each side.
        """
        agent = self._agent(player)
        if isinstance(agent, Strategy):
            return agent
        sets = self.information_sets
        if agent.has_probabilities:
            sets.keep_observations()
            return _read_policy(sets, agent, (0, 1), _silent)
        if games is None:
            warnings.warn(f"this agent has no probabilities, so it is sampled in {DEFAULT_GAMES:,} games", stacklevel=2)
            games = DEFAULT_GAMES
        return sample_strategy(sets, agent, (0, 1), games, seed, _silent)

    def exploitability(self, player: Player, games: int | None = None, seed: int = 0) -> float:
        """The mean over both sides of what a player loses to a best response: NashConv / 2.

        `games` and `seed` are those of `strategy`. The figure of a sampled agent errs high.
        """
        strategy = self.strategy(player, games, seed)
        nash_conv = -(strategies.guarantee(strategy, 0) + strategies.guarantee(strategy, 1))
        return max(0.0, nash_conv / 2)

    def best_response(self, player: Player) -> Strategy:
        """The pure strategy that beats `player` by the most, as either side. A tie goes to the lowest action."""
        return strategies.best_response(self.strategy(player))

    def value(self, first: Player, second: Player) -> float:
        """The expected result of `first` when it moves first against `second`, from -1 to 1."""
        return strategies.value(*self._pair(first, second))

    def mix(self, players: Iterable[Player], weights: Sequence[float] | Array | None = None) -> Strategy:
        """The strategy of drawing one of `players` for each game, with these weights or with equal ones."""
        if not isinstance(players, Iterable) or isinstance(players, str):
            raise FantomesError(f"a mixture takes a list of players, not {brief(players)}")
        members = list(players)
        checked = strategies.check_weights(weights, len(members))
        return strategies.mixture([self.strategy(member) for member in members], checked)

    def analyse(self, player: Player, opponent: Player | None = None) -> Analysis:
        """Each information set's reach and action values, when `player` has that side. By default it plays itself."""
        return strategies.analyse(*self._pair(player, player if opponent is None else opponent))

    def sample(self, first: Player, second: Player, games: int, seed: int | None = None) -> Decisions:
        """The decisions of `games` games, each with its information set. Players are asked only where they get to."""
        first_agent = self._agent(first)
        second_agent = first_agent if second is first else self._agent(second)
        return sample_games(self.information_sets, [first_agent, second_agent], games, make_rng(seed))

    def guarantee(self, policy: AgentLike, report: Report = _silent) -> float:
        """The first mover's exact expected result when it follows `policy` and meets a best response.

        It reads only that side, and keeps no observations.
        """
        return strategies.guarantee(_read_policy(self.information_sets, as_agent(policy), (0,), report), 0)

    def sampled_guarantee(
        self, agent: AgentLike, games: int = DEFAULT_GAMES, seed: int = 0, report: Report = _silent
    ) -> float:
        """The same for an agent that only acts, from its moves in `games` games. It errs low when they are few."""
        sampled = sample_strategy(self.information_sets, self._agent(agent), (0,), games, seed, report)
        return strategies.guarantee(sampled, 0)

    def _pair(self, one: Player, other: Player) -> tuple[Strategy, Strategy]:
        strategy = self.strategy(one)
        return strategy, strategy if other is one else self.strategy(other)

    def _agent(self, player: object) -> Agent:
        """A player as an agent that fits this endgame."""
        if isinstance(player, Strategy):
            if player.sets.endgame != self.information_sets.endgame:
                raise FantomesError(f"this strategy is of another endgame: {player.sets.name}, not {self}")
            return player
        if isinstance(player, np.ndarray | list):
            return strategies.from_array(self.information_sets, player)
        if not is_agent_like(player):
            raise FantomesError(
                "a player is a function of observations and action masks, an agent, a strategy or its numpy array; "
                f"not {brief(player)}"
            )
        agent = as_agent(player)
        if agent.game is not None and agent.game.name != self.game.name:
            raise FantomesError(f"this agent plays {agent.game.name}, not {self.game.name}")
        return agent


def _read_policy(sets: InformationSets, agent: Agent, sides: Sequence[int], report: Report) -> Strategy:
    """Ask for the probabilities in each information set of `sides`. Another side always plays its first action."""
    array = np.zeros(sets.shape, REAL)
    array[:, 0] = 1
    batches = [batch for side in sides for batch in sets.batches(side)]
    for done, (turn, rows) in enumerate(batches, start=1):
        masks, places = sets.masks_at(rows)
        probabilities = agent.probabilities(sets.observations_at(turn, rows), masks)
        array[rows] = probabilities.take(places) * sets.legal[rows]
        report(done / len(batches))
    return strategies.normalised(sets, array)


def is_exact(agent: Agent) -> bool:
    """Whether an endgame reads this agent's play exactly. If not, it has to sample games."""
    return isinstance(agent, Strategy) or agent.has_probabilities


def shipped_endgames() -> list[Endgame]:
    """Endgames in which best play needs a bluff, the shortest first. They are for measuring, never for training."""
    return [Endgame(**entry) for entry in read_yaml(Path(__file__).with_name("shipped.yaml"))]
