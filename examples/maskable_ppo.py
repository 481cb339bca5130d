"""Stock MaskablePPO from sb3-contrib, with no wrapper. It saves a .zip that `fantomes evaluate` takes."""

import argparse
from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

import fantomes
from fantomes_training import evaluate

ROLLOUT = 2048
OPTIONS = {"opponent": "random", "on_illegal": "raise"}


def make_env(env_id: str, processes: int) -> VecEnv:
    if not processes:
        return fantomes.sb3.make_vec_env(env_id, n_envs=128, seed=0, **OPTIONS)
    # The prefix `fantomes:` has each process import the package, which registers the id.
    return make_vec_env(f"fantomes:{env_id}", processes, seed=0, env_kwargs=OPTIONS, vec_env_cls=SubprocVecEnv)


def save_and_score(model: MaskablePPO, path: Path, env_id: str) -> float:
    model.save(path)
    return evaluate(path, "random", **gymnasium.spec(env_id).kwargs)[0]["score"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="fantomes/Geister-v0")
    parser.add_argument("--steps", type=int, default=80_000)
    parser.add_argument("--processes", type=int, default=0, help="use SubprocVecEnv in place of the native VecEnv")
    parser.add_argument("--out", type=Path, default=Path("runs/maskable_ppo.zip"))
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)

    env = make_env(args.env, args.processes)
    model = MaskablePPO(
        "MultiInputPolicy",
        env,
        learning_rate=1e-3,
        n_steps=ROLLOUT // env.num_envs,
        batch_size=256,
        n_epochs=3,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=0,
    )
    print(f"before: {save_and_score(model, args.out, args.env):.3f}")
    model.learn(args.steps)
    print(f"after: {save_and_score(model, args.out, args.env):.3f}")
    env.close()


if __name__ == "__main__":
    main()
