"""The shipped Geister endgames as puzzles: a person moves first, against the equilibrium."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import permutations

import numpy as np

from fantomes.agents import Agent
from fantomes.errors import FantomesError
from fantomes.geister.endgames import Equilibrium, shipped_endgames
from fantomes.geister.position import name_move, name_square
from fantomes.replay import Replay
from fantomes_training.web.presenter import Json, Sight
from fantomes_training.web.roster import Roster
from fantomes_training.web.table import Table, TableState
from fantomes_training.web.variants import present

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
