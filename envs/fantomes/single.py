"""One game at a time. Its state is a `States` whose fields hold Python integers in place of arrays."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self

import numpy as np

from fantomes.game import ILLEGAL_MOVE, PLAYING, Game, S, States
from fantomes.layout import Array, bits_of
from fantomes.words import Word, Words

_INTEGER_TYPES = frozenset([int, np.int64, np.int32])


class WordRules(NamedTuple):
    """A game's rules on one kind of word. The arguments are those of the methods of `Game` with the same names."""

    legal: Callable[[Any], Word]
    step: Callable[[Any, Word], Any]
    step_in_place: Callable[[Any, Word], Any]
    observe: Callable[[Any, Word | None, bool], Array]


def end_games(words: Words, state: States, condition: Word, ending: int, winner: Word) -> None:
    """End the games in which `condition` holds. This replaces any ending that was set before."""
    if words.anywhere(condition):
        state.ending = words.put(state.ending, condition, ending)
        state.winner = words.put(state.winner, condition, winner)


class SingleGame(Generic[S]):
    """What `Game` does for a batch, for one game. The legal actions are one integer, with bit k for action k."""

    def __init__(self, game: Game[S]) -> None:
        self.game = game
        self._example = game.deal(1, np.random.default_rng(0))  # it has the type of each field
        self._rewards = game.rewards_by_winner.tolist()
        if isinstance(game, WordGame):
            rules = game.on_integers
        else:
            rules = WordRules(self._legal_in_batch, self._step_in_batch, self._step_in_batch, self._observe_in_batch)
        self.legal, self.step, self.step_in_place, self.observe = rules

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game,)

    def start(self, rng: np.random.Generator, options: Mapping[str, Any] | None = None) -> S:
        if not options and isinstance(self.game, WordGame):
            return self.game.deal_single(rng)
        return self.game.start(1, rng, options).as_single()

    def as_batch(self, state: S) -> S:
        """The game as a batch of one. `States.as_single` is the inverse."""
        fields = zip(vars(state).values(), vars(self._example).values(), strict=True)
        return type(state)(*[_as_column(value, example) for value, example in fields])

    def action_mask(self, state: S, legal: int) -> Array:
        """As in `Game.action_mask`, a finished game keeps action 0."""
        return bits_of(1 if state.ending else legal, self.game.num_actions)

    def rewards(self, state: S) -> list[float]:
        """One for each agent."""
        return list(self._rewards[state.winner])

    def check_action(self, action: Any) -> int:
        if type(action) in _INTEGER_TYPES and 0 <= action < self.game.num_actions:
            return int(action)
        return self.game.check_actions([action], 1).item()

    def check_reply(self, actions: Any) -> int:
        """The one action that an agent's `act` returned."""
        if type(actions) is np.ndarray and actions.shape == (1,) and actions.dtype.kind == "i":
            return self.check_action(actions.item())
        return self.game.check_actions(actions, 1).item()

    def play(self, state: S, action: int, legal: int, strict: bool = False, in_place: bool = False) -> S:
        """As `Game.play`, for an action from `check_action`."""
        if state.ending != PLAYING:
            return state
        if legal >> action & 1:
            return self.step_in_place(state, action) if in_place else self.step(state, action)
        self.game.allow_forfeit(int(state.player), action, strict)
        winner = 1 - int(self.game.sides[state.player])
        return type(state)(**vars(state) | {"ending": ILLEGAL_MOVE, "winner": winner})

    def _legal_in_batch(self, state: S) -> int:
        return int.from_bytes(self.game.legal(self.as_batch(state)).tobytes(), "little")

    def _step_in_batch(self, state: S, action: int) -> S:
        return self.game.step(self.as_batch(state), np.array([action])).as_single()

    def _observe_in_batch(self, state: S, agent: int | None, reveal: bool) -> Array:
        agents = None if agent is None else np.array([agent])
        return self.game.observe(self.as_batch(state), agents, reveal=reveal)[0]


def _as_column(value: Any, example: Array) -> Array:
    if example.ndim == 1:
        return np.array([value], example.dtype)
    return np.array(list(value), example.dtype).reshape(example.shape)


class WordGame(Game[S]):
    """A game whose rules are written on words, as `fantomes.words` explains. A batch of one is played on integers."""

    on_arrays: WordRules
    on_integers: WordRules

    @cached_property
    def _single(self) -> SingleGame[S]:
        return SingleGame(self)

    def deal_single(self, rng: np.random.Generator) -> S:
        """One new game. An override must draw the same deal as `deal`, and leave the generator as that does."""
        return self.deal(1, rng).as_single()

    def legal(self, states: S) -> Array:
        return self.on_arrays.legal(states)

    def step(self, states: S, actions: Array) -> S:
        return self.on_arrays.step(states, actions)

    def step_in_place(self, states: S, actions: Array) -> S:
        return self.on_arrays.step_in_place(states, actions)

    def observe(self, states: S, agents: Array | None = None, *, reveal: bool = False) -> Array:
        if len(states.player) != 1:
            return self.on_arrays.observe(states, agents, reveal)
        agent = None if agents is None else int(agents[0])
        return self.on_integers.observe(states.as_single(), agent, reveal)[None]

    def action_mask(self, states: S, legal: Array | None = None) -> Array:
        if len(states.player) != 1 or legal is not None:
            return super().action_mask(states, legal)
        state = states.as_single()
        return self._single.action_mask(state, self._single.legal(state))[None]

    def play(
        self, states: S, actions: Any, legal: Array | None = None, *, strict: bool = False, in_place: bool = False
    ) -> S:
        if len(states.player) != 1:
            return super().play(states, actions, legal, strict=strict, in_place=in_place)
        single = self._single
        state = states.as_single()
        action = self.check_actions(actions, 1).item()
        return single.as_batch(single.play(state, action, single.legal(state), strict, in_place=True))
