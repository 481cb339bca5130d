"""RLlib's PPO on a native vector environment. Its env runner and learner run in this process, without Ray."""

import argparse
from typing import Any, NoReturn

import gymnasium
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from torch import Tensor, nn

from fantomes.layout import Array
from fantomes_training import evaluate

GAMES = 64
ROLLOUT = 2048


def refuse_to_start(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError("this example runs without Ray, but something called ray.init()")


ray.init = refuse_to_start  # many of Ray's functions would start a cluster unasked


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        self.high = torch.tensor(self.observation_space["observation"].high)
        self.actor = nn.Sequential(nn.Linear(len(self.high), 128), nn.ReLU(), nn.Linear(128, int(self.action_space.n)))
        self.critic = nn.Sequential(nn.Linear(len(self.high), 128), nn.ReLU(), nn.Linear(128, 1))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"] / self.high)
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"] / self.high)[:, 0]

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        seen = {"observation": torch.tensor(observations), "action_mask": torch.tensor(action_masks)}
        logits = self.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS].numpy()
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="fantomes/Pacman-v0")
    parser.add_argument("--steps", type=int, default=50_000)
    args = parser.parse_args()

    config = (
        PPOConfig()
        .environment(args.env, env_config={"opponent": "random", "on_illegal": "raise"})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=GAMES, gym_env_vectorize_mode="vector_entry_point")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(lr=3e-3, lambda_=0.9, clip_param=0.2, entropy_coeff=0.01, use_kl_loss=False)
        .debugging(seed=0)
    )
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    trained = learner.module[DEFAULT_MODULE_ID]
    game_and_role = gymnasium.spec(args.env).kwargs

    print(f"before: {evaluate(trained, 'random', **game_and_role)[0]['score']:.3f}")
    for steps in range(0, args.steps, ROLLOUT):
        runner.module.set_state(trained.get_state())
        learner.update(
            episodes=runner.sample(num_timesteps=ROLLOUT),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: steps},
            num_epochs=3,
            minibatch_size=256,
            shuffle_batch_per_epoch=True,
        )
        runner.get_metrics()  # the runner keeps finished episodes until this is called
    print(f"after: {evaluate(trained, 'random', **game_and_role)[0]['score']:.3f}")


if __name__ == "__main__":
    main()
