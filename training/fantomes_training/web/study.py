"""The page's study tools: puzzles, the review of a finished game, and replay files."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from fantomes.documents import decode
from fantomes.errors import FantomesError, brief
from fantomes.game_ids import first_game_number, ids_of
from fantomes.geister.deals import Deals
from fantomes.geister.endgames import shipped_endgames
from fantomes.geister.position import name_move, name_square
from fantomes.ludicitude.board import BOARDS
from fantomes.replay import Replay, loads
from fantomes.schema import lower_keys
from fantomes_training.web.menu import present
from fantomes_training.web.presenter import Json
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table, TableState

MAX_MOVES = 2000  # of a recorded game, since every view lists them all
_OPPONENT = "equilibrium"
_RARE = 0.005  # a smaller share would read 0%
_TELLING = 0.32  # the shipped equilibria mix in halves and thirds, and spread the rest over moves that only wait

puzzles = cache(shipped_endgames)


def _listed(mix: Mapping[int, float], seat: int, played: int | None = None) -> list[Json]:
    """The moves that stand out, one played against the mix, and a row for the rest. Empty if none stands out."""
    alike = {action: sum(abs(share - other) < 0.02 for other in mix.values()) for action, share in mix.items()}
    named = [a for a, share in mix.items() if (share >= _TELLING and alike[a] < 3) or (a == played and share < _RARE)]
    rows = [(name_move(action, seat), mix[action], action == played) for action in sorted(named, key=lambda a: -mix[a])]
    if rows and (rest := 1 - sum(mix[action] for action in named)) >= _RARE:
        rows.append(("other moves", rest, played not in (None, *named)))
    return [{"words": words, "share": round(share, 2), "played": was_played} for words, share, was_played in rows]


class PuzzleTable(Table):
    """Shipped endgame `number`, counted from 1, dealt anew. A person moves first, against the equilibrium."""

    loads_agents = False

    def __init__(self, number: int, roster: Roster) -> None:
        if not 1 <= number <= len(puzzles()):
            raise FantomesError(f"there is no puzzle {number}; choose from 1 to {len(puzzles())}")
        endgame = puzzles()[number - 1]
        self._number, self._equilibrium, self._deal = number, endgame.solve(), endgame.deal(np.random.default_rng())
        deals = Deals(endgame.game, endgame.position)
        self._seat, (self._dealt, enemy) = deals.seat, deals.find(self._deal)
        # For each deal that the person may get, the squares of the blues and the equilibrium's first move.
        self._openings = [
            (deals.blue_squares(0, own), self._equilibrium.mix(deals.position(own, enemy)))
            for own in range(deals.counts[0])
        ]
        players = [None if seat == self._seat else _OPPONENT for seat in range(2)]
        super().__init__(present(endgame.game), players, roster, Replay(endgame.game, self._deal, [], []))

    def origin(self, now: TableState) -> Json:
        facts = {"number": self._number, "count": len(puzzles()), "value": round(self._equilibrium.value, 2)}
        return {"puzzle": facts | {"lesson": self._lesson() if now.mover is None else None}}

    def mixes(self) -> Json:
        """The equilibrium's mix wherever it prefers a move, and at the first move for each of the person's deals."""
        now, played = self.now, []
        for at, action in enumerate(now.actions):
            seat = int(now.states[at].player[0])
            if moves := _listed(self._equilibrium.mix(self._deal, now.actions[:at]), seat, action):
                played.append({"at": at, "seat": seat, "moves": moves})
        openings = [
            {"blues": self._names(blues), "dealt": own == self._dealt, "moves": _listed(mix, self._seat)}
            for own, (blues, mix) in enumerate(self._openings)
        ]
        return {"played": played, "openings": openings}

    def _lesson(self) -> str:
        """The bluff is the first move that reds make most. Its share in each deal is what there is to learn."""
        by_reds = [(share, a) for blues, mix in self._openings for a, share in mix.items() if a % 36 not in blues]
        bluff, shares = max(by_reds)[1], []
        for blues, mix in sorted(self._openings, key=lambda each: (bluff % 36 in each[0], -each[1][bluff])):
            beside = f" when your blue is on {self._names(blues)}" if len(self._openings) > 2 else ""
            shares.append(f"{mix[bluff]:.0%} of the time with a {'blue' if bluff % 36 in blues else 'red' + beside}")
        return f"The bluff is {name_move(bluff, self._seat)}. Play it {', '.join(shares[:-1])}, and {shares[-1]}."

    def _names(self, squares: list[int]) -> str:
        return ", ".join(name_square(square, self._seat) for square in sorted(squares))

    def _choose(self, now: TableState, seat: int, rng: np.random.Generator) -> int:
        mix = self._equilibrium.mix(self._deal, now.actions)  # it depends on no colour that the mover cannot see
        shares = np.array(list(mix.values()))
        return int(rng.choice(list(mix), p=shares / shares.sum()))

    def _advise(self, now: TableState, rng: np.random.Generator) -> tuple[str, int]:
        return f"the {_OPPONENT}", self._choose(now, self._seat, rng)


def review(table: Table) -> Json:
    """Every curve gives the result for `side`, from -1 to 1, as pairs of a position and a value."""
    if isinstance(table, PuzzleTable) and table.now.mover is None:
        return {"mixes": table.mixes()}
    judges, presenter, now = table.judges, table.presenter, table.now
    side = int(table.game.sides[min(judges, default=0)])
    curves, solved = _judges_curves(table, side), presenter.verdict(now.states, now.actions)
    if solved:
        name = "the solver, seeing everything" if presenter.hides else "the solver"
        points = [[at, -result if side else result] for at, result in enumerate(solved["results"])]
        curves.append({"name": name, "exact": True, "points": points})
    believers = [
        {"seat": seat, "name": judge.name, "stands_in": judge.stands_in}
        for seat, judge in judges.items()
        if presenter.insight_kind({seat: judge.agent}) == "beliefs"
    ]
    return {"side": side, "curves": curves, "mistakes": solved.get("mistakes"), "believers": believers}


def _judges_curves(table: Table, side: int) -> list[Json]:
    """A judge values its seat's turns in order, under new ids. One that has both seats of a side has one curve."""
    game = table.game
    number = first_game_number()
    curves: dict[tuple[int, str], list[list[float]]] = {}
    for at, state in enumerate(table.now.states[:-1]):
        if judge := table.judges.get(seat := int(state.player[0])):
            ids = ids_of(number, state.player, len(table.players))
            value = float(judge.agent.predict(game.observe(state), game.action_mask(state), ids)[1][0])
            own = int(game.sides[seat])
            curves.setdefault((own, judge.name), []).append([at, round(value if own == side else -value, 2)])
    sides = table.presenter.sides
    return [{"name": f"{sides[s]}: {name}", "exact": False, "points": curves[s, name]} for s, name in sorted(curves)]


def read_upload(content: bytes) -> list[Replay]:
    return loads(decode(content), _refuse_board_file)


def _refuse_board_file(options: dict[str, Any]) -> None:
    board = lower_keys(options, "options").get("board")
    if isinstance(board, str) and board not in BOARDS:
        raise FantomesError(f"board: should be {', '.join(BOARDS)} or a board written out, not the name {brief(board)}")


class RecordedTable(Table):
    """Game `number` of a file, counted from 1. Its players' names are only shown, and never loaded."""

    recorded, loads_agents = True, False

    def __init__(self, replays: Sequence[Replay], number: int, roster: Roster) -> None:
        if not 1 <= number <= len(replays):
            raise FantomesError(f"this file has no game {number}; choose from 1 to {len(replays)}")
        self._number, self._count, replay = number, len(replays), replays[number - 1]
        self.sibling = lru_cache(4)(lambda other: RecordedTable(replays, other, roster))  # another game of the file
        if len(replay.actions) > MAX_MOVES:
            raise FantomesError(
                f"game {number} has {len(replay.actions):,} moves, and the page shows at most {MAX_MOVES:,}; "
                "use `fantomes replay`"
            )
        super().__init__(present(replay.game), [replay.players[side] for side in replay.game.sides], roster, replay)

    def origin(self, now: TableState) -> Json:
        return {"recording": {"number": self._number, "count": self._count}}
