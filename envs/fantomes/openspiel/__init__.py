"""Both games in OpenSpiel, our agents as its bots, and its bots as our agents.

Importing this registers `fantomes_geister` and `fantomes_ludicitude` with `pyspiel`.
"""

from collections.abc import Sequence
from inspect import isfunction
from itertools import islice
from typing import Any

import numpy as np
from cachetools import LRUCache

try:
    import pyspiel
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'fantomes.openspiel needs OpenSpiel, which is the extra "openspiel": pip install open_spiel', name="pyspiel"
    ) from error

from fantomes.agents import Agent, fit_to
from fantomes.batch import make_rng
from fantomes.errors import FantomesError, brief
from fantomes.game import Game
from fantomes.game_ids import first_game_number, ids_of
from fantomes.layout import Array
from fantomes.openspiel.chance import GeisterChance, LudicitudeChance, Turn, recall
from fantomes.openspiel.game import OVER, SpielGame, SpielState, TreeNode, child, register
from fantomes.user_agents import AgentLike, as_agent, is_agent_like

__all__ = ["AgentBot", "BotAgent"]

register(GeisterChance)
register(LudicitudeChance)


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """A bot that plays as `agent` does, from the observation of the player to move. It takes any seat.

    An agent may have memory. So in a state that does not follow from the bot's last move, the agent starts a new game
    and is first shown that player's earlier turns.
    """

    def __init__(self, agent: AgentLike, seed: int | None = None) -> None:
        super().__init__()
        if not is_agent_like(agent):
            raise FantomesError(f"AgentBot takes an agent, such as load_agent returns, not {brief(agent)}")
        self._agent = as_agent(agent)
        self._rng = make_rng(seed)
        self._number = first_game_number()
        self.restart()

    def restart(self) -> None:
        self._number += 1
        self._played: list[int] = []
        self._shown: dict[int, int] = {}  # by player, the steps of the history that the agent has been through

    def restart_at(self, state: SpielState) -> None:
        self.restart()

    def step(self, state: SpielState) -> int:
        if not isinstance(state, SpielState) or state.current_player() < 0:
            raise FantomesError("AgentBot plays in a fantomes game, when a player is to move")
        node = state.node
        history = state.history()
        if history[: len(self._played)] != self._played:
            self.restart()
        if node.player not in self._shown:
            self._check_seat(node)
        unseen = islice(node.steps(), len(history) - self._shown.get(node.player, 0))
        for earlier, _ in reversed(list(unseen)):
            if earlier.player == node.player:
                self._act(earlier)
        action = self._act(node)
        self._played = [*history, action]
        self._shown[node.player] = len(self._played)
        self.inform_action(state, node.player, action)
        return action

    def inform_action(self, state: SpielState, player: int, action: int) -> None:
        """A bot is never shown a final state, so it looks whether this move, its own or another's, leads to one."""
        if not (self._agent.needs_finish and self._shown and action in state.node.legal):
            return
        end = child(state.node, action)
        if end.player == OVER and end.history()[: len(self._played)] == self._played:
            seats = np.array(sorted(self._shown))
            observations = np.array([end.observation(seat) for seat in seats])
            rewards = np.array(end.returns(), np.float32)
            self._agent.finish(observations, rewards[seats], ids_of(self._number, seats, len(rewards)))
            self.restart()

    def _check_seat(self, node: TreeNode) -> None:
        game = node.chance.game
        self._agent = fit_to(self._agent, game, "this agent")
        role = self._agent.role_in(game)
        if role and role != game.roles[game.sides[node.player]]:
            raise FantomesError(f"this agent plays only {role}, and player {node.player} is {game.agents[node.player]}")

    def _act(self, node: TreeNode) -> int:
        game = node.chance.game
        ids = ids_of(self._number, np.array([node.player]), len(game.agents))
        single = node.chance.single
        mask = single.action_mask(node.single_state, single.legal(node.single_state))
        chosen = self._agent.act(node.observation(node.player)[None], mask[None], self._rng, games=ids)
        return single.check_reply(chosen)


class BotAgent(Agent):
    """An agent that plays as `bots` do, one for each player, in `spiel_game`, which has the rules of the match.

    A bot never gets the true state. For each move it is restarted at one drawn from those that agree with what the
    agent has seen.
    """

    game: Game[Any]
    is_stateless = False  # it follows each game from its start
    games_at_once = 1  # a bot takes one state at a time anyway, and `recall` is fastest on one game

    def __init__(self, spiel_game: SpielGame, bots: Sequence[pyspiel.Bot]) -> None:
        if not isinstance(spiel_game, SpielGame):
            raise FantomesError(f"BotAgent takes a fantomes game from pyspiel.load_game, not {brief(spiel_game)}")
        # A bot in C++ that is asked for another player's move crashes the process.
        if not isinstance(bots, Sequence) or len(bots) != spiel_game.num_players():
            raise FantomesError(f"BotAgent takes a list of {spiel_game.num_players()} bots: each player's, in order")
        if any(isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot) for bot in bots):
            raise FantomesError("pyspiel's searches crash on any game in Python; use open_spiel.python.algorithms")
        if any(_defines(bot, "inform_action") and not _can_restart_at(bot) for bot in bots):
            raise FantomesError("a bot that follows the moves needs `restart_at`, as it is not told the true ones")
        self.game = spiel_game.chance.game
        self._spiel_game = spiel_game
        self._bots = bots
        self._pasts: LRUCache[int, tuple[int, tuple[Turn, ...]]] = LRUCache(4096)  # by id: the seat and its turns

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
        first_turns = [(seat, ()) for seat in range(len(self.game.agents))]  # a new id may be any seat's
        for player, turns in [past] if past else first_turns:
            games = recall(self._spiel_game.chance, player, turns, observation)
            if len(games) and games.states.player[0] == player:
                state = self._spiel_game.state_after(games.history(int(rng.integers(len(games)))))
                bot = self._bots[player]
                if _can_restart_at(bot):
                    bot.restart_at(state)
                action = int(bot.step(state))
                self._pasts[number] = (player, (*turns, Turn(observation, action)))
                return action
        raise FantomesError(
            f"no game of {self._spiel_game} gives this observation; "
            "load the bot's game with the rules of the match, and let it play each game from the start"
        )


def _defines(bot: pyspiel.Bot, method: str) -> bool:
    """Whether its class defines the method in Python."""
    return isfunction(getattr(type(bot), method, None))


def _can_restart_at(bot: pyspiel.Bot) -> bool:
    """A bot in Python inherits a `restart_at` that only raises."""
    return _defines(bot, "restart_at") or not _defines(bot, "step")
