import copy
import tracemalloc

import numpy as np
import pytest
from plain_ludicitude import PlainLudicitude
from variants import OWN_BOARD, random_actions

from fantomes import FantomesError, make_game
from fantomes.ludicitude import solver
from fantomes.ludicitude.rules import MOVE_GHOST_0
from fantomes.ludicitude.solver import Verdict, solver_for

RULES = [{}, {"board": "cross"}, {"target": 3}, {"capture": "trap", "target": 3}, {"board": OWN_BOARD}]
TELEPORT = [{"teleport": True}, {"teleport": True, "capture": "trap", "board": "cross"}]


def forces_win(plain, side, moves, memo):
    """Plain search: whether `side` can win before Pacman has made more than `moves` moves."""
    if plain.ending:
        return plain.winner == side
    his_move = plain.player == 2 and plain.doing == "move"
    if (his_move and moves == 0) or (side == 1 and len(plain.placed) + moves < plain.target):
        return False
    key = (plain.pawns, plain.placed, plain.jumps, plain.player, plain.doing, side, moves)
    if key not in memo:
        outcomes = (forces_win(after(plain, action), side, moves - his_move, memo) for action in plain.legal())
        memo[key] = any(outcomes) if (plain.player == 2) == side else all(outcomes)
    return memo[key]


def after(plain, action):
    child = copy.copy(plain)
    child.play(action)
    return child


@pytest.mark.parametrize("options", [{}, *TELEPORT])
def test_solver_agrees_with_a_plain_search(options):
    game, rng, decided, depth = make_game("ludicitude", **options), np.random.default_rng(0), 0, 4
    for _ in range(10):
        state, memo = game.deal(1, rng), {}
        plain = PlainLudicitude(game.layout.unpack(game.observe(state)[0]), **game.settings() | {"max_rounds": 999})
        while not state.ending[0] and plain.round < 8:
            if plain.doing in ("move", "jump"):
                verdict = Verdict.of(solver_for(game.options).values(state)[0])
                for side, role in enumerate(game.roles):
                    rounds = verdict.rounds if verdict.winner == role else 999
                    assert forces_win(plain, side, min(rounds, depth), memo) == (rounds <= depth)
                    assert not 0 < rounds <= depth or not forces_win(plain, side, rounds - 1, memo)
                    decided += rounds <= depth
            action = random_actions(game.action_mask(state), rng)
            state, plain = game.play(state, action), after(plain, int(action[0]))
    assert decided > 30


@pytest.mark.parametrize("options", RULES + TELEPORT)
def test_perfect_against_itself_ends_as_and_when_the_solver_says(options):
    game, rng = make_game("ludicitude", **options), np.random.default_rng(1)
    states, perfect = game.deal(12 if options.get("teleport") else 60, rng), game.scripted("perfect")
    verdicts, moves = (
        [Verdict.of(value) for value in solver_for(game.options).values(states)],
        np.zeros(len(states), int),
    )
    while len(rows := np.flatnonzero(states.ending == 0)):
        live = states.select(rows)
        moves[rows] += live.phase == 4
        states.assign(rows, game.play(live, perfect.act(game.observe(live), game.action_mask(live), rng), strict=True))
    played = [
        Verdict(game.roles[w], n) if w >= 0 else Verdict("draw", None)
        for w, n in zip(states.winner, moves, strict=True)
    ]
    assert played == verdicts


@pytest.mark.parametrize("options", [{"view_radius": 2}, {"hidden_objectives": True}])
def test_perfect_refuses_hidden_information(options):
    with pytest.raises(FantomesError, match="visible"):
        make_game("ludicitude", **options).scripted("perfect")


def test_perfect_refuses_observations_of_other_rules():
    game, rng = make_game("ludicitude", board="cross"), np.random.default_rng(0)
    states = game.deal(1, rng)
    with pytest.raises(FantomesError, match="another board"):
        make_game("ludicitude").scripted("perfect").act(game.observe(states), game.action_mask(states), rng)


def test_cache_is_bounded(monkeypatch):
    game = make_game("ludicitude")
    states = game.deal(20, np.random.default_rng(0))
    expected = solver_for(game.options).values(states)
    monkeypatch.setattr(solver, "CACHE_BYTES", 300_000)
    small = solver.Solver(solver_for(game.options).rules.options)
    assert np.array_equal(small.values(states), expected)
    assert 0 < sum(table.nbytes for table in small._tables.values()) <= 300_000


def test_working_memory_is_within_the_stated_limit_on_the_densest_board():
    board = {"black": [20, 21, 22, 23], "links": [(card, black) for card in range(20) for black in range(20, 24)]}
    game, rng = make_game("ludicitude", teleport=True, board=board), np.random.default_rng(0)
    states = game.deal(1, rng)
    while states.phase[0] != MOVE_GHOST_0:
        states = game.play(states, game.action_mask(states).argmax(axis=1))
    many = states.select(np.zeros(20_000, int))
    tracemalloc.start()
    try:
        solver.Solver(game.options).move_values(many)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * 2**20
