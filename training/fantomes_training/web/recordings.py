"""Replay files at the page."""

from collections.abc import Sequence
from typing import Any

from fantomes.agents import Agent
from fantomes.documents import decode
from fantomes.errors import FantomesError, brief
from fantomes.ludicitude.board import BOARDS
from fantomes.replay import Replay, loads
from fantomes.schema import lower_keys
from fantomes_training.web.presenter import Json
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table
from fantomes_training.web.variants import present

MAX_MOVES = 2000  # every view lists them all


def read_upload(content: bytes) -> list[Replay]:
    return loads(decode(content), _refuse_board_file)


def _refuse_board_file(options: dict[str, Any]) -> None:
    board = lower_keys(options, "options").get("board")
    if isinstance(board, str) and board not in BOARDS:
        raise FantomesError(f"board: should be {', '.join(BOARDS)} or a board written out, not the name {brief(board)}")


class RecordedTable(Table):
    """Game `number` of a file, counted from 1. Its players' names are only shown, and never loaded."""

    recorded = True

    def __init__(self, replays: Sequence[Replay], number: int, roster: Roster) -> None:
        if not 1 <= number <= len(replays):
            raise FantomesError(f"this file has no game {number}; choose from 1 to {len(replays)}")
        self.replays, self._number, replay = replays, number, replays[number - 1]
        if len(replay.actions) > MAX_MOVES:
            raise FantomesError(
                f"game {number} has {len(replay.actions):,} moves, and the page shows at most {MAX_MOVES:,}; "
                "use `fantomes replay`"
            )
        super().__init__(present(replay.game), [replay.players[side] for side in replay.game.sides], roster, replay)

    def origin(self) -> Json:
        return {"recording": {"number": self._number, "count": len(self.replays)}}

    def _load_agents(self) -> dict[int, Agent]:
        return {}
