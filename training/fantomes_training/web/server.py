"""The server of the page, on loopback."""

import errno
import os
import re
import socket
import threading
import webbrowser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fantomes.errors import FantomesError, brief
from fantomes.replay import MAX_BYTES as MAX_REPLAY_BYTES
from fantomes.replay import dumps
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec
from fantomes_training.web.lobby import Lobby
from fantomes_training.web.presenter import Json
from fantomes_training.web.study import PuzzleTable, RecordedTable, read_upload, review, reviewers
from fantomes_training.web.table import (
    AgentFailedError,
    NoSuchGameError,
    OpenTables,
    OutOfTurnError,
    Table,
    TablesBusyError,
)
from fantomes_training.web.view import View, Viewer

# The checks on every request, before it reaches a route, and the headers on every reply.

MAX_BODY_BYTES = 16 * 1024
UPLOAD_PATH = "/api/replays"  # the one route that takes more
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, so that an SSH tunnel works
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _refusal(path: str, headers: Headers) -> tuple[int, str] | None:
    """Another site can reach loopback through the browser: by its own name (Host), or from its pages (Origin)."""
    host, length = headers.get("host", ""), headers.get("content-length", "0")
    if not _LOOPBACK.fullmatch(host):
        return 403, "this server answers only as 127.0.0.1 or localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only its own page"
    if "transfer-encoding" in headers:
        return 411, "a request must state its Content-Length"
    limit = MAX_REPLAY_BYTES if path == UPLOAD_PATH else MAX_BODY_BYTES
    if not re.fullmatch("[0-9]{1,9}", length) or int(length) > limit:
        return 413, f"this request has at most {limit:,} bytes"
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        refusal = _refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = self._app if refusal is None else JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)


# The HTTP routes. They are internal to the page. Each runs on a worker thread, so a slow one holds up no other.

_STATUS = {NoSuchGameError: 404, OutOfTurnError: 409, TablesBusyError: 429, AgentFailedError: 500}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Rules(_Body):
    game: str
    answers: dict[str, str] = {}


class NewGame(Rules):
    players: list[str | None]


class Turn(_Body):
    stamp: str


class Move(Turn):
    action: int = Field(ge=0, lt=2**16)


class Pick(_Body):
    number: int


class PlayOn(_Body):
    at: int
    viewer: Viewer | None = None
    players: list[str | None]


async def _content(request: Request) -> bytes:
    return await request.body()


def _refuse(request: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):  # its own text quotes the whole request
        fault = error.errors()[0]
        detail = f"malformed request at {brief(fault['loc'])}: {fault['msg']}"
    return JSONResponse({"detail": detail}, _STATUS.get(type(error), 422))


def create_app(lobby: Lobby) -> FastAPI:
    """The page and its routes."""
    app, open_tables = FastAPI(openapi_url=None), OpenTables()
    app.add_middleware(Guard)
    for error in (FantomesError, AgentFailedError, RequestValidationError):
        app.add_exception_handler(error, _refuse)
    _route_opening(app, lobby, open_tables)
    _route_looking(app, open_tables)
    _route_playing(app, open_tables)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _route_opening(app: FastAPI, lobby: Lobby, open_tables: OpenTables) -> None:
    """What there is to choose from, and each way to a new table."""

    def opened(table: Table) -> Json:
        return {"id": open_tables.add(table)}

    @app.get("/api/menu")
    def menu() -> Json:
        return lobby.menu()

    @app.post("/api/agents")
    def agents(rules: Rules) -> list[list[Json]]:
        return lobby.offers(lobby.variants(rules.game).choose(rules.answers).game)

    @app.post("/api/games", status_code=201)
    def start(wish: NewGame) -> Json:
        variants = lobby.variants(wish.game)
        presenter = variants.choose(wish.answers)
        return opened(Table(presenter, wish.players, lobby.roster, variants.opening(presenter)))

    @app.post("/api/puzzles", status_code=201)
    def puzzle(pick: Pick) -> Json:
        return opened(PuzzleTable(pick.number, lobby.roster))

    @app.post(UPLOAD_PATH, status_code=201)
    def upload(content: Annotated[bytes, Depends(_content)]) -> Json:
        return opened(RecordedTable(read_upload(content), 1, lobby.roster))

    @app.post("/api/replays/given", status_code=201)
    def given_replay() -> Json:
        return opened(lobby.recording())

    @app.post("/api/games/{key}/sibling", status_code=201)
    def game_of_the_same_file(key: str, pick: Pick) -> Json:
        if not isinstance(table := open_tables.find(key), RecordedTable):
            raise OutOfTurnError("this game is not from a replay file")
        return opened(RecordedTable(table.replays, pick.number, lobby.roster))

    @app.post("/api/games/{key}/again", status_code=201)
    def again(key: str) -> Json:
        return opened(open_tables.find(key).again())

    @app.get("/api/games/{key}/agents")
    def agents_to_play_on(key: str) -> list[list[Json]]:
        return lobby.offers(open_tables.find(key).game)

    @app.post("/api/games/{key}/play-on", status_code=201)
    def play_on(key: str, wish: PlayOn) -> Json:
        table = open_tables.find(key)
        return opened(table.play_on(View(table, table.now, wish.viewer).position_of(wish.at), wish.players))


def _route_looking(app: FastAPI, open_tables: OpenTables) -> None:
    @app.get("/api/games/{key}")
    def look(key: str, at: int | None = None, viewer: Viewer | None = None, counted_by: Viewer | None = None) -> Json:
        """Two viewers may count a different number of frames; `counted_by` says whose `at` is."""
        table = open_tables.find(key)
        view = View(table, table.now, viewer)
        if counted_by is not None:
            at = view.frame_at(View(table, table.now, counted_by).position_of(at))
        return view.describe(at)

    @app.get("/api/games/{key}/insight")
    def insight(key: str, at: int | None = None, viewer: Viewer | None = None, review: bool = False) -> Json:
        table = open_tables.find(key)
        return View(table, table.now, viewer).insight(reviewers(table) if review else table.agents, at)

    @app.get("/api/games/{key}/review")
    def review_game(key: str) -> Json:
        return review(open_tables.find(key))

    @app.get("/api/games/{key}/replay")
    def replay(key: str) -> Response:
        table = open_tables.find(key)
        headers = {"Content-Disposition": f'attachment; filename="{table.game.name}-replay.json"'}
        return Response(dumps([table.replay()]), media_type="application/json", headers=headers)


def _route_playing(app: FastAPI, open_tables: OpenTables) -> None:
    @app.post("/api/games/{key}/move")
    def move(key: str, move: Move) -> Json:
        table = open_tables.find(key)
        return View(table, table.play(move.stamp, move.action)).describe()

    @app.post("/api/games/{key}/advance")
    def advance(key: str, turn: Turn) -> Json:
        table = open_tables.find(key)
        return View(table, table.advance(turn.stamp)).describe()

    @app.post("/api/games/{key}/uncover")
    def uncover(key: str, turn: Turn) -> Json:
        table = open_tables.find(key)
        return View(table, table.uncover(turn.stamp)).describe()

    @app.post("/api/games/{key}/hint")
    def hint(key: str, turn: Turn) -> Json:
        adviser, action = open_tables.find(key).hint(turn.stamp)
        return {"adviser": adviser, "action": action}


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
        networks: Networks = None,
    ) -> None:
        app = create_app(Lobby(game, agents, rules or {}, position, replay, networks))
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
