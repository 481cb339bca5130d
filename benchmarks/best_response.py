"""An endgame's best response on one core, beside OpenSpiel's in C++; then fictitious play on `large`.

    python benchmarks/best_response.py [NAME...]

Both libraries get the same random tabular strategy, and return a best response for each side and its value. OpenSpiel
works on a copy of our tree in its own format, which also ends where a draw is certain. Building the trees and giving
OpenSpiel the table are not timed. Times are the least CPU seconds of several tries.
It needs `pip install ".[openspiel]"`.
"""

import argparse
import resource
import time
import timeit
from collections.abc import Callable, Iterator

import numpy as np
import pyspiel

from fantomes.geister.endgames import Endgame, InformationSets
from fantomes.geister.endgames.tree import NOWHERE
from fantomes_training.cli.printing import print_table

TRIES = 5


def least_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=TRIES))


def random_array(sets: InformationSets) -> np.ndarray:
    weights = sets.legal * np.random.default_rng(0).random(sets.shape, np.float32)
    return weights / weights.sum(axis=1, keepdims=True)


def gambit_text(sets: InformationSets) -> str:
    """The tree in Gambit's format. An information set is named by its row, and an action by its column."""
    deals = list(np.ndindex(sets.tree.deals.counts))
    chances = " ".join(f'"deal {number}" 1/{len(deals)}' for number in range(len(deals)))
    lines = ['EFG 2 R "endgame" { "first" "second" } ""', f'c "" 1 "" {{ {chances} }} 0']
    for deal in deals:
        lines += _subtree(sets, deal, ply=0, node=0)
    return "\n".join(lines)


def _subtree(sets: InformationSets, deal: tuple[int, ...], ply: int, node: int) -> Iterator[str]:
    side = ply % 2
    level = sets.tree.levels[ply]
    row = sets.turns[ply].numbers(np.array([node]), np.array([deal[side]]))[0]
    actions = sets.actions[row, sets.legal[row]]
    columns = " ".join(f'"{column}"' for column in range(len(actions)))
    number = row - sets.rows_of(side).start + 1  # Gambit counts each player's from 1
    yield f'p "" {side + 1} {number} "{row}" {{ {columns} }} 0'

    edges = level.edges(np.full(len(actions), node), actions)
    results = level.layer.result[level.moves(edges), deal[1 - side]] * (-1 if side else 1)
    children = np.full(len(edges), NOWHERE)
    if ply + 1 < len(sets.turns):
        children = sets.tree.levels[ply + 1].nodes_after(edges, np.full(len(edges), deal[1 - side]))
    for child, result in zip(children, results, strict=True):
        if child == NOWHERE:
            yield f't "" {result + 2} "" {{ {result} {-result} }}'
        else:
            yield from _subtree(sets, deal, ply + 1, child)


def compare(name: str) -> list[object]:
    endgame = Endgame(name)
    sets = endgame.information_sets
    array = random_array(sets)

    def ours() -> float:
        strategy = endgame.strategy(array)
        response = endgame.best_response(strategy)
        return (endgame.value(response, strategy) - endgame.value(strategy, response)) / 2

    game = pyspiel.load_efg_game(gambit_text(sets))
    table = {}
    for key in pyspiel.UniformRandomPolicy(game).policy_table():
        row = int(key.rpartition("-")[2])
        table[key] = list(enumerate(array[row, sets.legal[row]].tolist()))
    policy = pyspiel.TabularPolicy(table)
    responders = [pyspiel.TabularBestResponse(game, player, policy) for player in range(2)]

    def theirs() -> float:
        total = 0.0
        for responder in responders:
            responder.set_policy(policy)
            total += responder.value_from_state(game.new_initial_state())
            responder.get_best_response_policy()
        return total / 2

    assert abs(ours() - theirs()) < 1e-5, (ours(), theirs())
    our_seconds = least_seconds(ours)
    their_seconds = least_seconds(theirs)
    return [name, len(sets), 1000 * our_seconds, 1000 * their_seconds, f"{their_seconds / our_seconds:.0f}×"]


def fictitious_play_on_large() -> str:
    endgame = Endgame("large")
    average = endgame.strategy(random_array(endgame.information_sets))

    def play_a_round() -> None:
        nonlocal average
        average = endgame.mix([average, endgame.best_response(average)], [0.9, 0.1])

    seconds = least_seconds(play_a_round)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"a round of fictitious play on large: {seconds:.2f} s, with a peak of {peak} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["small", "medium"])
    names = parser.parse_args().names
    print(fictitious_play_on_large())  # first, since the peak is that of the whole process
    print_table(["endgame", "information sets", "ours, ms", "OpenSpiel, ms", "ratio"], map(compare, names))


if __name__ == "__main__":
    main()
