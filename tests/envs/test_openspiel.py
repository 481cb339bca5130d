"""Both games inside OpenSpiel, checked by its own tests and solvers."""

import json
import pickle
import re
import subprocess
import sys
import zlib

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import best_response, exploitability, generate_playthrough
from open_spiel.python.observation import make_observation
from variants import OWN_BOARD, both_games, every_variant

import fantomes.openspiel  # noqa: F401
from fantomes import FantomesError, IllegalMoveError, make_game
from fantomes.geister.endgames import Endgame

BLUFF = "....b./.B...R/..r.../....../....../...... 0"
REVEALING = "BrR.../R...../b...../b..r../....../...... 0"


def load(name, options):
    as_text = {key: json.dumps(value) for key, value in options.items() if isinstance(value, dict)}
    return pyspiel.load_game(f"fantomes_{name}", options | as_text)


def endgame(position, plies):
    return pyspiel.load_game("fantomes_geister", {"endgame": position, "max_plies": plies})


def random_states(game, rng, decisions=10**6):
    """Each state of a random game in which a player is to move."""
    state = game.new_initial_state()
    while decisions and not state.is_terminal():
        if not state.is_chance_node():
            decisions -= 1
            yield state
        state = state.child(rng.choice(state.legal_actions()))


@every_variant
def test_openspiels_own_simulation_test_passes(name, options):
    pyspiel.random_sim_test(load(name, options), num_sims=2, serialize=True, verbose=False)


def test_it_passes_on_an_endgame():
    pyspiel.random_sim_test(endgame(REVEALING, 6), num_sims=5, serialize=True, verbose=False)


@every_variant
def test_play_there_is_play_here(name, options):
    states, rules = list(random_states(load(name, options), np.random.default_rng(0), 30)), make_game(name, **options)
    ours = rules.parse_position(str(states[0]))
    for state in states:
        ours = ours if state is states[0] else rules.play(ours, state.history()[-1:], strict=True)
        assert state.current_player() == ours.player[0]
        assert state.legal_actions_mask() == rules.action_mask(ours)[0].tolist()
        for player in range(len(rules.agents)):
            assert state.observation_tensor(player) == rules.observe(ours, np.array([player]))[0].tolist()


def test_chance_can_give_every_deal_that_the_dealer_does_and_no_other():
    game, rules = pyspiel.load_game("fantomes_ludicitude"), make_game("ludicitude")
    last_draw = game.state_after(next(random_states(game, np.random.default_rng(0))).history()[:-1])
    theirs = [last_draw.child(roll).node.state for roll, _ in last_draw.chance_outcomes()]
    faces = theirs[0].symbols_and_colours()[0]
    cards = np.tile((5 * faces[1] + faces[0]).argsort(), (30_000, 1))
    assert {int(state.open[0]) for state in theirs} == set(rules.dealer.roll(cards, np.random.default_rng(0)).tolist())


HIDDEN = {
    "geister": ("geister", {}, 24),
    "endgame": ("geister", {"endgame": REVEALING}, 6),
    "fog": ("ludicitude", {"view_radius": 2, "teleport": True}, 16),
    "objectives": ("ludicitude", {"hidden_objectives": True}, 7),
}


@pytest.mark.parametrize(("name", "options", "decisions"), HIDDEN.values(), ids=HIDDEN)
def test_a_resampled_state_differs_only_in_what_is_hidden(name, options, decisions):
    rng, differing = np.random.default_rng(1), 0
    for state in random_states(load(name, options), rng, decisions):
        for player in range(state.num_players()):
            other = state.resample_from_infostate(player, rng.random)
            assert other.information_state_string(player) == state.information_state_string(player)
            assert other.observation_string(player) == state.observation_string(player)
            assert other.observation_tensor(player) == state.observation_tensor(player)
            assert other.legal_actions(player) == state.legal_actions(player)
            differing += str(other) != str(state)
    assert differing


def test_resampling_is_even_over_the_enemys_set_ups_and_blind_to_the_true_one():
    game = pyspiel.load_game("fantomes_geister")
    drawn = [
        [
            game.state_after([144, true, 7, 7]).resample_from_infostate(0, lambda n=n: (n + 0.5) / 70).history()
            for n in range(70)
        ]
        for true in (150, 200)
    ]
    assert drawn[0] == drawn[1]
    assert sorted(drawn[0]) == [[144, set_up, 7, 7] for set_up in range(144, 214)]


def test_information_states_group_exactly_the_histories_that_a_player_cannot_tell_apart():
    """In an endgame a player knows its own colouring, the moves and the colours of the captured ghosts."""
    pairs, states = set(), [endgame(REVEALING, 2).new_initial_state()]
    while states:
        state = states.pop()
        states += [state.child(action) for action in state.legal_actions()]
        for player in range(2 * (len(state.history()) >= 2)):
            known = (player, state.history()[player], *state.history()[2:], *sorted(filter(str.isalpha, str(state))))
            pairs.add((known, state.information_state_string(player)))
    assert len(pairs) == len({known for known, _ in pairs}) == len({text for _, text in pairs}) > 500


def test_the_ghosts_cannot_count_pacmans_decisions_in_fog():
    """Histories with and without a declined jump look alike to them."""
    game = pyspiel.load_game("fantomes_ludicitude", {"view_radius": 2, "teleport": True})
    rng = np.random.default_rng(0)
    turns = (state for _ in range(5) for state in random_states(game, rng, 20) if state.current_player() == 0)
    for state in turns:
        others = [state.resample_from_infostate(0, rng.random) for _ in range(10)]
        if len({len(other.history()) for other in others}) > 1:
            assert {other.information_state_string(0) for other in others} == {state.information_state_string(0)}
            return
    pytest.fail("no jump was ever hidden")


def quirky(observations, masks):
    """A fixed policy that depends on every entry of the observation."""
    seeds = [zlib.crc32(row.astype(np.int8).tobytes()) for row in observations]
    weights = np.array([np.random.default_rng(seed).random(masks.shape[1]) ** 4 for seed in seeds]) * masks
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("position", "plies"), [(BLUFF, 4), (REVEALING, 3), ("....br/.....R/B...../.....R/....../...... 1", 3)]
)
def test_a_policys_guarantee_and_exploitability_are_openspiels(position, plies):
    class Quirky(spiel_policy.Policy):
        def action_probabilities(self, state, player_id=None):
            shares = quirky(np.array([state.observation_tensor()]), np.array([state.legal_actions_mask()]))[0]
            return {action: shares[action] for action in state.legal_actions()}

    game = endgame(position, plies)
    response = best_response.BestResponsePolicy(game, 1 - int(position[-1]), Quirky(game, [0, 1]))
    assert Endgame(position, plies).guarantee(quirky) == pytest.approx(
        -response.value(game.new_initial_state()), abs=1e-5
    )
    nash_conv = exploitability.nash_conv(game, Quirky(game, [0, 1]))
    assert Endgame(position, plies).exploitability(quirky) == pytest.approx(nash_conv / 2, abs=1e-5)


def test_a_clone_shares_its_past_and_has_its_own_future():
    state = pyspiel.load_game("fantomes_geister").state_after([144, 150])
    clone, text = state.clone(), str(state)
    assert clone.node is state.node
    clone.apply_action(7)
    assert str(state) == text != str(clone)


def test_games_and_states_can_be_pickled():
    state = next(random_states(endgame(BLUFF, 4), np.random.default_rng(0)))
    game, copy = pickle.loads(pickle.dumps((state.get_game(), state)))
    assert str(game.state_after(state.history())) == str(copy) == str(state)


def test_an_observer_names_the_parts():
    game = pyspiel.load_game("fantomes_geister")
    observer = make_observation(game)
    observer.set_from(game.state_after([144, 150]), 0)
    assert observer.dict["own_blue"].sum() == 4


def test_bad_input_is_refused_by_name():
    game = pyspiel.load_game("fantomes_geister")
    with pytest.raises(IllegalMoveError, match="action 7"):
        game.new_initial_state().apply_action(7)
    with pytest.raises(FantomesError, match="teleport needs 3 dice"):
        pyspiel.load_game("fantomes_ludicitude", {"teleport": True, "target": 2})
    with pytest.raises(pyspiel.SpielError, match="on_illegal"):
        pyspiel.load_game("fantomes_geister", {"on_illegal": "forfeit"})
    with pytest.raises(FantomesError, match="no parameters"):
        make_observation(game, params={"name": "mine"})


@pytest.mark.parametrize("game", ["fantomes_geister(max_plies=4)", "fantomes_ludicitude(max_rounds=1)"])
def test_a_playthrough_is_generated_and_replayed_from_its_action_names(game, tmp_path):
    (path := tmp_path / "playthrough.txt").write_text(generate_playthrough.playthrough(game, None, seed=0), "utf-8")
    names = re.findall(r'# Apply action "(.*)"', path.read_text("utf-8"))
    assert generate_playthrough.playthrough(game, names) == path.read_text("utf-8")


@both_games
def test_what_a_game_lacks_is_none_or_an_error_as_in_openspiels_own(name):
    game, public = load(name, {}), pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert make_observation(game, public) is None and game.make_observer(public, {}) is None
    assert game.make_observer({}) is not None
    for ask in (game.information_state_tensor_size, lambda: game.new_initial_state().information_state_tensor(0)):
        with pytest.raises(pyspiel.SpielError, match="no information_state_tensor"):
            ask()


def test_actions_and_outcomes_of_chance_have_names():
    small, ludicitude = endgame(BLUFF, 4), load("ludicitude", {})
    assert small.new_initial_state().action_to_string(0) == "player_0 has blues on b5"
    assert small.state_after([0]).action_to_string(0) == "player_1 has blues on e6"
    assert small.action_to_string(0, 7) == "square 7 forward"
    assert ludicitude.action_to_string(-1, 0) == "next card is Tg or roll Tg,Tb,Ty,Tm"
    assert ludicitude.new_initial_state().action_to_string(-1, 1295) == "roll Tk,Sk,Xk,Ck"


def test_the_same_squares_at_another_ply_are_another_state():
    game = load("geister", {})
    early, late = (game.state_after([144, 144, *moves]) for moves in ([], [7, 7, 85, 85]))
    assert str(late) == str(early).replace("ply=0", "ply=4") != str(early)
    assert late.observation_string(0) != early.observation_string(0)
    assert make_game("geister").parse_position(str(late)).ply[0] == 4


def test_a_pickled_game_holds_its_board_and_needs_no_file(tmp_path):
    (path := tmp_path / "board, mine.yaml").write_text(json.dumps(OWN_BOARD))
    for board in (str(path), json.dumps(OWN_BOARD), f"black: {OWN_BOARD['black']}\nlinks: {OWN_BOARD['links']}"):
        pickled = pickle.dumps(load("ludicitude", {"board": board}))
        path.unlink(missing_ok=True)
        assert pickle.loads(pickled).chance.game.board == make_game("ludicitude", board=OWN_BOARD).board


def test_without_openspiel_the_rest_works_and_the_adapter_says_what_to_install():
    code = (
        "import sys; sys.modules['pyspiel'] = None\n"
        "from fantomes.geister.endgames import shipped_endgames\n"
        "print(shipped_endgames()[0].solve().gap < 1)\n"
        "import fantomes.openspiel"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "True\n"
    assert "pip install open_spiel" in result.stderr.splitlines()[-1]
