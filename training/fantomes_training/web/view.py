"""What the page is told of a table: the game as one side has seen it, or with everything shown."""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.game import ILLEGAL_MOVE, NOBODY
from fantomes_training.web.presenter import Json, Sight, Story
from fantomes_training.web.table import OutOfTurnError, Table, TableState

_ENDINGS = {"move_limit": "The move limit was reached.", "illegal_move": "The loser made an illegal move."}
Viewer: TypeAlias = Literal["all", "0", "1"]  # everything, or what one side saw


class View:
    """A frame is a position that the viewer knows of. Frames, not positions, are what the page counts."""

    def __init__(self, table: Table, now: TableState, viewer: Viewer | None = None) -> None:
        """A `viewer` can be chosen only once no move is to come. Until then it is the holder of the screen."""
        self._table, self._now, self._presenter = table, now, table.presenter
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
        return [Sight.of(self._table.game, state, self._seat, self._revealed) for state in self._frames]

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
        common = {
            "game": table.game.name,
            "answers": self._presenter.answers,
            "stamp": now.stamp,
            "busy": table.lock.locked(),
            "seats": [{"name": n, "agent": a} for n, a in zip(self._presenter.seats, table.players, strict=True)],
            "mover": now.mover,
            "covered": table.covered(now),
            **table.origin(),
        }
        if table.covered(now):
            return common | {"log": [self._entry(latest)] if self._presenter.notes_are_public else []}
        asked = at == latest and now.mover in table.people
        legal = np.flatnonzero(table.game.action_mask(self._frames[-1])[0]).tolist() if asked else []
        return common | {
            "at": at,
            "scene": self._presenter.scene(self._sights[max(at - 1, 0)], self._sights[at]),
            "log": [self._entry(frame) for frame in range(1, len(self._frames))],
            "prompt": self._presenter.prompt(self._sights[-1]) if asked else None,
            "moves": [{"action": action, **self._presenter.move(self._sights[-1], action)} for action in legal],
            "result": self._result(),
            "insight": self._presenter.insight_kind(table.agents),
            "can_save": table.revealed(now),
            "settled": table.settled(now),
            "viewer": self._viewer,
        }

    def insight(self, agents: Mapping[int, Agent], at: int | None = None) -> Json:
        if self._table.covered(self._now) or self._presenter.insight_kind(agents) is None:
            raise OutOfTurnError("this game has no beliefs or verdict to show")
        states = self._frames[: self._frame(at) + 1]
        return self._presenter.insight(Story(states, self._now.actions, agents, self._seat, self._revealed))

    def _frame(self, at: int | None) -> int:
        if at is not None and not 0 <= at < len(self._frames) * (not self._table.covered(self._now)):
            raise FantomesError(f"there is no position {at} to show")
        return len(self._frames) - 1 if at is None else at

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
        }

    def _side_name(self, side: int) -> str:
        own = {self._table.game.sides[seat] for seat in self._table.people} == {side}
        return "You" if own else self._presenter.sides[side]
