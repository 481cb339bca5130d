"""The review of a finished game: how its agents and the solver valued each position, and the mistakes."""

from fantomes.game_ids import first_game_number, ids_of
from fantomes_training.web.presenter import Json
from fantomes_training.web.puzzles import PuzzleTable
from fantomes_training.web.table import Table


def review(table: Table) -> Json:
    """Every curve gives the result for `side`, from -1 to 1, as pairs of a position and a value."""
    if isinstance(table, PuzzleTable) and table.now.mover is None:
        return {"mixes": table.mixes()}
    presenter = table.presenter
    side = int(table.game.sides[min(table.judges, default=0)])
    curves = _judges_curves(table, side)
    verdict = presenter.verdict(table.now.states, table.now.actions)
    if verdict:
        name = "the solver, seeing everything" if presenter.hides else "the solver"
        points = [[at, result if side == 0 else -result] for at, result in enumerate(verdict["results"])]
        curves.append({"name": name, "exact": True, "points": points})
    believers = [
        {"seat": seat, "name": judge.name, "stands_in": judge.stands_in}
        for seat, judge in table.judges.items()
        if presenter.insight_kind({seat: judge.agent}) == "beliefs"
    ]
    return {"side": side, "curves": curves, "mistakes": verdict.get("mistakes"), "believers": believers}


def _judges_curves(table: Table, side: int) -> list[Json]:
    """A judge values its seat's turns in order, as a new game. One that has both seats of a side has one curve."""
    game = table.game
    game_number = first_game_number()
    curves: dict[tuple[int, str], list[list[float]]] = {}  # by the judge's side and name
    for at, state in enumerate(table.now.states[:-1]):
        seat = int(state.player[0])
        judge = table.judges.get(seat)
        if judge is None:
            continue
        ids = ids_of(game_number, state.player, len(table.players))
        _, values = judge.agent.predict(game.observe(state), game.action_mask(state), ids)
        judges_side = int(game.sides[seat])
        value = values[0] if judges_side == side else -values[0]
        curves.setdefault((judges_side, judge.name), []).append([at, round(float(value), 2)])
    return [
        {"name": f"{table.presenter.sides[judges_side]}: {name}", "exact": False, "points": points}
        for (judges_side, name), points in sorted(curves.items())
    ]
