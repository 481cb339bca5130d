"""Each kind of spec: what it implies of the game to play, and how it loads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError
from fantomes.game import Game
from fantomes.traits import check_fit, game_of, warn_of_other_rules
from fantomes_training.agents.checkpoint import read_manifest
from fantomes_training.agents.imports import import_agent
from fantomes_training.config import Play
from fantomes_training.games import profile_of

if TYPE_CHECKING:
    from fantomes_training.networks.network import NetworkFactory


@dataclass(frozen=True)
class Loading:
    """What a caller may choose besides the spec."""

    network: NetworkFactory | None = None
    play: Mapping[str, Any] = field(default_factory=dict)  # in place of a checkpoint's own
    budget: int | None = None  # of a search


AS_IT_IS = Loading()


class Implied(NamedTuple):
    game: str | None = None  # None if it could be any
    options: Mapping[str, Any] = {}
    fallback: str | None = None  # the game to play if no other agent implies one


class Source(ABC):
    """A spec that has been read. Reading one runs no code; where `runs_code`, all else may."""

    runs_code = False

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def implied(self) -> Implied: ...

    @property
    def weights(self) -> dict[str, str]:
        """The hash of each network in it, by name."""
        return {}

    def takes(self) -> set[str]:
        """The arguments of `load_agent` that have an effect on it."""
        return set()

    def check_game(self, game: str) -> None:
        if (own := self.implied().game) not in (None, game):
            raise FantomesError(f"{self.name} plays {own}, not {game}")

    def load(self, game: Game[Any], loading: Loading = AS_IT_IS) -> Agent:
        self.check_game(game.name)
        return self._load(game, loading)

    @abstractmethod
    def _load(self, game: Game[Any], loading: Loading) -> Agent: ...


class Scripted(Source):
    def __init__(self, name: str, games: list[str]) -> None:
        super().__init__(name)
        self._games = games

    def implied(self) -> Implied:
        return Implied(self._games[0] if len(self._games) == 1 else None)

    def _load(self, game: Game[Any], loading: Loading) -> Agent:
        return game.scripted(self.name)


class Checkpoint(Source):
    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name)
        self.folder, self.manifest = folder, read_manifest(folder)

    def implied(self) -> Implied:
        return Implied(self.manifest.game, self.manifest.options)

    @property
    def weights(self) -> dict[str, str]:
        return {self.name: self.manifest.files["weights.safetensors"].sha256[:16]}

    def takes(self) -> set[str]:
        return {*Play.model_fields, *([] if self.manifest.network else ["network"])}

    def check_game(self, game: str) -> None:
        if game != self.manifest.game:
            raise FantomesError(f"{self.name} is a checkpoint for another game: {self.manifest.game}, not {game}")

    def _load(self, game: Game[Any], loading: Loading) -> Agent:
        from fantomes_training.agents.trained import checkpoint_agent

        warn_of_other_rules(self.manifest.options, game, self.name)
        return checkpoint_agent(self.folder, self.manifest, game, loading.network, loading.play)


class Ready(Source):
    """An agent that exists whatever the game: it can only be asked what it was made for."""

    agent: Agent

    def implied(self) -> Implied:
        game = game_of(self.agent)
        return Implied() if game is None else Implied(game.name, game.settings())

    def _load(self, game: Game[Any], loading: Loading) -> Agent:
        check_fit(self.agent, game, self.name)
        return self.agent


class Given(Ready):
    def __init__(self, agent: Agent) -> None:
        super().__init__(type(agent).__name__)
        self.agent = agent


class Imported(Ready):
    runs_code = True

    @cached_property
    def agent(self) -> Agent:  # type: ignore[override]
        return import_agent(self.name)


class Zip(Ready):
    runs_code = True

    @cached_property
    def agent(self) -> Agent:  # type: ignore[override]
        from fantomes_training.agents.sb3_policy import load_zip

        return load_zip(user_path(self.name))


class Compounded(Source):
    """`PREFIX:SPEC,SPEC`, which the profile of each of `games` builds."""

    def __init__(self, name: str, games: list[str], prefix: str, members: list[Source]) -> None:
        super().__init__(name)
        self._games, self._prefix, self._members = games, prefix, members
        self.runs_code = any(member.runs_code for member in members)

    def implied(self) -> Implied:
        implied = [member.implied() for member in self._members]
        game = self._games[0] if len(self._games) == 1 else next((each.game for each in implied if each.game), None)
        return Implied(game, next((each.options for each in implied if each.options), {}), self._games[0])

    def check_game(self, game: str) -> None:
        super().check_game(game)
        if game not in self._games:
            raise FantomesError(f"{self.name} plays {' or '.join(self._games)}, not {game}")

    def takes(self) -> set[str]:
        return {"budget"}.union(*(member.takes() for member in self._members))

    def _load(self, game: Game[Any], loading: Loading) -> Agent:
        members = [member.load(game, loading) for member in self._members]
        try:
            return profile_of(game.name).compounds[self._prefix].build(game, members, loading.budget)
        except FantomesError as error:
            raise FantomesError(f"{self.name}: {error}") from None
