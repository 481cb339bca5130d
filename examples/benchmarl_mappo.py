"""Train the two ghosts with BenchMARL's MAPPO. Needs `pip install benchmarl`, which pins an older TorchRL."""

import argparse
import tempfile
from typing import Any

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import DTypeCastTransform, PettingZooWrapper

from fantomes import ludicitude_v0


class Ghosts(PettingZooClass):
    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any) -> Any:
        def make() -> PettingZooWrapper:
            env = ludicitude_v0.parallel_env(opponent="random", on_illegal="raise")
            return PettingZooWrapper(env, use_mask=True, categorical_actions=True, seed=seed, device=device)

        return make

    def get_env_transforms(self, env: Any) -> list[Any]:
        return [DTypeCastTransform(torch.int8, torch.float32, in_keys=[("ghost", "observation", "observation")])]

    def supports_discrete_actions(self) -> bool:
        return True

    def max_steps(self, env: Any) -> int:
        return 31  # the placing, then 30 rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    args = parser.parse_args()

    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames = args.steps
    config.loggers = []
    config.evaluation = False
    config.on_policy_collected_frames_per_batch = 1000
    config.on_policy_n_envs_per_worker = 1
    config.on_policy_n_minibatch_iters = 4
    config.lr = 1e-3
    config.create_json = False
    with tempfile.TemporaryDirectory() as config.save_folder:
        algorithm = MappoConfig.get_from_yaml()
        network = MlpConfig.get_from_yaml()
        experiment = Experiment(Ghosts("ghosts", {}), algorithm, network, 0, config)
        experiment.run()
    print(f"return: {experiment.mean_return:.3f}")


if __name__ == "__main__":
    main()
