"""Write the curves in `baselines/`, which `fantomes report` finds by name.

    python tools/make_baselines.py copy "PPO with the magnet" RUN...
    python tools/make_baselines.py tabular small --rounds 1000

`copy` keeps the exploitability of runs on a named endgame, in `baselines/ENDGAME`. `tabular` runs the examples that
work on the whole tree, and writes `baselines/ENDGAME-tabular`, where a step is a round. Neither overwrites a curve.
"""

import argparse
import sys
from itertools import islice
from pathlib import Path

from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame
from fantomes_training import read_metrics, record
from fantomes_training.config import load_config
from fantomes_training.runs.recording import Recorder, read_record

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "examples"))

from fictitious_play import fictitious_play  # noqa: E402
from mirror_descent import mirror_descent  # noqa: E402

TABULAR = {"Fictitious play": fictitious_play, "Magnetic mirror descent": mirror_descent}
POINTS = 20  # of a tabular curve


def start(group: str, endgame: str, name: str, seed: int) -> Recorder:
    folder = ROOT / "baselines" / group / f"{name.lower().replace(' ', '-')}-{seed}"
    return record(folder, name=name, seed=seed, game="geister", rules={"endgame": endgame})


def copy(name: str, run: Path) -> None:
    described = read_record(run) or load_config(run / "config.yaml")
    endgame = described.rules["endgame"]
    curve = start(endgame, endgame, name, described.seed)
    for row in read_metrics(run):
        if "eval/exploitability" in row:
            curve.log(int(row["steps"]), {"exploitability": round(row["eval/exploitability"], 6)})


def tabular(endgame_name: str, rounds: int) -> None:
    endgame = Endgame(endgame_name)
    uniform = endgame.exploitability(RandomAgent())
    for name, algorithm in TABULAR.items():
        curve = start(f"{endgame_name}-tabular", endgame_name, name, seed=0)
        curve.log(0, {"exploitability": round(uniform, 6)})
        for number, player in enumerate(islice(algorithm(endgame), rounds), start=1):
            if number % max(1, rounds // POINTS) == 0:
                curve.log(number, {"exploitability": round(endgame.exploitability(player), 6)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    copying = commands.add_parser("copy")
    copying.add_argument("name")
    copying.add_argument("runs", nargs="+", type=Path)
    computing = commands.add_parser("tabular")
    computing.add_argument("endgame", choices=["small", "medium", "large"])
    computing.add_argument("--rounds", type=int, default=1000)
    arguments = parser.parse_args()
    if arguments.command == "tabular":
        tabular(arguments.endgame, arguments.rounds)
    else:
        for run in arguments.runs:
            copy(arguments.name, run)


if __name__ == "__main__":
    main()
