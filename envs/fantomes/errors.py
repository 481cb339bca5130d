"""The errors that a user's input can cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral

FULL_INSTALL = "the full package, with torch: run `pip install .` at the root of the repository"


class FantomesError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the fix.

    It writes an argument as `name=` or `name=value`, in backticks, which the command line shows as its flag.
    """


class IllegalMoveError(FantomesError):
    """An action that is in the action space but that the rules forbid in this position."""


@contextmanager
def errors_of(source: object) -> Iterator[None]:
    """Start the message of any `FantomesError` with the file, or the other input, that caused it."""
    try:
        yield
    except FantomesError as error:
        raise FantomesError(f"{source}: {error}") from None


def brief(value: object) -> str:
    """A value as an error message quotes it: on one line, and never long."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    choices = list(known)
    nearest = get_close_matches(str(name)[:80].lower(), choices, n=1)
    fix = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {brief(name)}; {fix}"


def known_name(kind: str, name: object, known: Iterable[str]) -> str:
    """The one of our own names that `name` is, in any letter case."""
    choices = list(known)
    for choice in choices:
        if isinstance(name, str) and name.casefold() == choice.casefold():
            return choice
    raise FantomesError(unknown(kind, name, choices))


def check_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise FantomesError(f"{name} should be a whole number, {least} or more, not {brief(value)}")
    return int(value)
