"""Geister's shipped endgames as puzzles. A mix is how often the equilibrium plays each legal move in a position."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from fantomes.errors import FantomesError
from fantomes.geister.deals import Deals
from fantomes.geister.endgames import shipped_endgames
from fantomes.geister.position import name_move, name_square
from fantomes.replay import Replay
from fantomes_training.web.menu import present
from fantomes_training.web.presenter import Json, Sight
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table, TableState

Mix: TypeAlias = Mapping[int, float]  # by action
_OPPONENT = "equilibrium"
_RARE = 0.005  # a smaller share would read 0%
_PREFERRED = 0.32  # the shipped equilibria mix in halves and thirds, and spread the rest over moves that only wait

puzzles = cache(shipped_endgames)


class _Opening(NamedTuple):
    """One of the deals that the person may get."""

    blues: list[int]  # their squares
    mix: Mix  # of the first move

    def moves_a_blue(self, action: int) -> bool:
        return action % 36 in self.blues


def _is_preferred(share: float, mix: Mix) -> bool:
    """Three or more moves with the same share are only ways to wait."""
    equals = sum(abs(share - other) < 0.02 for other in mix.values())
    return share >= _PREFERRED and equals < 3


def _rows(mix: Mix, seat: int, played: int | None = None) -> list[Json]:
    """The preferred moves, a move that was played against the mix, and a row for the rest. Empty if none stands out."""
    named = [action for action, share in mix.items() if _is_preferred(share, mix)]
    if played is not None and mix[played] < _RARE:
        named.append(played)
    named.sort(key=lambda action: -mix[action])
    rows = [
        {"words": name_move(action, seat), "share": round(mix[action], 2), "played": action == played}
        for action in named
    ]
    rest = 1 - sum(mix[action] for action in named)
    if rows and rest >= _RARE:
        played_another = played is not None and played not in named
        rows.append({"words": "other moves", "share": round(rest, 2), "played": played_another})
    return rows


class PuzzleTable(Table):
    """Shipped endgame `number`, counted from 1, dealt anew. A person moves first, against the equilibrium."""

    loads_agents = False

    def __init__(self, number: int, roster: Roster) -> None:
        if not 1 <= number <= len(puzzles()):
            raise FantomesError(f"there is no puzzle {number}; choose from 1 to {len(puzzles())}")
        endgame = puzzles()[number - 1]
        deals = Deals(endgame.game, endgame.position)
        self._number = number
        self._equilibrium = endgame.solve()
        self._deal = endgame.deal(np.random.default_rng())
        self._seat = deals.seat
        players = [None if seat == self._seat else _OPPONENT for seat in range(2)]
        super().__init__(present(endgame.game), players, roster, Replay(endgame.game, self._deal, [], []))

        self._own_colouring, enemy_colouring = deals.find(self._deal)
        self._openings = [
            _Opening(deals.blue_squares(0, colouring), self._mix(deals.position(colouring, enemy_colouring), []))
            for colouring in range(deals.counts[0])
        ]

    def summary(self) -> Json:
        return super().summary() | {"puzzle": self._number}

    def origin(self, now: TableState) -> Json:
        puzzle = {
            "number": self._number,
            "count": len(puzzles()),
            "value": round(self._equilibrium.value, 2),
            "lesson": self._lesson() if now.mover is None else None,
        }
        return {"puzzle": puzzle}

    def mixes(self) -> Json:
        """The equilibrium's mix wherever it prefers a move, and at the first move for each of the person's deals."""
        now = self.now
        played = []
        for at, action in enumerate(now.actions):
            seat = int(now.states[at].player[0])
            rows = _rows(self._mix(self._deal, now.actions[:at]), seat, action)
            if rows:
                played.append({"at": at, "seat": seat, "moves": rows})
        openings = [
            {"blues": self._names(blues), "dealt": colouring == self._own_colouring, "moves": _rows(mix, self._seat)}
            for colouring, (blues, mix) in enumerate(self._openings)
        ]
        return {"played": played, "openings": openings}

    def _mix(self, deal: str, actions: Sequence[int]) -> Mix:
        """It depends on no colour that the mover cannot see. The solver may put off a win; this takes it at once."""
        mix = self._equilibrium.mix(deal, actions)
        state = Replay(self.game, deal, list(actions), []).states()[-1]
        winning_move = self.presenter.winning_move(Sight(self.game, state, int(state.player[0])))
        if winning_move is None:
            return mix
        return {action: float(action == winning_move) for action in mix}

    def _bluff(self) -> int:
        """The first move that a red makes most often."""
        moves_of_reds = [
            (share, action)
            for opening in self._openings
            for action, share in opening.mix.items()
            if not opening.moves_a_blue(action)
        ]
        _, action = max(moves_of_reds)
        return action

    def _lesson(self) -> str:
        """How often to play the bluff in each deal: first with a red, then with a blue."""
        bluff = self._bluff()
        phrases = []
        for opening in sorted(self._openings, key=lambda each: (each.moves_a_blue(bluff), -each.mix[bluff])):
            if opening.moves_a_blue(bluff):
                ghost = "a blue"
            elif len(self._openings) > 2:
                ghost = f"a red when your blue is on {self._names(opening.blues)}"
            else:
                ghost = "a red"
            phrases.append(f"{opening.mix[bluff]:.0%} of the time with {ghost}")
        return f"The bluff is {name_move(bluff, self._seat)}. Play it {', '.join(phrases[:-1])}, and {phrases[-1]}."

    def _names(self, squares: list[int]) -> str:
        return ", ".join(name_square(square, self._seat) for square in sorted(squares))

    def _choose(self, now: TableState, seat: int, rng: np.random.Generator) -> int:
        mix = self._mix(self._deal, now.actions)
        shares = np.array(list(mix.values()))
        return int(rng.choice(list(mix), p=shares / shares.sum()))

    def _advise(self, now: TableState, rng: np.random.Generator) -> tuple[str, int]:
        return f"the {_OPPONENT}", self._choose(now, self._seat, rng)
