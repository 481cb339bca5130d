"""The games that the server has in memory, by id."""

import re
import secrets
import threading
from collections.abc import Sequence

from cachetools import LRUCache

from fantomes.errors import FantomesError
from fantomes_training.web.presenter import Json
from fantomes_training.web.recordings import RecordedTable
from fantomes_training.web.table import Table

MAX_SETTLED = 32  # finished games and replay files


class GameGoneError(FantomesError):
    """An id that the server does not have."""


class OpenTables:
    """Keeps every game in progress, and the most recently used of the others. A replay file counts as one."""

    def __init__(self) -> None:
        self._live: dict[str, Table] = {}
        self._settled: LRUCache[str, Table] = LRUCache(MAX_SETTLED)
        self._lock = threading.Lock()

    def add(self, table: Table) -> Json:
        """Gives the table an id, which cannot be guessed."""
        table_id = secrets.token_hex(12)
        with self._lock:
            self._live[table_id] = table
            for other_id, other in list(self._live.items()):
                if other.settled(other.now):
                    self._settled[other_id] = self._live.pop(other_id)
        return {"id": table_id}

    def __getitem__(self, key: str) -> Table:
        """`ID_N` is game N of the replay file `ID`."""
        table_id, _, number = key.partition("_")
        with self._lock:
            table = self._live.get(table_id) or self._settled.get(table_id)
        if isinstance(table, RecordedTable) and re.fullmatch("[0-9]{1,9}", number):
            return table.game_of_file(int(number))
        if table is None or number:
            raise GameGoneError("this game is gone: the server was restarted, or it is one of many that are over")
        return table

    def in_progress(self, table_ids: Sequence[str]) -> dict[str, Table]:
        """Those of these games that are not over, in the same order."""
        with self._lock:
            tables = {table_id: self._live[table_id] for table_id in table_ids if table_id in self._live}
        return {table_id: table for table_id, table in tables.items() if not table.settled(table.now)}
