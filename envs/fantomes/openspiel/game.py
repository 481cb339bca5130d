"""Any of our games as a `pyspiel.Game`. A player is an index into the game's agents, and actions keep their numbers."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, reduce
from typing import Any, NoReturn, Self

import numpy as np
import pyspiel

from fantomes.errors import FantomesError, IllegalMoveError, brief
from fantomes.game import PLAYING, Game, States
from fantomes.layout import Array
from fantomes.openspiel.chance import Chance, Turn, recall

CHANCE, OVER = -1, -4  # as `pyspiel.PlayerId` has them


class TreeNode:
    """A state of one game, with all that led to it. It never changes, so OpenSpiel's states share it."""

    def __init__(self, chance: Chance, parent: "TreeNode | None", action: int, single_state: States | None) -> None:
        self.chance = chance
        self.parent = parent
        self.action = action  # the one that was played at the parent
        self.single_state = single_state  # None until the deal is over
        if single_state is None:
            self.player = CHANCE
        else:
            self.player = single_state.player if single_state.ending == PLAYING else OVER
        self._legal: list[int] | None = None

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.chance, self.history())

    def steps(self) -> Iterator[tuple["TreeNode", int]]:
        """Each earlier node and what was played there, the latest first."""
        node = self
        while node.parent is not None:
            yield node.parent, node.action
            node = node.parent

    def history(self) -> list[int]:
        return [action for _, action in self.steps()][::-1]

    @cached_property
    def state(self) -> States | None:
        """The game as a batch of one."""
        return None if self.single_state is None else self.chance.single.as_batch(self.single_state)

    @property
    def legal(self) -> list[int]:
        if self._legal is None:
            self._legal = self._find_legal()
        return self._legal

    def _find_legal(self) -> list[int]:
        if self.player == CHANCE:
            return self.chance.outcomes(self.history())
        if self.player == OVER:
            return []
        single = self.chance.single
        mask = single.action_mask(self.single_state, single.legal(self.single_state))
        return mask.view(bool).nonzero()[0].tolist()

    def returns(self) -> list[float]:
        if self.player != OVER:
            return [0.0] * len(self.chance.game.agents)
        return self.chance.single.rewards(self.single_state)

    def observation(self, player: int) -> Array:
        """All zeros during the deal."""
        if self.player == CHANCE:
            return np.zeros(self.chance.game.layout.size, np.int8)
        return self.chance.single.observe(self.single_state, int(player), False)

    def view(self, player: int) -> str:
        """The position as text, with `?` for what `player` cannot see."""
        if self.player == CHANCE:
            return "dealing"
        return self._movers_view if player == self.player else self.chance.game.position(self.state, player)

    def information(self, player: int) -> str:
        """What the player saw and played on each of its turns, and what it sees now."""
        turns = [f"{node.view(player)} > {action}" for node, action in self.steps() if node.player == player]
        return "\n".join([self.chance.game.agents[player], *turns[::-1], self.view(player)])

    def turns(self, player: int) -> tuple[Turn, ...]:
        """The same past, with observations in place of text."""
        turns = [Turn(node._movers_observation, action) for node, action in self.steps() if node.player == player]
        return tuple(reversed(turns))

    @cached_property
    def _movers_view(self) -> str:
        return self.chance.game.position(self.state, self.player)

    @cached_property
    def _movers_observation(self) -> bytes:
        return self.observation(self.player).tobytes()


def _after_draws(chance: Chance, drawn: list[int]) -> States | None:
    """The game that these outcomes of chance have dealt, or None if more are to come."""
    if len(drawn) < len(chance.names):
        return None
    return chance.states(np.array([drawn], np.intp)).as_single()


def root(chance: Chance) -> TreeNode:
    return TreeNode(chance, None, -1, _after_draws(chance, []))


@lru_cache(maxsize=2**14)  # OpenSpiel's solvers and searches walk the same lines again and again
def child(node: TreeNode, action: int) -> TreeNode:
    chance = node.chance
    if action not in node.legal:
        raise IllegalMoveError(f"action {action} is not legal here; choose from the state's legal_actions()")
    if node.player == CHANCE:
        return TreeNode(chance, node, action, _after_draws(chance, [*node.history(), action]))
    return TreeNode(chance, node, action, chance.single.step(node.single_state, int(action)))


def _replay(chance: Chance, history: Iterable[int]) -> TreeNode:
    return reduce(child, history, root(chance))


def register(kind: type[Chance]) -> None:
    game = kind().game
    types = pyspiel.GameType
    game_type = types(
        short_name=f"fantomes_{game.name}",
        long_name=f"{game.name.capitalize()} (fantomes)",
        dynamics=types.Dynamics.SEQUENTIAL,
        chance_mode=types.ChanceMode.EXPLICIT_STOCHASTIC,
        information=types.Information.IMPERFECT_INFORMATION,
        utility=types.Utility.ZERO_SUM if _sides_are_even(game) else types.Utility.GENERAL_SUM,
        reward_model=types.RewardModel.TERMINAL,
        max_num_players=len(game.agents),
        min_num_players=len(game.agents),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_defaults(kind),
    )
    # OpenSpiel drops what it is given only after Python has shut down. A class outlives that; a function would crash.
    pyspiel.register_game(game_type, type("SpielGame", (SpielGame,), {"kind": kind, "game_type": game_type}))


def _defaults(kind: type[Chance]) -> dict[str, Any]:
    """OpenSpiel has no None, so 0 stands for it. An illegal action is always an error there."""
    options = {key: value for key, value in kind().game.settings().items() if key != "on_illegal"}
    return {key: 0 if value is None else value for key, value in options.items()} | kind.defaults


def _sides_are_even(game: Game[Any]) -> bool:
    return bool(2 * game.sides.sum() == len(game.agents))


def _load(text: str) -> "SpielGame":
    """Unpickling a game imports this module, and so registers the game first."""
    return pyspiel.load_game(text)


def _no_tensor(*args: Any, **kwargs: Any) -> NoReturn:
    """What OpenSpiel's games in C++ do. For one in Python it would answer with an empty tensor."""
    raise pyspiel.SpielError("this game has no information_state_tensor; use its string, or observation_tensor")


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    kind: type[Chance]
    game_type: pyspiel.GameType

    def __init__(self, parameters: dict[str, Any]) -> None:
        defaults = self.game_type.parameter_specification
        chosen = {key: value for key, value in parameters.items() if value != defaults.get(key)}
        self.chance = chance = self.kind(**chosen)
        self.root = root(chance)
        info = pyspiel.GameInfo(
            num_distinct_actions=chance.game.num_actions,
            max_chance_outcomes=max(map(len, chance.names), default=0),
            num_players=len(chance.game.agents),
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0 if _sides_are_even(chance.game) else None,
            max_game_length=chance.most_decisions,
        )
        super().__init__(self.game_type, info, parameters | chance.rewritten)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (str(self),)

    def max_chance_nodes_in_history(self) -> int:
        return len(self.chance.names)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def state_after(self, history: Iterable[int]) -> "SpielState":
        state = SpielState(self)
        for action in history:
            state.apply_action(action)
        return state

    def action_to_string(self, player: int, action: int) -> str:
        """With no state to say which draw it is, an outcome of chance gets each of its names."""
        if player != CHANCE:
            return self.chance.game.describe(action)
        return " or ".join(dict.fromkeys(names[action] for names in self.chance.names if action < len(names)))

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> "Observer | None":
        """A player's observation or its information state; None for any other kind, as OpenSpiel asks."""
        if not isinstance(kind, pyspiel.IIGObservationType):  # with no kind, C++ passes the parameters first
            parameters = kind or parameters
            kind = pyspiel.IIGObservationType(perfect_recall=False)
        if parameters:
            raise FantomesError(f"an observer takes no parameters; got {brief(parameters)}")
        is_players = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        return Observer(self.chance.game, kind.perfect_recall) if is_players else None

    def make_observer(self, *args: Any) -> Any:
        """C++ would wrap the None."""
        return self.make_py_observer(*args) and super().make_observer(*args)

    information_state_tensor_shape = information_state_tensor_size = _no_tensor


class SpielState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.node: TreeNode = game.root

    def __str__(self) -> str:
        node = self.node
        return f"dealing {node.history()}" if node.state is None else node.chance.text(node.state)

    information_state_tensor = _no_tensor

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == OVER

    def returns(self) -> list[float]:
        return self.node.returns()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(outcome, 1 / len(self.node.legal)) for outcome in self.node.legal]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state drawn evenly from the hidden positions that agree with what `player` has seen."""
        node = self.node
        if node.player in (CHANCE, OVER):
            raise FantomesError("only a state in which a player is to move can be resampled")
        games = recall(node.chance, player, node.turns(player), node.observation(player).tobytes())
        game: SpielGame = self.get_game()
        return game.state_after(games.history(int(sampler() * len(games)) % len(games)))

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.legal

    def _apply_action(self, action: int) -> None:
        self.node = child(self.node, action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE == self.node.player and action in self.node.legal:
            return self.node.chance.names[self.move_number()][action]
        return self.get_game().action_to_string(player, action)


class Observer:
    def __init__(self, game: Game[Any], perfect_recall: bool) -> None:
        self.tensor = None if perfect_recall else np.zeros(game.layout.size, np.float32)
        self.dict = {} if self.tensor is None else game.layout.unpack(self.tensor)

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = state.node.observation(player)

    def string_from(self, state: SpielState, player: int) -> str:
        node = state.node
        if self.tensor is None:
            return node.information(player)
        return node.view(player) if node.state is None else node.chance.text(node.state, player)
