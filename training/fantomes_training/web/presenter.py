"""What the page needs from a game: its menu, and a way to turn one seat's observations into things to draw."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from fantomes.agents import Agent
from fantomes.game import Game, States

Json: TypeAlias = dict[str, Any]


class Sight:
    """One seat's observation of one position. Scenes and notes are made from nothing else, so they cannot leak."""

    def __init__(self, game: Game[Any], state: States, seat: int, revealed: bool = False) -> None:
        self.seat = seat
        self.revealed = revealed  # whether it shows what the rules hide from the seat
        self.observation = game.observe(state, np.array([seat]), reveal=revealed)  # (1, size)
        self.parts = game.layout.unpack(self.observation[0])


class Presenter(ABC):
    """One game under one set of rules, in the page's terms. Its seats must take turns in the order of `seats`."""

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
        self.game = game
        self.answers = answers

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

    def winning_move(self, sight: Sight) -> int | None:
        """An action that wins at once whatever is hidden, if the prompt announces one."""
        return None

    def decides_again(self, sight: Sight, action: int) -> bool:
        """Whether the mover expects to have the next decision too."""
        return False

    def unnoticed(self, state: States, seat: int) -> bool:
        """Whether `seat` must not learn that the game passed through this position."""
        return False

    @abstractmethod
    def insight_kind(self, agents: Mapping[int, Agent]) -> str | None:
        """What the page may show beneath a position with these agents at the table: `beliefs`, `verdict` or nothing."""

    def beliefs(self, state: States, agents: Mapping[int, Agent], viewer: Sight) -> Json:
        """What the agents, by seat, make of the secrets. It must depend on nothing that is hidden from the viewer."""
        return {}

    def verdict(self, positions: Sequence[Any], actions: Sequence[int]) -> Json:
        """If the game has a solver: side 0's `results` under best play, and the `mistakes` that changed them."""
        return {}
