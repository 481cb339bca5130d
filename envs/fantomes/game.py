"""What a game gives the adapters, the trainer and the page: pure functions over a batch of states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import numpy as np
import yaml

from fantomes.agents import Agent, RandomAgent
from fantomes.errors import FantomesError, IllegalMoveError, brief, errors_of, known_name
from fantomes.layout import Array, Layout, unpack_bits
from fantomes.schema import Schema
from fantomes.words import Word

PLAYING, MOVE_LIMIT, ILLEGAL_MOVE = range(3)
COMMON_ENDINGS = ("playing", "move_limit", "illegal_move")
NOBODY = -1
_NOBODY = np.array(NOBODY, np.int8)
_MANY = 200  # for this many games or more, numpy writes a field faster one line at a time
# Where an action lies in 64-bit words: shift it by 6 for the word, and look up its bit there.
_WORD_SHIFT = np.array(6)
_BIT_IN_WORD = 1 << np.arange(4096) % 64


@dataclass
class States:
    """A batch of games. The last axis of every field runs over the games. `Game.step` leaves them as they are.

    `as_single` gives one game in the same class, with Python integers in the fields. The methods here are for batches.
    """

    player: Word  # the agent to move, as an index into `Game.agents`
    ending: Word  # how it ended, as an index into `Game.endings`; PLAYING until then
    winner: Word  # the side that won, or NOBODY

    def __len__(self) -> int:
        return len(self.player)

    def select(self, rows: Any) -> Self:
        """A copy of the games at `rows`: indices, which may repeat, or a boolean mask."""
        rows = np.array(rows, copy=None, ndmin=1)
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return type(self)(*[field.take(rows, -1) for field in vars(self).values()])

    def assign(self, rows: Array, other: Self) -> None:
        """Overwrite the games at `rows` with those of `other`."""
        for field, new in zip(vars(self).values(), vars(other).values(), strict=True):
            if field.ndim == 1:
                field[rows] = new
            elif len(other.player) < _MANY or field.ndim > 2:
                field[..., rows] = new
            else:
                for line, values in zip(field, new, strict=True):
                    line[rows] = values

    def copy(self) -> Self:
        return type(self)(*[field.copy() for field in vars(self).values()])

    def as_single(self) -> Self:
        """The first game, for `SingleGame`."""
        return type(self)(*[field[..., 0].tolist() for field in vars(self).values()])


def undecided(count: int) -> tuple[Array, Array]:
    """The `ending` and the `winner` of games that are still being played."""
    ending = np.zeros(count, np.int8)
    return ending, ending + _NOBODY


@contextmanager
def position_words(text: str) -> Iterator[list[str]]:
    """The words of a position text, for a parser whose errors then quote it."""
    if not isinstance(text, str):
        raise FantomesError(f"a position is text, not {brief(text)}")
    with errors_of(f"position {brief(text)}"):
        yield text.replace("\N{ZERO WIDTH NO-BREAK SPACE}", "").split()


class Position(str):
    """Position text that a notebook shows as a board. It is copied and saved as plain text."""

    draw: Callable[[], Array]

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def _repr_png_(self) -> bytes:
        from fantomes.drawing import as_png

        return as_png(self.draw())


yaml.SafeDumper.add_representer(Position, lambda dumper, text: dumper.represent_str(str(text)))


class Options(Schema):
    on_illegal: Literal["forfeit", "raise"] = "forfeit"
    """`forfeit`: an illegal move loses the game. `raise`: it raises `IllegalMoveError` and changes nothing."""


S = TypeVar("S", bound=States)


class Game(ABC, Generic[S]):
    """One game under one set of options. It holds no position, so copies of an environment share it."""

    name: ClassVar[str]
    rules_version: ClassVar[int]
    agents: ClassVar[tuple[str, ...]]
    sides: ClassVar[Array]  # (agents,) 0 or 1: agents of one side win and lose together
    roles: ClassVar[tuple[str, ...]] = ()  # the names of the two sides, where they play differently
    num_actions: ClassVar[int]
    secret_actions: ClassVar[range] = range(0)  # set-ups, whose worth lies in being hard to guess
    layout: ClassVar[Layout]
    endings: ClassVar[tuple[str, ...]]
    options: Options

    @abstractmethod
    def __init__(self, /, **options: Any) -> None: ...

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).__new__, (type(self),), self.settings()

    def __setstate__(self, settings: dict[str, Any]) -> None:
        type(self).__init__(self, **settings)

    def settings(self) -> dict[str, Any]:
        """The options as plain data that rebuilds this game anywhere, with no file beside it."""
        return self.options.model_dump(mode="json")

    @classmethod
    def chosen(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Stored settings without their defaults, for which a change of other options may imply other values."""
        defaults = cls().settings()
        return {key: value for key, value in settings.items() if value != defaults.get(key, ...)}

    @abstractmethod
    def deal(self, count: int, rng: np.random.Generator) -> S:
        """`count` new games."""

    @abstractmethod
    def legal(self, states: S) -> Array:
        """64-bit words of shape (words, games): bit k is set where action k is legal."""

    @abstractmethod
    def step(self, states: S, actions: Array) -> S:
        """New states, sharing no array with the old, after one action in each game.

        Nothing is checked: an illegal action gives a meaningless state, but no error. `play` checks.
        """

    def step_in_place(self, states: S, actions: Array) -> S:
        """`step`, for a caller that has no more use for `states`. A game may override it to reuse their memory."""
        return self.step(states, actions)

    @abstractmethod
    def observe(self, states: S, agents: Array | None = None, *, reveal: bool = False) -> Array:
        """What one agent per game sees, by default the one to move. `reveal` blanks nothing."""

    @abstractmethod
    def observation_mask(self, states: S, agents: Array) -> Array:
        """1 for each entry of the observation that the agent may see."""

    @abstractmethod
    def parse_position(self, text: str) -> S:
        """A batch of one game, from position text."""

    @abstractmethod
    def position(self, state: S, viewer: int | None = None) -> str:
        """A batch of one game as position text. For a `viewer`, what is hidden from it reads `?`."""

    @abstractmethod
    def describe(self, action: int) -> str:
        """An action in words."""

    @abstractmethod
    def draw_text(self, state: S, viewer: int | None = None) -> str:
        """A batch of one game for a terminal, as `viewer` sees it or with everything shown."""

    @abstractmethod
    def draw_image(self, state: S, viewer: int | None = None) -> Array:
        """The same as RGB pixels of shape (height, width, 3)."""

    def show(self, state: S, viewer: int | None = None) -> "Position":
        """A batch of one game, with nothing hidden in its text. A notebook draws it as `viewer` sees it."""
        shown = Position(self.position(state))
        shown.draw = partial(self.draw_image, state.copy(), viewer)
        return shown

    def status(self, state: S) -> str:
        """Whose turn it is, or how the game ended, for a batch of one."""
        if state.ending[0] == PLAYING:
            return f"{self.agents[state.player[0]]} to move"
        side_names = self.roles or self.agents
        result = "draw" if state.winner[0] == NOBODY else f"won by {side_names[state.winner[0]]}"
        ending = self.endings[state.ending[0]].replace("_", " ")
        return f"{result} ({ending})"

    def scripted_players(self) -> dict[str, Callable[[], Agent]]:
        return {"random": RandomAgent}

    def scripted(self, name: str) -> Agent:
        players = self.scripted_players()
        return players[known_name(f"scripted player for {self.name}", name, players)]()

    def role(self, name: object) -> str:
        if not self.roles:
            raise FantomesError(f"role: {self.name} has none; remove it")
        return known_name("role", name, self.roles)

    def start(self, count: int, rng: np.random.Generator, options: Mapping[str, Any] | None) -> S:
        """New games as `reset(options=...)` asks for them. Unknown keys are ignored, as PettingZoo requires."""
        text = (options or {}).get("position")
        if text is None:
            return self.deal(count, rng)
        return self.parse_position(text).select(np.zeros(count, np.intp))

    def action_mask(self, states: S, legal: Array | None = None) -> Array:
        """(games, actions) int8. A finished game keeps action 0, because some libraries sample from every mask."""
        mask = unpack_bits(self.legal(states) if legal is None else legal, self.num_actions)
        if np.count_nonzero(states.ending):
            mask[states.ending.nonzero()[0]] = np.arange(self.num_actions) == 0
        return mask

    def rewards(self, states: S) -> Array:
        """(games, agents) float32: +1 for each winner and -1 for each loser."""
        return self.rewards_by_winner.take(states.winner, axis=0)

    @cached_property
    def rewards_by_winner(self) -> Array:
        """(3, agents): the rewards if side 0 wins, if side 1 wins, and last, at index NOBODY, if neither does."""
        return np.array([1 - 2 * self.sides, 2 * self.sides - 1, 0 * self.sides], np.float32)

    @cached_property
    def _action_count(self) -> Array:
        return np.array(self.num_actions, np.uint64)

    def check_actions(self, actions: Any, count: int) -> Array:
        """`actions` as indices of shape (count,), or an error if they are not that."""
        array = np.asarray(actions)
        if array.dtype.kind not in "iu" or array.shape != (count,):
            raise FantomesError(
                f"expected {count} whole-number action(s), one per game; got {array.dtype} of shape {array.shape}"
            )
        indices = array.astype(np.int64, copy=False)
        outside = indices.view(np.uint64) >= self._action_count  # a negative index is huge when unsigned
        if np.count_nonzero(outside):
            raise FantomesError(f"action {array[outside][0]} is outside the action space, 0 to {self.num_actions - 1}")
        return indices

    def play(
        self, states: S, actions: Any, legal: Array | None = None, *, strict: bool = False, in_place: bool = False
    ) -> S:
        """`step`, checked. An illegal action forfeits, or raises if the options or `strict` say so.

        A finished game ignores its action. Pass `legal` if it is already computed, and `in_place` if `states` may be
        overwritten. They are left as they were if this raises.
        """
        actions = self.check_actions(actions, len(states.player))
        is_legal = _bits_at(self.legal(states) if legal is None else legal, actions)
        if np.count_nonzero(is_legal) == len(actions) and not np.count_nonzero(states.ending):
            return self.step_in_place(states, actions) if in_place else self.step(states, actions)
        frozen = ((states.ending != PLAYING) | (is_legal == 0)).nonzero()[0]
        illegal = frozen[states.ending[frozen] == PLAYING]
        if len(illegal):
            self.allow_forfeit(states.player[illegal[0]], int(actions[illegal[0]]), strict)
        after = self.step(states, actions)
        after.assign(frozen, states.select(frozen))
        after.ending[illegal] = ILLEGAL_MOVE
        after.winner[illegal] = 1 - self.sides[states.player[illegal]]
        return after

    def allow_forfeit(self, player: int, action: int, strict: bool) -> None:
        """Return if this illegal action is to lose the game. Raise if it is an error."""
        if strict or self.options.on_illegal == "raise":
            agent = self.agents[player]
            raise IllegalMoveError(f"{agent} cannot play action {action} ({self.describe(action)}) in this position")


def _bits_at(legal: Array, actions: Array) -> Array:
    """Each game's bit for its action, which is zero if that is illegal."""
    count = len(actions)
    words = legal[0] if len(legal) == 1 else legal.take((actions >> _WORD_SHIFT) * count + np.arange(count))
    return words.view(np.int64) & _BIT_IN_WORD.take(actions)
