"""The endgame solver on one core: beside OpenSpiel's CFR+ on a small endgame, then alone on large ones.

    python benchmarks/endgames.py [--gap 0.005] [--most-plies N]

Times are CPU seconds to reach the gap, building included. OpenSpiel's solver is the one in C++. It runs once through
the adapter, and once on a copy of the game's tree in OpenSpiel's own format, where no Python is left to slow it.
Neither making that copy nor measuring OpenSpiel's gap is timed. It needs `pip install ".[openspiel]"`.
"""

import argparse
import resource
import time
from typing import Any

import pyspiel
from open_spiel.python.algorithms.gambit import export_gambit

import fantomes.openspiel  # noqa: F401
from fantomes.geister.endgames import Endgame, shipped_endgames
from fantomes_training.cli.printing import print_table

LARGE = [
    ("two a side", "....../.B.r../..R.../...b../....../...... 0", 6),
    ("two a side", "....../.B.r../..R.../...b../....../...... 0", 8),
    ("three a side", "....../.B.r../..R.b./.b.R../..r.../...... 0", 6),
]


def ours(position: str, plies: int, gap: float) -> tuple[float, float, float]:
    """The value, the gap reached and the seconds."""
    start = time.process_time()
    equilibrium = Endgame(position, plies).solve(gap)
    return equilibrium.value, equilibrium.gap, time.process_time() - start


def theirs(game: Any, gap: float) -> tuple[float, float, float]:
    """The same for OpenSpiel's CFR+."""
    start = time.process_time()
    solver = pyspiel.CFRPlusSolver(game)
    seconds = time.process_time() - start
    reached = 2.0
    while reached > gap:
        start = time.process_time()
        for _ in range(5):
            solver.evaluate_and_update_policy()
        seconds += time.process_time() - start
        reached = pyspiel.nash_conv(game, solver.average_policy())
    value = pyspiel.expected_returns(game.new_initial_state(), solver.average_policy(), -1, True)[0]
    return value, reached, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gap", type=float, default=0.005)
    parser.add_argument("--most-plies", type=int, default=8, help="cut every endgame to this length")
    arguments = parser.parse_args()
    gap = arguments.gap

    rows = []
    for name, position, plies in LARGE:
        plies = min(plies, arguments.most_plies)
        figures = ours(position, plies, gap)
        rows.append([name, plies, *figures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024])
    print_table(["ghosts", "plies", "value", "gap", "seconds", "peak MiB so far"], rows)

    shortest = shipped_endgames()[0]
    small = Endgame(shortest.position, min(shortest.plies, arguments.most_plies))
    adapted = pyspiel.load_game("fantomes_geister", {"endgame": small.position, "max_plies": small.plies})
    results = {
        "fantomes": ours(small.position, small.plies, gap),
        "OpenSpiel CFR+, through the adapter": theirs(adapted, gap),
        "OpenSpiel CFR+, on its own copy": theirs(pyspiel.load_efg_game(export_gambit(adapted)), gap),
    }
    print(f"\n{small}")
    rows = [[name, *figures, f"{figures[2] / results['fantomes'][2]:.0f}×"] for name, figures in results.items()]
    print_table(["solver", "value", "gap", "seconds", "ratio"], rows)


if __name__ == "__main__":
    main()
