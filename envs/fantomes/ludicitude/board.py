"""Ludicitude's board and options. A set of cards is an integer with bit k for card k."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fantomes.documents import Written, read_yaml
from fantomes.errors import FantomesError, brief, unknown
from fantomes.game import Options
from fantomes.layout import Array, pack_bits
from fantomes.schema import Schema, Whole, readable_up_to

CARDS = 24
NOWHERE = CARDS  # the place of a pawn that is not yet placed; tables have a row for it
TRACKS = OUTER, MIDDLE, INNER = range(12), range(12, 20), range(20, 24)
TRACK_OF = np.repeat(np.arange(3), [len(track) for track in TRACKS])
ALL_CARDS = (1 << CARDS) - 1
BOARD_FORMAT = 1
MOST_ROUNDS = 10_000
_BLACK = (12, 14, 16, 18)


def card_set(cards: Iterable[int]) -> int:
    return sum(1 << int(card) for card in set(cards))


def cards_in(cards: int) -> list[int]:
    return [card for card in range(CARDS) if cards >> card & 1]


def members(cards: Array) -> Array:
    """Sets of cards as bool of shape (..., 24)."""
    octets = np.ascontiguousarray(cards, np.int64)[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=CARDS, bitorder="little").view(bool)


class BoardFile(Schema):
    format_version: Annotated[Whole, readable_up_to(BOARD_FORMAT)] = BOARD_FORMAT
    """The version of the board format."""
    black: tuple[Whole, ...] = _BLACK
    """The four black cards."""
    links: tuple[tuple[Whole, Whole], ...] = Field(max_length=200)
    """Pairs of cards on different tracks, at least one of them black."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for card in chain(self.black, *self.links):
            if not 0 <= card < CARDS:
                raise ValueError(f"unknown card {card}; cards are numbered 0 to 23")
        if len(self.black) != 4 or len(set(self.black)) != 4:
            raise ValueError(f"black: a board has four different black cards, not {brief(list(self.black))}")
        for a, b in self.links:
            if a not in self.black and b not in self.black:
                raise ValueError(f"links: {a}-{b} has no black card; the black cards are {list(self.black)}")
            if TRACK_OF[a] == TRACK_OF[b]:
                raise ValueError(f"links: {a}-{b} stays on one track; a link joins two tracks")
        joined = {frozenset(TRACK_OF[list(link)]) for link in self.links}
        for track, name in enumerate(("outer", "middle", "inner")):
            if not any(track in pair for pair in joined):
                raise ValueError(f"the board is disconnected: no link reaches the {name} track")
        return self


@dataclass(frozen=True)
class Board:
    """Three tracks, four black cards and their links."""

    black: tuple[int, ...]
    links: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, black: Iterable[int], links: Iterable[tuple[int, int]]) -> Self:
        return cls(tuple(sorted(black)), tuple(sorted({(min(link), max(link)) for link in links})))

    @cached_property
    def adjacent(self) -> Array:
        """(24, 24) bool: one link apart, along a track or across."""
        adjacent = np.zeros((CARDS, CARDS), bool)
        for track in TRACKS:
            adjacent[track, np.roll(track, 1)] = True
        for a, b in self.links:
            adjacent[a, b] = True
        return adjacent | adjacent.T

    @cached_property
    def distance(self) -> Array:
        """(24, 24) int8: the fewest links between two cards."""
        distance = np.where(self.adjacent, 1, CARDS * (1 - np.eye(CARDS))).astype(np.int8)
        for via in range(CARDS):
            distance = np.minimum(distance, distance[:, via, None] + distance[via])
        return distance

    def within(self, links: int) -> Array:
        """(25,): for each place, the set of cards at most `links` links away."""
        return np.append(pack_bits(self.distance <= links), 0)

    @cached_property
    def neighbours(self) -> Array:
        """(25,): for each place, the set of cards one link away."""
        return np.append(pack_bits(self.adjacent), 0)

    @cached_property
    def symmetries(self) -> Array:
        """(symmetries, 24): where each card goes when the tracks are turned or flipped and the links still match."""
        images = np.array([np.concatenate(tracks) for tracks in product(*map(_turns_and_flips, TRACKS))])
        keeps_links = (self.adjacent[images[:, :, None], images[:, None, :]] == self.adjacent).all(axis=(1, 2))
        return images[keeps_links & np.isin(images[:, self.black], self.black).all(axis=1)]


def _turns_and_flips(track: range) -> list[Array]:
    return [np.roll(track[::way], by) for way in (1, -1) for by in range(len(track))]


BOARDS = {
    "pinwheel": Board.of(_BLACK, [(12, 0), (16, 6), (14, 21), (18, 23)]),
    "cross": Board.of(_BLACK, [(12, 0), (14, 3), (16, 6), (18, 9), (12, 20), (14, 21), (16, 22), (18, 23)]),
}


def resolve_board(board: object) -> str | BoardFile:
    """A built-in board's name as it is; a file's or a mapping's content, checked."""
    if isinstance(board, Written):
        board = board.text
    if isinstance(board, BoardFile) or (isinstance(board, str) and board in BOARDS):
        return board
    if isinstance(board, Mapping):
        return BoardFile.parse(board, "the board")
    if not isinstance(board, str | PathLike):
        raise FantomesError(f"should be {', '.join(BOARDS)} or the path of a YAML file, not {brief(board)}")
    if isinstance(board, str) and board.isalnum() and not (len(board) < 200 and Path(board).exists()):
        if board.lower() in BOARDS:
            return board.lower()
        raise FantomesError(f"{unknown('board', board, BOARDS)} Or give the path of a YAML file.")
    return BoardFile.parse(read_yaml(Path(board)), str(board))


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
