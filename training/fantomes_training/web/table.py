"""One game in progress: its players, its moves so far, and who holds the screen."""

import logging
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fantomes.agents import Agent, first_game_number
from fantomes.errors import FantomesError
from fantomes.game import PLAYING, States
from fantomes.replay import Replay
from fantomes_training.networks.memory import memories_in
from fantomes_training.web.presenter import Json, Presenter
from fantomes_training.web.roster import Judge, Roster

PERSON = "person"


class OutOfTurnError(FantomesError):
    """A request that the game, as it now stands, does not allow."""


class AgentFailedError(RuntimeError):
    """An agent raised an error. The message leaves that error out, since it may quote what the agent sees."""


@dataclass(frozen=True)
class TableState:
    """All that changes at a table. It is replaced whole, so it can be read while an agent thinks."""

    states: tuple[States, ...]
    actions: tuple[int, ...]
    holder: int  # the seat whose view is on the screen
    # A request must quote it to change the game. It is random, since a counter would count secret decisions.
    stamp: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    @property
    def mover(self) -> int | None:
        return int(self.states[-1].player[0]) if self.states[-1].ending[0] == PLAYING else None


class Table:
    recorded = False  # whether it is only to be looked at

    def __init__(
        self, presenter: Presenter, players: Sequence[str | None], roster: Roster, past: Replay | None = None
    ) -> None:
        """`players` names an agent of the roster for each seat, or None for a person. They play on from `past`."""
        self.presenter, self.game, self.players, self.roster = presenter, presenter.game, players, roster
        if len(players) != len(presenter.seats):
            raise FantomesError(f"{presenter.title} has {len(presenter.seats)} seats, not {len(players)}")
        self.people = [seat for seat, name in enumerate(players) if name is None]
        self.agents, self._past = self._load_agents(), past
        self._rng, self._first_id = np.random.default_rng(), first_game_number() * len(players)
        states = past.states() if past else [self.game.deal(1, self._rng.spawn(1)[0])]
        mover = int(states[-1].player[0])
        holder = mover if mover in self.people else min(self.people, default=0)
        self.now, self.lock = TableState(tuple(states), tuple(past.actions if past else ()), holder), threading.Lock()
        for seat, agent in self.agents.items():
            self._catch_up(agent, seat, self.now)

    def origin(self) -> Json:
        """Which replay or puzzle this is, if any."""
        return {}

    def settled(self, now: TableState) -> bool:
        """Whether no move is to come."""
        return self.recorded or now.mover is None

    def revealed(self, now: TableState) -> bool:
        """Whether everything may be shown: there is no secret, or nobody left to keep it from."""
        return not self.presenter.hides or not self.people or now.mover is None

    def covered(self, now: TableState) -> bool:
        """Whether the screen is on its way to a person of the other side, and so must show nothing."""
        return now.mover in self.people and now.mover != now.holder

    def play(self, stamp: str, action: int) -> TableState:
        """A person's move."""
        with self._turn(stamp) as now:
            self._check_person_to_move(now)
            self.game.play(now.states[-1], [action], strict=True)
            return self._commit(self._after(now, action))

    def advance(self, stamp: str) -> TableState:
        """An agent's move, with any decision that follows it in secret."""
        with self._turn(stamp) as now:
            if self.settled(now) or now.mover in self.people:
                raise OutOfTurnError("it is not an agent's turn")
            while (seat := now.mover) is not None:
                now = self._after(now, self._choose(now, seat))
                if self.revealed(now) or not self.presenter.unnoticed(now.states[-1], now.holder):
                    break
            return self._commit(now)

    def uncover(self, stamp: str) -> TableState:
        """The person to move has the screen."""
        with self._turn(stamp) as now:
            if now.mover is None or not self.covered(now):
                raise OutOfTurnError("the screen is not being handed over")
            return self._commit(replace(now, holder=now.mover))

    def hint(self, stamp: str) -> tuple[str, int]:
        """An adviser's name and move. It is new to the game, and is shown only what the person to move sees."""
        with self._turn(stamp) as now:
            self._check_person_to_move(now)
            return self._advise(now)

    def again(self) -> "Table":
        """A new game with the same players, from the same start."""
        if self.now.mover is not None or self.recorded:
            raise OutOfTurnError("only a game that was played to its end here can be played again")
        return self._anew()

    def play_on(self, moves: int, players: Sequence[str | None]) -> "Table":
        """A new game that has the first so many moves of this one."""
        past = self.replay()
        if self.now.states[moves].ending[0] != PLAYING:
            raise OutOfTurnError("the game is over here; step back to play on")
        return Table(self.presenter, players, self.roster, replace(past, actions=past.actions[:moves]))

    @cached_property
    def judges(self) -> dict[int, tuple[str, Agent]]:
        """By seat, the agents that review the game, with their names: those that played, or else stand-ins."""
        own = {s: (str(self.players[s]), self.agents[s]) for s, a in self.agents.items() if isinstance(a, Judge)}
        seats = self.agents or range(len(self.players))
        return own or {
            seat: found for seat in seats if (found := self.roster.judge(self.game, seat, self.players[seat]))
        }

    def replay(self) -> Replay:
        now = self.now
        if not self.revealed(now):
            raise OutOfTurnError("a replay hides nothing, so this game must be over first")
        sides: list[list[str]] = [[], []]
        for side, name in zip(self.game.sides, self.players, strict=True):
            sides[side].append(name or PERSON)
        players = [" and ".join(dict.fromkeys(names)) for names in sides]
        return Replay(self.game, self.game.position(now.states[0]), list(now.actions), players)

    def _anew(self) -> "Table":
        return Table(self.presenter, self.players, self.roster, self._past)

    def _load_agents(self) -> dict[int, Agent]:
        return {s: self.roster.load(name, self.game, s) for s, name in enumerate(self.players) if name is not None}

    def _choose(self, now: TableState, seat: int) -> int:
        return self._ask(self.agents[seat], now.states[-1], self._rng, self._first_id + seat)

    def _advise(self, now: TableState) -> tuple[str, int]:
        name = self.roster.adviser(self.game, now.holder)
        adviser = self.roster.load(name, self.game, now.holder)
        self._catch_up(adviser, now.holder, now)
        seed = self.game.observe(now.states[-1]).view(np.uint8)[0].tolist()  # asking again changes nothing
        return name, self._ask(adviser, now.states[-1], np.random.default_rng(seed), self._first_id + now.holder)

    def _catch_up(self, agent: Agent, seat: int, now: TableState) -> None:
        """An agent with memory that is new to the game is shown what its seat saw on each earlier turn."""
        for state in now.states[:-1] if memories_in(agent) else ():
            if state.player[0] == seat:
                self._ask(agent, state, np.random.default_rng(0), self._first_id + seat)

    @contextmanager
    def _turn(self, stamp: str) -> Iterator[TableState]:
        """Refuses rather than waits, so that a slow agent ties up one thread at most."""
        if not self.lock.acquire(blocking=False):
            raise OutOfTurnError("this game is busy with another request")
        try:
            if stamp != self.now.stamp:
                raise OutOfTurnError("the game has moved on")
            yield self.now
        finally:
            self.lock.release()

    def _check_person_to_move(self, now: TableState) -> None:
        if now.mover not in self.people or self.covered(now):
            raise OutOfTurnError("it is not your turn")

    def _ask(self, agent: Agent, state: States, rng: np.random.Generator, game_id: int) -> int:
        observation, mask = self.game.observe(state), self.game.action_mask(state)
        try:
            chosen = agent.act(observation, mask, rng, games=np.array([game_id]))
            return int(self.game.check_actions(chosen, 1)[0])
        except Exception as error:
            logging.getLogger(__name__).exception("an agent failed to move")
            raise AgentFailedError("the agent failed to move; the terminal says why") from error

    def _after(self, now: TableState, action: int) -> TableState:
        states = (*now.states, self.game.play(now.states[-1], [action]))
        after = TableState(states, (*now.actions, action), now.holder)
        if after.mover is None or after.mover not in self.people:
            return after
        same_side = self.game.sides[after.mover] == self.game.sides[after.holder]
        return replace(after, holder=after.mover) if same_side or not self.presenter.hides else after

    def _commit(self, now: TableState) -> TableState:
        self.now = now
        return now


# The games in memory.

MAX_TABLES = 32  # fewer than the server's 40 threads, so that some are free even if every agent is thinking


class NoSuchGameError(FantomesError):
    """A game that never was, or that has been dropped."""


class TablesBusyError(FantomesError):
    """No game can be dropped to make room."""


class OpenTables:
    """Keeps the most recently used tables, and never drops one where an agent is thinking."""

    def __init__(self) -> None:
        self._tables: OrderedDict[str, Table] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, table: Table) -> str:
        """Returns the table's id, which cannot be guessed."""
        with self._lock:
            if len(self._tables) >= MAX_TABLES:
                idle = next((key for key, each in self._tables.items() if not each.lock.locked()), None)
                if idle is None:
                    raise TablesBusyError(f"all {MAX_TABLES} games are busy; try again in a moment")
                del self._tables[idle]
            key = secrets.token_hex(12)
            self._tables[key] = table
            return key

    def find(self, key: str) -> Table:
        with self._lock:
            if key not in self._tables:
                raise NoSuchGameError("this game is gone: the server was restarted, or newer games took its place")
            self._tables.move_to_end(key)
            return self._tables[key]
