"""The HTTP routes. They are internal to the page. Each runs on a worker thread, so a slow one holds up no other."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field

from fantomes.errors import FantomesError, brief
from fantomes.replay import dumps
from fantomes_training.web.guard import UPLOAD_PATH, Guard
from fantomes_training.web.lobby import Lobby
from fantomes_training.web.open_tables import NoSuchGameError, OpenTables, TablesBusyError
from fantomes_training.web.presenter import Json
from fantomes_training.web.puzzles import PuzzleTable
from fantomes_training.web.recordings import RecordedTable, read_upload
from fantomes_training.web.review import review, reviewers
from fantomes_training.web.table import AgentFailedError, OutOfTurnError, Table
from fantomes_training.web.view import View, Viewer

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
