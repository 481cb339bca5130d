"""The page's study tools: puzzles, the review of a finished game, and replay files."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from fantomes.agents import Agent, first_game_number
from fantomes.documents import decode
from fantomes.errors import FantomesError, brief
from fantomes.game import Game, States
from fantomes.geister.endgames import Equilibrium, shipped_endgames
from fantomes.geister.position import name_move, name_square
from fantomes.layout import Array
from fantomes.ludicitude.board import BOARDS
from fantomes.replay import Replay, loads
from fantomes.schema import lower_keys
from fantomes_training.networks.memory import memories_in
from fantomes_training.web.presenter import Json, Sight, Story
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import OutOfTurnError, Table, TableState
from fantomes_training.web.variants import present

# The shipped Geister endgames as puzzles: a person moves first, against the equilibrium.

_OPPONENT = "equilibrium"
_RARE = 0.005  # a smaller share would read 0%

puzzles = cache(shipped_endgames)


@cache
def _solved(number: int) -> Equilibrium:
    return puzzles()[number - 1].solve()


def _recolourings(position: str, seat: int) -> Iterator[str]:
    """The position with each way to spread one side's colours over its ghosts."""
    places = [index for index, letter in enumerate(position) if letter in ("BR", "br")[seat]]
    for letters in sorted(set(permutations(position[index] for index in places))):
        changed = dict(zip(places, letters, strict=True))
        yield "".join(changed.get(index, letter) for index, letter in enumerate(position))


def _listed(mix: Mapping[int, float], seat: int, played: int | None = None) -> list[Json]:
    return [
        {"words": name_move(action, seat), "share": round(share, 2), "played": action == played}
        for action, share in sorted(mix.items(), key=lambda pair: -pair[1])
        if share >= _RARE or action == played
    ]


class PuzzleTable(Table):
    """Puzzle `number`, counted from 1, with the colours dealt anew."""

    def __init__(self, number: int, roster: Roster) -> None:
        if not 1 <= number <= len(puzzles()):
            raise FantomesError(f"there is no puzzle {number}; choose from 1 to {len(puzzles())}")
        endgame = puzzles()[number - 1]
        self._number, self._equilibrium, self._deal = number, _solved(number), endgame.deal(np.random.default_rng())
        self._seat = int(endgame.game.parse_position(self._deal).player[0])
        players = [None if seat == self._seat else _OPPONENT for seat in range(2)]
        super().__init__(present(endgame.game), players, roster, Replay(endgame.game, self._deal, [], []))

    def origin(self) -> Json:
        return {"puzzle": {"number": self._number, "count": len(puzzles()), "value": round(self._equilibrium.value, 2)}}

    def mixes(self) -> Json:
        """The equilibrium's mix at each move that was played, and at the first move for each of the person's deals."""
        now, mix = self.now, self._equilibrium.mix
        seats = [int(state.player[0]) for state in now.states]
        played = [
            {"seat": seats[ply], "moves": _listed(mix(self._deal, now.actions[:ply]), seats[ply], action)}
            for ply, action in enumerate(now.actions)
        ]
        openings = [
            {"blues": self._blues(deal), "dealt": deal == self._deal, "moves": _listed(mix(deal), self._seat)}
            for deal in _recolourings(self._deal, self._seat)
        ]
        return {"played": played, "openings": openings}

    def _blues(self, deal: str) -> str:
        blues = Sight.of(self.game, self.game.parse_position(deal), self._seat).parts["own_blue"]
        return ", ".join(name_square(square, self._seat) for square in np.flatnonzero(blues).tolist())

    def _anew(self) -> Table:
        return PuzzleTable(self._number, self.roster)

    def _load_agents(self) -> dict[int, Agent]:
        return {}

    def _choose(self, now: TableState, seat: int) -> int:
        mix = self._equilibrium.mix(self._deal, now.actions)  # it depends on no colour that the mover cannot see
        shares = np.array(list(mix.values()))
        return int(self._rng.choice(list(mix), p=shares / shares.sum()))

    def _advise(self, now: TableState) -> tuple[str, int]:
        mix = self._equilibrium.mix(self._deal, now.actions)
        return f"the {_OPPONENT}", max(mix, key=mix.__getitem__)


# A finished game looked at again, with nothing hidden: what agents and solvers make of each move.


def reviewers(table: Table) -> dict[int, Agent]:
    """By seat. What they say depends on their own secrets, so the game must be over."""
    _check_over(table)
    return {seat: agent for seat, (_, agent) in table.judges.items()}


def review(table: Table) -> Json:
    """Every curve gives the result for `side`, from -1 to 1, as pairs of a position and a value."""
    _check_over(table)
    if isinstance(table, PuzzleTable):
        return {"mixes": table.mixes()}
    agents, presenter, now = reviewers(table), table.presenter, table.now
    side = int(table.game.sides[min(agents, default=0)])
    curves, mistakes = list(_agents_curves(table, side)), None
    if solved := presenter.solve(Story(now.states, now.actions, agents, now.holder, revealed=True)):
        results, mistakes = solved
        name = "the solver, seeing everything" if presenter.hides else "the solver"
        points = [[at, -result if side else result] for at, result in enumerate(results)]
        curves.append({"name": name, "exact": True, "points": points})
    has_beliefs = presenter.insight_kind(agents) == "beliefs"
    return {"side": side, "curves": curves, "mistakes": mistakes, "beliefs": has_beliefs}


def _check_over(table: Table) -> None:
    if table.now.mover is not None:
        raise OutOfTurnError("a game can be reviewed only once it is over")


def _agents_curves(table: Table, side: int) -> Iterator[Json]:
    """An agent values the positions in which it is to move. One that has both seats of a side has one curve."""
    game, states = table.game, table.now.states[:-1]
    turns: dict[tuple[int, str], list[int]] = {}
    for at, state in enumerate(states):
        if (seat := int(state.player[0])) in table.judges:
            turns.setdefault((int(game.sides[seat]), table.judges[seat][0]), []).append(at)
    for (own_side, name), positions in sorted(turns.items()):
        judge = table.judges[int(states[positions[0]].player[0])][1]
        values = _values(judge, game, [states[at] for at in positions]) * (1 if own_side == side else -1)
        points = [[at, round(float(value), 2)] for at, value in zip(positions, values, strict=True)]
        yield {"name": f"{name} as {table.presenter.sides[own_side]}", "exact": False, "points": points}


def _values(judge: Any, game: Game[Any], states: list[States]) -> Array:
    """A judge with memory goes through the turns in order, under ids of their own."""
    seen = [(game.observe(state), game.action_mask(state)) for state in states]
    if not memories_in(judge):
        return np.asarray(judge.predict(*map(np.concatenate, zip(*seen, strict=True)))[1])
    ids = first_game_number() * len(game.agents) + np.array([state.player for state in states], np.int64)
    return np.concatenate([judge.predict(*turn, each)[1] for turn, each in zip(seen, ids, strict=True)])


# Replay files at the page.

MAX_MOVES = 2000  # every view lists them all


def read_upload(content: bytes) -> list[Replay]:
    return loads(decode(content), _refuse_board_file)


def _refuse_board_file(options: dict[str, Any]) -> None:
    board = lower_keys(options, "options").get("board")
    if isinstance(board, str) and board not in BOARDS:
        raise FantomesError(f"board: should be {', '.join(BOARDS)} or a board written out, not the name {brief(board)}")


class RecordedTable(Table):
    """Game `number` of a file, counted from 1. Its players' names are only shown, and never loaded."""

    recorded = True

    def __init__(self, replays: Sequence[Replay], number: int, roster: Roster) -> None:
        if not 1 <= number <= len(replays):
            raise FantomesError(f"this file has no game {number}; choose from 1 to {len(replays)}")
        self.replays, self._number, replay = replays, number, replays[number - 1]
        if len(replay.actions) > MAX_MOVES:
            raise FantomesError(
                f"game {number} has {len(replay.actions):,} moves, and the page shows at most {MAX_MOVES:,}; "
                "use `fantomes replay`"
            )
        super().__init__(present(replay.game), [replay.players[side] for side in replay.game.sides], roster, replay)

    def origin(self) -> Json:
        return {"recording": {"number": self._number, "count": len(self.replays)}}

    def _load_agents(self) -> dict[int, Agent]:
        return {}
