"""What the page is told of a table: the game as the holder of the screen has seen it."""

from functools import cached_property

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import ILLEGAL_MOVE, NOBODY
from fantomes_training.web.presenter import Json, Sight, Story
from fantomes_training.web.table import OutOfTurnError, Table, TableState

_ENDINGS = {"move_limit": "The move limit was reached.", "illegal_move": "The loser made an illegal move."}


class View:
    """A frame is a position that the holder knows of. Frames, not positions, are what the page counts."""

    def __init__(self, table: Table, now: TableState) -> None:
        self._table, self._now, self._presenter = table, now, table.presenter
        self._revealed = table.revealed(now)
        self._frames = [
            state for state in now.states if self._revealed or not self._presenter.unnoticed(state, now.holder)
        ]

    @cached_property
    def _sights(self) -> list[Sight]:
        return [Sight.of(self._table.game, state, self._now.holder, self._revealed) for state in self._frames]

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
            "can_save": self._revealed,
        }

    def insight(self, at: int | None = None) -> Json:
        table, now = self._table, self._now
        if table.covered(now) or self._presenter.insight_kind(table.agents) is None:
            raise OutOfTurnError("this game has no beliefs or verdict to show")
        states = self._frames[: self._frame(at) + 1]
        return self._presenter.insight(Story(states, now.actions, table.agents, now.holder, self._revealed))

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
        won, lost = (self._side_name(side) for side in (winner, 1 - winner))
        return {
            "headline": "Draw" if winner == NOBODY else self._presenter.victories[winner],
            "reason": (_ENDINGS | self._presenter.endings)[ending].format(winner=won, loser=lost),
            "winners": np.flatnonzero(game.sides == winner).tolist(),
        }

    def _side_name(self, side: int) -> str:
        seats = np.flatnonzero(self._table.game.sides == side).tolist()
        return "You" if seats == self._table.people else " and ".join(self._presenter.seats[seat] for seat in seats)
