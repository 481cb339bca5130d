"""The endgame solver, against a linear program over the plain rules."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
from plain_endgames import SequenceForm, deals

from fantomes import FantomesError, IllegalMoveError
from fantomes.agents import RandomAgent
from fantomes.geister.deals import Deals
from fantomes.geister.endgames import Endgame, shipped_endgames
from fantomes.geister.endgames.positions import estimate_moves
from fantomes.geister.endgames.tree import Tree
from fantomes.geister.game import Geister
from fantomes.geister.rules import ESCAPES

sys.path.append(str(Path(__file__).parents[2] / "tools"))
GENERATOR = vars(importlib.import_module("find_endgames"))
BLUFF = "....b./.B...R/..r.../....../....../...... 0"
REVEALING = "BrR.../R...../b...../b..r../....../...... 0"  # worth nothing if a capture did not show the colour
OPENING = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"
SMALL = [
    (BLUFF, 4),
    (REVEALING, 3),
    ("Bbr.../b...../Rr..../....../....../...... 0", 3),
    ("bRbrR./rB..../....../....../....../...... 0", 3),
    ("Rb.B../....../r...../....../....../...... 0", 4),
    ("....br/.....R/B...../.....R/....../...... 1", 3),
    ("...bbB/..r..r/...R../....../....../...... 0", 3),
    ("..RbBB/....R./....../.....r/....../...... 1", 3),
    ("..Br../....Rr/....b./.....B/....../...... 0", 3),
    ("RrBr../...BR./..b..b/....../....../...... 0", 2),
    ("..r..B/.....R/....b./....../....../...... 1", 4),
    ("...rb./..R.Bb/....../....../.....r/...... 0", 3),
    (".B..../.br.../.r..R./....../....../....B. 0", 3),
    ("Rrb.R./b...../B...../....../....../...... 1", 3),
    ("rbB.../.R..../bB..../R...../....../r..... 1", 2),
    (".....b/...rbR/....rB/....../....../...... 0", 4),
    (".b..../R...../B...../....../R...../.r.... 0", 4),
    (".B..../b...../..R.../....../....../r..... 0", 4),
    ("....../....../....../...R../r...b./.B.... 1", 4),
    ("B....R/....../....../....../....../b....r 0", 1),
]


def evenly(observations, masks):
    return masks / masks.sum(axis=1, keepdims=True)


def pure(endgame):
    return GENERATOR["pure_value"](Tree(Deals(endgame.game, endgame.position)))


@pytest.mark.parametrize(("position", "plies"), SMALL)
def test_the_value_is_within_half_the_gap_of_a_linear_programs(position, plies):
    equilibrium = Endgame(position, plies).solve()
    assert equilibrium.gap <= 0.001
    assert equilibrium.value == pytest.approx(SequenceForm(position, plies).value(), abs=equilibrium.gap / 2 + 1e-6)


@pytest.mark.parametrize(("position", "plies"), [SMALL[index] for index in (0, 1, 2, 7, 11, 17)])
def test_the_best_pure_strategy_is_an_integer_programs(position, plies):
    assert pure(Endgame(position, plies)) == pytest.approx(SequenceForm(position, plies).value(pure=True), abs=1e-6)


def test_no_pure_strategy_reaches_the_value_of_a_shipped_endgame():
    endgames = shipped_endgames()
    assert len({endgame.position for endgame in endgames}) == 12
    assert min(endgame.solve().value - pure(endgame) for endgame in endgames) > 0.07


def test_the_generator_tells_a_bluff_from_plain_play():
    position = shipped_endgames()[0].position
    assert GENERATOR["worth_of_mixing"](Endgame(position, 4)) == pytest.approx(0.125, abs=0.005)
    assert GENERATOR["worth_of_mixing"](Endgame(position, 3)) <= 0
    assert Endgame(GENERATOR["random_position"]("BRRbr", np.random.default_rng(0)), 1).position.count("R") == 2


def test_the_colours_in_the_text_only_count():
    swapped = BLUFF.translate(str.maketrans("BRbr", "RBrb"))
    assert Endgame(swapped, 4).solve().value == Endgame(BLUFF, 4).solve().value
    assert len({Endgame(BLUFF, 4).deal(np.random.default_rng(seed)) for seed in range(20)}) == 4


@pytest.mark.parametrize(("position", "plies"), [(BLUFF, 4), (REVEALING, 3), (SMALL[7][0], 3)])
def test_both_sides_playing_their_mixes_get_the_value(position, plies):
    endgame = Endgame(position, plies)
    equilibrium, game = endgame.solve(), endgame.game

    def expected(deal, plain, actions):
        if plain.ending:
            return 0 if plain.winner is None else 1 if plain.winner == int(position[-1]) else -1
        mix = equilibrium.mix(deal, actions)
        assert list(mix) == plain.legal()
        assert sum(mix.values()) == pytest.approx(1)
        return sum(p * expected(deal, plain.after(a), [*actions, a]) for a, p in mix.items() if p > 1e-3)

    spread = Deals(game, position)
    texts = [spread.position(*pair) for pair in np.ndindex(spread.counts)]
    results = [expected(text, as_plain(text, plies), []) for text in texts]
    assert np.mean(results) == pytest.approx(equilibrium.value, abs=0.01)


def as_plain(deal, plies):
    rows = deal.split()[0].split("/")[::-1]
    letters = [lambda row, column: rows[row][column], lambda row, column: rows[5 - row][5 - column]]
    return next(
        game
        for game in deals(deal, plies)
        if all(g.blue == (letters[seat](*g.at) in "Bb") for seat in range(2) for g in game.ghosts[seat])
    )


def test_a_mix_does_not_depend_on_the_enemys_colours():
    equilibrium = Endgame(BLUFF, 4).solve()
    enemy_swapped, own_swapped = (BLUFF.translate(str.maketrans(pair, pair[::-1])) for pair in ("br", "BR"))
    assert equilibrium.mix(BLUFF) == equilibrium.mix(enemy_swapped) != equilibrium.mix(own_swapped)
    for action in equilibrium.mix(BLUFF):
        assert equilibrium.mix(BLUFF, [action]) == equilibrium.mix(own_swapped, [action])


def test_the_equilibrium_leaves_whenever_it_can_on_the_last_turn_even_after_a_blunder():
    endgame, rng, chances = Endgame(BLUFF, 4), np.random.default_rng(0), 0
    equilibrium, game = endgame.solve(), endgame.game
    for _ in range(150):
        deal = endgame.deal(rng)
        state, actions = game.parse_position(deal), []
        while len(actions) < 2 and not state.ending[0]:
            actions.append(int(RandomAgent().act(None, game.action_mask(state), rng)[0]))
            state = game.play(state, actions[-1:])
        if not state.ending[0] and game.action_mask(state)[0, list(ESCAPES)].any():
            mix, chances = equilibrium.mix(deal, actions), chances + 1
            assert sum(mix.get(escape, 0) for escape in ESCAPES) > 0.99
    assert chances >= 5


def test_a_mix_is_refused_outside_the_endgame():
    equilibrium = Endgame("B....R/....../....../....../....../b....r 0", 2).solve()
    with pytest.raises(FantomesError, match="no deal of this endgame"):
        equilibrium.mix(BLUFF)
    with pytest.raises(IllegalMoveError):
        equilibrium.mix("R....B/....../....../....../....../b....r 0", [ESCAPES[0]])
    with pytest.raises(FantomesError, match="over after 1"):
        equilibrium.mix("B....R/....../....../....../....../b....r 0", [ESCAPES[0]])


def test_where_nobody_can_win_in_time_every_move_is_as_good():
    endgame = Endgame(OPENING, 2)
    equilibrium = endgame.solve()
    assert (equilibrium.value, equilibrium.gap, endgame.guarantee(evenly)) == (0, 0, 0)
    assert set(equilibrium.mix(OPENING).values()) == set(equilibrium.mix(OPENING, [7]).values()) == {1 / 8}


def test_sampling_an_agent_comes_near_its_exact_guarantee():
    endgame = Endgame(REVEALING, 3)
    assert endgame.sampled_guarantee(RandomAgent()) == pytest.approx(endgame.guarantee(evenly), abs=0.02)


def test_a_sampled_agent_meets_each_id_in_one_game_only():
    class Forgetful(RandomAgent):
        def __init__(self):
            self.clocks = {}

        def act(self, observations, action_masks, rng, games=None):
            for game, bits in zip(games, Geister.layout.unpack(observations)["plies_left"], strict=True):
                self.clocks.setdefault(game, []).append(int(bits @ 2 ** np.arange(14)))
            return super().act(observations, action_masks, rng)

    Endgame(BLUFF, 5).sampled_guarantee(agent := Forgetful(), games=5000)
    assert len(agent.clocks) == 5000
    assert set(map(tuple, agent.clocks.values())) == {(5,), (5, 3), (5, 3, 1)}


def test_the_estimate_is_near_the_trees_size():
    def moves(game):
        return 0 if game.ending else sum(1 + moves(game.after(action)) for action in game.legal())

    assert estimate_moves(Deals(Geister(max_plies=4), BLUFF))[-1] == pytest.approx(moves(as_plain(BLUFF, 4)), rel=0.15)


@pytest.mark.parametrize(
    ("position", "plies", "message"),
    [
        (BLUFF, 12, r"12 plies make about [\d,]+ moves.* 8 plies would fit"),
        (OPENING, 300, r"300 plies make more than [\d,]+ moves.* 5 plies would fit"),
        (BLUFF, 0, "plies should be a whole number"),
        (BLUFF, 2.5, "plies should be a whole number"),
        (BLUFF, 10**9, "at most 10,000 plies"),
        ("....../....../....../....../....../...... 0 set-up", 2, "after both set-ups"),
        (None, 2, "position is text"),
    ],
)
def test_a_bad_endgame_is_refused(position, plies, message):
    with pytest.raises(FantomesError, match=message):
        Endgame(position, plies)


@pytest.mark.parametrize("gap", [0, -1, 2, float("nan"), "small"])
def test_a_bad_gap_is_refused(gap):
    with pytest.raises(FantomesError, match="gap should be"):
        Endgame(BLUFF, 2).solve(gap)


@pytest.mark.parametrize("policy", [lambda _, masks: masks, lambda _, masks: masks[0], lambda _, masks: masks * np.nan])
def test_a_policy_must_give_probabilities(policy):
    with pytest.raises(FantomesError, match="probabilities"):
        Endgame(BLUFF, 2).guarantee(policy)
