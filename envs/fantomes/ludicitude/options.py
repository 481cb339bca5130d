"""Ludicitude's options."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fantomes.game import Options
from fantomes.ludicitude.board import BOARDS, Board, BoardFile, resolve_board
from fantomes.schema import Whole

MOST_ROUNDS = 10_000


class LudicitudeOptions(Options):
    board: Annotated[str | BoardFile, BeforeValidator(resolve_board)] = "pinwheel"
    """`pinwheel`, `cross`, the path of a board file, or such a file's content."""
    target: Whole = Field(default=2, ge=2, le=3)
    """The dice that Pacman must place: 2 or 3. With `teleport` it is 3."""
    teleport: bool = False
    """Pacman picks a key, and may twice jump between cards that bear it."""
    capture: Literal["contact", "trap"] = "contact"
    """`contact`: a ghost may step onto Pacman. `trap`: the ghosts win only by leaving him no move."""
    view_radius: Whole | None = Field(default=None, ge=2, le=31)
    """A side sees enemy pawns only within this many links of its own."""
    hidden_objectives: bool = False
    """The ghosts see an objective only once its die is placed."""
    max_rounds: Whole = Field(default=30, ge=1, le=MOST_ROUNDS)
    """The game is drawn after this many rounds."""

    @model_validator(mode="before")
    @classmethod
    def _default_target(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if key != "target" or value is not None}

    @model_validator(mode="after")
    def _teleport_needs_three_dice(self) -> Self:
        if self.teleport and "target" not in self.model_fields_set:
            object.__setattr__(self, "target", 3)
        if self.teleport and self.target != 3:
            raise ValueError("teleport needs 3 dice; leave target out, or set it to 3")
        return self

    @property
    def fully_visible(self) -> bool:
        return self.view_radius is None and not self.hidden_objectives

    def build_board(self) -> Board:
        return BOARDS[self.board] if isinstance(self.board, str) else Board.of(self.board.black, self.board.links)
