"""Any game in PettingZoo: as an AEC environment, and a team as a Parallel one against a fixed opponent."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from pettingzoo import AECEnv, ParallelEnv

from fantomes.adapters import Adapter, observation_space
from fantomes.batch import Seeding, make_rng
from fantomes.errors import FantomesError, brief, known_name, unknown
from fantomes.game import ILLEGAL_MOVE, Game, States
from fantomes.layout import Array
from fantomes.single import SingleGame
from fantomes.single_versus import SingleVersus
from fantomes.versus import AgentSpec

Observations: TypeAlias = dict[str, dict[str, Array]]
Infos: TypeAlias = dict[str, dict[str, Any]]


class AgentsAdapter(Adapter):
    """What the AEC and the Parallel environment share: one game, in which the user moves `agents`."""

    def __init__(self, game: Game[Any], agents: Sequence[str], render_mode: str | None, viewer: str | None) -> None:
        super().__init__(game, render_mode)
        self.metadata["name"] = f"{game.name}_v0"
        self.possible_agents = list(agents)
        self.observation_spaces = {agent: observation_space(game) for agent in agents}
        self.action_spaces: dict[str, Space[Any]] = {agent: Discrete(game.num_actions) for agent in agents}
        self.state_space = Box(0, np.tile(game.layout.high, len(game.agents)), dtype=np.int8)
        self._viewer = None if viewer is None else game.agents.index(known_name("agent", viewer, game.agents))
        self._single = SingleGame(game)
        self._state: States | None = None

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        """For a central critic: every agent's full observation, end to end, a fixed opponent's too."""
        state = self._current()
        return np.concatenate([self._single.observe(state, seat, True) for seat in range(len(self.game.agents))])

    def position(self) -> str:
        """The position as text that `reset(options={"position": ...})` loads."""
        return self.game.show(self._as_batch(), self._viewer)

    def _repr_png_(self) -> bytes | None:
        return None if self._state is None else self.game.show(self._as_batch(), self._viewer)._repr_png_()

    def render(self) -> Any:
        return self._render(self._as_batch(), self._viewer)

    def _current(self) -> States:
        if self._state is None:
            raise FantomesError("there is no game yet; call reset() first")
        return self._state

    def _as_batch(self) -> States:
        return self._single.as_batch(self._current())


class GameEnv(AgentsAdapter, AECEnv[str, dict[str, Array], Any]):
    """One game, in which the user moves every agent in turn."""

    def __init__(self, game: Game[Any], render_mode: str | None = None, viewer: str | None = None) -> None:
        super().__init__(game, game.agents, render_mode, viewer)
        self.metadata["is_parallelizable"] = False
        self._rng = make_rng(None)
        self._seeding = Seeding()

    def __copy__(self) -> Self:
        """A step changes the state in place, so no copy may share it."""
        return deepcopy(self)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        if self._seeding.renews(seed):
            self._rng = make_rng(seed)
        self._start = self._single.start(self._rng, options)
        self._actions: list[int] = []
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None  # type: ignore[assignment]
        self._enter(self._start)

    def step(self, action: Any) -> None:
        state = self._current()
        if not self.agents:
            raise FantomesError("the game is over and every agent has left; call reset()")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._leave(action)
            return
        action = self._single.check_action(action)
        after = self._single.play(state, action, self._legal, in_place=state is not self._start)
        self._actions.append(action)
        self._enter(after)

    def _leave(self, action: Any) -> None:
        """The step of an agent that is done."""
        if action is not None:
            raise FantomesError(f"{self.agent_selection} is done, so its only action is None, not {brief(action)}")
        for agent in self.agents:  # a wrapper may stop one agent, and the game cannot go on without it
            self.truncations[agent] |= not self.terminations[agent]
        self._was_dead_step(None)

    def _enter(self, state: States) -> None:
        self._state = state
        self._legal = self._single.legal(state)
        self.agent_selection = self.game.agents[state.player]
        self.infos = {}
        for agent in self.agents:
            self.infos[agent] = {"illegal_move": False, "ending": state.ending}
        if state.ending:
            self.infos[self.agent_selection]["illegal_move"] = state.ending == ILLEGAL_MOVE
            self.rewards = dict(zip(self.agents, self._single.rewards(state), strict=True))
            self._cumulative_rewards = dict(self.rewards)
            self.terminations = dict.fromkeys(self.agents, True)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        single = self._single
        state = self._current()
        if agent == self.game.agents[state.player]:
            observation = single.observe(state, None, False)
            legal = self._legal
        else:
            observation = single.observe(state, self._seat(agent), False)
            is_done = self.terminations.get(agent, True) or self.truncations[agent]
            legal = 1 if is_done else 0  # an agent that is done keeps action 0, as at the end of a game
        return {"observation": observation, "action_mask": single.action_mask(state, legal)}

    def full_observation(self, agent: str) -> Array:
        """The agent's observation with nothing blanked."""
        return self._single.observe(self._current(), self._seat(agent), True)

    def observation_mask(self, agent: str) -> Array:
        """1 where the agent may see: its observation is `full_observation(agent)` times this."""
        return self.game.observation_mask(self._as_batch(), np.array([self._seat(agent)]))[0]

    def information_state(self, agent: str) -> str:
        """With perfect recall: what the agent saw and did at each of its turns, then what it sees now."""
        single = self._single
        now = self._as_batch()
        seat = self._seat(agent)
        lines = [agent]
        state = self._start
        for action in self._actions:
            if state.player == seat:
                lines.append(f"{self.game.position(single.as_batch(state), seat)} > {action}")
            state = single.play(state, action, single.legal(state))
        lines.append(self.game.position(now, seat))
        return "\n".join(lines)

    def _seat(self, agent: str) -> int:
        if agent not in self.game.agents:
            raise FantomesError(unknown("agent", agent, self.game.agents))
        return self.game.agents.index(agent)


class TeamEnv(AgentsAdapter, ParallelEnv[str, dict[str, Array], Any]):
    """A side whose agents move one straight after another, and never change each other's legal moves."""

    def __init__(
        self, game: Game[Any], side: int, opponent: AgentSpec, render_mode: str | None, viewer: str | None
    ) -> None:
        self._versus = SingleVersus(game, opponent, side)
        self._seats: list[int] = np.flatnonzero(game.sides == side).tolist()
        super().__init__(game, [game.agents[seat] for seat in self._seats], render_mode, viewer)
        self.agents = []

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        text = (options or {}).get("position")
        if isinstance(text, str):
            first = self.possible_agents[0]
            mover = self.game.agents[self.game.parse_position(text).player[0]]
            if mover != first:
                raise FantomesError(f"a loaded position must have {first} to move; this one has {mover}")
        self._versus.seed(seed)
        self._versus.reset(options)
        self.agents = list(self.possible_agents)
        return self._show()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        versus = self._versus
        team = self.possible_agents
        if not self.agents:
            raise FantomesError("no game is being played; call reset()")
        if not isinstance(actions, Mapping) or set(actions) != set(team):
            raise FantomesError(
                f"step takes a dict with one action each for {' and '.join(team)}; got {brief(actions)}"
            )
        moves = [self._single.check_action(actions[agent]) for agent in team]
        if self.game.options.on_illegal == "raise":
            self._try_out(moves)
        for move in moves:
            versus.play(move)
        if versus.terminated:
            self.agents = []
        observations, infos = self._show()
        rewards = dict.fromkeys(team, versus.reward())
        return observations, rewards, dict.fromkeys(team, versus.terminated), dict.fromkeys(team, False), infos

    def _try_out(self, moves: list[int]) -> None:
        """Play them on a copy, because if a later agent's move raises, an earlier one's must not stand."""
        state = self._current()
        for move in moves:
            state = self._single.play(state, move, self._single.legal(state))

    def _show(self) -> tuple[Observations, Infos]:
        self._state = state = self._versus.state
        if self.render_mode == "human":
            self.render()
        observations = {}
        infos = {}
        for agent, seat, legal in zip(self.possible_agents, self._seats, self._team_legal(), strict=True):
            mask = self._single.action_mask(state, legal)
            observations[agent] = {"observation": self._single.observe(state, seat, False), "action_mask": mask}
            # With a mask in both places, TorchRL's wrapper fails on any other key in `info`.
            infos[agent] = {"action_mask": mask.copy()}
        return observations, infos

    def _team_legal(self) -> list[int]:
        """Each agent's legal actions. Any moves of the agents before it lead to the same ones."""
        state = self._versus.state
        legal = [self._versus.legal]
        if state.ending:
            return legal * len(self._seats)
        while len(legal) < len(self._seats):
            highest_action = legal[-1].bit_length() - 1
            state = self._single.step(state, highest_action)
            legal.append(self._single.legal(state))
        return legal

    def ending(self) -> int:
        """What `info["ending"]` is in the other environments: an index into `game.endings`."""
        return int(self._current().ending)
