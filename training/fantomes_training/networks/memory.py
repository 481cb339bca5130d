"""The parts of a player, and what they remember or learn. This module does not load torch."""

from fantomes.memory import Memory


def agents_in(player: object) -> list[object]:
    """It, then its `members` or the `agent` that it wraps, and so on, always in the same order."""
    members = getattr(player, "members", None)
    inner = members if isinstance(members, list | tuple) else [getattr(player, "agent", None)]
    return [player, *(each for member in inner if member is not None for each in agents_in(member))]


def learns(player: object) -> bool:
    """Whether it plays differently for the games that it has finished."""
    return any(getattr(each, "learns", False) for each in agents_in(player))


def lesson_of(player: object) -> str | None:
    """What it has learned of its opponent, if it can say."""
    return getattr(player, "learned", str)() if learns(player) else None


def memories_in(player: object) -> list[Memory]:
    memories = (getattr(each, "memory", None) for each in agents_in(player))
    return list(dict.fromkeys(memory for memory in memories if isinstance(memory, Memory) and memory.size))
