"""What ends a run, and errors that say where they arose."""

from collections.abc import Iterator
from contextlib import contextmanager


class TrainingError(RuntimeError):
    """A run that had to stop. Its last checkpoint is intact."""


class Interrupted(KeyboardInterrupt):
    """A run that a signal stopped, raised once it is saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.signal_number, str(self))


@contextmanager
def prefixed(place: object) -> Iterator[None]:
    """A user's mistake within the block names the file or the key that it came from."""
    from fantomes.errors import FantomesError  # not above, so that `--help` does not load the games

    try:
        yield
    except FantomesError as error:
        raise FantomesError(f"{place}: {error}") from None
