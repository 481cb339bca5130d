"""The server of `fantomes play`, on loopback. The rules stay here; the page only draws what it is sent."""

import errno
import mimetypes
import os
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

import uvicorn
from cachetools import LRUCache
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import StrictInt

from fantomes.errors import FantomesError, brief
from fantomes.replay import MAX_BYTES, dumps, read_replays
from fantomes_training.web.menu import Menu
from fantomes_training.web.presenter import Json
from fantomes_training.web.study import PuzzleTable, RecordedTable, puzzles, read_upload, review
from fantomes_training.web.table import AgentFailedError, OutOfTurnError, Table, View, Viewer

HOST = "127.0.0.1"
MAX_SETTLED = 32  # finished games and replay files
MAX_BODY_BYTES = 16 * 1024
UPLOAD_PATH = "/api/replays"  # the one route that takes more
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, so that an SSH tunnel works
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
T = TypeVar("T")
Sent: TypeAlias = Annotated[T, Body(embed=True)]  # one key of a request's JSON
mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say otherwise, and browsers then refuse it


class OpenTables:
    """Keeps every game in progress, and the most recently used of the others. A replay file counts as one."""

    def __init__(self) -> None:
        self._live: dict[str, Table] = {}
        self._settled: LRUCache[str, Table] = LRUCache(MAX_SETTLED)
        self._lock = threading.Lock()

    def add(self, table: Table) -> Json:
        """Gives the table an id, which cannot be guessed."""
        with self._lock:
            self._live[key := secrets.token_hex(12)] = table
            for over in [each for each, other in self._live.items() if other.settled(other.now)]:
                self._settled[over] = self._live.pop(over)
        return {"id": key}

    def __getitem__(self, key: str) -> Table:
        """`ID_N` is game N of the replay file `ID`."""
        key, _, number = key.partition("_")
        with self._lock:
            table = self._live.get(key) or self._settled.get(key)
        if isinstance(table, RecordedTable) and re.fullmatch("[0-9]{1,9}", number):
            return table.sibling(int(number))
        if table is None or number:
            raise HTTPException(404, "this game is gone: the server was restarted, or it is one of many that are over")
        return table


def _refusal(request: Request) -> tuple[int, str] | None:
    """Another site can reach loopback through the browser: by its own name (Host), or from its pages (Origin)."""
    headers = request.headers
    host, length = headers.get("host", ""), headers.get("content-length", "0")
    if not _LOOPBACK.fullmatch(host):
        return 403, "this server answers only as 127.0.0.1 or localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only its own page"
    if "transfer-encoding" in headers:
        return 411, "a request must state its Content-Length"
    limit = MAX_BYTES if request.scope["path"] == UPLOAD_PATH else MAX_BODY_BYTES
    if not re.fullmatch("[0-9]{1,9}", length) or int(length) > limit:
        return 413, f"this request has at most {limit:,} bytes"
    return None


async def _guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    refusal = _refusal(request)
    reply = await route(request) if refusal is None else JSONResponse({"detail": refusal[1]}, refusal[0])
    reply.headers.update(_REPLY_HEADERS)
    return reply


async def _content(request: Request) -> bytes:
    return await request.body()


def _refuse(request: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):  # its own text quotes the whole request
        fault = error.errors()[0]
        detail = f"malformed request at {brief(fault['loc'])}: {fault['msg']}"
    return JSONResponse({"detail": detail}, {OutOfTurnError: 409, AgentFailedError: 500}.get(type(error), 422))


def create_app(menu: Menu, replay: Path | None) -> FastAPI:
    """The page and its routes. They are internal, and each runs on a thread so that none waits."""
    app, tables = FastAPI(openapi_url=None), OpenTables()
    recording = None if replay is None else RecordedTable(read_replays(replay), 1, menu.roster)
    app.middleware("http")(_guard)
    for error in (FantomesError, AgentFailedError, RequestValidationError):
        app.add_exception_handler(error, _refuse)

    @app.get("/api/menu")
    def choices() -> Json:
        files = {"replay": replay and replay.name.encode(errors="replace").decode(), "max_replay_bytes": MAX_BYTES}
        return menu.describe() | files | {"puzzles": [each.plies for each in puzzles()]}

    @app.post("/api/agents")
    def agents(game: Sent[str], answers: Sent[dict[str, str]]) -> list[list[Json]]:
        return menu.roster.describe(menu.choose(game, answers).game)

    @app.post("/api/games", status_code=201)
    def start(game: Sent[str], answers: Sent[dict[str, str]], players: Sent[list[str | None]]) -> Json:
        presenter = menu.choose(game, answers)
        return tables.add(Table(presenter, players, menu.roster, menu.opening(presenter)))

    @app.post("/api/puzzles", status_code=201)
    def puzzle(number: Sent[int]) -> Json:
        return tables.add(PuzzleTable(number, menu.roster))

    @app.post(UPLOAD_PATH, status_code=201)
    def upload(content: Annotated[bytes, Depends(_content)]) -> Json:
        return tables.add(RecordedTable(read_upload(content), 1, menu.roster))

    @app.post("/api/replays/given", status_code=201)
    def given_replay() -> Json:
        if recording is None:
            raise FantomesError("this server was started without --replay")
        return tables.add(recording)

    @app.post("/api/games/{key}/again", status_code=201)
    def again(key: str) -> Json:
        return tables.add(tables[key].again())

    @app.get("/api/games/{key}/agents")
    def agents_to_play_on(key: str) -> Json:
        table = tables[key]
        played = [menu.roster.find(table.game, seat, player) for seat, player in enumerate(table.players)]
        return {"offers": menu.roster.describe(table.game), "played": played}

    @app.post("/api/games/{key}/play-on", status_code=201)
    def play_on(key: str, at: Sent[int], players: Sent[list[str | None]], viewer: Sent[Viewer | None] = None) -> Json:
        return tables.add(tables[key].play_on(View(tables[key], viewer).position_of(at), players))

    def viewing(key: str, viewer: Viewer | None = None, stamp: str | None = None) -> View:
        return View(tables[key], viewer, stamp)

    @app.get("/api/games/{key}")
    def look(
        key: str, view: Annotated[View, Depends(viewing)], at: int | None = None, counted_by: Viewer | None = None
    ) -> Json:
        """Two viewers may count a different number of frames; `counted_by` says whose `at` is."""
        return view.describe(view.frame_at(viewing(key, counted_by).position_of(at)) if counted_by else at)

    @app.get("/api/games/{key}/insight")
    def insight(view: Annotated[View, Depends(viewing)], at: int | None = None, review: bool = False) -> Json:
        return view.insight(at, review)

    @app.get("/api/games/{key}/review")
    def review_game(key: str) -> Json:
        return review(tables[key])

    @app.get("/api/games/{key}/replay")
    def save(key: str) -> Response:
        headers = {"Content-Disposition": f'attachment; filename="{tables[key].game.name}-replay.json"'}
        return Response(dumps([tables[key].replay()]), media_type="application/json", headers=headers)

    @app.post("/api/games/{key}/move")
    def move(key: str, stamp: Sent[str], action: Sent[StrictInt]) -> Json:
        return viewing(key, stamp=tables[key].play(stamp, action)).describe()

    @app.post("/api/games/{key}/advance")
    def advance(key: str, stamp: Sent[str]) -> Json:
        return viewing(key, stamp=tables[key].advance(stamp)).describe()

    @app.post("/api/games/{key}/uncover")
    def uncover(key: str, number: Sent[int]) -> Json:
        return viewing(key, stamp=tables[key].uncover(number)).describe()

    @app.post("/api/games/{key}/hint")
    def hint(key: str, stamp: Sent[str]) -> Json:
        adviser, action = tables[key].hint(stamp)
        return {"adviser": adviser, "action": action}

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


class Server:
    """Listens from the moment it is made, and `run` answers. Port 0 takes any free port."""

    def __init__(self, menu: Menu, port: int = 0, replay: Path | None = None) -> None:
        app = create_app(menu, replay)
        config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1)
        self.uvicorn, self._socket = uvicorn.Server(config), _listen(port)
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
