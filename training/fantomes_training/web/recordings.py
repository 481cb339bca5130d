"""Replay files on the page."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fantomes.documents import decode
from fantomes.errors import FantomesError, brief
from fantomes.ludicitude.board import BOARDS
from fantomes.replay import Replay, loads
from fantomes.schema import lower_keys
from fantomes_training.web.menu import present
from fantomes_training.web.players import seat_names
from fantomes_training.web.presenter import Json
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table, TableState

MAX_MOVES = 2000  # of a recorded game, since every view lists them all


def read_upload(content: bytes) -> list[Replay]:
    """An upload may not make the server open a file."""
    return loads(decode(content), _refuse_board_file)


def _refuse_board_file(options: dict[str, Any]) -> None:
    board = lower_keys(options, "options").get("board")
    if isinstance(board, str) and board not in BOARDS:
        raise FantomesError(f"board: should be {', '.join(BOARDS)} or a board written out, not the name {brief(board)}")


class RecordedTable(Table):
    """Game `number` of a file, counted from 1. Its players' names are only shown, and never loaded."""

    recorded = True
    loads_agents = False

    def __init__(self, replays: Sequence[Replay], number: int, roster: Roster) -> None:
        if not 1 <= number <= len(replays):
            raise FantomesError(f"this file has no game {number}; choose from 1 to {len(replays)}")
        replay = replays[number - 1]
        if len(replay.actions) > MAX_MOVES:
            raise FantomesError(
                f"game {number} has {len(replay.actions):,} moves, and the page shows at most {MAX_MOVES:,}; "
                "use `fantomes replay`"
            )
        self._number = number
        self._count = len(replays)
        self.game_of_file = lru_cache(4)(lambda other_number: RecordedTable(replays, other_number, roster))
        players = seat_names(replay.game, replay.players, lambda name: roster.has(replay.game, name))
        super().__init__(present(replay.game), players, roster, replay)

    def origin(self, now: TableState) -> Json:
        return {"recording": {"number": self._number, "count": self._count}}
