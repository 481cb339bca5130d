"""The server of the page, on loopback."""

import errno
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any

import uvicorn

from fantomes.errors import FantomesError
from fantomes_training.agents.specs import Spec
from fantomes_training.web.lobby import Lobby
from fantomes_training.web.routes import create_app

HOST = "127.0.0.1"


class Server:
    """Listens from the moment it is made; `run` or `in_background` answers. Port 0 takes any free port."""

    def __init__(
        self,
        game: str | None = None,
        port: int = 0,
        agents: Sequence[Spec] = (),
        *,
        rules: Mapping[str, Any] | None = None,
        position: str | None = None,
        replay: str | PathLike[str] | None = None,
    ) -> None:
        app = create_app(Lobby(game, agents, rules or {}, position, replay))
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1)
        self._uvicorn, self._socket = uvicorn.Server(config), _listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"

    def open_browser(self) -> None:
        """On a thread, because opening some browsers returns only when they close."""
        threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()

    def run(self) -> None:
        """Serve until interrupted."""
        with self._socket:
            self._uvicorn.run([self._socket])

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve for the length of a `with` block, which is given the page's address."""
        thread = threading.Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._uvicorn.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "it is in use" if error.errno in (None, errno.EADDRINUSE) else os.strerror(error.errno or 0).lower()
        fix = "choose another with --port, or any free one with --port 0"
        raise FantomesError(f"cannot listen on port {port}: {cause}; {fix}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its headers
    return listener
