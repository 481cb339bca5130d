"""The routes that the page calls. They are internal, and each runs on a thread so that none waits for another."""

import mimetypes
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

from fastapi import Body, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from pydantic import StrictInt

from fantomes.errors import FantomesError, brief
from fantomes.replay import MAX_BYTES, dumps, read_replays
from fantomes_training.web.guard import UPLOAD_PATH, error_reply, guard
from fantomes_training.web.menu import Menu
from fantomes_training.web.open_tables import GameGoneError, OpenTables
from fantomes_training.web.presenter import Json
from fantomes_training.web.puzzles import PuzzleTable, puzzles
from fantomes_training.web.recordings import RecordedTable, read_upload
from fantomes_training.web.review import review
from fantomes_training.web.table import AgentFailedError, OutOfTurnError, Table
from fantomes_training.web.view import View, Viewer

T = TypeVar("T")
Sent: TypeAlias = Annotated[T, Body(embed=True)]  # one key of a request's JSON
_STATUSES: dict[type, int] = {GameGoneError: 404, OutOfTurnError: 409, AgentFailedError: 500}  # 422 for the others
mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say otherwise, and browsers then refuse it


def create_app(menu: Menu, replay: Path | None) -> FastAPI:
    """The page and its routes. `replay` is a file for the page to open."""
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)
    for error in (FantomesError, AgentFailedError, RequestValidationError):
        app.add_exception_handler(error, _explain)
    tables = OpenTables()
    _add_menu_routes(app, menu, tables, replay)
    _add_playing_routes(app, tables)
    _add_study_routes(app, menu, tables)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):  # its own text quotes the whole request
        fault = error.errors()[0]
        return error_reply(422, f"malformed request at {brief(fault['loc'])}: {fault['msg']}")
    return error_reply(_STATUSES.get(type(error), 422), str(error))


async def _body(request: Request) -> bytes:
    return await request.body()


def _add_menu_routes(app: FastAPI, menu: Menu, tables: OpenTables, replay: Path | None) -> None:
    """What there is to choose, and the ways to open a game."""
    recording = None if replay is None else RecordedTable(read_replays(replay), 1, menu.roster)
    replay_name = None if replay is None else replay.name.encode(errors="replace").decode()

    @app.get("/api/menu")
    def catalogue() -> Json:
        plies = [puzzle.plies for puzzle in puzzles()]
        return menu.describe() | {"replay": replay_name, "max_replay_bytes": MAX_BYTES, "puzzles": plies}

    @app.post("/api/agents")
    def agents(game: Sent[str], answers: Sent[dict[str, str]]) -> list[list[Json]]:
        return menu.roster.describe(menu.choose(game, answers).game)

    @app.post("/api/in-progress")
    def in_progress(ids: Sent[list[str]]) -> list[Json]:
        return [{"id": table_id, **table.summary()} for table_id, table in tables.in_progress(ids).items()]

    @app.post("/api/games", status_code=201)
    def start(game: Sent[str], answers: Sent[dict[str, str]], players: Sent[list[str | None]]) -> Json:
        presenter = menu.choose(game, answers)
        return tables.add(Table(presenter, players, menu.roster, menu.opening(presenter)))

    @app.post("/api/puzzles", status_code=201)
    def puzzle(number: Sent[int]) -> Json:
        return tables.add(PuzzleTable(number, menu.roster))

    @app.post(UPLOAD_PATH, status_code=201)
    def upload(content: Annotated[bytes, Depends(_body)]) -> Json:
        return tables.add(RecordedTable(read_upload(content), 1, menu.roster))

    @app.post("/api/replays/given", status_code=201)
    def given_replay() -> Json:
        if recording is None:
            raise FantomesError("this server was started without --replay")
        return tables.add(recording)


def _add_playing_routes(app: FastAPI, tables: OpenTables) -> None:
    """Looking at a game, and moving in it."""

    @app.get("/api/games/{key}")
    def look(
        key: str,
        viewer: Viewer | None = None,
        stamp: str | None = None,
        at: int | None = None,
        counted_by: Viewer | None = None,
    ) -> Json:
        """Two viewers may count a different number of frames; `counted_by` says whose `at` is."""
        view = View(tables[key], viewer, stamp)
        if counted_by is not None:
            position = View(tables[key], counted_by).position_of(at)
            at = view.frame_at(position)
        return view.describe(at)

    @app.post("/api/games/{key}/move")
    def move(key: str, stamp: Sent[str], action: Sent[StrictInt]) -> Json:
        table = tables[key]
        return View(table, stamp=table.play(stamp, action)).describe()

    @app.post("/api/games/{key}/advance")
    def advance(key: str, stamp: Sent[str]) -> Json:
        table = tables[key]
        return View(table, stamp=table.advance(stamp)).describe()

    @app.post("/api/games/{key}/uncover")
    def uncover(key: str, number: Sent[int]) -> Json:
        table = tables[key]
        return View(table, stamp=table.uncover(number)).describe()

    @app.post("/api/games/{key}/hint")
    def hint(key: str, stamp: Sent[str]) -> Json:
        adviser, action = tables[key].hint(stamp)
        return {"adviser": adviser, "action": action}

    @app.post("/api/games/{key}/again", status_code=201)
    def again(key: str) -> Json:
        return tables.add(tables[key].again())


def _add_study_routes(app: FastAPI, menu: Menu, tables: OpenTables) -> None:
    """Beliefs, verdicts and reviews, saving a game, and playing on from one of its positions."""

    @app.get("/api/games/{key}/insight")
    def insight(
        key: str, viewer: Viewer | None = None, stamp: str | None = None, at: int | None = None, review: bool = False
    ) -> Json:
        return View(tables[key], viewer, stamp).insight(at, review)

    @app.get("/api/games/{key}/review")
    def review_game(key: str) -> Json:
        return review(tables[key])

    @app.get("/api/games/{key}/replay")
    def save(key: str) -> Response:
        table = tables[key]
        headers = {"Content-Disposition": f'attachment; filename="{table.game.name}-replay.json"'}
        return Response(dumps([table.replay()]), media_type="application/json", headers=headers)

    @app.get("/api/games/{key}/agents")
    def agents_to_play_on(key: str) -> Json:
        table = tables[key]
        played = [menu.roster.find(table.game, seat, player) for seat, player in enumerate(table.players)]
        return {"offers": menu.roster.describe(table.game), "played": played}

    @app.post("/api/games/{key}/play-on", status_code=201)
    def play_on(key: str, at: Sent[int], players: Sent[list[str | None]], viewer: Sent[Viewer | None] = None) -> Json:
        table = tables[key]
        past = table.replay_until(View(table, viewer).position_of(at))
        presenter = menu.adopt(table.game) if table.recorded else table.presenter
        return tables.add(Table(presenter, players, menu.roster, past))
