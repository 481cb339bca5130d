"""What the menu offers: the variants of each game (built in, the command line's, each agent's), and their players."""

from collections.abc import Mapping, Sequence
from typing import Any

from fantomes.errors import FantomesError, known_name, unknown
from fantomes.game import Game
from fantomes.registry import GAMES, game_class, make_game
from fantomes.replay import Replay
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec
from fantomes_training.web.geister import GeisterPresenter
from fantomes_training.web.ludicitude import LudicitudePresenter
from fantomes_training.web.presenter import Json, Presenter
from fantomes_training.web.roster import Roster

PRESENTERS: dict[str, type[Presenter]] = {"geister": GeisterPresenter, "ludicitude": LudicitudePresenter}
_START, _GIVEN_POSITION = "Start from", "Your position"


def _answer(answers: Mapping[str, Json], settings: Json, owner: str) -> tuple[str, Json]:
    """The one of a question's answers that `settings` give, or else a new one. A board is named after its `owner`."""
    options = {key: settings[key] for key in next(iter(answers.values()))}
    words = ", ".join(owner if isinstance(value, dict) else f"{key}={value}" for key, value in options.items())
    return next((name for name, each in answers.items() if each == options), words), options


def present(game: Game[Any]) -> Presenter:
    """For a game whose rules did not come from the menu."""
    kind, settings = PRESENTERS[game.name], game.settings()
    return kind(game, {question: _answer(each, settings, "Its own")[0] for question, each in kind.menu.items()})


class Variants:
    """The page sends answers to the menu, never options: the option `board` may be a path."""

    def __init__(self, game: Game[Any], position: str | None, agents_rules: Mapping[str, Json]) -> None:
        """The rules of `game` and `position` are the defaults. The rules of every agent are offered too."""
        self._name, self._settings, self._position = game.name, game.settings(), position
        self.questions: dict[str, dict[str, Json]] = {}
        self.made_for: dict[str, dict[str, str]] = {agent: {} for agent in agents_rules}  # the answers that suit each
        if position is not None:
            game.parse_position(position)
            self.questions[_START] = {_GIVEN_POSITION: {}, "The beginning": {}}
        for question, built_in in PRESENTERS[game.name].menu.items():
            answers = dict([_answer(built_in, self._settings, "Yours")]) | built_in
            for agent, settings in agents_rules.items():
                answer, options = _answer(answers, settings, f"That of {agent}")
                answers[answer], self.made_for[agent][question] = options, answer
            self.questions[question] = answers

    def describe(self) -> Json:
        kind = PRESENTERS[self._name]
        names = {"title": kind.title, "seats": kind.seats, "sides": kind.sides, "line_ups": kind.line_ups}
        questions = {question: list(answers) for question, answers in self.questions.items()}
        return names | {"questions": questions, "made_for": self.made_for}

    def choose(self, given: Mapping[str, str]) -> Presenter:
        for question, answer in given.items():
            if question not in self.questions:
                raise FantomesError(unknown("question", question, self.questions))
            if answer not in self.questions[question]:
                raise FantomesError(unknown(f"answer to {question!r}:", answer, self.questions[question]))
        answers = {question: given.get(question, next(iter(each))) for question, each in self.questions.items()}
        options = dict(self._settings)
        for question, answer in answers.items():
            options |= self.questions[question][answer]
        return PRESENTERS[self._name](make_game(self._name, **options), answers)

    def opening(self, presenter: Presenter) -> Replay | None:
        """Where a game starts, if not from a deal."""
        if self._position is None or presenter.answers[_START] != _GIVEN_POSITION:
            return None
        try:
            presenter.game.parse_position(self._position)
        except FantomesError:  # its message quotes the position, secrets included
            raise FantomesError("your position cannot arise in this variant; start from the beginning") from None
        return Replay(presenter.game, self._position, [], [])


def _implied_game(rules: Mapping[str, Any], position: str | None) -> str | None:
    """The game that has the first of these rules, or else the one whose positions look like this one."""
    owners = {key: name for name, game in GAMES.items() for key in game().settings() if key != "on_illegal"}
    for key in rules:
        if (rule := known_name("rule", key, [*owners, "on_illegal"])) in owners:
            return owners[rule]
    if position is not None:
        return "ludicitude" if "=" in position else "geister"
    return None


class Menu:
    def __init__(
        self, game: str | None, agents: Sequence[Spec], rules: Json, position: str | None, networks: Networks
    ) -> None:
        """`rules` and `position` are for `game`, on which the menu opens. All is checked now."""
        game = _implied_game(rules, position) if game is None else game_class(game).name
        self._first = game or next(iter(PRESENTERS))
        self.roster, self._variants = Roster(agents, game, networks), {}
        for name in PRESENTERS:
            own_rules, own_position = (rules, position) if name == self._first else ({}, None)
            self._variants[name] = Variants(make_game(name, **own_rules), own_position, self.roster.rules(name))

    def describe(self) -> Json:
        return {"games": {name: each.describe() for name, each in self._variants.items()}, "first": self._first}

    def variants(self, game: str) -> Variants:
        return self._variants[known_name("game", game, self._variants)]

    def offers(self, game: Game[Any]) -> list[list[Json]]:
        """For each seat, the agents that can take it."""
        seats = (self.roster.offers(game, seat) for seat in range(len(game.agents)))
        return [[{"name": o.name, "source": o.source, "fits": o.fits(game)} for o in offers] for offers in seats]
