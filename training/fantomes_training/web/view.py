"""What one viewer is told of a table."""

from bisect import bisect_right
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from fantomes.errors import FantomesError
from fantomes.game import ILLEGAL_MOVE, NOBODY
from fantomes_training.web.presenter import Json, Sight
from fantomes_training.web.table import OutOfTurnError, Table

Viewer: TypeAlias = Literal["all", "0", "1"]  # everything, or what one side saw
_ENDINGS = {"move_limit": "The move limit was reached.", "illegal_move": "The loser made an illegal move."}


class View:
    """A table as it stands now, from one seat.

    A frame is a position that the viewer knows of: the ghosts do not know that Pacman was offered a jump.
    Frames, not positions, are what the page counts.
    """

    def __init__(self, table: Table, viewer: Viewer | None = None, stamp: str | None = None) -> None:
        """A `viewer` can be chosen only once no move is to come. A shared screen is covered without the `stamp`."""
        now = table.now
        self._now = now
        self._table = table
        self._presenter = table.presenter
        self._covered = table.shared(now) and stamp != now.stamp
        self._viewer = self._check_viewer(viewer)
        if self._viewer is None or self._viewer == "all":
            self._seat = now.holder
            self._revealed = table.revealed(now)
        else:
            self._seat = table.game.sides.tolist().index(int(self._viewer))
            self._revealed = False
        self._positions = [position for position in range(len(now.states)) if self._knows_of(position)]
        self._frames = [now.states[position] for position in self._positions]

    def _check_viewer(self, viewer: Viewer | None) -> Viewer | None:
        """The viewer or its default, or None if there is no choice."""
        if self._table.settled(self._now) and self._presenter.hides:
            default: Viewer = "all" if self._now.mover is None else "0"
            return viewer or default
        if viewer is not None:
            raise OutOfTurnError("only a game with secrets has another view, and only once it is over")
        return None

    def _knows_of(self, position: int) -> bool:
        return self._revealed or position == 0 or not self._presenter.unnoticed(self._now.states[position], self._seat)

    @cached_property
    def _sights(self) -> list[Sight]:
        return [Sight(self._table.game, state, self._seat, self._revealed) for state in self._frames]

    def position_of(self, at: int | None) -> int:
        """How many actions lead to frame `at`."""
        return self._positions[self._check_frame(at)]

    def frame_at(self, position: int) -> int:
        """The frame that stands for the position after so many actions."""
        return bisect_right(self._positions, position) - 1

    def describe(self, at: int | None = None) -> Json:
        """The game, with the scene of frame `at`, by default the last."""
        at = self._check_frame(at)
        latest = len(self._frames) - 1
        if self._covered:
            shows_last_move = latest > 0 and self._presenter.notes_are_public
            return self._public_facts() | {"log": [self._log_entry(latest)] if shows_last_move else []}
        waits_for_person = at == latest and self._now.mover in self._table.people
        turn = self._turn() if waits_for_person else {"prompt": None, "warning": None, "moves": []}
        return {
            **self._public_facts(),
            **turn,
            "stamp": self._now.stamp,
            "busy": self._table.lock.locked(),
            "mover": self._now.mover,
            "at": at,
            "scene": self._presenter.scene(self._sights[max(at - 1, 0)], self._sights[at]),
            "log": [self._log_entry(frame) for frame in range(1, len(self._frames))],
            "result": self._result() if self._now.mover is None else None,
            "insight": self._presenter.insight_kind(self._table.agents),
            "can_save": self._table.revealed(self._now),
            "viewer": self._viewer,
        }

    def insight(self, at: int | None, reviewing: bool) -> Json:
        """The beliefs or the verdict at a frame. A review asks the table's judges in place of its players."""
        agents = {seat: judge.agent for seat, judge in self._table.judges.items()} if reviewing else self._table.agents
        kind = self._presenter.insight_kind(agents)
        if self._covered or kind is None:
            raise OutOfTurnError("this game has no beliefs or verdict to show")
        at = self._check_frame(at)
        if kind == "beliefs":
            return self._presenter.beliefs(self._frames[at], agents, self._sights[at])
        return self._presenter.verdict(self._frames[: at + 1], self._now.actions)

    def _check_frame(self, at: int | None) -> int:
        """`at`, or by default the last frame. A covered screen ignores it, since an error would count the frames."""
        if at is None or self._covered:
            return len(self._frames) - 1
        if not 0 <= at < len(self._frames):
            raise FantomesError(f"there is no position {at} to show")
        return at

    def _public_facts(self) -> Json:
        """What even a covered screen is told."""
        table = self._table
        seats = zip(self._presenter.seats, table.game.sides.tolist(), table.players, strict=True)
        return {
            "game": table.game.name,
            "answers": self._presenter.answers,
            "seats": [{"name": name, "side": side, "agent": agent} for name, side, agent in seats],
            "holder": self._now.holder,
            "shared": table.shared(self._now),
            "covered": self._covered,
            "settled": table.settled(self._now),
            **table.origin(self._now),
        }

    def _turn(self) -> Json:
        """What the person to move is asked, and may do. The page covers the screen before a move that `hands_over`."""
        sight = self._sights[-1]
        shared = self._table.shared(self._now)
        moves = []
        for action in np.flatnonzero(self._table.game.action_mask(self._frames[-1])[0]).tolist():
            hands_over = shared and self._table.hands_over(sight, action)
            moves.append({"action": action, "hands_over": hands_over, **self._presenter.move(sight, action)})
        return {"prompt": self._presenter.prompt(sight), "warning": self._presenter.warning(sight), "moves": moves}

    def _log_entry(self, frame: int) -> Json:
        """The move that led to a frame."""
        seat = int(self._frames[frame - 1].player[0])
        if self._frames[frame].ending[0] == ILLEGAL_MOVE:
            return {"seat": seat, "words": "forfeits with an illegal move"}
        return {"seat": seat, "words": self._presenter.note(self._sights[frame - 1], self._sights[frame])}

    def _result(self) -> Json:
        game = self._table.game
        final = self._now.states[-1]
        winner = int(final.winner[0])
        reason = (_ENDINGS | self._presenter.endings)[game.endings[final.ending[0]]]
        if winner == NOBODY:
            headline = "Draw"
        else:
            headline = self._presenter.victories[winner]
            reason = reason.format(winner=self._side_name(winner), loser=self._side_name(1 - winner))
        return {
            "headline": headline,
            "reason": reason,
            "winners": np.flatnonzero(game.sides == winner).tolist(),
            "learned": [self._lesson(seat, words) for seat, words in self._table.learned.items()],
        }

    def _lesson(self, seat: int, words: str) -> str:
        opponent = "you" if self._is_you(1 - self._table.game.sides[seat]) else "its opponent"
        return f"{self._presenter.seats[seat]} has learned of {opponent}: {words}."

    def _is_you(self, side: int) -> bool:
        """Whether people play on this side, and on no other."""
        return {self._table.game.sides[seat] for seat in self._table.people} == {side}

    def _side_name(self, side: int) -> str:
        return "You" if self._is_you(side) else self._presenter.sides[side]
