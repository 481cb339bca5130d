"""Our agents as OpenSpiel's bots, and its bots as our agents."""

from collections import OrderedDict

import numpy as np
import pyspiel

from fantomes.agents import Agent, first_game_number
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief
from fantomes.layout import Array
from fantomes.openspiel.game import SpielGame, SpielState
from fantomes.openspiel.recall import Turn, recall

_GAMES_REMEMBERED = 4096


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """A bot that plays as `agent` does, from the observation of the player to move. It takes any seat."""

    def __init__(self, agent: Agent, seed: int | None = None) -> None:
        super().__init__()
        if not isinstance(agent, Agent):
            raise FantomesError(f"AgentBot takes an agent, such as load_agent returns, not {brief(agent)}")
        self._agent, self._rng, self._number = agent, make_rng(seed), first_game_number()
        self._played: list[int] = []

    def restart(self) -> None:
        self._number, self._played = self._number + 1, []

    def restart_at(self, state: SpielState) -> None:
        self.restart()

    def step(self, state: SpielState) -> int:
        if not isinstance(state, SpielState) or state.current_player() < 0:
            raise FantomesError("AgentBot plays in a fantomes game, when a player is to move")
        moment, history = state.moment, state.history()
        if history[: len(self._played)] != self._played:  # another game, though nobody said so
            self.restart()
        game, ids = moment.chance.game, np.array([self._number * state.num_players() + moment.player])
        chosen = self._agent.act(game.observe(moment.state), game.action_mask(moment.state), self._rng, games=ids)
        self._played = [*history, int(game.check_actions(chosen, 1)[0])]
        return self._played[-1]


class BotAgent:
    """An agent that plays as `bot` does in `spiel_game`, which has the rules of the games that it will be given.

    The bot never gets the true state. It gets one drawn from those that agree with what the agent has seen.
    """

    games_at_once = 1  # a bot takes one state at a time anyway, and `recall` is fastest on one game

    def __init__(self, spiel_game: SpielGame, bot: pyspiel.Bot) -> None:
        if not isinstance(spiel_game, SpielGame):
            raise FantomesError(f"BotAgent takes a fantomes game from pyspiel.load_game, not {brief(spiel_game)}")
        self._spiel_game, self._bot, self.game = spiel_game, bot, spiel_game.chance.game
        self._pasts: OrderedDict[int, tuple[int, tuple[Turn, ...]]] = OrderedDict()  # by id: the seat and its turns

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        if games is None:
            raise FantomesError("BotAgent needs `games`, one id per row, to follow each game from its start")
        if np.shape(observations)[1:] != (self.game.layout.size,):
            raise FantomesError(f"this bot plays {self.game.name}, and these observations are of another game")
        rows = zip(np.asarray(games).tolist(), np.asarray(observations, np.int8), strict=True)
        return np.array([self._step(number, observation.tobytes(), rng) for number, observation in rows], np.int64)

    def _step(self, number: int, observation: bytes, rng: np.random.Generator) -> int:
        past = self._pasts.pop(number, None)
        for player, turns in [past] if past else [(seat, ()) for seat in range(len(self.game.agents))]:
            games = recall(self._spiel_game.chance, player, turns, observation)
            if len(games) and games.states.player[0] == player:
                state = self._spiel_game.state_after(games.history(int(rng.integers(len(games)))))
                action = int(self._bot.step(state))
                self._pasts[number] = (player, (*turns, Turn(observation, action)))
                if len(self._pasts) > _GAMES_REMEMBERED:
                    self._pasts.popitem(last=False)
                return action
        raise FantomesError(
            f"no game of {self._spiel_game} gives this observation; "
            "load the bot's game with the rules of the match, and let it play each game from the start"
        )
