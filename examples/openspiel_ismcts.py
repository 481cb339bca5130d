"""OpenSpiel's information-set MCTS against the shipped Geister agent. It needs the extra `openspiel`.

In OpenSpiel's own game loop:

    python examples/openspiel_ismcts.py [--games 2] [--simulations 20]

Or in ours, from the repository's root:

    fantomes evaluate examples.openspiel_ismcts:agent --against geister --games 2
"""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from fantomes.openspiel import AgentBot, BotAgent
from fantomes_training import load_agent

SIMULATIONS = 20  # each plays a random game to its end, so a move takes about a quarter of a second


def search_bot(game: pyspiel.Game, simulations: int, seed: int = 0) -> pyspiel.Bot:
    rng = np.random.RandomState(seed)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 1.4, simulations, random_state=rng)
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, rng.random))  # its own is unseeded
    return bot


def agent() -> BotAgent:
    game = pyspiel.load_game("fantomes_geister")
    return BotAgent(game, [search_bot(game, SIMULATIONS, seed) for seed in range(game.num_players())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--games", type=int, default=2)
    parser.add_argument("--simulations", type=int, default=SIMULATIONS)
    arguments = parser.parse_args()
    game = pyspiel.load_game("fantomes_geister")
    ours = AgentBot(load_agent("adaptive:geister"), seed=0)
    theirs = search_bot(game, arguments.simulations)
    for number in range(arguments.games):
        seat = number % 2
        state = game.new_initial_state()
        while not state.is_terminal():
            bot = ours if state.current_player() == seat else theirs
            state.apply_action(bot.step(state))
        outcome = {1: "beats", 0: "draws with", -1: "loses to"}[state.returns()[seat]]
        print(f"adaptive:geister, as player_{seat}, {outcome} IS-MCTS in {len(state.history()) - 2} plies")


if __name__ == "__main__":
    main()
