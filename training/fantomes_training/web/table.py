"""One game at the page: its players and its moves. `view.py` decides what each viewer is told of it."""

import copy
import logging
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import PLAYING, States
from fantomes.game_ids import first_game_number, ids_of
from fantomes.layout import Array
from fantomes.replay import Replay
from fantomes_training.agents.identity import identity_of
from fantomes_training.web.players import side_names
from fantomes_training.web.presenter import Json, Presenter, Sight
from fantomes_training.web.roster import Judge, Roster

_log = logging.getLogger(__name__)


class OutOfTurnError(FantomesError):
    """A request that the game, as it now stands, does not allow."""


class AgentFailedError(RuntimeError):
    """An agent raised an error. The message leaves that error out, since it may quote what the agent sees."""


def _mover(state: States) -> int | None:
    return int(state.player[0]) if state.ending[0] == PLAYING else None


@dataclass(frozen=True)
class TableState:
    """All that changes at a table. It is replaced whole, so it can be read while an agent thinks."""

    states: tuple[States, ...]  # the start, then one after each action
    actions: tuple[int, ...]
    holder: int  # the seat whose view belongs on the screen: that of the next person to move
    # A request must quote it to change the game, or to see a shared screen. A counter would count secret decisions.
    stamp: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    @property
    def mover(self) -> int | None:
        """The seat to move, or None once the game is over."""
        return _mover(self.states[-1])


class Table:
    """A game and who plays it. Its methods may be called from any thread."""

    recorded = False  # whether it is only to be looked at
    loads_agents = True  # or else the players' names are only shown

    def __init__(
        self,
        presenter: Presenter,
        players: Sequence[str | None],
        roster: Roster,
        past: Replay | None = None,
        carried_agents: Mapping[int, Agent] | None = None,
    ) -> None:
        """`players` names an agent of the roster for each seat, or None for a person. They play on from `past`.

        `carried_agents` are those of the game before, by seat, in place of new ones.
        """
        if len(players) != len(presenter.seats):
            raise FantomesError(f"{presenter.title} has {len(presenter.seats)} seats, not {len(players)}")
        self.presenter = presenter
        self.game = presenter.game
        self.players = players
        self.people = [seat for seat, name in enumerate(players) if name is None]
        self.roster = roster
        self.lock = threading.Lock()
        self.learned: dict[int, str] = {}  # by seat, what an agent says of its opponent once the game is over
        self._past = past
        self._carried_agents = dict(carried_agents or {})
        self._rng = np.random.default_rng()
        self._hint_seed = secrets.randbits(32)
        self._game_number = first_game_number()

        states = past.states() if past else [self.game.deal(1, self._rng.spawn(1)[0])]
        actions = past.actions if past else []
        self.now = TableState(tuple(states), tuple(actions), self._next_person(_mover(states[-1]) or 0))
        self.agents: dict[int, Agent] = {}
        if self.loads_agents:
            self.agents = {seat: self._join(name, seat) for seat, name in enumerate(players) if name is not None}

    def summary(self) -> Json:
        """For the menu's list of games in progress. It holds no secret."""
        return {"game": self.game.name, "players": self.players}

    def origin(self, now: TableState) -> Json:
        """Which replay or puzzle this is, if any."""
        return {}

    def settled(self, now: TableState) -> bool:
        """Whether no move is to come."""
        return self.recorded or now.mover is None

    def revealed(self, now: TableState) -> bool:
        """Whether everything may be shown: there is no secret, or nobody left to keep it from."""
        return not self.presenter.hides or not self.people or now.mover is None

    def shared(self, now: TableState) -> bool:
        """Whether people on both sides take turns at the screen, and have secrets from each other."""
        sides_with_people = set(self.game.sides[self.people])
        return not self.revealed(now) and len(sides_with_people) > 1

    def hands_over(self, sight: Sight, action: int) -> bool:
        """Whether the next person to move after this action is of the other side, as far as the mover can tell."""
        if self.presenter.decides_again(sight, action):
            return False
        return bool(self.game.sides[self._next_person(sight.seat + 1)] != self.game.sides[sight.seat])

    def play(self, stamp: str, action: int) -> str | None:
        """A person's move. Like `advance`, it returns the new stamp, unless the screen passes to the other side."""
        with self._turn(stamp, by_person=True) as now:
            self.game.play(now.states[-1], [action], strict=True)  # a person's illegal move is refused, not a forfeit
            return self._commit(self._after(now, action))

    def advance(self, stamp: str) -> str | None:
        """An agent's move, with any decision that follows it in secret."""
        with self._turn(stamp, by_person=False) as now:
            while now.mover is not None:
                now = self._after(now, self._choose(now, now.mover, self._rng))
                if self.revealed(now) or not self.presenter.unnoticed(now.states[-1], now.holder):
                    break
            return self._commit(now)

    def uncover(self, seat: int) -> str:
        """The stamp, for the person who takes the screen. The page alone keeps it, so a reload is covered again."""
        now = self.now
        if seat != now.holder:
            raise OutOfTurnError("the screen is for another player now")
        return now.stamp

    def hint(self, stamp: str) -> tuple[str, int]:
        """An adviser's name and move. Asking again changes nothing, but each game and each seat draws its own."""
        with self._turn(stamp, by_person=True) as now:
            sight = Sight(self.game, now.states[-1], now.holder)
            winning_move = self.presenter.winning_move(sight)
            if winning_move is not None:
                return "the rules", winning_move
            observed_bytes = sight.observation.view(np.uint8)[0].tolist()
            return self._advise(now, np.random.default_rng([self._hint_seed, now.holder, *observed_bytes]))

    def again(self) -> "Table":
        """A new game with the same players, from the same start. Agents keep what they have learned."""
        if self.now.mover is not None or self.recorded:
            raise OutOfTurnError("only a game that was played to its end here can be played again")
        return Table(self.presenter, self.players, self.roster, self._past, self._carried_agents)

    def replay(self) -> Replay:
        now = self.now
        if not self.revealed(now):
            raise OutOfTurnError("a replay hides nothing, so this game must be over first")
        start = self.game.position(now.states[0])
        return Replay(self.game, start, list(now.actions), side_names(self.game, self.players), self._weights)

    @cached_property
    def _weights(self) -> list[list[str]] | None:
        """By side, the hashes of the networks that played. A recorded game may not say."""
        if self.recorded and self._past:
            return self._past.weights
        weights: list[list[str]] = [[], []]
        for seat, agent in self.agents.items():
            weights[self.game.sides[seat]] += identity_of(agent).all_weights()
        return [list(dict.fromkeys(side)) for side in weights]

    def replay_until(self, action_count: int) -> Replay:
        """The beginning of this game, for another to play on from."""
        whole = self.replay()
        if _mover(self.now.states[action_count]) is None:
            raise OutOfTurnError("the game is over here; step back to play on")
        return replace(whole, actions=whole.actions[:action_count])

    @cached_property
    def judges(self) -> dict[int, Judge]:
        """By seat, the agents that review the game: those that played, or else stand-ins."""
        if self.now.mover is not None:  # what they say depends on their own secrets
            raise OutOfTurnError("a game can be reviewed only once it is over")
        with_values = {seat: agent for seat, agent in self.agents.items() if agent.has_values}
        if with_values:
            return {seat: Judge(str(self.players[seat]), agent) for seat, agent in with_values.items()}
        judges = {}
        for seat in list(self.agents) or range(len(self.players)):
            weights = self._weights[self.game.sides[seat]] if self._weights else None
            judge = self.roster.judge(self.game, seat, self.players[seat], weights)
            if judge is not None:
                judges[seat] = judge
        return judges

    def _choose(self, now: TableState, seat: int, rng: np.random.Generator) -> int:
        return self._ask(self.agents[seat], now.states[-1], rng)

    def _advise(self, now: TableState, rng: np.random.Generator) -> tuple[str, int]:
        """The adviser is new to the game, and is shown only what the person to move has seen."""
        name = self.roster.adviser(self.game, now.holder)
        return name, self._ask(self._join(name, now.holder), now.states[-1], rng)

    def _join(self, name: str, seat: int) -> Agent:
        """Loads an agent. One with memory is shown what its seat saw on each earlier turn."""
        agent = self._carried_agents.get(seat) or self.roster.load(name, self.game, seat)
        if agent.memories():
            for state in self.now.states[:-1]:
                if state.player[0] == seat:
                    self._ask(agent, state, np.random.default_rng(0))
        return agent

    def _next_person(self, seat: int) -> int:
        """The first seat from this one on, in the order of play, that a person has. Seat 0 if only agents play."""
        return min(self.people, key=lambda person: (person - seat) % len(self.players), default=0)

    @contextmanager
    def _turn(self, stamp: str, by_person: bool) -> Iterator[TableState]:
        """Holds the lock for one move. It refuses rather than waits, so a slow agent ties up one thread at most."""
        if not self.lock.acquire(blocking=False):
            raise OutOfTurnError("this game is busy with another request")
        try:
            if stamp != self.now.stamp:
                raise OutOfTurnError("the game has moved on")
            if self.settled(self.now) or (self.now.mover in self.people) != by_person:
                raise OutOfTurnError("it is not your turn" if by_person else "it is not an agent's turn")
            yield self.now
        finally:
            self.lock.release()

    def _ids(self, seats: Array) -> Array:
        return ids_of(self._game_number, seats, len(self.players))

    def _ask(self, agent: Agent, state: States, rng: np.random.Generator) -> int:
        observation = self.game.observe(state)
        mask = self.game.action_mask(state)
        try:
            chosen = agent.act(observation, mask, rng, games=self._ids(state.player))
            return int(self.game.check_actions(chosen, 1)[0])
        except Exception as error:
            _log.exception("an agent failed to move")
            raise AgentFailedError("the agent failed to move; the terminal says why") from error

    def _after(self, now: TableState, action: int) -> TableState:
        state = self.game.play(now.states[-1], [action])
        mover = _mover(state)
        holder = now.holder if mover is None else self._next_person(mover)
        return TableState((*now.states, state), (*now.actions, action), holder)

    def _commit(self, after: TableState) -> str | None:
        """Makes `after` the table's state. Returns its stamp, unless the screen passes to the other side."""
        if after.mover is None:
            self._finish(after.states[-1])
        same_side = self.game.sides[after.holder] == self.game.sides[self.now.holder]
        self.now = after
        return after.stamp if same_side else None

    def _finish(self, final: States) -> None:
        """Tells the agents that want it how the game ended, and keeps them for "Play again"."""
        self._carried_agents = {
            seat: agent for seat, agent in self.agents.items() if agent.learns or agent.needs_finish
        }
        for seat, agent in self._carried_agents.items():
            seats = np.array([seat])
            try:
                if agent.learns and agent.has_beliefs:  # a review shows what it believed then, not with hindsight
                    self.agents[seat] = copy.deepcopy(agent)
                agent.finish(self.game.observe(final, seats), self.game.rewards(final)[0, seats], self._ids(seats))
                lesson = agent.learned()
                if lesson:
                    self.learned[seat] = lesson
            except Exception:  # the result stands
                _log.exception("an agent failed to finish its game")
