"""A game's tree. A node never changes, so OpenSpiel's states share it and cloning is free."""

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
class TreeNode:
    """A state of one game, with all that led to it."""

    chance: Chance
    parent: "TreeNode | None"
    action: int  # the one that was played there
    state: States | None  # a batch of one; None until the deal is over

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.chance, self.history())

    def steps(self) -> Iterator[tuple["TreeNode", int]]:
        """Each earlier node and what was played there, the latest first."""
        node = self
        while node.parent is not None:
            yield node.parent, node.action
            node = node.parent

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
        turns = [f"{node.view(player)} > {action}" for node, action in self.steps() if node.player == player]
        return "\n".join([self.chance.game.agents[player], *turns[::-1], self.view(player)])

    def turns(self, player: int) -> tuple[Turn, ...]:
        """The same past, with observations in place of text."""
        return tuple(Turn(n._movers_observation, action) for n, action in self.steps() if n.player == player)[::-1]

    @cached_property
    def _movers_view(self) -> str:
        return self.chance.game.position(self.state, self.player)

    @cached_property
    def _movers_observation(self) -> bytes:
        return self.observation(self.player).tobytes()


def root(chance: Chance) -> TreeNode:
    return TreeNode(chance, None, -1, None if chance.draws else chance.states(np.zeros((1, 0), np.intp)))


@lru_cache(maxsize=2**14)  # OpenSpiel's solvers and searches walk the same lines again and again
def child(node: TreeNode, action: int) -> TreeNode:
    chance = node.chance
    if action not in node.legal:
        raise IllegalMoveError(f"action {action} is not legal here; choose from the state's legal_actions()")
    if node.state is not None:
        return TreeNode(chance, node, action, chance.game.step(node.state, np.array([action])))
    drawn = [*node.history(), action]
    return TreeNode(chance, node, action, chance.states(np.array([drawn])) if len(drawn) == chance.draws else None)


def _replay(chance: Chance, history: Iterable[int]) -> TreeNode:
    return reduce(child, history, root(chance))
