"""One game at the page: its players and moves, and what each viewer is told of it."""

import copy
import logging
import secrets
import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import ILLEGAL_MOVE, NOBODY, PLAYING, States
from fantomes.game_ids import first_game_number, ids_of
from fantomes.replay import Replay
from fantomes_training.web.presenter import Json, Presenter, Sight
from fantomes_training.web.roster import PERSON, Judge, Roster

_ENDINGS = {"move_limit": "The move limit was reached.", "illegal_move": "The loser made an illegal move."}
Viewer: TypeAlias = Literal["all", "0", "1"]  # everything, or what one side saw


class OutOfTurnError(FantomesError):
    """A request that the game, as it now stands, does not allow."""


class AgentFailedError(RuntimeError):
    """An agent raised an error. The message leaves that error out, since it may quote what the agent sees."""


@dataclass(frozen=True)
class TableState:
    """All that changes at a table. It is replaced whole, so it can be read while an agent thinks."""

    states: tuple[States, ...]
    actions: tuple[int, ...]
    holder: int  # the seat whose view belongs on the screen: the last person whose turn came
    # A request must quote it to change the game, or to see a shared screen. A counter would count secret decisions.
    stamp: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    @property
    def mover(self) -> int | None:
        return int(self.states[-1].player[0]) if self.states[-1].ending[0] == PLAYING else None


class Table:
    recorded = False  # whether it is only to be looked at
    loads_agents = True  # or else the players' names are only shown

    def __init__(
        self,
        presenter: Presenter,
        players: Sequence[str | None],
        roster: Roster,
        past: Replay | None = None,
        veterans: Mapping[int, Agent] | None = None,
    ) -> None:
        """`players` names an agent of the roster for each seat, or None for a person. They play on from `past`.

        `veterans` are the agents of the game before, by seat, in place of new ones.
        """
        self.presenter, self.game, self.players, self.roster = presenter, presenter.game, players, roster
        if len(players) != len(presenter.seats):
            raise FantomesError(f"{presenter.title} has {len(presenter.seats)} seats, not {len(players)}")
        self.people = [seat for seat, name in enumerate(players) if name is None]
        self._past, self._hint_seed = past, secrets.randbits(32)
        self._rng = np.random.default_rng()
        self._game_number = first_game_number()
        states = past.states() if past else [self.game.deal(1, self._rng.spawn(1)[0])]
        mover = int(states[-1].player[0])
        holder = mover if mover in self.people else min(self.people, default=0)
        self.now, self.lock = TableState(tuple(states), tuple(past.actions if past else ()), holder), threading.Lock()
        self._veterans = dict(veterans or {})
        self.learned: dict[int, str] = {}  # by seat, what an agent says of its opponent once the game is over
        names = enumerate(players if self.loads_agents else ())
        self.agents = {seat: self._join(name, seat) for seat, name in names if name is not None}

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
        return not self.revealed(now) and len(set(self.game.sides[self.people])) > 1

    def play(self, stamp: str, action: int) -> str | None:
        """A person's move. Like `advance`, it returns the new stamp, unless the screen passes to the other side."""
        with self._turn(stamp, by_person=True) as now:
            self.game.play(now.states[-1], [action], strict=True)
            return self._commit(self._after(now, action))

    def advance(self, stamp: str) -> str | None:
        """An agent's move, with any decision that follows it in secret."""
        with self._turn(stamp, by_person=False) as now:
            while (seat := now.mover) is not None:
                now = self._after(now, self._choose(now, seat, self._rng))
                if self.revealed(now) or not self.presenter.unnoticed(now.states[-1], now.holder):
                    break
            return self._commit(now)

    def uncover(self, seat: int) -> str:
        """The stamp, for the person who takes the screen. The page alone keeps it, so a reload is covered again."""
        if seat != (now := self.now).holder:
            raise OutOfTurnError("the screen is for another player now")
        return now.stamp

    def hint(self, stamp: str) -> tuple[str, int]:
        """An adviser's name and move. Asking again changes nothing, but each game and each seat draws its own."""
        with self._turn(stamp, by_person=True) as now:
            seen = self.game.observe(now.states[-1]).view(np.uint8)[0].tolist()
            return self._advise(now, np.random.default_rng([self._hint_seed, now.holder, *seen]))

    def again(self) -> "Table":
        """A new game with the same players, from the same start. Agents keep what they have learned."""
        if self.now.mover is not None or self.recorded:
            raise OutOfTurnError("only a game that was played to its end here can be played again")
        return Table(self.presenter, self.players, self.roster, self._past, self._veterans)

    def play_on(self, moves: int, players: Sequence[str | None]) -> "Table":
        """A new game that has the first so many moves of this one."""
        past = self.replay()
        if self.now.states[moves].ending[0] != PLAYING:
            raise OutOfTurnError("the game is over here; step back to play on")
        return Table(self.presenter, players, self.roster, replace(past, actions=past.actions[:moves]))

    @cached_property
    def judges(self) -> dict[int, Judge]:
        """By seat, the agents that review the game: those that played, or else stand-ins."""
        if self.now.mover is not None:  # what they say depends on their own secrets
            raise OutOfTurnError("a game can be reviewed only once it is over")
        own = {s: Judge(str(self.players[s]), agent) for s, agent in self.agents.items() if agent.has_values}
        found = ((s, self.roster.judge(self.game, s, self.players[s])) for s in self.agents or range(len(self.players)))
        return own or {seat: judge for seat, judge in found if judge}

    def replay(self) -> Replay:
        now = self.now
        if not self.revealed(now):
            raise OutOfTurnError("a replay hides nothing, so this game must be over first")
        sides: list[list[str]] = [[], []]
        for side, name in zip(self.game.sides, self.players, strict=True):
            sides[side].append(name or PERSON)
        players = [" and ".join(dict.fromkeys(names)) for names in sides]
        return Replay(self.game, self.game.position(now.states[0]), list(now.actions), players)

    def _choose(self, now: TableState, seat: int, rng: np.random.Generator) -> int:
        return self._ask(self.agents[seat], now.states[-1], rng)

    def _advise(self, now: TableState, rng: np.random.Generator) -> tuple[str, int]:
        """The adviser is new to the game, and is shown only what the person to move has seen."""
        name = self.roster.adviser(self.game, now.holder)
        return name, self._ask(self._join(name, now.holder), now.states[-1], rng)

    def _join(self, name: str, seat: int) -> Agent:
        """Loads an agent. One with memory is shown what its seat saw on each earlier turn."""
        agent = self._veterans.get(seat) or self.roster.load(name, self.game, seat)
        for state in self.now.states[:-1] if agent.memories() else ():
            if state.player[0] == seat:
                self._ask(agent, state, np.random.default_rng(0))
        return agent

    @contextmanager
    def _turn(self, stamp: str, by_person: bool) -> Iterator[TableState]:
        """Refuses rather than waits, so that a slow agent ties up one thread at most."""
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

    def _ask(self, agent: Agent, state: States, rng: np.random.Generator) -> int:
        observation, mask = self.game.observe(state), self.game.action_mask(state)
        try:
            chosen = agent.act(observation, mask, rng, games=ids_of(self._game_number, state.player, len(self.players)))
            return int(self.game.check_actions(chosen, 1)[0])
        except Exception as error:
            logging.getLogger(__name__).exception("an agent failed to move")
            raise AgentFailedError("the agent failed to move; the terminal says why") from error

    def _after(self, now: TableState, action: int) -> TableState:
        states = (*now.states, self.game.play(now.states[-1], [action]))
        after = TableState(states, (*now.actions, action), now.holder)
        return replace(after, holder=after.mover) if after.mover is not None and after.mover in self.people else after

    def _finish(self, final: States) -> None:
        self._veterans = {seat: agent for seat, agent in self.agents.items() if agent.learns or agent.needs_finish}
        for seat, agent in self._veterans.items():
            seats = np.array([seat])
            try:
                if agent.learns and agent.has_beliefs:  # a review shows what it believed then, not with hindsight
                    self.agents[seat] = copy.deepcopy(agent)
                ids = ids_of(self._game_number, seats, len(self.players))
                agent.finish(self.game.observe(final, seats), self.game.rewards(final)[0, seats], ids)
                if words := agent.learned():
                    self.learned[seat] = words
            except Exception:  # the result stands
                logging.getLogger(__name__).exception("an agent failed to finish its game")

    def _commit(self, after: TableState) -> str | None:
        if after.mover is None:
            self._finish(after.states[-1])
        before, self.now = self.now, after
        return after.stamp if self.game.sides[after.holder] == self.game.sides[before.holder] else None


class View:
    """A frame is a position that the viewer knows of. Frames, not positions, are what the page counts."""

    def __init__(self, table: Table, viewer: Viewer | None = None, stamp: str | None = None) -> None:
        """A `viewer` can be chosen only once no move is to come. A shared screen is covered without the `stamp`."""
        self._now = now = table.now
        self._table, self._presenter, self._covered = table, table.presenter, table.shared(now) and stamp != now.stamp
        self._seat, self._revealed, self._viewer = now.holder, table.revealed(now), None
        if table.settled(now) and self._presenter.hides:
            self._viewer = viewer or ("all" if now.mover is None else "0")
            if self._viewer != "all":
                self._seat, self._revealed = table.game.sides.tolist().index(int(self._viewer)), False
        elif viewer is not None:
            raise OutOfTurnError("only a game with secrets has another view, and only once it is over")
        self._positions = [
            position
            for position, state in enumerate(now.states)
            if self._revealed or not position or not self._presenter.unnoticed(state, self._seat)
        ]
        self._frames = [now.states[position] for position in self._positions]

    @cached_property
    def _sights(self) -> list[Sight]:
        return [Sight(self._table.game, state, self._seat, self._revealed) for state in self._frames]

    def position_of(self, at: int | None) -> int:
        """How many actions lead to frame `at`."""
        return self._positions[self._frame(at)]

    def frame_at(self, position: int) -> int:
        """The frame that stands for the position after so many actions."""
        return bisect_right(self._positions, position) - 1

    def describe(self, at: int | None = None) -> Json:
        """The game, with the scene of frame `at`, by default the last."""
        table, now = self._table, self._now
        at, latest = self._frame(at), len(self._frames) - 1
        seats = zip(self._presenter.seats, table.game.sides.tolist(), table.players, strict=True)
        common = {
            "game": table.game.name,
            "answers": self._presenter.answers,
            "seats": [{"name": name, "side": side, "agent": agent} for name, side, agent in seats],
            "holder": now.holder,
            "shared": table.shared(now),
            "covered": self._covered,
            "settled": table.settled(now),
            **table.origin(now),
        }
        if self._covered:
            return common | {"log": [self._entry(latest)] if latest and self._presenter.notes_are_public else []}
        asked = at == latest and now.mover in table.people
        legal = np.flatnonzero(table.game.action_mask(self._frames[-1])[0]).tolist() if asked else []
        return common | {
            "stamp": now.stamp,
            "busy": table.lock.locked(),
            "mover": now.mover,
            "at": at,
            "scene": self._presenter.scene(self._sights[max(at - 1, 0)], self._sights[at]),
            "log": [self._entry(frame) for frame in range(1, len(self._frames))],
            "prompt": self._presenter.prompt(self._sights[-1]) if asked else None,
            "warning": self._presenter.warning(self._sights[-1]) if asked else None,
            "moves": [{"action": action, **self._presenter.move(self._sights[-1], action)} for action in legal],
            "result": self._result(),
            "insight": self._presenter.insight_kind(table.agents),
            "can_save": table.revealed(now),
            "viewer": self._viewer,
        }

    def insight(self, at: int | None, reviewing: bool) -> Json:
        """The beliefs or the verdict at a frame. A review asks the table's judges in place of its players."""
        agents = {seat: each.agent for seat, each in self._table.judges.items()} if reviewing else self._table.agents
        if self._covered or (kind := self._presenter.insight_kind(agents)) is None:
            raise OutOfTurnError("this game has no beliefs or verdict to show")
        if kind == "beliefs":
            return self._presenter.beliefs(self._frames[self._frame(at)], agents, self._sights[self._frame(at)])
        return self._presenter.verdict(self._frames[: self._frame(at) + 1], self._now.actions)

    def _frame(self, at: int | None) -> int:
        if at is not None and not self._covered and not 0 <= at < len(self._frames):
            raise FantomesError(f"there is no position {at} to show")
        return len(self._frames) - 1 if at is None or self._covered else at

    def _entry(self, frame: int) -> Json:
        forfeited = self._frames[frame].ending[0] == ILLEGAL_MOVE
        words = "forfeits" if forfeited else self._presenter.note(self._sights[frame - 1], self._sights[frame])
        return {"seat": int(self._frames[frame - 1].player[0]), "words": words}

    def _result(self) -> Json | None:
        if self._now.mover is not None:
            return None
        game, final = self._table.game, self._frames[-1]
        winner, ending = int(final.winner[0]), game.endings[final.ending[0]]
        names = {} if winner == NOBODY else {"winner": self._side_name(winner), "loser": self._side_name(1 - winner)}
        return {
            "headline": "Draw" if winner == NOBODY else self._presenter.victories[winner],
            "reason": (_ENDINGS | self._presenter.endings)[ending].format(**names),
            "winners": np.flatnonzero(game.sides == winner).tolist(),
            "learned": [
                f"{self._presenter.seats[seat]} has learned of {self._whom(seat)}: {words}."
                for seat, words in self._table.learned.items()
            ],
        }

    def _whom(self, seat: int) -> str:
        return "you" if self._side_name(1 - self._table.game.sides[seat]) == "You" else "its opponent"

    def _side_name(self, side: int) -> str:
        own = {self._table.game.sides[seat] for seat in self._table.people} == {side}
        return "You" if own else self._presenter.sides[side]
