"""What the page needs from a game: its menu, and a way to turn one seat's observations into things to draw."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game, States
from fantomes.layout import Array

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Sight:
    """One seat's observation of one position. Scenes and notes are made from nothing else, so they cannot leak."""

    seat: int
    revealed: bool
    observation: Array  # (1, size)
    parts: dict[str, Array]

    @classmethod
    def of(cls, game: Game[Any], state: States, seat: int, revealed: bool = False) -> Self:
        observation = game.observe(state, np.array([seat]), reveal=revealed)
        return cls(seat, revealed, observation, game.layout.unpack(observation[0]))


@dataclass(frozen=True)
class Story:
    """A game up to one position, with nothing hidden, and who is looking at it."""

    states: Sequence[States]
    actions: Sequence[int]
    agents: Mapping[int, Agent]  # by seat
    seat: int
    revealed: bool


class Presenter(ABC):
    title: ClassVar[str]
    seats: ClassVar[tuple[str, ...]]  # the names that the page gives to `Game.agents`
    sides: ClassVar[tuple[str, str]]
    victories: ClassVar[tuple[str, str]]  # by side
    endings: ClassVar[dict[str, str]]  # in words, which may name the {winner} and the {loser}
    line_ups: ClassVar[dict[str, tuple[int, ...]]]  # the seats that people take
    # For each question of the menu, its answers and the options that they set. The first answer is the default.
    menu: ClassVar[dict[str, dict[str, Json]]]
    notes_are_public: ClassVar[bool] = False  # whether every seat is told the same of a move

    def __init__(self, game: Game[Any], answers: Mapping[str, str]) -> None:
        """`answers` are the game's options in the menu's words."""
        self.game, self.answers = game, answers

    @property
    @abstractmethod
    def hides(self) -> bool:
        """Whether one side knows something that the other does not."""

    @abstractmethod
    def scene(self, before: Sight, now: Sight) -> Json:
        """What to draw, with the move that led here. At the start of a game, `before` is `now`."""

    @abstractmethod
    def note(self, before: Sight, now: Sight) -> str:
        """The move between two positions, in words."""

    @abstractmethod
    def prompt(self, sight: Sight) -> str:
        """What the person to move is asked to do."""

    def warning(self, sight: Sight) -> str | None:
        """What the person to move must not overlook, whatever else the page says."""
        return None

    @abstractmethod
    def move(self, sight: Sight, action: int) -> Json:
        """A legal action: its `words`, and the places to press for it, or its `button`."""

    def lock_for(self, agent: Agent) -> AbstractContextManager[Any]:
        """To be held while the agent acts, if it shares something with other games."""
        return nullcontext()

    def unnoticed(self, state: States, seat: int) -> bool:
        """Whether `seat` must not learn that the game passed through this position."""
        return False

    @abstractmethod
    def insight_kind(self, agents: Mapping[int, Agent]) -> str | None:
        """What `insight` gives with these agents at the table, if anything."""

    @abstractmethod
    def insight(self, story: Story) -> Json:
        """A look beneath the last position of `story`. It must depend on nothing that is hidden from its viewer."""

    def solve(self, story: Story) -> tuple[list[int], list[Json]] | None:
        """If the game has a solver: side 0's result under best play in each position, and the moves that changed it."""
        return None
