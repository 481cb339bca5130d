"""Tabular Q-learning for Pacman in Ludicitude, from one deal. It needs only the light install, without torch."""

import argparse
from collections import defaultdict

import gymnasium
import numpy as np

import fantomes  # noqa: F401 (it registers the environments)

DEAL = {"position": "pawns=0,20,16 open=1,5,10,22"}
STATE_PARTS = ("pacman", "ghost_0", "ghost_1", "open")  # the faces and the clock would only make the table larger
LEARNING_RATE = 0.2
DISCOUNT = 0.95
EPSILON = 0.1  # the probability of a random move while it learns


def play(env: gymnasium.Env, table: dict[bytes, np.ndarray], rng: np.random.Generator, learns: bool) -> float:
    """One game. Returns 1 for a win, 0.5 for a draw and 0 for a loss."""

    def look_up(seen: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """This state's row of the table, and its legal actions."""
        parts = env.unwrapped.layout.unpack(seen)
        state = b"".join(parts[name].tobytes() for name in STATE_PARTS)
        return table[state], np.flatnonzero(seen["action_mask"])

    values, legal = look_up(env.reset(options=DEAL)[0])
    while True:
        explores = learns and rng.random() < EPSILON
        best = legal[values[legal] == values[legal].max()]
        action = rng.choice(legal if explores else best)
        seen, reward, terminated, _, _ = env.step(action)
        next_values, legal = look_up(seen)
        if learns:
            target = reward if terminated else DISCOUNT * next_values[legal].max()
            values[action] += LEARNING_RATE * (target - values[action])
        if terminated:
            return (reward + 1) / 2
        values = next_values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--opponent", default="heuristic")
    args = parser.parse_args()

    env = gymnasium.make("fantomes/Pacman-v0", opponent=args.opponent, on_illegal="raise")
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    table: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(env.action_space.n))

    print(f"before: {np.mean([play(env, table, rng, learns=False) for _ in range(200)]):.3f}")
    for _ in range(args.games):
        play(env, table, rng, learns=True)
    print(f"after: {np.mean([play(env, table, rng, learns=False) for _ in range(200)]):.3f}")
    print(f"states: {len(table)}")


if __name__ == "__main__":
    main()
