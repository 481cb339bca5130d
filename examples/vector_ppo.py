"""PPO in one file of plain PyTorch, on Gymnasium's vector API."""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn
from torch.distributions import Categorical

from fantomes.layout import Array
from fantomes_training import evaluate

GAMES = 256
HORIZON = 32
MINIBATCH = 512
GAMMA = 0.99
LAMBDA = 0.9
CLIP = 0.2
ENTROPY_BONUS = 0.01


class Policy(nn.Module):
    def __init__(self, high: Array, num_actions: int) -> None:
        super().__init__()
        self.high = torch.tensor(high)
        self.trunk = nn.Sequential(nn.Linear(len(high), 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor = nn.Linear(128, num_actions)
        self.critic = nn.Linear(128, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        hidden = self.trunk(observations / self.high)
        logits = self.actor(hidden).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[:, 0]

    @torch.no_grad()
    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        logits = self(torch.tensor(observations), torch.tensor(action_masks))[0].logits.numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


class Decisions(NamedTuple):
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


@torch.no_grad()
def rollouts(envs: VectorEnv, policy: Policy) -> Iterator[Decisions]:
    """The decisions of `HORIZON` steps at a time.

    The step after a game's end only restarts it and ignores its action, so it is no decision and is left out.
    """
    seen, _ = envs.reset(seed=0)
    ended = torch.zeros(envs.num_envs, dtype=torch.bool)
    while True:
        steps = []
        for _ in range(HORIZON):
            observations = torch.tensor(seen["observation"])
            masks = torch.tensor(seen["action_mask"])
            distribution, values = policy(observations, masks)
            actions = distribution.sample()
            playing = ~ended
            seen, rewards, terminated, _, _ = envs.step(actions.numpy())  # these games are never truncated
            ended = torch.tensor(terminated)
            log_probs = distribution.log_prob(actions)
            steps.append((observations, masks, actions, log_probs, values, torch.tensor(rewards), ended, playing))
        *inputs, values, rewards, ends, playing = map(torch.stack, zip(*steps, strict=True))

        _, next_return = policy(torch.tensor(seen["observation"]), torch.tensor(seen["action_mask"]))
        returns = torch.zeros_like(values)
        for t in reversed(range(HORIZON)):
            returns[t] = rewards[t] + GAMMA * next_return * ~ends[t]
            next_return = LAMBDA * returns[t] + (1 - LAMBDA) * values[t]
        yield Decisions(*(field[playing] for field in (*inputs, returns - values, returns)))


def ppo_loss(policy: Policy, batch: Decisions) -> Tensor:
    distribution, values = policy(batch.observations, batch.masks)
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    ratios = (distribution.log_prob(batch.actions) - batch.log_probs).exp()
    surrogate = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
    return ((values - batch.returns) ** 2 - surrogate - ENTROPY_BONUS * distribution.entropy()).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="fantomes/Geister-v0")
    parser.add_argument("--steps", type=int, default=200_000)
    args = parser.parse_args()
    torch.manual_seed(0)

    envs = gymnasium.make_vec(args.env, num_envs=GAMES, opponent="random", on_illegal="raise")
    policy = Policy(envs.single_observation_space["observation"].high, int(envs.single_action_space.n))
    optimiser = torch.optim.Adam(policy.parameters(), lr=2e-3)
    game_and_role = gymnasium.spec(args.env).kwargs

    print(f"before: {evaluate(policy, 'random', **game_and_role)[0]['score']:.3f}")
    for _, decisions in zip(range(0, args.steps, GAMES * HORIZON), rollouts(envs, policy), strict=False):
        for rows in torch.randperm(len(decisions.actions)).tensor_split(GAMES * HORIZON // MINIBATCH):
            optimiser.zero_grad()
            ppo_loss(policy, Decisions(*(field[rows] for field in decisions))).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
            optimiser.step()
    print(f"after: {evaluate(policy, 'random', **game_and_role)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
