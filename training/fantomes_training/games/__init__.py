"""One folder per game, and one `Profile` through which the rest of the package reaches it."""

from fantomes_training.games.geister import GeisterProfile
from fantomes_training.games.ludicitude import LudicitudeProfile
from fantomes_training.games.profile import Profile

PROFILES: dict[str, Profile] = {"geister": GeisterProfile(), "ludicitude": LudicitudeProfile()}


def profile_of(game: str) -> Profile:
    """A game needs no profile of its own."""
    return PROFILES.get(game) or Profile()
