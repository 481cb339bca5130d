"""The server of `fantomes play`, on loopback. The rules stay here; the page in `static/` draws what it is sent.

A request passes `guard` and reaches one of the `routes`. A `Table` is one game with its players, and a `View` is what
one viewer may know of it. Each game has a `Presenter`, which turns a seat's observations into things to draw.
"""

import errno
import os
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn

from fantomes.errors import FantomesError
from fantomes_training.web.menu import Menu
from fantomes_training.web.routes import create_app

HOST = "127.0.0.1"


class Server:
    """Listens from the moment it is made, and `run` answers. Port 0 takes any free port."""

    def __init__(self, menu: Menu, port: int = 0, replay: Path | None = None) -> None:
        app = create_app(menu, replay)
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1)
        self.uvicorn = uvicorn.Server(config)
        self._socket = _listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"

    def run(self, open_browser: bool = False) -> None:
        """Serve until interrupted."""
        if open_browser:  # on a thread, because opening some browsers returns only when they close
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        with self._socket:
            self.uvicorn.run([self._socket])


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "it is in use" if error.errno in (None, errno.EADDRINUSE) else os.strerror(error.errno or 0).lower()
        fix = "choose another with --port, or any free one with --port 0"
        raise FantomesError(f"cannot listen on port {port}: {cause}; {fix}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its headers
    return listener
