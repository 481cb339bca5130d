"""The shipped endgames, in each of which best play needs a bluff. They are for measuring, never for training."""

from pathlib import Path
from typing import Annotated

from fantomes.documents import read_yaml
from fantomes.geister.endgames.endgame import Endgame
from fantomes.schema import Schema, Whole, readable_up_to

FORMAT = 1
PATH = Path(__file__).with_name("shipped.yaml")


class _Entry(Schema):
    position: str
    plies: Whole


class _File(Schema):
    format_version: Annotated[Whole, readable_up_to(FORMAT)]
    endgames: tuple[_Entry, ...]


def shipped_endgames() -> list[Endgame]:
    """Always the same ones, in the same order: the shortest first."""
    return [Endgame(entry.position, entry.plies) for entry in _File.parse(read_yaml(PATH), str(PATH)).endgames]
