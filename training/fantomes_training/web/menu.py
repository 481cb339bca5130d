"""What the menu offers: the variants of each game, which are built in, the command line's or an agent's."""

from collections.abc import Mapping, Sequence
from typing import Any

from fantomes.errors import FantomesError, brief, known_name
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
    words = ", ".join(owner if isinstance(v, dict) else f"{key}={v}" for key, v in options.items() if v is not None)
    return next((name for name, each in answers.items() if each == options), words), options


def present(game: Game[Any]) -> Presenter:
    """For a game whose rules did not come from the menu."""
    kind, settings = PRESENTERS[game.name], game.settings()
    return kind(game, {question: _answer(each, settings, "Its own")[0] for question, each in kind.menu.items()})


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
    """The page sends answers to the menu's questions, never options: the option `board` may be a path."""

    def __init__(
        self, game: str | None, agents: Sequence[Spec], rules: Json, position: str | None, networks: Networks = None
    ) -> None:
        """`rules` and `position` are the defaults of `game`, on which the menu opens. All is checked now."""
        game = _implied_game(rules, position) if game is None else game_class(game).name
        self._first, self._position = game or next(iter(PRESENTERS)), position
        self.roster = Roster(agents, game, networks)
        self._defaults = {name: make_game(name, **rules if name == self._first else {}) for name in PRESENTERS}
        self._questions: dict[str, dict[str, dict[str, Json]]] = {name: {} for name in PRESENTERS}
        if position is not None:
            self._defaults[self._first].parse_position(position)
            self._questions[self._first][_START] = {_GIVEN_POSITION: {}, "The beginning": {}}
        for name, kind in PRESENTERS.items():
            for question, built_in in kind.menu.items():
                answers = dict([_answer(built_in, self._defaults[name].settings(), "Yours")]) | built_in
                for agent, settings in self.roster.rules(name).items():
                    answers.setdefault(*_answer(answers, settings, f"That of {agent}"))
                self._questions[name][question] = answers

    def describe(self) -> Json:
        """`made_for` has the answers that suit each agent."""
        games = {}
        for name, kind in PRESENTERS.items():
            questions = self._questions[name]
            games[name] = {key: getattr(kind, key) for key in ("title", "seats", "sides", "line_ups")}
            games[name]["questions"] = {question: list(answers) for question, answers in questions.items()}
            games[name]["made_for"] = {
                agent: {question: _answer(questions[question], settings, agent)[0] for question in kind.menu}
                for agent, settings in self.roster.rules(name).items()
            }
        return {"games": games, "first": self._first}

    def choose(self, game: str, given: Mapping[str, str]) -> Presenter:
        """A question that is not answered takes its first answer."""
        game = known_name("game", game, PRESENTERS)
        questions, options = self._questions[game], self._defaults[game].settings()
        answers = {question: next(iter(each)) for question, each in questions.items()} | dict(given)
        for question, answer in answers.items():
            if answer not in questions.get(question, ()):
                raise FantomesError(f"the menu has no answer {brief(answer)} to {brief(question)}; reload the page")
            options |= questions[question][answer]
        return PRESENTERS[game](make_game(game, **options), answers)

    def opening(self, presenter: Presenter) -> Replay | None:
        """Where a game starts, if not from a deal."""
        if self._position is None or presenter.answers.get(_START) != _GIVEN_POSITION:
            return None
        try:
            presenter.game.parse_position(self._position)
        except FantomesError:  # its message quotes the position, secrets included
            raise FantomesError("your position cannot arise in this variant; start from the beginning") from None
        return Replay(presenter.game, self._position, [], [])
