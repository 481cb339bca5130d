"""What a vector environment answers for each of its games, as if each were an environment of its own."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from fantomes.adapters.screen import Screen
from fantomes.layout import Array
from fantomes.versus import Versus

_METHODS = ("action_masks", "render", "get_wrapper_attr", "set_wrapper_attr")


class Members:
    def __init__(self, vector: Any, versus: Versus, screen: Screen) -> None:
        self._vector, self._versus, self._screen = vector, versus, screen
        self._attributes: dict[tuple[int, str], Any] = {}  # what users have set, by row and name

    def action_masks(self, row: int) -> Array:
        mask: Array = self._versus.game.action_mask(self._versus.states.select(row))[0].view(bool)
        return mask

    def render(self, row: int) -> Any:
        """The game as the learner sees it."""
        return self._screen.show(self._versus.states.select(row), int(self._versus.seats[row]))

    def get_wrapper_attr(self, row: int, name: str) -> Any:
        if (row, name) in self._attributes:
            return self._attributes[row, name]
        if name in _METHODS:
            return partial(getattr(self, name), row)
        return getattr(self._vector, f"single_{name}" if hasattr(self._vector, f"single_{name}") else name)

    def set_wrapper_attr(self, row: int, name: str, value: Any) -> None:
        self._attributes[row, name] = value

    def call(self, rows: Iterable[int], name: str, /, *args: Any, **kwargs: Any) -> list[Any]:
        """Each game's attribute, or what it returns if it is a method."""
        if name not in _METHODS and callable(getattr(type(self._vector), name, None)):
            raise AttributeError(f"the games are one batch, so {name} is for all; each has {', '.join(_METHODS)}")
        found = (self.get_wrapper_attr(row, name) for row in rows)
        return [each(*args, **kwargs) if callable(each) else each for each in found]
