"""The HTTP routes. They are internal to the page. Each runs on a worker thread, so a slow one holds up no other."""

from collections.abc import Mapping
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field

from fantomes.errors import FantomesError, brief, unknown
from fantomes.replay import dumps
from fantomes_training.web.geister import GeisterPresenter
from fantomes_training.web.guard import Guard
from fantomes_training.web.ludicitude import LudicitudePresenter
from fantomes_training.web.open_tables import NoSuchGameError, OpenTables, TablesBusyError
from fantomes_training.web.presenter import Json, Presenter
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import AgentFailedError, OutOfTurnError, Table
from fantomes_training.web.view import View

PRESENTERS: dict[str, type[Presenter]] = {"geister": GeisterPresenter, "ludicitude": LudicitudePresenter}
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


def _presenter(game: str, answers: Mapping[str, str]) -> Presenter:
    if game not in PRESENTERS:
        raise FantomesError(unknown("game", game, PRESENTERS))
    return PRESENTERS[game](answers)


def _refuse(request: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):  # its own text quotes the whole request
        fault = error.errors()[0]
        detail = f"malformed request at {brief(fault['loc'])}: {fault['msg']}"
    return JSONResponse({"detail": detail}, _STATUS.get(type(error), 422))


def create_app(roster: Roster, first_game: str | None = None) -> FastAPI:
    """The page and its routes. The menu opens on `first_game`."""
    app, open_tables = FastAPI(openapi_url=None), OpenTables()
    app.add_middleware(Guard)
    for error in (FantomesError, AgentFailedError, RequestValidationError):
        app.add_exception_handler(error, _refuse)

    @app.get("/api/menu")
    def menu() -> Json:
        games = {
            name: {
                "title": each.title,
                "seats": each.seats,
                "line_ups": each.line_ups,
                "questions": {question: list(answers) for question, answers in each.menu.items()},
            }
            for name, each in PRESENTERS.items()
        }
        return {"games": games, "first": first_game or next(iter(games))}

    @app.post("/api/agents")
    def agents(rules: Rules) -> list[list[Json]]:
        game = _presenter(rules.game, rules.answers).game
        return [
            [{"name": each.name, "source": each.source, "fits": each.fits(game)} for each in roster.offers(game, seat)]
            for seat in range(len(game.agents))
        ]

    @app.post("/api/games", status_code=201)
    def start(wish: NewGame) -> Json:
        return {"id": open_tables.add(Table(_presenter(wish.game, wish.answers), wish.players, roster))}

    @app.get("/api/games/{key}")
    def look(key: str, at: int | None = None) -> Json:
        table = open_tables.find(key)
        return View(table, table.now).describe(at)

    @app.get("/api/games/{key}/insight")
    def insight(key: str, at: int | None = None) -> Json:
        table = open_tables.find(key)
        return View(table, table.now).insight(at)

    @app.get("/api/games/{key}/replay")
    def replay(key: str) -> Response:
        table = open_tables.find(key)
        headers = {"Content-Disposition": f'attachment; filename="{table.game.name}-replay.json"'}
        return Response(dumps([table.replay()]), media_type="application/json", headers=headers)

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

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app
