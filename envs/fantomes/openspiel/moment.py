"""One game at one moment, with all that led to it. A moment never changes, so states share it and cloning is free."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any, Self

import numpy as np

from fantomes.errors import IllegalMoveError
from fantomes.game import PLAYING, States
from fantomes.layout import Array
from fantomes.openspiel.chance import Chance
from fantomes.openspiel.recall import Turn

CHANCE, OVER = -1, -4  # as `pyspiel.PlayerId` has them


@dataclass(frozen=True, eq=False, repr=False)
class Moment:
    chance: Chance
    before: "Moment | None"
    action: int  # the one that was played there
    state: States | None  # a batch of one; None until the deal is over

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.chance, self.history())

    def steps(self) -> Iterator[tuple["Moment", int]]:
        """Each earlier moment and what was played there, the latest first."""
        moment = self
        while moment.before is not None:
            yield moment.before, moment.action
            moment = moment.before

    def history(self) -> list[int]:
        return [action for _, action in self.steps()][::-1]

    @cached_property
    def player(self) -> int:
        if self.state is None:
            return CHANCE
        return int(self.state.player[0]) if self.state.ending[0] == PLAYING else OVER

    @cached_property
    def legal(self) -> list[int]:
        if self.state is None:
            return self.chance.outcomes(self.history())
        return [] if self.player == OVER else np.flatnonzero(self.chance.game.action_mask(self.state)[0]).tolist()

    @cached_property
    def returns(self) -> list[float]:
        game = self.chance.game
        return game.rewards(self.state)[0].tolist() if self.player == OVER else [0.0] * len(game.agents)

    def observation(self, player: int) -> Array:
        """All zeros during the deal."""
        game = self.chance.game
        if self.state is None:
            return np.zeros(game.layout.size, np.int8)
        observation: Array = game.observe(self.state, np.array([player]))[0]
        return observation

    def view(self, player: int) -> str:
        """The position as text, with `?` for what `player` cannot see."""
        if self.state is None:
            return "dealing"
        return self._movers_view if player == self.player else self.chance.game.position(self.state, player)

    def information(self, player: int) -> str:
        """What the player saw and played on each of its turns, and what it sees now."""
        turns = [f"{moment.view(player)} > {action}" for moment, action in self.steps() if moment.player == player]
        return "\n".join([self.chance.game.agents[player], *turns[::-1], self.view(player)])

    def turns(self, player: int) -> tuple[Turn, ...]:
        """The same past, with observations in place of text."""
        return tuple(Turn(m._movers_observation, action) for m, action in self.steps() if m.player == player)[::-1]

    @cached_property
    def _movers_view(self) -> str:
        return self.chance.game.position(self.state, self.player)

    @cached_property
    def _movers_observation(self) -> bytes:
        return self.observation(self.player).tobytes()


def opening(chance: Chance) -> Moment:
    return Moment(chance, None, -1, None if chance.draws else chance.states(np.zeros((1, 0), np.intp)))


@lru_cache(maxsize=2**14)  # OpenSpiel's solvers and searches walk the same lines again and again
def after(moment: Moment, action: int) -> Moment:
    chance = moment.chance
    if action not in moment.legal:
        raise IllegalMoveError(f"action {action} is not legal here; choose from the state's legal_actions()")
    if moment.state is not None:
        return Moment(chance, moment, action, chance.game.step(moment.state, np.array([action])))
    drawn = [*moment.history(), action]
    return Moment(chance, moment, action, chance.states(np.array([drawn])) if len(drawn) == chance.draws else None)


def _replay(chance: Chance, history: Iterable[int]) -> Moment:
    return reduce(after, history, opening(chance))
