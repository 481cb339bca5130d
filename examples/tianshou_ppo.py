"""Tianshou's PPO on an AEC environment. One network plays every agent."""

import argparse
import logging
from typing import Any

import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn
from torch.distributions import Categorical

from fantomes import geister_v0, ludicitude_v0
from fantomes.layout import Array
from fantomes_training import evaluate

GAMES = {"geister": geister_v0, "ludicitude": ludicitude_v0}
GAMES_AT_ONCE = 64
LONGEST_GAME = 302


class Network(nn.Module):
    def __init__(self, high: Array, outputs: int) -> None:
        super().__init__()
        self.high = torch.tensor(high)
        self.layers = nn.Sequential(nn.Linear(len(high), 128), nn.ReLU(), nn.Linear(128, outputs))

    def forward(self, seen: Batch) -> Tensor:
        return self.layers(torch.tensor(seen.obs) / self.high)


class MaskedActor(Network):
    """Tianshou's PPO passes the mask along, but leaves it to the actor to apply."""

    def forward(self, seen: Batch, state: None = None, info: Any = None) -> tuple[Tensor, None]:
        return super().forward(seen).masked_fill(torch.tensor(seen.mask == 0), -1e9), state

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits = self(Batch(obs=observations, mask=action_masks))[0].numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def make_ppo(game: str) -> tuple[PPO, Collector]:
    envs = DummyVectorEnv([lambda: PettingZooEnv(GAMES[game].env(on_illegal="raise"))] * GAMES_AT_ONCE)
    envs.seed(0)
    high = GAMES[game].layout.high
    actions = envs.action_space[0]
    policy = ProbabilisticActorPolicy(
        actor=MaskedActor(high, int(actions.n)),
        dist_fn=lambda logits: Categorical(logits=logits),
        action_space=actions,
        action_scaling=False,
    )
    ppo = PPO(policy=policy, critic=Network(high, 1), optim=AdamOptimizerFactory(lr=3e-3), gae_lambda=0.9)
    return ppo, Collector(ppo, envs, VectorReplayBuffer(GAMES_AT_ONCE * LONGEST_GAME, GAMES_AT_ONCE))


def play_games(collector: Collector) -> Batch:
    """The steps of whole games, one game after another."""
    collector.collect(n_episode=GAMES_AT_ONCE, reset_before_collect=True)
    return collector.buffer.sample(0)[0]


def own_turns(steps: Batch, agents: list[str]) -> ReplayBuffer:
    """Whole games as one episode per agent and game.

    Tianshou's multi-agent algorithms keep only the reward of an agent's own step, so they lose a result that comes on
    another's move. Here an agent's next state is its next turn, and its last turn gets the result.
    """
    game_of = np.cumsum(steps.done) - steps.done
    results = steps.rew[steps.done]
    episodes = []
    for seat, agent in enumerate(agents):
        rows = np.flatnonzero(steps.obs.agent_id == agent)
        last = np.diff(game_of[rows], append=-1) != 0
        episodes.append(
            Batch(
                obs=steps.obs[rows],
                act=steps.act[rows],
                rew=results[game_of[rows], seat] * last,
                terminated=last,
                truncated=np.zeros_like(last),
                done=last,
                obs_next=steps.obs[np.roll(rows, -1)],
            )
        )
    return ReplayBuffer.from_data(**Batch.cat(episodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", choices=GAMES, default="ludicitude")
    parser.add_argument("--steps", type=int, default=60_000)
    args = parser.parse_args()
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002 (Tianshou shuffles with numpy's global generator)
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it warns of every reward that is a vector

    ppo, collector = make_ppo(args.game)
    agents = GAMES[args.game].env().possible_agents

    print(f"before: {evaluate(ppo.policy.actor, 'random', game=args.game)[0]['score']:.3f}")
    steps = 0
    with policy_within_training_step(ppo.policy):
        while steps < args.steps:
            turns = own_turns(play_games(collector), agents)
            ppo.update(turns, batch_size=256, repeat=3)
            steps += len(turns)
    print(f"after: {evaluate(ppo.policy.actor, 'random', game=args.game)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
