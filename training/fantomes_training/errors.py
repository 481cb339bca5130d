"""The errors that are not the fault of a user's input."""


class TrainingError(RuntimeError):
    """A run that had to stop. Its last checkpoint is intact."""


class Interrupted(KeyboardInterrupt):
    """A run that a signal stopped, raised once it is saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class Abandoned(Exception):
    """Long work before a rollout, given up for a signal with the run's state as it was."""
