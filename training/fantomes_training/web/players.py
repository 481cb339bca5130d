"""The page has a player for each seat, and a replay has one name for each side. This turns either into the other."""

from collections.abc import Callable, Sequence
from typing import Any

from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes_training.agents.spec_tree import SpecTree, parse_spec

PERSON = "person"  # in a replay, the name of a player who is no agent
_AND = " and "  # between the two players of one side


def tree_of(player: str) -> SpecTree:
    """A player's name as a spec. A replay's names may be any text, so the disk is not asked about them."""
    try:
        return parse_spec(player, on_disk=False)
    except FantomesError:
        return SpecTree(player)


def _seats_of(game: Game[Any], side: int) -> list[int]:
    return [seat for seat, own_side in enumerate(game.sides) if own_side == side]


def side_names(game: Game[Any], players: Sequence[str | None]) -> list[str]:
    """A side whose seats have different players names them in order, as in "person and perfect"."""
    names = []
    for side in range(2):
        distinct = dict.fromkeys(players[seat] or PERSON for seat in _seats_of(game, side))
        names.append(_AND.join(distinct))
    return names


def seat_names(game: Game[Any], sides: Sequence[str], is_offered: Callable[[str], bool]) -> list[str]:
    """The reverse of `side_names`. `is_offered` says whether a name is that of one of the page's agents."""
    names = [sides[side] for side in game.sides]
    for side, name in enumerate(sides):
        seats = _seats_of(game, side)
        if len(seats) == 2 and not is_offered(name):
            names[seats[0]], names[seats[1]] = _split_pair(name, is_offered)
    return names


def _split_pair(name: str, is_offered: Callable[[str], bool]) -> tuple[str, str]:
    """The two players in a side's name, which may be a `team:` or have an "and".

    A folder's name may itself contain "and", so the split that gives the most known players wins.
    """

    def known_players(pair: tuple[str, str]) -> int:
        return sum(player == PERSON or is_offered(player) for player in pair)

    tree = tree_of(name)
    if tree.name == "team" and tree.members:
        return str(tree.members[0]), str(tree.members[1])
    parts = name.split(_AND, maxsplit=8)  # a replay's names may be any text
    pairs = [(_AND.join(parts[:cut]), _AND.join(parts[cut:])) for cut in range(1, len(parts))]
    return max(pairs, key=known_players, default=(name, name))
