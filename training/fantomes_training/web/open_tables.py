"""The games in memory."""

import secrets
import threading
from collections import OrderedDict

from fantomes.errors import FantomesError
from fantomes_training.web.table import Table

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
