"""PSRO on an endgame, with our PPO as its oracle: each round trains a response to the population's best mixture.

python examples/psro.py --out runs/psro
fantomes report runs/psro/curve
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame, Strategy
from fantomes_training import load_agent, record, train


def nash_weights(endgame: Endgame, population: list[Strategy]) -> np.ndarray:
    """The equilibrium of the symmetric game in which each player picks a member, and a coin decides who moves first."""
    as_first = np.array([[endgame.value(first, second) for second in population] for first in population])
    payoffs = (as_first - as_first.T) / 2
    zeros = np.zeros(len(population))
    # That game's value is 0, so its equilibria are the weights that lose to no member.
    return linprog(zeros, A_ub=-payoffs.T, b_ub=zeros, A_eq=[zeros + 1], b_eq=[1]).x


def main() -> None:
    parser = argparse.ArgumentParser(description="PSRO on an endgame, with PPO as its oracle.")
    parser.add_argument("--endgame", choices=["small", "medium", "large"], default="small")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--steps", type=int, default=81_920, help="of PPO, in each round")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/psro"))
    args = parser.parse_args()

    endgame = Endgame(args.endgame)
    curve = record(args.out / "curve", name="PSRO", seed=args.seed, game="geister", rules={"endgame": args.endgame})
    population = [endgame.strategy(RandomAgent())]
    mixture = population[0]
    for number in range(1, args.rounds + 1):
        overrides = {
            "total_steps": args.steps,
            "seed": 1000 * args.seed + number,
            "ppo": {"magnet_coef": 0, "ent_coef": 0.1, "learning_rate": 0.003},
            "evaluation.games": 0,
        }
        run = train(
            f"endgame-{args.endgame}",
            args.out / f"oracle-{number}",
            overrides=overrides,
            opponent=mixture,
            progress=False,
        )
        population.append(endgame.strategy(load_agent(run)))
        mixture = endgame.mix(population, nash_weights(endgame, population))
        exploitability = endgame.exploitability(mixture)
        curve.log(number * args.steps, {"exploitability": exploitability})
        print(f"round {number}: {exploitability:.4f}")


if __name__ == "__main__":
    main()
